"""What `ctrl @`, `negctrl @`, `inv @` and `pow(k) @` make of a sequence of gates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qcore.circuits import Angle, Constant, Gate
from qcore.errors import InputError
from qcore.lowering.synthesis import eigenphases
from qcore.qasm import limits


def controlled(gates: Sequence[Gate], controls: tuple[int, ...], on: bool) -> list[Gate]:
    """The gates where all `controls` are 1 or, if not `on`, where all are 0."""
    flips = [] if on else [Gate(kind="x", targets=(qubit,)) for qubit in controls]
    return [*flips, *(gate.controlled(*controls) for gate in gates), *flips]


def inverse(gates: Sequence[Gate]) -> list[Gate]:
    """The gates that undo these."""
    return [gate.inverse() for gate in reversed(gates)]


def power(gates: Sequence[Gate], exponent: float, spend: Callable[[int], None]) -> list[Gate]:
    """The principal power, whose eigenvalues' phases are taken in (−π, π]. `spend` is told of repeats."""
    if not gates:
        return []
    whole, first = exponent == int(exponent), gates[0]
    if len(gates) == 1 and len(first.angles) == 1:
        (angle,) = first.angles
        principal = not angle.terms and abs(angle.offset) < (math.tau if first.axis else math.pi)
        if whole or principal:
            return [replace(first, angles=(angle * exponent,))]
    if whole:
        spend(len(gates) * abs(int(exponent)))
        return (list(gates) if exponent > 0 else inverse(gates)) * abs(int(exponent))
    if any(angle.terms for gate in gates for angle in gate.angles):
        raise InputError(
            "A fractional 'pow' of a gate that depends on an input is not affine. Scale the angle."
        )
    controls = first.controls if len(gates) == 1 else ()
    targets = tuple(dict.fromkeys(q for gate in gates for q in gate.qubits if q not in controls))
    limits.check(len(targets), limits.FRACTIONAL_POWER_QUBITS, "qubits under a fractional 'pow'")
    spend(len(gates) * 4 ** len(targets) // 64)
    matrix = first.target_matrix() if len(gates) == 1 else _product(gates, targets)
    phases, axes = eigenphases(matrix)
    phases[phases < 1e-12 - math.pi] += math.tau
    if not targets:
        return [replace(first, angles=(Angle.of(phases[0] * exponent),))]
    root = axes * np.exp(1j * exponent * phases) @ axes.conj().T
    return [Gate(kind="unitary", unitary=Constant(root), controls=controls, targets=targets)]


def _product(gates: Sequence[Gate], qubits: tuple[int, ...]) -> np.ndarray:
    size = 2 ** len(qubits)
    total = np.eye(size, dtype=complex).reshape(*[2] * len(qubits), size)
    for gate in gates:
        axes, front = [qubits.index(q) for q in gate.qubits], range(len(gate.qubits))
        moved = np.moveaxis(total, axes, front)
        total = np.moveaxis(
            (gate.matrix() @ moved.reshape(2 ** len(axes), -1)).reshape(moved.shape), front, axes
        )
    return total.reshape(size, size)
