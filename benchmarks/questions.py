"""A readout of a workload, how qcore answers it, and when two answers agree."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from benchmarks.circuits import qcore_circuit
from benchmarks.harness import TOLERANCE, Step, difference
from benchmarks.training import qcore_step
from benchmarks.workloads import Workload


@dataclass(frozen=True)
class Question:
    """What to read from a circuit's measured qubits. Values are their ⟨Z⟩."""

    circuit: Workload
    readout: Literal[
        "values", "probabilities", "samples", "gradient", "fisher", "energy", "state", "density"
    ] = "values"
    shots: int = 0
    precision: str = "double"
    on_tensors: bool = False
    repeats: int = 3
    terms: Mapping[str, float] = field(default_factory=dict)
    """The energy's Pauli strings, with their weights."""

    def tally(self, bits: Any) -> dict[str, Any]:
        """The results for bits of shape (rows, shots, measured qubits)."""
        return {"ones": np.mean(bits, axis=1), "shots": np.shape(bits)[1]}

    def __str__(self) -> str:
        extras = [f"{self.shots:,} shots"] * bool(self.shots) + ["torch"] * self.on_tensors
        extras += [f"{len(self.terms)} terms"] * bool(self.terms)
        return ", ".join([str(self.circuit), *extras, self.precision])


def ask_qcore(question: Question, precision: str) -> Step:
    """The question, put to the native engine."""
    import qcore

    job = question.circuit
    if question.readout == "gradient":
        return qcore_step(job, precision)
    circuit, device = qcore_circuit(job), qcore.device("numpy", precision=precision, seed=0)
    values: dict[str, Any] = {"w": job.weights, "x": job.inputs}
    if question.on_tensors:
        import torch

        values = {name: torch.tensor(array) for name, array in values.items()}
    qubits, observables = job.measured, [qcore.Z(qubit) for qubit in job.measured]
    hamiltonian = qcore.PauliSum.from_labels(question.terms)
    steps: dict[str, Step] = {
        "energy": lambda: {"energy": device.expectation(circuit, hamiltonian, values)},
        "state": lambda: {"state": device.state(circuit, values).view(float)},
        "density": lambda: {"density": device.density_matrix(circuit, values, qubits=qubits).view(float)},
        "values": lambda: {"values": device.expectation(circuit, observables, values)},
        "probabilities": lambda: {"probabilities": device.probabilities(circuit, values, qubits=qubits)},
        "samples": lambda: question.tally(
            device.sample(circuit, values, qubits=qubits, shots=question.shots).bits
        ),
        "fisher": lambda: {"fisher": qcore.diagnostics.fisher(circuit, values, device)},
    }
    return steps[question.readout]


def agree(first: Mapping[str, Any], second: Mapping[str, Any], precision: str) -> bool:
    """Exact results to the precision's tolerance, and each qubit's share of ones to five standard errors."""
    if "shots" not in first:
        return difference(first, second) <= TOLERANCE[precision]
    a, b = np.asarray(first["ones"]), np.asarray(second["ones"])
    if a.shape != b.shape or first["shots"] != second["shots"]:
        return False
    pooled = (a + b) / 2
    return bool(np.all(abs(a - b) <= 5 * np.sqrt(2 * pooled * (1 - pooled) / first["shots"])))
