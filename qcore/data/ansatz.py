"""A user's own circuit, as something to train."""

from pathlib import Path

from qcore.circuits import Circuit
from qcore.errors import InputError


def load_ansatz(path: str | Path) -> Circuit:
    """An OpenQASM file's circuit, without the closing measurements for which an observable stands in.

    Its inputs are its weights. In a file with none, each rotation's angle becomes one.
    """
    from qcore import diagnostics, qasm

    circuit = diagnostics.without_readout(qasm.load(path))
    if not circuit.parameters:
        circuit, _ = diagnostics.parameterize(circuit, "angles")
    if not circuit.parameters:
        raise InputError(f"{path} has neither inputs nor rotations, so it has no angles to train.")
    return circuit
