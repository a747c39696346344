"""`Noisy`: any device, behind a noise model."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np

from qcore.circuits import Channel, Operation
from qcore.devices.job import Bits, Expectations, Job, Probabilities, Pullback, Readout, State
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import Wrapper
from qcore.errors import InputError, UnsupportedError
from qcore.lowering import readouts
from qcore.lowering.step import Step
from qcore.noise.channel import NoiseChannel
from qcore.noise.model import NoiseModel
from qcore.noise.readout import ReadoutError, confuse, flip, misread


class Noisy(Wrapper):
    """`device` with the noise of `model` as it stands now. One channel alone follows every gate."""

    def __init__(self, device: Sampler, model: NoiseModel | NoiseChannel | ReadoutError) -> None:
        super().__init__(device)
        if device.capabilities.energy and not device.capabilities.circuits:
            name = device.name or type(device).__name__
            raise UnsupportedError(f"A noise model acts on gates, and the annealer {name!r} has none.")
        # Energy models go through circuits, where the noise acts, and narrow ones, since states are mixed.
        self.capabilities = replace(device.capabilities, energy=False)
        self.proposal_qubits = min(device.proposal_qubits, 6)
        self._model = model.copy() if isinstance(model, NoiseModel) else NoiseModel(model)

    def channels(self, operation: Operation) -> list[Channel]:
        """The noise that the model's rules attach to one operation."""
        return self._model.channels(operation)

    def run(self, job: Job) -> np.ndarray:
        return self.execute(job)

    def execute(self, job: Job) -> np.ndarray:
        circuit, records = _circuit(self._model, job.circuit)
        if isinstance(job.readout, State) and circuit != job.circuit:
            raise InputError("A circuit with noise has no state vector. Ask for its density_matrix.")
        return self._read(job._replace(circuit=circuit), records)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        errors = _errors(self._model, job.readout)
        if isinstance(job.readout, State) or (job.shots is not None and any(errors)):
            return Sampler.differentiate(self, job, names)
        noisy = job._replace(circuit=_circuit(self._model, job.circuit)[0])
        result, pullback = self.inner.differentiate(self._with_misread_observables(noisy), names)
        if not (isinstance(job.readout, Probabilities) and any(errors)):
            return result, pullback
        return confuse(result, errors), lambda cotangent: pullback(confuse(cotangent, errors, adjoint=True))

    def _read(self, job: Job, records: dict[str, ReadoutError]) -> np.ndarray:
        """Answer a job whose circuit is already noisy. With shots, readout error adds its own variance."""
        errors = _errors(self._model, job.readout)
        match job.readout:
            case Bits(keys=keys):
                return flip(self.inner.execute(job), [*errors, *map(records.get, keys)], self.rng)
            case Probabilities() if any(errors) and job.shots is None:
                return confuse(self.inner.execute(job), errors)
            case Probabilities() if any(errors) and job.rows:
                return self._through(readouts.frequencies(self, job), records)
            case Expectations() if any(errors) and job.shots is not None and job.rows:
                return self._through(readouts.from_outcomes(job), records)
        return self.inner.execute(self._with_misread_observables(job))

    def _through(self, step: Step, records: dict[str, ReadoutError]) -> np.ndarray:
        return step.combine(*(self._read(job, records) for job in step.jobs))

    def _with_misread_observables(self, job: Job) -> Job:
        if not isinstance(job.readout, Expectations):
            return job
        return job._replace(readout=_observables(self._model, job.readout))


# A device's model is its own copy and never changes, so its identity is a sound key.
_circuit = lru_cache(maxsize=64)(NoiseModel.rewrite)


@lru_cache(maxsize=64)
def _errors(model: NoiseModel, readout: Readout) -> tuple[ReadoutError | None, ...]:
    return tuple(map(model.readout_error, readout.qubits))


@lru_cache(maxsize=64)
def _observables(model: NoiseModel, readout: Expectations) -> Expectations:
    errors = {qubit: error for qubit, error in zip(readout.qubits, _errors(model, readout)) if error}
    return Expectations(tuple(misread(each, errors) for each in readout.observables)) if errors else readout
