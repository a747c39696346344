"""Circuits for matrices: multiplexed rotations, diagonals and any unitary.

See Shende, Bullock and Markov, "Synthesis of quantum logic circuits" (2006), and Vatan and Williams,
"Optimal quantum circuits for general two-qubit gates" (2004).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qcore.circuits import Gate
from qcore.lowering.gateset import NEGLIGIBLE, dense, fixed, phase, turn
from qcore.observables import walsh

# In this basis, products of one-qubit gates are real, and XX, YY and ZZ have these diagonals.
_MAGIC = np.array([[1, 1j, 0, 0], [0, 0, 1j, 1], [0, 0, 1j, -1], [1, -1j, 0, 0]]) / np.sqrt(2)
_MAGIC_SIGNS = np.array([[1, -1, 1, -1], [-1, 1, 1, -1], [1, 1, -1, -1]])


def gray_angles(angles: np.ndarray) -> np.ndarray:
    """The `steps` with which `multiplexed` turns by `angles[..., i]` where its controls read i."""
    order = np.arange(angles.shape[-1])
    return walsh(angles)[..., order ^ order >> 1] / len(order)


def multiplexed(kind: str, steps: Sequence[Any], controls: Sequence[int], target: int) -> list[Gate]:
    """A rotation about Y or Z whose angle depends on `controls`, in one CNOT for each step."""
    gates = []
    for number, step in enumerate(steps, 1):
        gates.append(turn(kind, step, target))
        if controls:
            changing_bit = min((number & -number).bit_length(), len(controls))
            gates.append(fixed("x", controls[-changing_bit], target))
    return gates


def multiplexed_by(kind: str, angles: np.ndarray, controls: Sequence[int], target: int) -> list[Gate]:
    """The same for known angles, without the controls on which they do not depend."""
    table, needed = angles.reshape((2,) * len(controls)), list(controls)
    for axis in reversed(range(len(controls))):
        if np.abs(np.diff(table, axis=axis)).max() < NEGLIGIBLE:
            table = table.take(0, axis)
            del needed[axis]
    gates = multiplexed(kind, gray_angles(np.ravel(table)).tolist(), needed, target)
    return [gate for gate in gates if not gate.angles or abs(gate.angles[0].offset) > NEGLIGIBLE]


def phase_levels(phases: np.ndarray) -> list[np.ndarray]:
    """A diagonal's global phase, then each qubit's Z angles under the qubits before it."""
    levels = []
    while phases.shape[-1] > 1:
        levels.append(phases[..., 1::2] - phases[..., ::2])
        phases = (phases[..., 1::2] + phases[..., ::2]) / 2
    return [phases, *reversed(levels)]


def diagonal(phases: np.ndarray, qubits: Sequence[int], controls: tuple[int, ...] = ()) -> list[Gate]:
    """diag(exp(i·phases)) under `controls`, which the CNOTs do not need, as they cancel."""
    overall, *levels = phase_levels(phases)
    gates = [phase(overall[0])] if abs(overall[0]) > NEGLIGIBLE else []
    for place, angles in enumerate(levels):
        gates += multiplexed_by("rz", angles, qubits[:place], qubits[place])
    return [gate.controlled(*controls) if gate.angles else gate for gate in gates]


def eigenphases(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The phases of a unitary's eigenvalues, and eigenvectors that are orthonormal even where they repeat."""
    from scipy.linalg import schur

    triangle, vectors = schur(matrix, output="complex")
    return np.angle(triangle.diagonal()), vectors


def unitary(matrix: np.ndarray, qubits: tuple[int, ...]) -> list[Gate]:
    """A matrix on two or more qubits, as rotations, CNOTs and matrices on fewer."""
    from scipy.linalg import cossin

    if np.abs(matrix - np.diag(matrix.diagonal())).max() < NEGLIGIBLE:
        return diagonal(np.angle(matrix.diagonal()), qubits)
    if len(qubits) == 2:
        return _two_qubits(matrix, *qubits)
    half = len(matrix) // 2
    after, angles, before = cossin(matrix, half, half, separate=True)
    middle = multiplexed_by("ry", 2 * angles, qubits[1:], qubits[0])
    return _block_diagonal(before, qubits) + middle + _block_diagonal(after, qubits)


def _block_diagonal(blocks: Sequence[np.ndarray], qubits: tuple[int, ...]) -> list[Gate]:
    """One of two matrices on the later qubits, chosen by the first."""
    phases, after = eigenphases(blocks[0] @ blocks[1].conj().T)
    before = np.exp(0.5j * phases)[:, None] * after.conj().T @ blocks[1]
    middle = multiplexed_by("rz", -phases, qubits[1:], qubits[0])
    return [dense(before, *qubits[1:]), *middle, dense(after, *qubits[1:])]


def _two_qubits(matrix: np.ndarray, first: int, second: int) -> list[Gate]:
    """One-qubit gates around exp(−i(x·XX + y·YY + z·ZZ)/2), which takes three CNOTs."""
    magic = _MAGIC.conj().T @ matrix @ _MAGIC
    square = magic.T @ magic
    # Its real and imaginary parts commute, so most mixes of them have the eigenvectors of both.
    bases = (np.linalg.eigh((np.exp(1j * mix) * square).real)[1] for mix in range(1, 8))
    before = min(bases, key=lambda basis: np.abs(np.triu(basis.T @ square @ basis, 1)).max())
    before[:, 0] *= np.sign(np.linalg.det(before))
    phases = np.angle((before.T @ square @ before).diagonal()) / 2
    phases[0] += np.pi * (np.linalg.det(magic @ before / np.exp(1j * phases)).real < 0)
    after = magic @ before / np.exp(1j * phases)
    x, y, z = -_MAGIC_SIGNS @ phases / 2
    core = [fixed("y", first, second), fixed("s", first), turn("rx", -y, first), fixed("z", first, second)]
    core += [turn("rx", x, first), turn("rz", z, second), fixed("x", first, second), phase(phases.mean())]
    return _product(before.T, first, second) + core + _product(after, first, second)


def _product(magic: np.ndarray, first: int, second: int) -> list[Gate]:
    """The two factors of a product of one-qubit gates, given in the magic basis."""
    outer = (_MAGIC @ magic @ _MAGIC.conj().T).reshape(2, 2, 2, 2).swapaxes(1, 2).reshape(4, 4)
    left, _, right = np.linalg.svd(outer)
    factors = np.sqrt(2) * np.array([left[:, 0], right[0]]).reshape(2, 2, 2)
    return [dense(factors[0], first), dense(factors[1], second)]
