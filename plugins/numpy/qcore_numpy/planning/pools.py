"""The tables that grow as stages are written: operations, and all that they point into."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from qcore.backend import Angle
from qcore_numpy.kernels import tables as t
from qcore_numpy.planning.steps import Factor, Map, reads


class Operation(NamedTuple):
    """A row of `tables.OPERATION`."""

    kind: int
    bit: int = 0
    other: int = 0
    free: int = 0
    mask: int = 0
    first: int = 0
    last: int = 0
    switch: int = t.NONE
    variant: int = 0


class Pools:
    """`shared` and `by_row` give each parameter's columns; gradients are wanted for `trained`."""

    def __init__(
        self, shared: Mapping[str, slice], by_row: Mapping[str, slice], trained: Collection[str]
    ) -> None:
        self._shared, self._by_row, self.trained = shared, by_row, trained
        self.operations: list[Operation] = []
        self.taps: list[tuple[int, int, int, int, int, float]] = []
        self._factors: list[tuple[int, int, int, bool, int]] = []
        self._slots: list[tuple[int, int, int, bool, float]] = []
        self._terms: list[tuple[int, float]] = []
        self._constants: list[float] = []
        self._links: list[int] = []
        self._numbers: dict[tuple[Angle, bool], int] = {}
        self._places: dict[object, int] = {}
        self._matrices: dict[Map, list[int]] = {}

    def arrays(self) -> list[np.ndarray]:
        """In the order of `tables.Tables`."""
        lists = (
            self.operations,
            self._factors,
            self._slots,
            self._terms,
            self.taps,
            self._links,
            self._constants,
        )
        kinds = (t.OPERATION, t.FACTOR, t.SLOT, t.TERM, t.TAP, np.dtype(np.int64), np.dtype(float))
        return [np.array(rows, kind) for rows, kind in zip(lists, kinds)]

    def first_trained(self) -> int:
        """The position of the first operation with a trained angle, or past the last."""
        for position, operation in enumerate(self.operations):
            has_factors = operation.kind in (t.TURN, t.PHASE, t.BLOCH, t.DIAGONAL)
            if has_factors and any(factor[3] for factor in self._factors[operation.first : operation.last]):
                return position
        return len(self.operations)

    def open_stage(self, angles: Iterable[Angle], plain: Iterable[Angle]) -> tuple[int, int, int]:
        """Give a stage its slots, those that all rows share first. Returns the three bounds between them."""
        wanted = dict.fromkeys([*((angle, True) for angle in angles), *((value, False) for value in plain)])
        varying = [reads(value, self._by_row) for value, _ in wanted]
        ordered = [
            key for by_row in (False, True) for key, varies in zip(wanted, varying) if varies == by_row
        ]
        first, self._numbers = len(self._slots), {key: number for number, key in enumerate(ordered)}
        for value, is_angle in ordered:
            bounds = [len(self._terms)]
            for columns in (self._shared, self._by_row):
                self._terms += [
                    (columns[p.name].start + i, scale) for p, i, scale in value.terms if p.name in columns
                ]
                bounds.append(len(self._terms))
            self._slots.append((bounds[0], bounds[1], bounds[2], is_angle, value.offset))
        return first, len(self._slots) - sum(varying), len(self._slots)

    def slot(self, value: Angle | None) -> int:
        """The slot of a plain value in the open stage."""
        return t.NONE if value is None else self._numbers[value, False]

    def column(self, element: Angle) -> int:
        """The column that holds one element of a parameter, in each row's values."""
        ((parameter, index, _),) = element.terms
        return self._by_row[parameter.name].start + index

    def add_factors(self, factors: Iterable[Factor], masks: Iterable[int] = ()) -> tuple[int, int]:
        first, each_mask = len(self._factors), iter(masks)
        for axis, angle, fixed, switch in factors:
            source = self._fixed(fixed) if angle is None else self._numbers[angle, True]
            self._factors.append(
                (axis, source, self.slot(switch), reads(angle, self.trained), next(each_mask, 0))
            )
        return first, len(self._factors)

    def add_kraus(self, operators: np.ndarray) -> tuple[int, int]:
        """One-qubit operators in the layout of `kernels.jumps`."""
        rows = []
        for (a, b), (c, d) in operators:
            is_damping = b == c == 0 and abs(d) <= abs(a) and (d / a).imag == 0
            overlap = a.conjugate() * b + c.conjugate() * d
            weights = [
                abs(a) ** 2 + abs(c) ** 2,
                abs(b) ** 2 + abs(d) ** 2,
                2 * overlap.real,
                -2 * overlap.imag,
            ]
            entries = np.array([a, b, c, d]) / (a if is_damping else 1)
            rows.append([*entries.view(float), *weights, abs(a) * is_damping])
        return self._add_constants(np.array(rows))

    def add_matrix(self, matrix: Map, bits: list[int]) -> tuple[int, int]:
        """A matrix on `bits`, the least significant first, in the layout of `kernels.matrices`."""
        if matrix not in self._matrices:
            forms = [matrix.matrix, matrix.inverse, matrix.matrix.T] if self.trained else [matrix.matrix]
            self._matrices[matrix] = [place for form in forms for place in self._add_sparse(form)]
        first = len(self._links)
        self._links += bits + self._matrices[matrix]
        return first, first + len(bits)

    def _fixed(self, fixed: object) -> int:
        if fixed not in self._places:
            data = np.stack([fixed.matrix, fixed.inverse.T]) if isinstance(fixed, Map) else np.array(fixed)
            self._places[fixed] = self._add_constants(data)[0]
        return self._places[fixed]

    def _add_constants(self, data: np.ndarray) -> tuple[int, int]:
        self._constants += data.ravel().tolist()
        return len(self._constants) - data.size, len(self._constants)

    def _add_sparse(self, matrix: np.ndarray) -> tuple[int, int]:
        pairs = matrix.reshape(-1, 2, len(matrix))
        rows, columns = np.nonzero((np.abs(pairs) > 1e-15).any(axis=1))
        first = len(self._links)
        self._links += np.searchsorted(rows, np.arange(len(pairs) + 1)).tolist() + columns.tolist()
        return first, self._add_constants(pairs[rows, :, columns])[0]
