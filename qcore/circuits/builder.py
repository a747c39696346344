"""`GateCircuit`, the builder. Gates take angles first, then qubits, and return the circuit."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from qcore import checks
from qcore.circuits.circuit import Circuit, Snapshot
from qcore.circuits.operations import Channel, Constant, Gate, Measure, Operation, Prepare, Reset
from qcore.circuits.parameters import Angle, AngleLike, Parameter
from qcore.errors import InputError, unknown

if TYPE_CHECKING:
    from qcore.noise import NoiseChannel


class GateCircuit(Circuit):
    """A circuit of `width` qubits, built one operation at a time.

    `keys` declares recorded bits ahead of their measurements; one that is never written reads 0.
    """

    def __init__(self, width: int, *, keys: Iterable[str] = ()) -> None:
        self._width = checks.integer(width, "A circuit's width", minimum=1)
        self._operations: list[Operation] = []
        self._keys = dict.fromkeys(keys)
        self._condition: tuple[tuple[str, int], ...] = ()
        self._switch: Angle | None = None
        self._snapshot: Snapshot | None = None
        self._touched: set[int] = set()
        self._scanned = 0

    @classmethod
    def from_checked(cls, width: int, operations: Iterable[Operation], *, keys: Iterable[str] = ()) -> Self:
        """For a reader that has made `append`'s checks itself, and lists every measurement in `keys`."""
        circuit = cls(width, keys=keys)
        circuit._operations.extend(operations)
        return circuit

    @property
    def width(self) -> int:
        return self._width

    @property
    def operations(self) -> tuple[Operation, ...]:
        return self.snapshot().operations

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self._keys)

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self._snapshot = Snapshot(self._width, self._operations, self._keys)
        return self._snapshot

    def __len__(self) -> int:
        return len(self._operations)

    def __copy__(self) -> GateCircuit:
        return self.copy()

    def append(self, *operations: Operation) -> Self:
        """Add ready-made operations, such as another circuit's."""
        for operation in operations:
            operation = self._guarded(operation)
            qubits = checks.qubits(operation.qubits, self._width)
            if isinstance(operation, Prepare) and (used := self._in_use().intersection(qubits)):
                raise InputError(f"prepare needs untouched qubits, but qubit {min(used)} is already in use.")
            if isinstance(operation, Measure):
                self._keys[operation.key] = None
            self._operations.append(operation)
            self._snapshot = None
        return self

    def compose(self, other: Circuit, qubits: Sequence[int] | None = None) -> Self:
        """Add `other`, its qubit i on `qubits[i]`. Its measurements are renamed where keys clash."""
        places = checks.qubits(range(other.width) if qubits is None else qubits, self._width)
        if len(places) != other.width:
            raise InputError(f"The circuit has {other.width} qubits, but {len(places)} places were given.")
        measured, names = {op.key for op in other if isinstance(op, Measure)}, {}
        for key in other.keys:
            names[key] = self._fresh_key(other.keys) if key in self._keys and key in measured else key
            self._keys[names[key]], self._snapshot = None, None
        for operation in other.operations:
            changes: dict[str, Any] = {"condition": tuple((names[k], bit) for k, bit in operation.condition)}
            if isinstance(operation, Measure):
                changes["key"] = names[operation.key]
            self.append(replace(operation.moved(places), **changes))
        return self

    @contextmanager
    def when(self, outcomes: str | Mapping[str, int], bit: int = 1) -> Iterator[Self]:
        """Make what is added inside the block depend on recorded measurements.

        `when("m")` asks that "m" read 1, `when("m", 0)` that it read 0, and `when({"a": 1, "b": 0})` both.
        """
        wanted = {outcomes: bit} if isinstance(outcomes, str) else outcomes
        if any(value not in (0, 1) for value in wanted.values()):
            raise InputError(f"A condition compares each measurement with 0 or 1, not {dict(wanted)}.")
        outer = self._condition
        self._condition += tuple((key, int(value)) for key, value in wanted.items())
        try:
            yield self
        finally:
            self._condition = outer

    @contextmanager
    def switched(self, switch: Angle | Parameter) -> Iterator[Self]:
        """Make what is added inside the block happen only where `switch` is given the value 1."""
        element = Angle.of(switch)
        if len(element.terms) != 1 or element.terms[0][2] != 1 or element.offset:
            raise InputError(f"A switch must be one element of a parameter, not {element}.")
        if self._switch is not None:
            raise InputError("Switches do not nest. Multiply their values instead.")
        self._switch = element
        try:
            yield self
        finally:
            self._switch = None

    def _guarded(self, operation: Operation) -> Operation:
        if not isinstance(operation, Operation):
            raise InputError(f"append takes operations, not {operation!r}; compose takes circuits.")
        if self._condition or self._switch is not None:
            if isinstance(operation, Prepare) or (self._switch and operation.switch):
                raise InputError(f"This {operation.name} cannot take another condition or switch.")
            condition = tuple(dict.fromkeys(self._condition + operation.condition))
            operation = replace(operation, condition=condition, switch=self._switch or operation.switch)
        for key, _ in operation.condition:
            if key not in self._keys:
                raise unknown("measurement", key, self._keys)
        return operation

    def _in_use(self) -> set[int]:
        """The qubits that operations touch. Only `prepare` asks, so gates do not keep it up to date."""
        self._touched.update(qubit for op in self._operations[self._scanned :] for qubit in op.qubits)
        self._scanned = len(self._operations)
        return self._touched

    def _fresh_key(self, reserved: Sequence[str] = ()) -> str:
        names = (f"m{number}" for number in itertools.count(len(self._keys)))
        return next(name for name in names if name not in self._keys and name not in reserved)

    def _gate(self, kind: str, angles: tuple[Angle, ...], *qubits: int, controls: int = 0) -> Self:
        try:
            bare = _bare_gate(self._width, kind, controls, *map(operator.index, qubits))
        except TypeError:
            checks.qubits(qubits)  # Names the one that is no whole number.
            raise
        gate = Gate(kind, bare.targets, angles, bare.controls) if angles else bare
        if self._condition or self._switch is not None:
            return self.append(gate)
        self._operations.append(gate)
        self._snapshot = None
        return self

    def prepare(self, amplitudes: Any, qubits: Sequence[int] | None = None) -> Self:
        """Load a unit vector, from an array or a whole `Parameter`, into untouched qubits (default: all)."""
        targets = checks.qubits(range(self._width) if qubits is None else qubits)
        what = "The state to prepare"
        vector = (
            amplitudes if isinstance(amplitudes, Parameter) else checks.array(amplitudes, what, real=False)
        )
        if not targets or vector.shape != (2 ** len(targets),):
            raise InputError(
                f"{len(targets)} qubits take {2 ** len(targets)} amplitudes, not shape {vector.shape}."
            )
        source = vector if isinstance(vector, Parameter) else Constant(checks.unit_vectors(vector, what))
        return self.append(Prepare(targets=targets, amplitudes=source))

    def unitary(self, matrix: Any, *qubits: int) -> Self:
        """Any unitary matrix. The first qubit listed is the most significant."""
        data, size = checks.array(matrix, "The matrix", real=False).astype(complex), 2 ** len(qubits)
        if not qubits or data.shape != (size, size):
            raise InputError(f"A gate on {len(qubits)} qubits is {size}×{size}, not of shape {data.shape}.")
        exact = checks.complete(data[None], "The matrix is not unitary: U†U")[0]
        return self.append(Gate(kind="unitary", unitary=Constant(exact), targets=checks.qubits(qubits)))

    def channel(self, noise: NoiseChannel, *qubits: int) -> Self:
        """Noise on `qubits`. A one-qubit channel given several acts on each."""
        from qcore.noise import NoiseChannel

        if not isinstance(noise, NoiseChannel):
            raise InputError(f"channel takes a NoiseChannel, then qubits, not {noise!r}.")
        targets = checks.qubits(qubits, self._width)
        if not targets or noise.width not in (1, len(targets)):
            raise InputError(f"{noise} acts on {noise.width} qubit(s), but {len(targets)} were given.")
        groups = [(q,) for q in targets] if noise.width == 1 else [targets]
        return self.append(*(Channel(noise=noise, targets=group) for group in groups))

    def measure(self, qubit: int, key: str | None = None) -> Self:
        """Collapse `qubit` and record the outcome under `key` (default: "m0", "m1", …)."""
        if key is not None and not isinstance(key, str):
            raise InputError(f"measure takes one qubit and, optionally, a name; {key!r} is not a name.")
        return self.append(Measure(targets=checks.qubits([qubit]), key=key or self._fresh_key()))

    def reset(self, qubit: int) -> Self:
        """Return `qubit` to |0⟩."""
        return self.append(Reset(targets=checks.qubits([qubit])))

    def pauli_rotation(self, angle: AngleLike, paulis: str, *qubits: int) -> Self:
        """exp(−iθP/2) for a Pauli string such as "XIZ", one letter a qubit."""
        if len(paulis) != len(checks.qubits(qubits, self._width)) or set(paulis.upper()) - set("IXYZ"):
            raise InputError(f"{paulis!r} must have one of I, X, Y, Z for each of {len(qubits)} qubits.")
        acting = {qubit: letter for qubit, letter in zip(qubits, paulis.lower()) if letter != "i"}
        if not acting:
            return self.gphase(Angle.of(angle) * -0.5)
        return self._gate("r" + "".join(acting.values()), (Angle.of(angle),), *acting)

    def gphase(self, angle: AngleLike) -> Self:
        """The global phase exp(iθ)."""
        return self._gate("gphase", (Angle.of(angle),))

    def u(self, theta: AngleLike, phi: AngleLike, lam: AngleLike, qubit: int) -> Self:
        """P(φ)·RY(θ)·P(λ): any one-qubit gate."""
        return self._gate("u", (Angle.of(theta), Angle.of(phi), Angle.of(lam)), qubit)

    def id(self, qubit: int) -> Self:
        """The identity, to which noise can attach."""
        return self._gate("id", (), qubit)

    def h(self, qubit: int) -> Self:
        """Hadamard."""
        return self._gate("h", (), qubit)

    def x(self, qubit: int) -> Self:
        """Pauli X."""
        return self._gate("x", (), qubit)

    def y(self, qubit: int) -> Self:
        """Pauli Y."""
        return self._gate("y", (), qubit)

    def z(self, qubit: int) -> Self:
        """Pauli Z."""
        return self._gate("z", (), qubit)

    def s(self, qubit: int) -> Self:
        """√Z."""
        return self._gate("s", (), qubit)

    def sdg(self, qubit: int) -> Self:
        """The inverse of S."""
        return self._gate("sdg", (), qubit)

    def t(self, qubit: int) -> Self:
        """√S."""
        return self._gate("t", (), qubit)

    def tdg(self, qubit: int) -> Self:
        """The inverse of T."""
        return self._gate("tdg", (), qubit)

    def sx(self, qubit: int) -> Self:
        """√X."""
        return self._gate("sx", (), qubit)

    def sxdg(self, qubit: int) -> Self:
        """The inverse of √X."""
        return self._gate("sxdg", (), qubit)

    def rx(self, angle: AngleLike, qubit: int) -> Self:
        """exp(−iθX/2)."""
        return self._gate("rx", (Angle.of(angle),), qubit)

    def ry(self, angle: AngleLike, qubit: int) -> Self:
        """exp(−iθY/2)."""
        return self._gate("ry", (Angle.of(angle),), qubit)

    def rz(self, angle: AngleLike, qubit: int) -> Self:
        """exp(−iθZ/2)."""
        return self._gate("rz", (Angle.of(angle),), qubit)

    def p(self, angle: AngleLike, qubit: int) -> Self:
        """diag(1, exp(iθ))."""
        return self._gate("p", (Angle.of(angle),), qubit)

    def cx(self, control: int, target: int) -> Self:
        """Controlled X."""
        return self._gate("x", (), control, target, controls=1)

    def cy(self, control: int, target: int) -> Self:
        """Controlled Y."""
        return self._gate("y", (), control, target, controls=1)

    def cz(self, control: int, target: int) -> Self:
        """Controlled Z."""
        return self._gate("z", (), control, target, controls=1)

    def crx(self, angle: AngleLike, control: int, target: int) -> Self:
        """Controlled RX."""
        return self._gate("rx", (Angle.of(angle),), control, target, controls=1)

    def cry(self, angle: AngleLike, control: int, target: int) -> Self:
        """Controlled RY."""
        return self._gate("ry", (Angle.of(angle),), control, target, controls=1)

    def crz(self, angle: AngleLike, control: int, target: int) -> Self:
        """Controlled RZ."""
        return self._gate("rz", (Angle.of(angle),), control, target, controls=1)

    def cp(self, angle: AngleLike, control: int, target: int) -> Self:
        """Controlled P."""
        return self._gate("p", (Angle.of(angle),), control, target, controls=1)

    def rxx(self, angle: AngleLike, first: int, second: int) -> Self:
        """exp(−iθ X⊗X/2)."""
        return self._gate("rxx", (Angle.of(angle),), first, second)

    def ryy(self, angle: AngleLike, first: int, second: int) -> Self:
        """exp(−iθ Y⊗Y/2)."""
        return self._gate("ryy", (Angle.of(angle),), first, second)

    def rzz(self, angle: AngleLike, first: int, second: int) -> Self:
        """exp(−iθ Z⊗Z/2)."""
        return self._gate("rzz", (Angle.of(angle),), first, second)

    def swap(self, first: int, second: int) -> Self:
        """Exchange two qubits."""
        return self._gate("swap", (), first, second)

    def ccx(self, first: int, second: int, target: int) -> Self:
        """Toffoli: X where both controls are 1."""
        return self._gate("x", (), first, second, target, controls=2)

    def cswap(self, control: int, first: int, second: int) -> Self:
        """Fredkin: a controlled swap."""
        return self._gate("swap", (), control, first, second, controls=1)


@lru_cache(maxsize=2**14)
def _bare_gate(width: int, kind: str, controls: int, *qubits: int) -> Gate:
    """A gate before it is given any angles. Circuits repeat a few of these, so each is checked once."""
    checks.qubits(qubits, width)
    return Gate(kind, qubits[controls:], controls=qubits[:controls])
