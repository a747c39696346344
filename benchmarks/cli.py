"""`qcore sample FILE.qasm --json` as a whole process, beside short scripts that do the same."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite, difference
from benchmarks.startup import python

_AER = """import json, sys
from qiskit import qasm2
from qiskit_aer import AerSimulator

counts = AerSimulator().run(qasm2.load(sys.argv[1]), shots=int(sys.argv[2])).result().get_counts()
print(json.dumps({"counts": {bits[::-1]: count for bits, count in counts.items()}}))"""

_QSIM = """import json, os, sys
import numpy as np
from cirq.contrib.qasm_import import circuit_from_qasm
from qsimcirq import QSimOptions, QSimSimulator

circuit = circuit_from_qasm(open(sys.argv[1]).read())
simulator = QSimSimulator(QSimOptions(max_fused_gate_size=4, cpu_threads=os.cpu_count()))
read = simulator.run(circuit, repetitions=int(sys.argv[2])).measurements
digits = np.hstack([read[f"c_{bit}"] for bit in range(len(read))]).astype(np.uint8) + ord("0")
strings, counts = np.unique(digits.view(f"S{len(read)}"), return_counts=True)
print(json.dumps({"counts": dict(zip(strings.astype(str).tolist(), counts.tolist()))}))"""


@dataclass(frozen=True)
class File:
    """Layers of rotations and CNOTs between random pairs, then a measurement of every qubit."""

    seed: int
    width: int
    layers: int
    shots: int
    repeats: int = 3

    def text(self) -> str:
        rng = np.random.default_rng([self.seed, self.width, self.layers])
        lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{self.width}];", f"creg c[{self.width}];"]
        # Small angles keep the qubits biased, so that agreement means something.
        spread = 1.5 / np.sqrt(self.layers * self.width)
        for _ in range(self.layers):
            for qubit in range(self.width):
                lines.append(f"r{rng.choice(list('xyz'))}({rng.normal(0, spread)!r}) q[{qubit}];")
            order = rng.permutation(self.width)
            lines += [f"cx q[{first}],q[{second}];" for first, second in zip(order[::2], order[1::2])]
        return "\n".join([*lines, "measure q -> c;"])

    def __str__(self) -> str:
        gates = self.layers * (self.width + self.width // 2)
        return f"{self.width} qubits, {gates:,} gates, {self.shots:,} shots"


class _Printed:
    """Each bit's share of ones in what a process printed. It is worked out when read, off the clock."""

    def __init__(self, output: bytes) -> None:
        self._output = output

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        counts = json.loads(self._output)["counts"]
        digits = np.frombuffer("".join(counts).encode(), np.uint8).reshape(len(counts), -1)
        return np.average(digits - ord("0"), axis=0, weights=list(counts.values()))


def _process(arguments: Callable[[str, str], list[str]], job: File, precision: str) -> Step:
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "job.qasm").write_text(job.text())

    def step() -> dict[str, Any]:
        output = python(*arguments(str(Path(folder.name, "job.qasm")), str(job.shots)))
        return {"ones": _Printed(output), "shots": job.shots}

    return step


def _command(path: str, shots: str) -> list[str]:
    return ["-m", "qcore", "sample", path, "--shots", shots, "--json"]


def _agree(first: Mapping[str, Any], second: Mapping[str, Any], precision: str) -> bool:
    """To five times the largest standard error that the gap between two shares can have."""
    return difference(first, second) <= 5 * np.sqrt(0.5 / first["shots"])


def _jobs(seed: int) -> dict[str, Callable[[], File]]:
    return {
        "sample-small": partial(File, seed, 3, 4, 1000),
        "sample-long": partial(File, seed, 10, 2000, 1000),
        "sample-wide": partial(File, seed, 24, 10, 1000, repeats=1),
        "sample-shots": partial(File, seed, 16, 10, 1_000_000),
    }


ENGINES = (
    Engine(OURS, partial(_process, _command)),
    Engine("aer", partial(_process, lambda *given: ["-c", _AER, *given]), ("qiskit_aer",)),
    Engine("qsim", partial(_process, lambda *given: ["-c", _QSIM, *given]), ("qsimcirq", "ply")),
)
SUITES = (Suite("cli", "Sampling a file from the command line", _jobs, ENGINES, _agree),)
