"""`Remote`: the few calls that a device behind a service writes. Each makes one attempt, and never waits."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from qcore.cloud.cost import Cost
from qcore.devices.job import Job
from qcore.devices.sampler import Sampler
from qcore.energy.job import EnergyJob, Reads
from qcore.errors import BudgetError, DeviceError

Result: TypeAlias = Mapping[str, np.ndarray]
"""A finished task, as the journal keeps it: arrays of numbers or text, by name."""


class TransientError(DeviceError):
    """The service did nothing, and may do better soon: throttling, a full queue, no connection."""


class UncertainError(TransientError):
    """The request may have arrived: a time-out, a dropped connection, a server's fault."""


class RefusedError(DeviceError):
    """The service said no, and would again: wrong credentials, an offline device, an invalid task."""


class Task(NamedTuple):
    """One billable submission."""

    payload: Any
    """Whatever `submit` needs. It is never stored."""
    fingerprint: str
    """A digest of all that decides the result, the same in every process. See `fingerprint`."""
    cost: Cost
    """An estimate that errs on the high side."""


class Plan(NamedTuple):
    """The tasks that stand for some jobs, and a function from their results to the jobs' answers."""

    tasks: Sequence[Task]
    assemble: Callable[[Sequence[Result]], list[Any]]


class Remainder(NamedTuple):
    """Why a task failed in part, the tasks that do the rest, and a function from their results to its own."""

    reason: str
    tasks: Sequence[Task]
    join: Callable[[Sequence[Result]], Result]


class Status(NamedTuple):
    """Where a task is, with the vendor's reason if it failed, and its place in the queue if that is known."""

    state: Literal["queued", "running", "done", "failed", "cancelled"]
    reason: str = ""
    position: int | None = None


class Remote(Sampler):
    """A gate device or an annealer behind a service.

    `qcore.device` puts it behind a `Budgeted`, which submits, retries, polls, cancels and keeps the
    journal. `submit`, `find`, `poll`, `fetch` and `cancel` are called from several threads at once.
    They raise `TransientError`, `UncertainError` or `RefusedError`, with the vendor's reason.
    """

    idempotent: bool = False
    """Whether the service makes one task of all the submissions that share a token."""
    concurrency: int = 10
    """The most tasks to have in flight."""
    overrun: float = 4.0
    """How many times its estimate to allow for a task's seconds and money: 1 where prices are fixed."""
    address: Mapping[str, Any] = MappingProxyType({})
    """The options that open this same machine again, such as its ARN: plain values, and no credential."""
    endpoint: str | None = None
    """Where its first client connected. In a fingerprint, it keeps rehearsals apart from real results."""

    @abstractmethod
    def connect(self) -> Any:
        """Make the vendor's client."""

    @cached_property
    def client(self) -> Any:
        """What `connect` gave. Copies and pickles leave it behind, and connect for themselves."""
        return self.connect()

    def stay_at(self, endpoint: str) -> None:
        """For `connect`: note the endpoint, so that no copy of a rehearsal reaches the real cloud."""
        if self.endpoint not in (None, endpoint):
            raise RefusedError(
                f"This device was opened at {self.endpoint}, but the settings now name {endpoint}."
            )
        self.endpoint = endpoint

    @abstractmethod
    def plan(self, jobs: Sequence[Any]) -> Plan:
        """Cut jobs into tasks, or refuse them. It submits nothing, and takes all randomness from `rng`."""

    @abstractmethod
    def submit(self, task: Task, token: str) -> str:
        """Create the task, and return the service's id for it. `token` is 32 hexadecimal digits."""

    def find(self, token: str) -> str | None:
        """The id of the task that was submitted with `token`, if the service can show one."""
        return None

    @abstractmethod
    def poll(self, task_id: str) -> Status:
        """Where the task is now."""

    @abstractmethod
    def fetch(self, task_id: str) -> Result:
        """The result of a task that is done, which another process may have submitted."""

    @abstractmethod
    def cancel(self, task_id: str) -> None:
        """Ask the service to drop the task."""

    def billed(self, task: Task, result: Result) -> Cost:
        """What a finished task really cost, where its result says."""
        return task.cost

    def remainder(self, task: Task, result: Result) -> Remainder | None:
        """What `result` lacks, where a task can fail in part. `poll` calls such a task done, to keep it."""
        return None

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        raise BudgetError(
            f"{self.name or type(self).__name__} submits only behind a budget. "
            'Open it with qcore.device(name, budget="tasks=100"), or wrap it in qcore.cloud.Budgeted.'
        )

    def run(self, job: Job) -> np.ndarray:
        return self.run_all([job])[0]

    def anneal(self, job: EnergyJob) -> Reads:
        return self.run_all([job])[0] if self.capabilities.energy else super().anneal(job)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "client"}


def fingerprint(*parts: str | bytes | float | np.ndarray | None) -> str:
    """A digest of text, bytes, numbers and arrays."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = f"{part.dtype}{part.shape}".encode() + part.tobytes()
        data = part if isinstance(part, bytes) else str(part).encode()
        digest.update(len(data).to_bytes(8) + data)
    return digest.hexdigest()[:32]
