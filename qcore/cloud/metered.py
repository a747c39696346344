"""What a budget and a dry run share: they see every shot."""

import copy
from abc import abstractmethod
from dataclasses import replace

import numpy as np

from qcore.cloud.cost import NOTHING, Cost
from qcore.devices.job import Expectations, Job
from qcore.devices.wrapper import Interceptor
from qcore.lowering.readouts import from_outcomes


class Metered(Interceptor):
    """An interceptor whose jobs keep their shots, as on hardware.

    Lowering would otherwise ask a simulator for exact probabilities, and draw the counts out of sight.
    """

    @abstractmethod
    def charge(self, cost: Cost) -> None:
        """Count a cost that `run_all` will not see."""

    def execute(self, job: Job) -> np.ndarray:
        capabilities, target = self.capabilities, self
        readouts = set(capabilities.readouts)
        if job.shots and {"samples", "probabilities"} <= readouts:
            target = copy.copy(self)
            target.capabilities = replace(capabilities, readouts=readouts - {"probabilities"})
        elif job.shots and "samples" not in readouts and capabilities.circuits and not capabilities.paid:
            self.charge(NOTHING._replace(shots=_shots(job)))
        return Interceptor.execute(target, job)


def _shots(job: Job) -> int:
    """The shots that the core draws for a device that takes none."""
    if isinstance(job.readout, Expectations):
        return sum(map(_shots, from_outcomes(job).jobs))
    return job.rows * (job.shots or 0)
