"""The base of devices that stand in front of another."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qcore.cloud.cost import Cost
from qcore.devices.job import Job, Pullback
from qcore.devices.sampler import Sampler
from qcore.energy.job import EnergyJob, Reads
from qcore.energy.submission import submit


class Wrapper(Sampler):
    """A device that passes everything to `inner`, whose name, shots, `rng` and `regulator` it shares."""

    def __init__(self, inner: Sampler) -> None:
        self.inner = inner
        self.name, self.shots, self.seed, self.rng = inner.name, inner.shots, inner.seed, inner.rng
        self.capabilities, self.proposal_qubits = inner.capabilities, inner.proposal_qubits
        self.regulator = inner.regulator

    def run(self, job: Job) -> np.ndarray:
        return self.inner.run(job)

    def anneal(self, job: EnergyJob) -> Reads:
        """On a gate device, the circuits that stand for the job pass through this wrapper like any other."""
        return submit(self.inner, job) if self.capabilities.energy else super().anneal(job)

    def cost(self, job: Job | EnergyJob) -> Cost:
        return self.inner.cost(job)

    def execute(self, job: Job) -> np.ndarray:
        return self.inner.execute(job)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        return self.inner.differentiate(job, names)


class Interceptor(Wrapper):
    """A wrapper that lowers jobs itself, so that its `run_all` sees exactly what `inner` is sent."""

    def __init__(self, inner: Sampler) -> None:
        super().__init__(inner)
        self.capabilities = replace(inner.capabilities, gradients="shift")

    def run(self, job: Job) -> np.ndarray:
        return self.run_all([job])[0]

    def anneal(self, job: EnergyJob) -> Reads:
        return submit(self, job) if self.capabilities.energy else super().anneal(job)

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        return self.inner.run_all(jobs)

    execute = Sampler.execute
    differentiate = Sampler.differentiate


def layers(device: Sampler) -> list[Sampler]:
    """`device` and all that it wraps, from the outside in."""
    return [device, *(layers(device.inner) if isinstance(device, Wrapper) else ())]
