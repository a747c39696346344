"""The device itself: it opens a machine, and turns jobs into tasks and tasks into answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qcore import DeviceError, InputError, checks
from qcore.backend import Job
from qcore.cloud import (
    Cost,
    Plan,
    RefusedError,
    Remainder,
    Remote,
    Result,
    Status,
    Task,
    fingerprint,
    retrying,
)
from qcore_braket import AWS
from qcore_braket.aws import packing, prices, programs, results
from qcore_braket.aws.account import Account, find_device, region_of
from qcore_braket.aws.description import PROGRAM_SET, describe

SV1 = "arn:aws:braket:::device/quantum-simulator/amazon/sv1"


class _Payload(NamedTuple):
    action: str
    executables: list[packing.Executable]
    written: list[programs.Program]
    shots: int
    """For each executable."""


class Aws(Remote):
    """The machine with this `arn`, or whose name is `machine`; by default the simulator SV1.

    `verbatim=False` leaves a QPU's gates and qubits to the vendor's compiler. `bucket` is an existing S3
    bucket for results, and `timeout` the seconds to wait for one reply.
    """

    capabilities = AWS
    idempotent = True

    def __init__(
        self,
        *,
        arn: str | None = None,
        machine: str | None = None,
        region: str | None = None,
        profile: str | None = None,
        bucket: str | None = None,
        verbatim: bool | None = None,
        concurrency: int = 10,
        timeout: float = 30,
        seed: int | None = None,
        shots: int | None = None,
    ) -> None:
        super().__init__(seed=seed, shots=shots)
        if arn is not None and machine is not None:
            raise InputError("Give the option arn or the option machine, not both.")
        if verbatim not in (None, True, False):
            raise InputError(f"verbatim is true or false, not {verbatim!r}.")
        if checks.number(timeout, "timeout") <= 0:
            raise InputError(f"timeout must be above 0 seconds, not {timeout}.")
        self.concurrency = checks.integer(concurrency, "concurrency", minimum=1)
        self.arn = (arn or SV1) if machine is None else find_device(machine, region, profile, timeout)
        if region and region_of(self.arn) not in (None, region):
            raise InputError(f"The device {self.arn} is not in the region {region!r}.")
        self._settings = region_of(self.arn) or region, profile, bucket, timeout
        # From here on a copy goes to the same region, whatever its own process has configured.
        self._settings = self.client.session.region, profile, bucket, timeout
        self.address = {"arn": self.arn, "region": self._settings[0]} | (
            {"profile": profile} if profile else {}
        )
        published = retrying(lambda: self.client.describe(self.arn))["deviceCapabilities"]
        try:
            self.properties: dict[str, Any] = json.loads(published)
            self._description = describe(self.properties, verbatim)
        except (KeyError, TypeError, ValueError) as error:
            raise DeviceError(f"Braket's description of {self.arn} cannot be read: {error!r}") from None
        self.capabilities = self._description.capabilities
        self._prices: prices.QpuPrices | prices.SimulatorPrices
        if self._description.is_qpu:
            self._prices, self.overrun = prices.of_qpu(self.properties, self.arn, timeout), 1
        else:
            self._prices = prices.of_simulator(
                self.properties, is_mixed="noise" in self.capabilities.features
            )

    def connect(self) -> Account:
        account = Account(*self._settings)
        self.stay_at(account.braket.meta.endpoint_url)
        return account

    def plan(self, jobs: Sequence[Job]) -> Plan:
        written = [programs.write(job, self._description) for job in jobs]
        groups = list(packing.pack(jobs, written, self._description))

        def assemble(finished: Sequence[Result]) -> list[np.ndarray]:
            rows: list[list[np.ndarray]] = [[] for _ in jobs]
            for group, result in zip(groups, finished):
                for number, each in enumerate(group):
                    rows[each.job].append(results.answer(result, number, written[each.job], self.rng))
            return [np.array(each) for each in rows]

        return Plan([self._task(group, written, jobs[group[0].job].shots or 0) for group in groups], assemble)

    def _task(self, group: list[packing.Executable], written: list[programs.Program], shots: int) -> Task:
        action, total = packing.action(group, written), len(group) * shots
        cost = self._prices.estimate([written[each.job] for each in group], total)
        return Task(
            _Payload(action, group, written, shots), fingerprint(self.endpoint, self.arn, action, total), cost
        )

    def remainder(self, task: Task, result: Result) -> Remainder | None:
        if "unfinished" not in result:
            return None
        _, group, written, shots = task.payload
        rest = packing.admissible(
            [group[number] for number in result["unfinished"]], shots, self._description
        )
        tasks = [self._task(each, written, shots) for each in rest]
        return Remainder(str(result["reason"]), tasks, partial(results.joined, result))

    def submit(self, task: Task, token: str) -> str:
        bucket, folder = self.client.destination()
        # A simulator's quota is on tasks at once, so it frees itself.
        passing = () if self._description.is_qpu else ("ServiceQuotaExceededException",)
        with self.client.calling(f"create a task on {self.arn}", passing=passing):
            return self.client.session.create_quantum_task(
                clientToken=token,
                deviceArn=self.arn,
                outputS3Bucket=bucket,
                outputS3KeyPrefix=folder,
                action=task.payload.action,
                shots=task.cost.shots,
            )

    def _metadata(self, task_id: str) -> dict[str, Any]:
        # A new task can take a moment to appear.
        with self.client.calling(f"look up {task_id}", passing=("ResourceNotFoundException",)):
            return self.client.braket.get_quantum_task(
                quantumTaskArn=task_id, additionalAttributeNames=["QueueInfo"]
            )

    def poll(self, task_id: str) -> Status:
        match (task := self._metadata(task_id))["status"]:
            case "COMPLETED":
                return Status("done")
            case "CANCELLED":
                return Status("cancelled", task.get("failureReason", ""))
            case "FAILED":
                return self._failed(task)
            case "CREATED" | "QUEUED":
                position = task.get("queueInfo", {}).get("position", "").lstrip(">")
                return Status("queued", position=int(position) if position.isdigit() else None)
        return Status("running")

    def _failed(self, task: dict[str, Any]) -> Status:
        """A program set of which anything finished is done, so that the journal keeps that much."""
        executables: list[dict[str, Any]] = []
        if task.get("actionMetadata", {}).get("actionType") == PROGRAM_SET:
            with suppress(RefusedError):
                executables, _ = results.download(self.client, task)
        if any(map(results.is_finished, executables)):
            return Status("done")
        return Status("failed", results.failure(task, executables))

    def fetch(self, task_id: str) -> Result:
        return results.arrays(self.client, self._metadata(task_id))

    def cancel(self, task_id: str) -> None:
        with self.client.calling(f"cancel {task_id}"):
            self.client.session.cancel_quantum_task(task_id)

    def billed(self, task: Task, result: Result) -> Cost:
        return self._prices.billed(task.cost, result)
