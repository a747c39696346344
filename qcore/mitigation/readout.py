"""Readout correction: measure each qubit's chances of a wrong reading, and invert them."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from qcore import checks
from qcore.circuits import Gate, Snapshot
from qcore.devices.job import Expectations, Job
from qcore.devices.sampler import Sampler
from qcore.errors import DeviceError
from qcore.lowering.qubits import in_use
from qcore.mitigation.base import Mitigated, Term
from qcore.noise.readout import ReadoutError, confuse, misread
from qcore.observables import Z

# Inverting a reading that says less than this about its qubit would only magnify noise.
_LEAST_CONTRAST = 0.05
# A calibration's error is the same in every later result, so no number of calls averages it away.
_FEWEST_SHOTS = 4000


class _Undoing(ReadoutError):
    """The inverse of a readout error, which has the same form with negative chances."""

    def __init__(self, p01: float, p10: float) -> None:
        vars(self).update(p01=-p01 / (1 - p01 - p10), p10=-p10 / (1 - p01 - p10))


class _Calibration(NamedTuple):
    chances: np.ndarray
    """p01 and p10 for each qubit that is read."""
    errors: np.ndarray

    def undoing(self, shift: np.ndarray | float = 0.0) -> tuple[ReadoutError, ...]:
        return tuple(_Undoing(*pair) for pair in (self.chances + shift).tolist())


class ReadoutCorrected(Mitigated):
    """Undoes independent readout errors, which it measures with two circuits for each set of qubits it reads.

    Those take `calibration_shots` each: by default as many as the job, and at least 4,000.
    """

    def __init__(self, device: Sampler, calibration_shots: int | None = None) -> None:
        super().__init__(device)
        if calibration_shots is not None:
            calibration_shots = checks.integer(calibration_shots, "calibration_shots", minimum=1)
        self.calibration_shots = calibration_shots
        self._calibrations: dict[tuple[object, ...], _Calibration] = {}

    def recalibrate(self) -> None:
        """Measure the errors anew when they are next needed, as after the device has drifted."""
        self._calibrations.clear()

    def resumable_state(self) -> dict[str, Any]:
        return {"calibrations": {key: tuple(each) for key, each in self._calibrations.items()}}

    def resume(self, state: Mapping[str, Any]) -> None:
        self._calibrations = {key: _Calibration(*each) for key, each in state.get("calibrations", {}).items()}

    def terms(self, job: Job) -> list[Term]:
        undoing = self._calibration(job).undoing()
        if isinstance(job.readout, Expectations):
            return [Term(job._replace(readout=_corrected(job.readout, undoing)))]
        return [
            Term(job, 1.0, partial(confuse, errors=undoing), partial(confuse, errors=undoing, adjoint=True))
        ]

    def doubts(self, job: Job) -> list[Expectations]:
        calibration = self._calibration(job)
        shifts = np.diag(calibration.errors.ravel()).reshape(-1, *calibration.errors.shape)
        return [_corrected(cast(Expectations, job.readout), calibration.undoing(shift)) for shift in shifts]

    def _calibration(self, job: Job) -> _Calibration:
        read = job.readout.qubits
        shots = self.calibration_shots or (job.shots and max(job.shots, _FEWEST_SHOTS))
        # The same qubits are touched as in the job, so that lowering leaves them in the same places.
        used = in_use(job.circuit, read)
        if (key := (job.circuit.width, used, read, shots)) not in self._calibrations:
            signs = Expectations(tuple(map(Z, read)))
            idle = [Gate(kind="id", targets=(qubit,)) for qubit in used if qubit not in read]
            flips = [Gate(kind="x", targets=(qubit,)) for qubit in read]
            circuits = (Snapshot(job.circuit.width, gates) for gates in (idle, idle + flips))
            zeros, ones = (self.inner.execute(Job(circuit, signs, {}, 1, shots))[0] for circuit in circuits)
            if (faint := np.flatnonzero((zeros - ones) / 2 < _LEAST_CONTRAST)).size:
                raise DeviceError(
                    f"Qubit {read[faint[0]]} reads almost at random, which cannot be corrected."
                )
            chances = np.column_stack([1 - zeros, 1 + ones]) / 2
            errors = np.sqrt(np.abs(chances * (1 - chances)) / (shots or np.inf))
            self._calibrations[key] = _Calibration(chances, errors)
        return self._calibrations[key]


@lru_cache(maxsize=64)
def _corrected(readout: Expectations, undoing: tuple[ReadoutError, ...]) -> Expectations:
    errors = dict(zip(readout.qubits, undoing))
    return Expectations(tuple(misread(observable, errors) for observable in readout.observables))
