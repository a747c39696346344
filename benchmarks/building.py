"""Building a circuit one gate at a time, beside Qiskit and Qulacs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite

WIDTH = 12


@dataclass(frozen=True)
class Job:
    """Equal shares of RY, RZ, CNOT and H, on random qubits."""

    seed: int
    gates: int

    def calls(self) -> list[tuple[str, tuple[Any, ...]]]:
        """Each gate's name, and its angle and qubits."""
        rng, calls = np.random.default_rng(self.seed), []
        for name in rng.choice(["ry", "rz", "cx", "h"], self.gates).tolist():
            first, second = rng.permutation(WIDTH)[:2].tolist()
            calls.append((name, {"cx": (first, second), "h": (first,)}.get(name, (rng.normal(), first))))
        return calls

    def __str__(self) -> str:
        return f"{self.gates:,} gates on {WIDTH} qubits, half of them with distinct angles"


def _step(kind: Any, calls: list[tuple[str, tuple[Any, ...]]], count: Callable[[Any], int] = len) -> Step:
    methods = [(getattr(kind, name), arguments) for name, arguments in calls]

    def step() -> dict[str, int]:
        circuit = kind(WIDTH)
        for method, arguments in methods:
            method(circuit, *arguments)
        return {"gates": count(circuit)}

    return step


def _qcore(job: Job, precision: str) -> Step:
    from qcore import GateCircuit

    return _step(GateCircuit, job.calls())


def _qiskit(job: Job, precision: str) -> Step:
    from qiskit import QuantumCircuit

    return _step(QuantumCircuit, job.calls())


def _qulacs(job: Job, precision: str) -> Step:
    from qulacs import QuantumCircuit

    names = {"ry": "add_RotY_gate", "rz": "add_RotZ_gate", "cx": "add_CNOT_gate", "h": "add_H_gate"}
    calls = [(names[name], given if name == "cx" else given[::-1]) for name, given in job.calls()]
    return _step(QuantumCircuit, calls, QuantumCircuit.get_gate_count)


def _jobs(seed: int) -> dict[str, Callable[[], Job]]:
    return {"build": partial(Job, seed, 2000)}


ENGINES = (
    Engine(OURS, _qcore),
    Engine("qiskit", _qiskit, ("qiskit",)),
    Engine("qulacs", _qulacs, ("qulacs",)),
)
SUITES = (Suite("building", "Building a circuit", _jobs, ENGINES),)
