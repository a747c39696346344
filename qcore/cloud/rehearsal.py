"""Dry runs: a device that prices each request, and submits nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np

from qcore import registry
from qcore.cloud.cost import NOTHING, Cost
from qcore.cloud.metered import Metered
from qcore.cloud.remote import Remote
from qcore.cloud.secrets import scrubbed
from qcore.devices.job import Bits, Job, Probabilities
from qcore.devices.sampler import Sampler
from qcore.energy.job import EnergyJob
from qcore.energy.submission import submit
from qcore.lowering.qubits import drop_idle_qubits

_SIMULATED_QUBITS = 16
_adding = Lock()


class Bill:
    """What a dry run would have submitted: its `requests`, and their `cost`. Deep copies share it."""

    def __init__(self) -> None:
        self.requests, self.cost = 0, NOTHING

    def add(self, cost: Cost, requests: int = 1) -> None:
        """Count more requests, which cost this much in all."""
        with _adding:
            self.requests, self.cost = self.requests + requests, Cost.total([self.cost, cost])

    def __deepcopy__(self, _: object) -> Bill:
        return self

    def __repr__(self) -> str:
        return f"<Bill: {self.cost}>"


class Rehearsal(Metered):
    """Adds what `device` would be sent to `bill`.

    So that the work can go on, `numpy` answers in its place, and chance does where a circuit is too wide.
    """

    def __init__(self, device: Sampler, bill: Bill | None = None) -> None:
        super().__init__(device)
        self.bill = bill or Bill()
        self._stand_in = registry.device("numpy", seed=int(self.rng.integers(2**32)))

    def charge(self, cost: Cost) -> None:
        self.bill.add(cost, requests=0)

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        with scrubbed():
            if isinstance(self.inner, Remote):
                self.bill.add(Cost.total(task.cost for task in self.inner.plan(jobs).tasks))
            else:
                self.bill.add(Cost.total(map(self.inner.cost, jobs)))
        return [
            submit(self._stand_in, job) if isinstance(job, EnergyJob) else self._answer(job) for job in jobs
        ]

    def _answer(self, job: Job) -> np.ndarray:
        if step := drop_idle_qubits(self._stand_in, job):
            return step.combine(*map(self._answer, step.jobs))
        if job.circuit.width <= _SIMULATED_QUBITS:
            return self._stand_in.execute(job)
        shape = job.readout.shape
        if isinstance(job.readout, Bits):
            return self.rng.integers(2, size=(job.rows, job.shots or 0, *shape), dtype=np.int8)
        return np.full(
            (job.rows, *shape), 1 / math.prod(shape) if type(job.readout) is Probabilities else 0.0
        )
