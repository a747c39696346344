"""Quanvolution of a batch of spectrograms, beside PennyLane's broadcast `default.qubit`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite

_CNOT_CHANCE, _COMPARED = 0.3, 4096


@dataclass(frozen=True)
class Job:
    """Spectrograms of the published size, 60 bands by 126 frames, and one random layer."""

    batch: int
    kernel: int

    def images(self) -> np.ndarray:
        return np.random.default_rng(0).random((self.batch, 60, 126))

    def gates(self) -> list[tuple[str, tuple[float, ...], tuple[int, ...]]]:
        """The name, angles and qubits of each gate, drawn as PennyLane's RandomLayers draws them."""
        rng, qubits = np.random.default_rng(self.kernel), self.kernel**2
        gates: list[tuple[str, tuple[float, ...], tuple[int, ...]]] = []
        for _ in range(qubits):
            while qubits > 1 and rng.random() < _CNOT_CHANCE:
                gates.append(("cx", (), tuple(rng.permutation(qubits)[:2].tolist())))
            gates.append(
                (f"r{rng.choice([*'xyz'])}", (rng.uniform(0, 2 * np.pi),), (int(rng.integers(qubits)),))
            )
        return gates

    def __str__(self) -> str:
        return f"{self.batch} of 60×126, {self.kernel}×{self.kernel} kernel, {len(self.gates())} gates"


def _some(features: np.ndarray) -> dict[str, np.ndarray]:
    """Evenly spread entries of (batch, rows, columns, channels), since results travel as JSON."""
    return {"features": features.flat[np.linspace(0, features.size - 1, _COMPARED, dtype=int)]}


def _qcore(job: Job, precision: str) -> Step:
    import torch

    import qcore
    from qcore_algorithms.speech import Quanvolution

    circuit = qcore.GateCircuit(job.kernel**2)
    for name, angles, qubits in job.gates():
        getattr(circuit, name)(*angles, *qubits)
    layer = Quanvolution(job.kernel, qcore.device("numpy", precision=precision), circuit=circuit)
    images = torch.tensor(job.images(), dtype=torch.float32 if precision == "single" else torch.float64)
    return lambda: _some(layer(images).permute(0, 2, 3, 1).numpy())


def _pennylane(job: Job, precision: str) -> Step:
    import pennylane as qml

    side, gates, images = job.kernel, job.gates(), job.images()
    kinds = {"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT}

    @qml.qnode(qml.device("default.qubit", wires=side**2), diff_method=None)
    def circuit(patches: np.ndarray) -> Any:
        qml.AngleEmbedding(np.pi * patches, wires=range(side**2), rotation="Y")
        for name, angles, qubits in gates:
            kinds[name](*angles, wires=qubits)
        return [qml.expval(qml.Z(qubit)) for qubit in range(side**2)]

    def step() -> dict[str, np.ndarray]:
        patches = images.reshape(job.batch, 60 // side, side, 126 // side, side).swapaxes(2, 3)
        return _some(np.stack(circuit(patches.reshape(-1, side**2)), axis=-1))

    return step


def _jobs(seed: int) -> dict[str, Callable[[], Job]]:
    return {"quanv1": partial(Job, 64, 1), "quanv2": partial(Job, 64, 2), "quanv3": partial(Job, 16, 3)}


SUITES = (
    Suite(
        "quanvolution",
        "Quanvolution of spectrograms",
        _jobs,
        [Engine(OURS, _qcore), Engine("pennylane", _pennylane, ("pennylane",))],
    ),
)
