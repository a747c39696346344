"""`NoiseModel`: rules that attach noise to a circuit's operations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from qcore import checks
from qcore.circuits import Channel, Circuit, Gate, Measure, Operation, Reset, Snapshot, matrices
from qcore.errors import InputError, unknown
from qcore.noise.channel import NoiseChannel
from qcore.noise.physical import CoherentError
from qcore.noise.readout import ReadoutError

_KINDS = (*matrices.FIXED, "rx", "ry", "rz", "rxx", "ryy", "rzz", "p", "u", "unitary")
_NAMES = (*_KINDS, "cx", "cy", "cz", "ccx", "cswap", "crx", "cry", "crz", "cp", "measure", "reset", "prepare")
_ANY_GATE = re.compile(f"c*({'|'.join(_KINDS)}|r[xyz]+)")


@dataclass(frozen=True)
class _Rule:
    noise: NoiseChannel
    gates: frozenset[str] | None
    qubits: frozenset[int] | None
    targets_only: bool

    def channels(self, operation: Operation) -> Iterator[Channel]:
        """The noise that follows `operation`, under the same condition and switch."""
        if not (isinstance(operation, Gate) if self.gates is None else operation.name in self.gates):
            return
        for noise, group in self._placed(operation):
            if self.qubits is None or self.qubits.issuperset(group):
                yield Channel(
                    noise=noise, targets=group, condition=operation.condition, switch=operation.switch
                )

    def _placed(self, operation: Operation) -> list[tuple[NoiseChannel, tuple[int, ...]]]:
        noise, places = self.noise, operation.targets if self.targets_only else operation.qubits
        if isinstance(noise, CoherentError) and noise.axis is None:
            if isinstance(operation, Gate) and (operation.axis or operation.kind == "p"):
                return [(noise.of_rotation(operation.kind, len(operation.controls)), operation.qubits)]
            fault = f"{noise} needs an axis, and {operation.name!r} has none of its own."
        elif noise.width == 1:
            return [(noise, (qubit,)) for qubit in places]
        elif noise.width == len(places):
            return [(noise, places)]
        else:
            fault = f"{noise} acts on {noise.width} qubits, but {operation.name!r} on {len(places)}."
        if self.gates is not None:
            raise InputError(fault)
        return []


class NoiseModel:
    """Noise for any circuit. `NoiseModel(a, b)` is short for `NoiseModel().add(a).add(b)`."""

    def __init__(self, *noises: NoiseChannel | ReadoutError) -> None:
        self._rules: list[_Rule] = []
        self._readouts: list[tuple[ReadoutError, frozenset[int] | None]] = []
        for noise in noises:
            self.add(noise)

    def add(
        self,
        noise: NoiseChannel | ReadoutError,
        gates: str | Iterable[str] | None = None,
        qubits: int | Iterable[int] | None = None,
        *,
        on: Literal["all", "targets"] = "all",
    ) -> Self:
        """Put `noise` after the operations named in `gates` (default: every gate that it fits).

        A one-qubit channel acts on each of a gate's qubits, or `on="targets"`, that is among `qubits`.
        A wider one follows gates of its own width that lie within `qubits`. A `ReadoutError` affects
        every reading of `qubits`. Rules act in the order in which they were added.
        """
        where = None if qubits is None else frozenset(checks.qubits(qubits))
        if on not in ("all", "targets"):
            raise unknown("placement", on, ("all", "targets"))
        if isinstance(noise, ReadoutError):
            if gates is not None:
                raise InputError("A ReadoutError belongs to qubits, not gates. Pass qubits=.")
            self._readouts.append((noise, where))
            return self
        if not isinstance(noise, NoiseChannel):
            raise InputError(f"A noise model takes a NoiseChannel or a ReadoutError, not {noise!r}.")
        follows_axis = isinstance(noise, CoherentError) and noise.axis is None
        if not follows_axis and where is not None and len(where) < noise.width:
            raise InputError(f"{noise} acts on {noise.width} qubits, but qubits= lists {len(where)}.")
        names = None if gates is None else frozenset([gates] if isinstance(gates, str) else gates)
        for name in names or ():
            if name not in _NAMES and not _ANY_GATE.fullmatch(str(name)):
                raise unknown("gate", name, _NAMES)
        self._rules.append(_Rule(noise, names, where, on == "targets"))
        return self

    def readout_error(self, qubit: int) -> ReadoutError | None:
        """The whole error in reading `qubit`, if it has any."""
        total = None
        for error, qubits in self._readouts:
            if qubits is None or qubit in qubits:
                total = error if total is None else total.then(error)
        return total

    def apply(self, circuit: Circuit) -> Snapshot:
        """A read-only view of `circuit` with its channels. For readout error too, use a `Noisy` device."""
        if self._readouts:
            raise InputError(
                "A circuit cannot hold readout error. Open a device with it: qcore.device(name, noise=model)."
            )
        return circuit.snapshot().rewritten(self._with_channels(circuit))

    def channels(self, operation: Operation) -> list[Channel]:
        """The noise that the rules attach to one operation."""
        return [channel for rule in self._rules for channel in rule.channels(operation)]

    def _with_channels(self, circuit: Circuit) -> Iterator[Operation]:
        for operation in circuit:
            channels = self.channels(operation)
            # Noise precedes a measurement, so that it reaches the record.
            yield from [*channels, operation] if isinstance(operation, Measure) else [operation, *channels]

    def rewrite(self, circuit: Snapshot) -> tuple[Snapshot, dict[str, ReadoutError]]:
        """The noisy circuit, and the errors that are still to be applied to its records.

        A record that cannot wait is read through a spare qubit, which widens the circuit by one.
        """
        writes = Counter(op.key for op in circuit if isinstance(op, Measure))
        read = {key for op in circuit for key, _ in op.condition}
        operations: list[Operation] = []
        later, width = {}, circuit.width
        for op in self._with_channels(circuit):
            if not isinstance(op, Measure) or (error := self.readout_error(op.targets[0])) is None:
                operations.append(op)
            elif op.key in read or writes[op.key] > 1 or op.condition or op.switch:
                operations += _through_spare(op, error, circuit.width, is_used=width > circuit.width)
                width = circuit.width + 1
            else:
                operations.append(op)
                later[op.key] = error
        return Snapshot(width, operations, circuit.keys), later

    def copy(self) -> NoiseModel:
        """A model with the same rules, which later additions to this one leave alone."""
        other = NoiseModel()
        other._rules, other._readouts = list(self._rules), list(self._readouts)
        return other

    def __repr__(self) -> str:
        noises = [*(rule.noise for rule in self._rules), *(error for error, _ in self._readouts)]
        return f"<NoiseModel: {', '.join(map(repr, noises)) or 'no noise'}>"


def _through_spare(measure: Measure, error: ReadoutError, spare: int, is_used: bool) -> Sequence[Operation]:
    """Copy the bit, spoil the copy and record that: the qubit collapses to its true value."""
    guards: dict[str, Any] = {"targets": (spare,), "condition": measure.condition, "switch": measure.switch}
    return [
        *([Reset(targets=(spare,))] if is_used else []),
        Gate(kind="x", controls=measure.targets, **guards),
        Channel(noise=error.channel(), **guards),
        Measure(key=measure.key, **guards),
    ]
