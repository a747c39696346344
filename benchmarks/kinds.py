"""Every kind of gate and channel, and the large readouts, beside Qulacs and Aer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Suite
from benchmarks.questions import Question, agree
from benchmarks.simulators import AER, QCORE, QULACS
from benchmarks.workloads import Angle, Builder, Operation, layered

# A kind of operation: its name, its numbers of qubits and of weights, and how to draw its constants.
_Draw = Callable[[np.random.Generator, int], tuple[Any, ...]]
_Kind = tuple[str, int, int, _Draw]


def _kinds(names: str, qubits: int = 1, weights: int = 0, draw: _Draw = lambda rng, size: ()) -> list[_Kind]:
    return [(name, qubits, weights, draw) for name in names.split()]


def _isometry(rng: np.random.Generator, rows: int, size: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(rows << size, 2 << size)).view(complex))[0]


def _unitary(rng: np.random.Generator, size: int) -> tuple[np.ndarray]:
    return (_isometry(rng, 1, size),)


def _kraus(rng: np.random.Generator, size: int) -> tuple[np.ndarray]:
    """Four dense operators, of which the first is near the identity so that something is left to read."""
    weak = _isometry(rng, 4, size) * 0.2 + np.eye(4 << size, 1 << size)
    return (np.linalg.qr(weak)[0].reshape(4, 1 << size, 1 << size),)


def _letters(rng: np.random.Generator, size: int) -> tuple[str]:
    return ("".join(rng.choice(list("XYZ"), size)),)


def _chance(rng: np.random.Generator, size: int) -> tuple[float]:
    return (rng.uniform(0.005, 0.05),)


_GATES = {
    "fixed": _kinds("h x y z s sdg t tdg sx"),
    "u-p": _kinds("u", weights=3) + _kinds("p", weights=1),
    "cy-cz-cp": _kinds("cy cz", 2) + _kinds("cp", 2, 1),
    "swap": _kinds("swap", 2),
    "ccx-cswap": _kinds("ccx cswap", 3),
    "controlled": _kinds("crx cry crz", 2, 1),
    "ising": _kinds("rxx ryy rzz", 2, 1),
    "strings": [kind for size in (3, 4, 5) for kind in _kinds("pauli_rotation", size, 1, _letters)],
    **{f"unitary{size}": _kinds("unitary", size, 0, _unitary) for size in (2, 3, 4)},
    "mcx": _kinds("mcx", 4) + _kinds("mcx", 5),
    "switched": _kinds("switched", weights=1),
}
_CHANNELS = {
    "depolarising": _kinds("Depolarizing", draw=_chance),
    "bit-flip": _kinds("BitFlip", draw=_chance),
    "phase-flip": _kinds("PhaseFlip", draw=_chance),
    "amplitude-damping": _kinds("AmplitudeDamping", draw=_chance),
    "phase-damping": _kinds("PhaseDamping", draw=_chance),
    "depolarising-pair": _kinds("Depolarizing", 2, draw=lambda rng, size: (*_chance(rng, size), size)),
    "pauli": _kinds("PauliChannel", draw=lambda rng, _: (dict(zip("XYZ", rng.uniform(0, 0.02, 3))),)),
    "thermal": _kinds("ThermalRelaxation", draw=lambda rng, _: (50.0, rng.uniform(20, 90), 1.0)),
    **{f"kraus{size}": _kinds("Kraus", size, 0, _kraus) for size in (1, 2)},
    "reset": _kinds("reset"),
    "conditioned": _kinds("feedback", 2, 1),
}
_READOUTS = ("energy", "state", "density")
_LAYERS, _TERMS = 4, 300


def _circuit(rng: np.random.Generator, kinds: Sequence[_Kind], width: int, rows: int) -> Question:
    """Layers of RY, a ring of CNOTs, and the `kinds` in turn on qubits drawn at random."""
    circuit, kinds, switches = Builder(width), [kind for kind in kinds if kind[1] <= width], 0
    circuit.encode("ry")
    for layer in range(_LAYERS):
        circuit.layer("ry")
        circuit.entangle("cx", "ring")
        count = 1 if kinds[0][0] in ("reset", "feedback") else width
        for number in range(layer * count, (layer + 1) * count):
            name, size, weights, draw = kinds[number % len(kinds)]
            angles, qubits = circuit.weights(weights), tuple(rng.permutation(width)[:size].tolist())
            if name == "switched":
                angles, switches = (*angles, Angle("x", width + switches)), switches + 1
            circuit.operations.append(Operation(name, qubits, angles, draw(rng, size)))
    circuit.layer("ry")
    job = circuit.finish(rows, range(max(0, width - 6), width), rng)
    job.inputs[:, width:] = job.inputs[:, width:] > 0
    return Question(job)


def question(seed: int, name: str, width: int, rows: int) -> Question:
    """One family's job, at any size."""
    rng = np.random.default_rng([seed, *name.encode()])
    if name not in _READOUTS:
        return _circuit(rng, (_GATES | _CHANNELS)[name], width, rows)
    job = layered(seed, width, _LAYERS, rows, readouts=width if name == "state" else min(width, 6))
    labels = rng.choice(list("IXYZ"), (_TERMS * (name == "energy"), width), p=[0.7, 0.1, 0.1, 0.1])
    terms = {"".join(label): rng.normal() for label in labels}
    return replace(Question(job, terms=terms), readout=name)  # type: ignore[arg-type]


def _sized(seed: int, name: str) -> Question:
    """One wide state or an odd batch of narrow ones. Neighbours in the table get one each."""
    rng, is_wide = np.random.default_rng([*name.encode(), seed]), (FAMILIES.index(name) + seed) % 2
    narrow, wide = ((3, 7), (7, 10)) if name in _CHANNELS else ((5, 12), (12, 19))
    width = int(rng.integers(*(wide if is_wide else narrow)))
    return question(seed, name, width, 1 if is_wide else 2 * int(rng.integers(3, 50)) + 1)


def _jobs(seed: int) -> dict[str, Callable[[], Question]]:
    return {name: partial(_sized, seed, name) for name in FAMILIES}


FAMILIES = (*_GATES, *_CHANNELS, *_READOUTS)
SUITES = (Suite("kinds", "Every kind of gate and channel", _jobs, (QCORE, QULACS, AER), agree),)
