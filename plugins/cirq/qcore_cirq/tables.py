"""A circuit's gates as qsim takes them. All that the values do not change is worked out once.

The matrices are computed in double precision, so a large angle costs no accuracy.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from qcore import Parameter
from qcore.backend import Gate

Matrix = list[float]
"""Real and imaginary parts in turn, row after row."""


class Table:
    """Gates on `width` qubits, of which those at the positions `conjugated` act as their complex conjugates.

    The parameters that are `varying` differ between the rows of a batch.
    """

    def __init__(
        self,
        gates: Sequence[Gate],
        width: int,
        varying: Collection[str] = (),
        conjugated: Collection[int] = (),
    ) -> None:
        alike: dict[tuple[bool, bool, Hashable], list[int]] = {}
        for position, gate in enumerate(gates):
            varies = any(parameter.name in varying for parameter in gate.parameters())
            form = gate.kind, len(gate.controls), gate.unitary
            alike.setdefault((varies, position in conjugated, form), []).append(position)
        self._shared: list[_Group] = []
        self._varying: list[_Group] = []
        keys = sorted(alike, key=lambda key: key[0])
        for key in keys:
            group = _Group([gates[position] for position in alike[key]], is_conjugate=key[1])
            (self._varying if key[0] else self._shared).append(group)
        slots = np.argsort([position for key in keys for position in alike[key]]).tolist()
        self.entries = [(slot, *_wires(gate, width)) for slot, gate in zip(slots, gates)]
        """For each gate, where its matrix is in a row of `matrices`, then its targets and its controls."""

    def matrices(self, values: Mapping[str, np.ndarray], rows: int) -> Iterator[list[Matrix]]:
        """The matrices for each row."""
        shared = [matrix for group in self._shared for matrix in group.shared(values)]
        stacks = [group.stack(values, rows) for group in self._varying]
        return (
            [*shared, *chain.from_iterable(stack[row].tolist() for stack in stacks)] for row in range(rows)
        )


class _Group:
    """Gates that differ only in their angles and qubits, so that their matrices are computed together."""

    def __init__(self, gates: Sequence[Gate], is_conjugate: bool) -> None:
        self._count, self._is_conjugate = len(gates), is_conjugate
        self._like = replace(gates[0], angles=tuple(Parameter("angles", len(gates[0].angles))))
        angles = [angle for gate in gates for angle in gate.angles]
        self._offsets = np.array([angle.offset for angle in angles])
        terms: dict[str, list[tuple[int, int, float]]] = {}
        for column, angle in enumerate(angles):
            for parameter, index, scale in angle.terms:
                terms.setdefault(parameter.name, []).append((column, index, scale))
        self._terms = {name: [np.array(part) for part in zip(*found)] for name, found in terms.items()}
        self._fixed: list[Matrix] = []

    def shared(self, values: Mapping[str, np.ndarray]) -> list[Matrix]:
        """Each gate's matrix, where all rows have the same."""
        if self._terms:
            return self.stack(values, 1)[0].tolist()
        if not self._fixed:
            found = self.stack({}, 1)[0].tolist()
            self._fixed = found if self._like.angles else found * self._count
        return self._fixed

    def stack(self, values: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        """The matrices, with shape (rows, gates, numbers). Gates with no angles have one between them."""
        angles = np.tile(self._offsets, (rows, 1))
        for name, (columns, indices, scales) in self._terms.items():
            np.add.at(angles.T, columns, (values[name][:, indices] * scales).T)
        like, given = self._like, {"angles": angles.reshape(rows, self._count, -1)}
        stack = like.matrix(given) if _is_whole(like) else like.target_matrix(given)
        stack = stack if like.qubits else stack * np.eye(2)
        return flat(stack.conj() if self._is_conjugate else stack).reshape(rows, -1, 2 * stack.shape[-1] ** 2)


def places(qubits: Iterable[int], width: int) -> list[int]:
    """qsim's qubit 0 is the least significant."""
    return [width - 1 - qubit for qubit in qubits]


def flat(array: np.ndarray) -> np.ndarray:
    """Real and imaginary parts in turn, in single precision, for each entry along the first axis."""
    return np.ascontiguousarray(array, dtype=np.complex64).reshape(len(array), -1).view(np.float32)


def _wires(gate: Gate, width: int) -> tuple[list[int], list[int]]:
    targets, controls = (gate.qubits, ()) if _is_whole(gate) else (gate.targets or (0,), gate.controls)
    return places(targets, width), places(controls, width)


def _is_whole(gate: Gate) -> bool:
    """qsim fuses no gate that has controls, so a small one goes as its whole matrix."""
    return bool(gate.controls) and len(gate.qubits) <= 3
