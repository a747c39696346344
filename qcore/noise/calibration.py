"""A machine's measured errors, and the noise model that they give."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from qcore import checks
from qcore.circuits import Channel, Circuit, Gate, Measure, Operation, Prepare, Snapshot
from qcore.devices.sampler import Sampler
from qcore.errors import InputError, UnsupportedError
from qcore.noise.channel import NoiseChannel
from qcore.noise.emulator import Emulator
from qcore.noise.model import NoiseModel
from qcore.noise.physical import ThermalRelaxation
from qcore.noise.readout import ReadoutError
from qcore.noise.standard import Depolarizing

# Hardware makes these by shifting the phase of later pulses, at no cost.
_VIRTUAL = frozenset({"gphase", "rz", "p", "z", "s", "sdg", "t", "tdg"})


class QubitCalibration(NamedTuple):
    """A qubit's relaxation and coherence times in seconds, and its readout error."""

    t1: float = math.inf
    t2: float = math.inf
    readout: ReadoutError | None = None


class GateCalibration(NamedTuple):
    """A native gate's average infidelity, as randomised benchmarking gives it, and its seconds."""

    error: float
    duration: float = 0.0


@dataclass(frozen=True)
class Calibration:
    """What was measured on a machine, by its own numbers for its qubits."""

    qubits: Mapping[int, QubitCalibration]
    gates: Mapping[tuple[int, ...], GateCalibration]
    """The native gate on each qubit, keyed as in (3,), and on each coupled pair, in either order."""
    native_gates: Collection[str] = frozenset({"rx", "ry", "rz", "cz"})
    """The gates into which `emulator` decomposes a circuit."""

    def __post_init__(self) -> None:
        gates: dict[tuple[int, ...], GateCalibration] = {}
        for on, gate in self.gates.items():
            if gates.setdefault(tuple(sorted(checks.qubits(on))), gate) != gate:
                raise InputError(f"The pair {on} has other figures in the other order. Give it once.")
        object.__setattr__(self, "gates", gates)
        object.__setattr__(self, "qubits", {q: self.qubits[q] for q in sorted(checks.qubits(self.qubits))})
        for qubit, (t1, t2, _) in self.qubits.items():
            if not 0 < t2 <= 2 * t1:
                raise InputError(f"Qubit {qubit} needs 0 < t2 ≤ 2·t1, but has t1 = {t1} and t2 = {t2}.")
            if (qubit,) not in gates:
                raise InputError(f"Qubit {qubit} has no gate calibration. Add the key ({qubit},) to gates.")
        for on, (error, duration) in gates.items():
            if len(on) not in (1, 2) or not self.qubits.keys() >= set(on):
                raise InputError(f"A calibrated gate acts on one or two of the listed qubits, not on {on}.")
            checks.probability(error, f"The error of the gate on {on}")
            if checks.number(duration, f"The duration of the gate on {on}") < 0:
                raise InputError(f"The gate on {on} cannot last {duration} seconds.")

    def noise_model(self, qubits: Sequence[int] | None = None) -> NoiseModel:
        """The noise of a circuit whose qubit i is the machine's `qubits[i]` (default: all, in order).

        Each gate counts as one native gate, so a gate on qubits that are not coupled is refused.
        """
        layout = tuple(self.qubits) if qubits is None else checks.qubits(qubits)
        if strange := set(layout) - self.qubits.keys():
            raise InputError(f"The machine has no qubit {min(strange)}. It has {list(self.qubits)}.")
        return _Calibrated(self, layout)

    def emulator(self, simulator: Sampler) -> Sampler:
        """`simulator` as the machine: any circuit is routed and decomposed as it would be, with its noise."""
        return Emulator(simulator, self)


class _Calibrated(NoiseModel):
    """Gates start as soon as they can. A qubit relaxes while it waits, and all are read together."""

    def __init__(self, calibration: Calibration, layout: tuple[int, ...]) -> None:
        super().__init__()
        self._calibration, self._layout = calibration, layout
        self._qubits = [calibration.qubits[qubit] for qubit in layout]
        for place, qubit in enumerate(self._qubits):
            if qubit.readout is not None:
                self.add(qubit.readout, qubits=place)

    def _with_channels(self, circuit: Circuit) -> Iterator[Operation]:
        if circuit.width > len(self._layout):
            raise InputError(
                f"The circuit has {circuit.width} qubits, but the model only {len(self._layout)}."
            )
        return super()._with_channels(Snapshot(circuit.width, list(self._scheduled(circuit)), circuit.keys))

    def _scheduled(self, circuit: Circuit) -> Iterator[Operation]:
        clocks: dict[int, float] = {}
        recorded: dict[str, float] = {}

        def wait(qubits: Collection[int], until: float) -> Iterator[Channel]:
            # A qubit that nothing has touched is in |0⟩, where it stays.
            for qubit in qubits:
                if noise := _relaxation(self._qubits[qubit], until - clocks.get(qubit, until)):
                    yield Channel(noise=noise, targets=(qubit,))

        for op in circuit:
            if isinstance(op, Channel) or op.name in _VIRTUAL:
                yield op
                continue
            gate = self._gate(op)
            known = [recorded.get(key, 0.0) for key, _ in op.condition]
            start = max([*known, *(clocks.get(qubit, 0.0) for qubit in op.qubits)], default=0.0)
            if isinstance(op, Measure):
                recorded[op.key] = start
            yield from wait(op.qubits, start)
            yield op
            if error := _remainder(gate, tuple(self._qubits[qubit] for qubit in op.qubits)):
                yield Channel(noise=error, targets=op.qubits, condition=op.condition, switch=op.switch)
            clocks |= dict.fromkeys(op.qubits, start)
            yield from wait(op.qubits, start + gate.duration)
            clocks |= dict.fromkeys(op.qubits, start + gate.duration)
        yield from wait(clocks, max(clocks.values(), default=0.0))

    def _gate(self, op: Operation) -> GateCalibration:
        if not isinstance(op, Gate | Prepare):
            return GateCalibration(0.0)
        on = tuple(sorted(self._layout[qubit] for qubit in op.qubits))
        if isinstance(op, Prepare) or on not in self._calibration.gates:
            raise UnsupportedError(
                f"The machine has no gate on its qubits {on} that does {op.name!r}. "
                "Calibration.emulator routes and decomposes any circuit."
            )
        return self._calibration.gates[on]

    def copy(self) -> NoiseModel:
        other = copy.copy(self)
        vars(other).update(vars(super().copy()))
        return other

    def __repr__(self) -> str:
        return f"<NoiseModel: calibrated, on the qubits {list(self._layout)}>"


@lru_cache(maxsize=4096)
def _relaxation(qubit: QubitCalibration, seconds: float) -> NoiseChannel | None:
    is_felt = seconds / min(qubit.t1, qubit.t2) > 1e-15
    return ThermalRelaxation(qubit.t1, qubit.t2, seconds) if is_felt else None


@lru_cache(maxsize=4096)
def _remainder(gate: GateCalibration, qubits: tuple[QubitCalibration, ...]) -> NoiseChannel | None:
    """The depolarising that, with relaxation during the gate, makes up its measured error."""
    if not gate.error:
        return None
    # Both are process fidelities; Nielsen, Phys. Lett. A 303, 249 (2002) relates them to average ones.
    size, time = 2 ** len(qubits), gate.duration
    measured = 1 - gate.error * (size + 1) / size
    relaxed = math.prod((1 + math.exp(-time / t1) + 2 * math.exp(-time / t2)) / 4 for t1, t2, _ in qubits)
    if measured >= relaxed or relaxed <= size**-2:
        return None
    share = (relaxed - measured) / (relaxed - size**-2)
    return Depolarizing(min(share, 1.0) * (1 - size**-2), len(qubits))
