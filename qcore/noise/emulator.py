"""A simulated twin of a calibrated machine."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qcore import lowering
from qcore.devices.capabilities import FEATURES, READOUTS, Capabilities
from qcore.devices.job import Bits, Job, Pullback
from qcore.devices.sampler import Sampler
from qcore.lowering.qubits import compact, following
from qcore.noise.device import Noisy
from qcore.noise.model import NoiseModel

if TYPE_CHECKING:
    from qcore.noise.calibration import Calibration


class _Machine(Sampler):
    """The machine's gates and couplings, as a target for lowering."""

    def __init__(self, calibration: Calibration) -> None:
        super().__init__()
        pairs, count = [on for on in calibration.gates if len(on) == 2], len(calibration.qubits)
        self.name = "the calibrated machine"
        self.capabilities = Capabilities(
            readouts=READOUTS,
            gates=calibration.native_gates,
            features=FEATURES - {"preparation"},
            max_qubits=count,
            coupling=pairs if len(pairs) < math.comb(count, 2) else None,
        )

    def run(self, job: Job) -> np.ndarray:
        raise NotImplementedError


class Emulator(Noisy):
    """Routes and decomposes as the machine would, and has `simulator` run that with the machine's noise."""

    def __init__(self, simulator: Sampler, calibration: Calibration) -> None:
        super().__init__(simulator, NoiseModel())
        self._calibration, self._machine = calibration, _Machine(calibration)
        # Mitigation must know where the noise will fall.
        self.capabilities = replace(
            self.capabilities,
            features=frozenset(self.capabilities.features) - {"preparation"},
            max_qubits=self._machine.capabilities.max_qubits,
            coupling=self._machine.capabilities.coupling,
        )
        self._patches: dict[tuple[int, ...], Noisy] = {}

    def execute(self, job: Job) -> np.ndarray:
        parts, collect = self._lowered(job)
        return collect(device.execute(part) for device, part in parts)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        parts, _ = self._lowered(job)
        # Loading amplitudes turns them into angles, which the simulator cannot trace back.
        if len(parts) != 1 or set(job.circuit.amplitudes) & set(names):
            return Sampler.differentiate(self, job, names)
        device, part = parts[0]
        if not part.circuit.parameters.keys() >= set(names):
            return Sampler.differentiate(self, job, names)
        return device.differentiate(part, names)

    def _lowered(self, job: Job) -> tuple[list[tuple[Noisy, Job]], Any]:
        """Jobs in native gates, each on just the qubits that it uses, and the way back from their results."""
        is_estimated = job.shots is not None and not isinstance(job.readout, Bits)
        jobs, collect = lowering.lower(self._machine, job._replace(shots=None) if is_estimated else job)
        return [self._on_patch(each._replace(shots=job.shots)) for each in jobs], collect

    def _on_patch(self, job: Job) -> tuple[Noisy, Job]:
        circuit, places = compact(job.circuit, job.readout.qubits)
        labels = list(self._calibration.qubits)
        layout = tuple(places if self._machine.capabilities.coupling else (labels[each] for each in places))
        if layout not in self._patches:
            self._patches[layout] = Noisy(self.inner, self._calibration.noise_model(layout))
        return self._patches[layout], following(job, circuit, places).jobs[0]
