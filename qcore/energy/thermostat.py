"""Keeping any annealer at the β that was asked for."""

import math
from collections.abc import Callable

import numpy as np

from qcore import checks
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import Wrapper
from qcore.energy.job import EnergyJob, Reads
from qcore.energy.model import EnergyModel
from qcore.energy.temperature import Estimate, pseudo_likelihood
from qcore.errors import DeviceError

# Relative errors of β: the aim of a calibration, the drift allowed for between calls, the least miss
# that has a call repeated, and the worst estimate that is still used.
_PRECISION, _DRIFT, _MISS, _VAGUE = 0.01, 0.003, 0.03, 0.1
_SIGMAS, _FEWEST_READS = 5, 32
_PROBES, _ATTEMPTS = 16, 4


class Thermostat(Wrapper):
    """`inner`, with a `Regulator` that holds its samples at their β."""

    regulator: "Regulator"

    def __init__(self, inner: Sampler, *, probe_shots: int = 2000) -> None:
        super().__init__(inner)
        self.regulator = Regulator(probe_shots)

    @property
    def gain(self) -> float:
        """The device's true β for each unit that is programmed."""
        return self.regulator.gain


class Regulator:
    """Divides each requested β by a device's `gain`: its true β for each unit that is programmed.

    The first `sample` measures the gain with extra calls of `probe_shots` reads. After that, the reads of
    each call follow its drift at no cost, and a call whose reads clearly miss their β is made again.

    A device keeps one as its `regulator`.
    """

    def __init__(self, probe_shots: int = 2000) -> None:
        self.probe_shots = checks.integer(probe_shots, "probe_shots", minimum=100)
        # The variance is that of the gain's logarithm.
        self.gain, self.variance = 1.0, math.inf

    def hold(self, job: EnergyJob, submit: Callable[[EnergyJob], Reads]) -> Reads:
        """Answer `job` at its true β, by as many calls of `submit` as that takes."""
        if job.beta is None or not (job.h.any() or job.couplings.any()):
            return submit(job)
        if self.variance == math.inf:
            self._calibrate(job, submit)
        for _ in range(_ATTEMPTS):
            reads = submit(job._replace(beta=job.beta / self.gain))
            reads = Reads(reads.bits, {**reads.info, "gain": self.gain})
            # Short chains from given states are not in equilibrium, and say nothing of the temperature.
            if job.initial is not None or job.rows * job.shots < _FEWEST_READS:
                return reads
            found = _estimate(job, reads)
            if not found.error < _VAGUE * found.beta:
                return reads
            missed = abs(found.beta - job.beta) > max(_SIGMAS * found.error, _MISS * job.beta)
            self.variance = math.inf if missed else self.variance + _DRIFT**2
            self._update(found, job.beta)
            if not missed:
                return reads
        raise DeviceError(
            f"The device cannot be held at beta={job.beta:g}: after {_ATTEMPTS} tries its reads show "
            f"{found.beta:.3g}. It may freeze before it gets that cold."
        )

    def _calibrate(self, job: EnergyJob, submit: Callable[[EnergyJob], Reads]) -> None:
        """Probe the strongest row where it is neither frozen nor melted, whatever β the caller wants."""
        couplings = np.broadcast_to(job.couplings, (job.rows, len(job.edges)))
        squares = (job.h**2).sum(axis=1) + 2 * (couplings**2).sum(axis=1)
        row = int(squares.argmax())
        largest = max(np.abs(job.h[row]).max(), np.abs(couplings[row]).max(initial=0))
        beta = min(math.sqrt(job.size / squares[row]), 1 / largest)
        probe = job.select(slice(row, row + 1))._replace(shots=self.probe_shots, initial=None)
        probe = probe._replace(sweeps=job.sweeps if job.initial is None else None)
        first = self.gain
        for _ in range(_PROBES):
            found = _estimate(probe, submit(probe._replace(beta=beta / self.gain)))
            if found.error < _VAGUE * found.beta:
                self._update(found, beta)
                if self.variance < _PRECISION**2:
                    return
            elif found.beta < -_SIGMAS * found.error or not 1 / 64 < self.gain / first < 64:
                break
            elif self.variance == math.inf:
                self.gain *= 2 if found.beta > beta else 0.5
        if self.variance == math.inf:
            self.gain = first
            raise DeviceError(
                f"The device's reads show no temperature to correct (beta={found.beta:.3g} last time). "
                "It may be an optimiser, not a thermal sampler."
            )

    def _update(self, found: Estimate, wanted: float) -> None:
        """One step of a Kalman filter."""
        noise = (found.error / found.beta) ** 2
        self.variance = 1 / (1 / self.variance + 1 / noise)
        self.gain *= (found.beta / wanted) ** (self.variance / noise)


def _estimate(job: EnergyJob, reads: Reads) -> Estimate:
    return pseudo_likelihood(EnergyModel(job.h, job.edges, job.couplings), reads.bits)
