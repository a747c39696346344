"""The abstract circuit, and the immutable form in which devices receive one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qcore import checks
from qcore.circuits.operations import Channel, Gate, Measure, Operation, Prepare, Reset
from qcore.circuits.parameters import Parameter
from qcore.errors import InputError, unknown

if TYPE_CHECKING:
    from qcore.circuits.builder import GateCircuit

_FEATURES = {Channel: "noise", Measure: "measurement", Reset: "reset", Prepare: "preparation"}
_MOST_OPERATIONS_DRAWN, _MOST_CELLS_DRAWN = 2000, 8000


class Circuit(ABC):
    """A width and a read-only sequence of operations, with symbolic angles."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of qubits, idle ones included."""

    @property
    @abstractmethod
    def operations(self) -> Sequence[Operation]:
        """What happens, in order."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The names of the recorded measurements, in declared order."""
        return tuple(dict.fromkeys(op.key for op in self.operations if isinstance(op, Measure)))

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """The parameters that need values, by name."""
        return self.snapshot().parameters

    @property
    def depth(self) -> int:
        """The length of the longest chain of operations that share qubits."""
        levels = [0] * self.width
        for operation in self:
            level = 1 + max((levels[q] for q in operation.qubits), default=0)
            for qubit in operation.qubits:
                levels[qubit] = level
        return max(levels)

    def snapshot(self) -> Snapshot:
        """The circuit as it stands now, immutable and hashable."""
        return self.copy().snapshot()

    def copy(self) -> GateCircuit:
        """A builder that starts with this circuit's operations."""
        return _builder(self.width, self.operations, self.keys)

    def inverse(self) -> GateCircuit:
        """The circuit that undoes this one, which must hold gates only."""
        return _builder(self.width, [gate.inverse() for gate in reversed(self._gates("inverted"))])

    def controlled(self, *controls: int) -> GateCircuit:
        """This circuit where all `controls` are 1. They are idle qubits, or widen the circuit."""
        controls = checks.qubits(controls)
        gates = [gate.controlled(*controls) for gate in self._gates("controlled")]
        return _builder(max([self.width, *(q + 1 for q in controls)]), gates)

    def bind(self, values: Mapping[str, Any]) -> GateCircuit:
        """The circuit with single, unbatched values put in for some or all of its parameters."""
        snapshot, flat = self.snapshot(), {}
        for name, value in values.items():
            if name not in snapshot.parameters:
                raise unknown("parameter", name, snapshot.parameters)
            checked = snapshot.check_value(name, value)
            if checked.shape[:-1]:
                raise InputError(f"bind takes one value for {name!r}; pass a batch to the device instead.")
            flat[name] = checked
        return snapshot.substitute(flat).copy()

    def _gates(self, done: str) -> list[Gate]:
        for operation in self:
            if not isinstance(operation, Gate) or operation.condition:
                fault = "a condition" if operation.condition else f"a {operation.name} operation"
                raise InputError(f"A circuit with {fault} cannot be {done}.")
        return [operation for operation in self if isinstance(operation, Gate)]

    def __add__(self, other: Circuit) -> GateCircuit:
        return _builder(max(self.width, other.width), self.operations, self.keys).compose(other)

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.operations)

    def __len__(self) -> int:
        return len(self.operations)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Circuit) and self.snapshot().content == other.snapshot().content

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.width} qubits, {len(self)} operations>"

    def __str__(self) -> str:
        from qcore.circuits.diagram import diagram

        return diagram(self)

    def _repr_svg_(self) -> str | None:
        """A notebook's picture, unless it would be too large to read."""
        from qcore.circuits.svg import svg

        if len(self) > _MOST_OPERATIONS_DRAWN or self.width * max(self.depth, 1) > _MOST_CELLS_DRAWN:
            return None
        return svg(self)


def _builder(width: int, operations: Iterable[Operation], keys: Iterable[str] = ()) -> GateCircuit:
    from qcore.circuits.builder import GateCircuit

    return GateCircuit(width, keys=keys).append(*operations)


class Snapshot(Circuit):
    """An immutable circuit. It remembers what it learns of itself, and serves as a cache key."""

    def __init__(self, width: int, operations: Iterable[Operation], keys: Iterable[str] = ()) -> None:
        self.content = (width, tuple(operations), tuple(keys))
        self._family = object()

    @property
    def width(self) -> int:
        return self.content[0]

    @property
    def operations(self) -> tuple[Operation, ...]:
        return self.content[1]

    @property
    def keys(self) -> tuple[str, ...]:
        return self.content[2]

    @cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        found: dict[str, Parameter] = {}
        for operation in self:
            for parameter in operation.parameters():
                first = found.setdefault(parameter.name, parameter)
                if first is not parameter and first.shape != parameter.shape:
                    raise InputError(f"Two parameters share a name: {first} and {parameter}.")
        return found

    @cached_property
    def features(self) -> frozenset[str]:
        """What it asks of a device beyond gates, in the words of `Capabilities.features`."""
        used = {_FEATURES[kind] for kind in set(map(type, self)) if not issubclass(kind, Gate)}
        used.update("conditions" for op in self if op.condition)
        return frozenset(used | ({"switches"} if self.switches else set()))

    @cached_property
    def switches(self) -> Mapping[str, list[int]]:
        """The flat indices of the elements that serve as switches, by parameter."""
        found: dict[str, list[int]] = {}
        for parameter, index, _ in (op.switch.terms[0] for op in self if op.switch is not None):
            found.setdefault(parameter.name, []).append(index)
        return found

    @cached_property
    def amplitudes(self) -> frozenset[str]:
        """The names of the parameters that hold amplitudes."""
        if "preparation" not in self.features:
            return frozenset()
        names = frozenset(p.name for op in self if isinstance(op, Prepare) for p in op.parameters())
        if both := names & {p.name for op in self if not isinstance(op, Prepare) for p in op.parameters()}:
            raise InputError(f"{min(both)!r} serves as both amplitudes and angles. Use two parameters.")
        return names

    def check_value(self, name: str, value: Any) -> np.ndarray:
        """A valid `value` of the parameter `name`, with the parameter's own axes flattened into one."""
        parameter, what, is_state = self.parameters[name], f"The value of {name!r}", name in self.amplitudes
        data = checks.array(value, what, real=not is_state)
        batch_rank = data.ndim - len(parameter.shape)
        if batch_rank < 0 or data.shape[batch_rank:] != parameter.shape:
            raise InputError(f"{what} has shape {data.shape}, but must end in {parameter.shape}.")
        if len(parameter.shape) != 1:
            data = data.reshape((*data.shape[:batch_rank], parameter.size))
        if name in self.switches:
            switches = data[..., self.switches[name]]
            if np.count_nonzero(switches * (1 - switches)):
                raise InputError(f"{what} switches gates on and off, so it must hold only 0 and 1.")
        return checks.unit_vectors(data, what) if is_state else data

    def substitute(self, values: Mapping[str, np.ndarray]) -> Snapshot:
        """`bind` for flat values that are already checked."""
        return self.rewritten(bound for op in self if (bound := op.bind(values)) is not None)

    def rewritten(self, operations: Iterable[Operation]) -> Snapshot:
        """A circuit of the same width and keys, with other operations."""
        return Snapshot(self.width, operations, self.keys)

    def snapshot(self) -> Snapshot:
        return self

    @cached_property
    def _hash(self) -> int:
        return hash(self.content)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Circuit):
            return False
        twin = other.snapshot()
        if twin._family is not self._family and twin.content != self.content:
            return False
        # A rebuilt circuit meets its twin in several caches on every call, but is compared only once.
        twin._family = self._family
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        # A remembered hash of text is wrong in another process.
        return Snapshot, self.content
