"""A job: one circuit, a batch of values for it, and what to read at the end."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from qcore.circuits import Snapshot
from qcore.errors import InputError
from qcore.observables import Observable


@dataclass(frozen=True)
class Expectations:
    """Answered by real numbers of shape (rows, observables)."""

    name: ClassVar[str] = "expectations"
    observables: tuple[Observable, ...]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (len(self.observables),)

    def __hash__(self) -> int:
        # Caches look this up on every call, and hashing each observable would cost more than a small job.
        return hash((self.observables[:1], self.shape))

    @cached_property
    def qubits(self) -> tuple[int, ...]:
        return tuple(sorted({qubit for observable in self.observables for qubit in observable.qubits}))


@dataclass(frozen=True)
class _OfQubits:
    qubits: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (2 ** len(self.qubits),)


class Probabilities(_OfQubits):
    """Answered with shape (rows, 2^qubits). The first qubit listed is the most significant."""

    name: ClassVar[str] = "probabilities"


class State(_OfQubits):
    """Answered by amplitudes of shape (rows, 2^width). `qubits` is always all of them, in order."""

    name: ClassVar[str] = "state"


class Density(_OfQubits):
    """Answered by the density matrix of `qubits`, with shape (rows, 2^qubits, 2^qubits)."""

    name: ClassVar[str] = "density"

    @property
    def shape(self) -> tuple[int, ...]:
        return super().shape * 2


@dataclass(frozen=True)
class Bits:
    """Answered by bits of shape (rows, shots, columns): the final `qubits`, then the records `keys`."""

    name: ClassVar[str] = "samples"
    qubits: tuple[int, ...]
    keys: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.qubits) + len(self.keys),)


Readout: TypeAlias = Expectations | Probabilities | State | Density | Bits

Pullback: TypeAlias = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From a loss's gradient for the result to its gradients for values, each shaped as in `Job.values`."""


class Job(NamedTuple):
    """Run `circuit` once for each of `rows` sets of values and answer `readout`: exactly, without `shots`."""

    circuit: Snapshot
    readout: Readout
    values: Mapping[str, np.ndarray]
    """Each parameter, flattened, with shape (rows, size), or (1, size) where all rows share it."""
    rows: int = 1
    shots: int | None = None

    def circuits(self) -> Iterator[Snapshot]:
        """Each row's circuit, with numbers in place of all parameters."""
        for row in range(self.rows):
            yield self.circuit.substitute({name: data[row % len(data)] for name, data in self.values.items()})

    def select(self, rows: slice | np.ndarray) -> Job:
        """The job for some of its rows, or for rows repeated."""
        values = {name: data if len(data) == 1 else data[rows] for name, data in self.values.items()}
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        return self._replace(values=values, rows=count)


def bind(
    circuit: Snapshot, readout: Readout, values: Mapping[str, Any], shots: int | None
) -> tuple[Job, tuple[int, ...]]:
    """The job for a user's `values`, checked, and the shape to which their leading axes broadcast."""
    flat: dict[str, np.ndarray] = {}
    batch: tuple[int, ...] = ()
    for name in circuit.parameters:
        if name not in values:
            given = ", ".join(map(repr, values)) or "none"
            raise InputError(f"No value was given for the parameter {name!r}. Values given: {given}.")
        data = flat[name] = circuit.check_value(name, values[name])
        if data.ndim > 1 and data.shape[:-1] != batch:
            batch = _broadcast(flat) if batch else data.shape[:-1]
    rows = math.prod(batch)
    for name, data in flat.items():
        size = data.shape[-1]
        if data.size not in (size, rows * size):
            data = np.broadcast_to(data, (*batch, size))
        flat[name] = np.ascontiguousarray(data if data.ndim == 2 else data.reshape(-1, size))
    return Job(circuit, readout, flat, rows, shots), batch


def _broadcast(values: Mapping[str, np.ndarray]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(data.shape[:-1] for data in values.values()))
    except ValueError:
        leading = ", ".join(f"{name!r} has {data.shape[:-1]}" for name, data in values.items())
        raise InputError(f"The values' leading axes do not broadcast: {leading}.") from None
