"""Steps: the kernels' operations, still on qubits and symbolic angles."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qcore.backend import Angle
from qcore.circuits.matrices import pauli
from qcore_numpy.kernels.tables import FIXED, TURN

PREPARE, TOUCH = -1, -2
"""Steps that become no operation: the first fills the source, and the second makes a qubit join the state."""

Quaternion: TypeAlias = tuple[float, float, float, float]


class Map:
    """A constant real matrix, with what the way back needs to know of it."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = np.where(np.abs(matrix) < 1e-15, 0.0, matrix)

    @cached_property
    def transposed(self) -> Map:
        return Map(self.matrix.T)

    @cached_property
    def passes(self) -> int:
        """How many turns' passes over the state take as long as its own."""
        return 3 + int(np.count_nonzero(self.matrix)) // (3 * len(self.matrix))

    @cached_property
    def gain(self) -> float:
        """By how much undoing it can magnify rounding errors: infinite if it cannot be undone."""
        if np.allclose(self.matrix.T @ self.matrix, np.eye(len(self.matrix)), rtol=0, atol=1e-13):
            return 1.0
        smallest = np.linalg.svd(self.matrix, compute_uv=False)[-1]
        return max(1.0, 1 / smallest) if smallest > 1e-8 else np.inf

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.matrix) if self.gain < np.inf else np.zeros_like(self.matrix)

    @cached_property
    def is_unital(self) -> bool:
        """Whether it keeps the entry of I apart from the others, and unchanged."""
        return (
            not self.matrix[0, 1:].any()
            and not self.matrix[1:, 0].any()
            and abs(self.matrix[0, 0] - 1) < 1e-14
        )

    @cached_property
    def keeps_axes(self) -> bool:
        """Whether, run backwards, it turns no one-qubit observable into another but Z into I."""
        mixing = self.matrix - np.diag(self.matrix.diagonal())
        mixing[2, 0] = 0
        return not mixing.any()


def transfer_matrix(operators: np.ndarray) -> Map:
    """The map ρ → Σ KρK† on the entries that `kernels.mixed` stores."""
    size = operators.shape[-1]
    width, entries = size.bit_length() - 1, np.arange(size * size)
    single = np.array([pauli(letter) for letter in "IXZY"])
    basis = reduce(np.kron, [single] * width).reshape(size * size, -1)
    basis[np.bitwise_count(entries & (entries >> 1) & 0x5555) & 2 != 0] *= -1
    superoperator = np.einsum("kab,kcd->acbd", operators, operators.conj()).reshape(size * size, -1)
    return Map((basis.conj() @ superoperator @ basis.T).real / size)


class Factor(NamedTuple):
    """A rotation about `axis` by `angle`, or the constant `fixed`."""

    axis: int
    angle: Angle | None = None
    fixed: Quaternion | Map | None = None
    switch: Angle | None = None

    @staticmethod
    def constant(fixed: Quaternion | Map, switch: Angle | None = None) -> Factor:
        return Factor(FIXED, None, fixed, switch)

    @property
    def gain(self) -> float:
        return self.fixed.gain if isinstance(self.fixed, Map) else 1.0

    def transposed(self) -> Factor:
        if isinstance(self.fixed, Map):
            return self._replace(fixed=self.fixed.transposed)
        return self._replace(angle=-Angle.of(self.angle))


class Step(NamedTuple):
    """An operation of `kind` on `targets`, where all `controls` are 1."""

    kind: int
    targets: tuple[int, ...] = ()
    controls: tuple[int, ...] = ()
    factors: tuple[Factor, ...] = ()
    switch: Angle | None = None
    variant: int = 0
    data: Any = None
    """What else its kind needs: a matrix, Kraus operators, taps, or the operation that prepares."""

    @property
    def qubits(self) -> tuple[int, ...]:
        return self.controls + self.targets

    @property
    def is_plain_turn(self) -> bool:
        return self.kind == TURN and not self.controls

    def transposed(self) -> Step:
        """The step that does to observables what this one does to mixed states."""
        data = self.data.transposed if isinstance(self.data, Map) else self.data
        return self._replace(
            factors=tuple(factor.transposed() for factor in reversed(self.factors)), data=data
        )


class Tap(NamedTuple):
    """Add `weight` times one entry, given by the bits that are set in its index, to an output column."""

    bits: tuple[int, ...]
    column: int
    weight: float


def reads(value: Angle | None, names: Collection[str]) -> bool:
    """Whether an angle or a switch depends on any of the parameters `names`."""
    return value is not None and any(term[0].name in names for term in value.terms)


def bits_of(qubit: int, mixed: bool) -> tuple[int, ...]:
    """A qubit's bits in a state's index. In a pure state, bit 0 tells real from imaginary."""
    return (2 * qubit, 2 * qubit + 1) if mixed else (qubit + 1,)
