"""Pieces that many cases share. All are fixed, so that the suite's power does not vary with the seed."""

from collections.abc import Callable

import numpy as np

from qcore.circuits import GateCircuit
from qcore.conformance.trial import Case, Trial

# The largest declared limits that are cheap enough to reach.
MOST_QUBITS, MOST_ROWS, MOST_SHOTS = 16, 32, 20_000


def named(*checks: Callable[[Trial], object]) -> list[Case]:
    """Cases that take their names from their functions."""
    return [Case(check.__name__.replace("_", "-"), check) for check in checks]


def tilted(width: int) -> GateCircuit:
    """Each qubit in a state of its own that no standard gate leaves alone."""
    circuit = GateCircuit(width)
    for qubit in range(width):
        circuit.ry((1.3, 2.1, 0.9)[qubit % 3], qubit).rz((0.6, -1.1, 2.3, 1.7)[qubit % 4], qubit)
    return circuit


def turned(circuit: GateCircuit) -> GateCircuit:
    """`circuit` with a last turn of each qubit, which shows its phases in the outcomes."""
    for qubit in range(circuit.width):
        circuit.rx((1.2, -0.9, 2.0)[qubit % 3], qubit)
    return circuit


def isometry(rows: int, columns: int) -> np.ndarray:
    """Orthonormal complex columns without any symmetry."""
    real, imaginary = np.random.default_rng(rows + columns).normal(size=(2, rows, columns))
    return np.linalg.qr(real + 1j * imaginary)[0]


def certain(bits: str) -> np.ndarray:
    """The distribution that always gives `bits`."""
    return (np.arange(2 ** len(bits)) == int(bits, 2)).astype(float)
