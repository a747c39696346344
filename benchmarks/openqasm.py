"""Reading and writing OpenQASM, beside Qiskit and Cirq."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite, Unsupported


@dataclass(frozen=True)
class Job:
    """A program of random gates on 12 qubits, of which a share are rotations by distinct angles."""

    writes: bool
    version: int
    rotations: float
    gates: int = 20_000
    angle: str = "{}"
    """How a rotation's number is written."""

    def text(self) -> str:
        rng = np.random.default_rng(0)
        lines = ['OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[12];']
        if self.version == 3:
            lines = ['OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[12] q;']
        for _ in range(self.gates):
            first, second = rng.permutation(12)[:2]
            if rng.random() < self.rotations:
                lines.append(f"r{'xyz'[rng.integers(3)]}({self.angle.format(rng.normal())}) q[{first}];")
            elif rng.random() < 0.5:
                lines.append(f"cx q[{first}],q[{second}];")
            else:
                lines.append(f"{'hxst'[rng.integers(4)]} q[{first}];")
        return "\n".join(lines)

    def __str__(self) -> str:
        verb = "write" if self.writes else "read"
        angles = "angles" if self.angle == "{}" else f"angles written `{self.angle.format('x')}`"
        gates = f"{self.gates:,} gates, {self.rotations:.0%} with distinct {angles}"
        return f"{verb} OpenQASM {self.version}, {gates}"


def _step(
    job: Job, read: Callable[[str], Any], write: Callable[[Any], str], count: Callable[[Any], int]
) -> Step:
    text = job.text()
    if not job.writes:
        return lambda: {"gates": count(read(text))}
    circuit = read(text)
    return lambda: {"gates": write(circuit).count("];") - (job.version == 2)}


def _qcore(job: Job, precision: str) -> Step:
    from qcore import qasm

    return _step(job, qasm.loads, partial(qasm.dumps, version=job.version), len)


def _qiskit(job: Job, precision: str) -> Step:
    from qiskit import qasm2, qasm3

    if job.version == 2:
        return _step(job, qasm2.loads, qasm2.dumps, len)
    # The experimental reader, in Rust, is far quicker than the usual one.
    return _step(job, qasm3.loads_experimental, qasm3.dumps, len)


def _qiskit_default(job: Job, precision: str) -> Step:
    from qiskit import qasm3

    if job.writes or job.version == 2:
        raise Unsupported("it is only a reader of OpenQASM 3")
    return _step(job, qasm3.loads, qasm3.dumps, len)


def _cirq(job: Job, precision: str) -> Step:
    from cirq.contrib.qasm_import import circuit_from_qasm

    def count(circuit: Any) -> int:
        return sum(map(len, circuit))

    return _step(job, circuit_from_qasm, lambda circuit: circuit.to_qasm(version=f"{job.version}.0"), count)


def _jobs(seed: int) -> dict[str, Callable[[], Job]]:
    return {
        "read2-fixed": partial(Job, False, 2, 0.05),
        "read2-angles": partial(Job, False, 2, 0.5),
        "read2-turns": partial(Job, False, 2, 0.5, angle="pi*{}"),
        "read2-formulas": partial(Job, False, 2, 0.5, angle="{}/2+pi"),
        "read2-small": partial(Job, False, 2, 0.5, gates=30),
        "read3-angles": partial(Job, False, 3, 0.5),
        "write2": partial(Job, True, 2, 0.5),
        "write3": partial(Job, True, 3, 0.5),
    }


ENGINES = [
    Engine(OURS, _qcore),
    Engine("qiskit", _qiskit, ("qiskit",)),
    Engine("qiskit-default", _qiskit_default, ("qiskit", "qiskit_qasm3_import"), by_default=False),
    Engine("cirq", _cirq, ("cirq", "ply"), lambda job, precision: False),
]
SUITES = (Suite("openqasm", "Reading and writing OpenQASM", _jobs, ENGINES),)
