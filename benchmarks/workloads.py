"""Training jobs as plain data, so that every engine runs the same circuit on the same numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np


class Angle(NamedTuple):
    """One entry of the weights (``"w"``) or of a sample's inputs (``"x"``)."""

    array: str
    position: int


class Operation(NamedTuple):
    """A gate under its name in ``qcore.GateCircuit``, or a channel under its name in ``qcore.noise``.

    ``mcx`` is X under any number of controls. ``feedback`` measures one qubit and, on a 1, applies RY to
    another. ``switched`` is an RY in the rows where its second angle, an input, is 1.
    """

    name: str
    qubits: tuple[int, ...]
    angles: tuple[Angle, ...] = ()
    constants: tuple[Any, ...] = ()

    @property
    def is_channel(self) -> bool:
        return self.name[0].isupper()

    def bind(self, w: Any, x: Any) -> list[Any]:
        """The arguments before its qubits, with the angles looked up in anything that can be indexed."""
        return [*((w if array == "w" else x)[position] for array, position in self.angles), *self.constants]


@dataclass(frozen=True)
class Workload:
    """A circuit and a batch. The loss is the mean squared error of each measured ⟨Z⟩ against `targets`."""

    width: int
    operations: tuple[Operation, ...]
    measured: tuple[int, ...]
    amplitude_encoded: bool
    weights: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray

    @property
    def batch(self) -> int:
        return len(self.inputs)

    @property
    def noisy(self) -> bool:
        return any(op.is_channel or op.name in ("measure", "reset", "feedback") for op in self.operations)

    def __str__(self) -> str:
        noise = ", noisy" if self.noisy else ""
        return f"{self.width}q, {len(self.operations)} ops, batch {self.batch}{noise}"


# Gate: (qubits, angles), for those that are not one-qubit rotations.
_SHAPES = {
    **dict.fromkeys(("cx", "cz"), (2, 0)),
    **dict.fromkeys(("crx", "cry", "crz", "rxx", "ryy", "rzz"), (2, 1)),
    "h": (1, 0),
    "u": (1, 3),
    "ccx": (3, 0),
}


class Builder:
    """Collects operations, and gives every trained angle a weight of its own."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.operations: list[Operation] = []
        self._weights = count()

    def gate(self, name: str, *qubits: int) -> None:
        _, angles = _SHAPES.get(name, (1, 1))
        self.operations.append(Operation(name, qubits, self.weights(angles)))

    def weights(self, number: int) -> tuple[Angle, ...]:
        return tuple(Angle("w", next(self._weights)) for _ in range(number))

    def layer(self, *names: str) -> None:
        for qubit in range(self.width):
            for name in names:
                self.gate(name, qubit)

    def entangle(self, name: str, layout: str, depth: int = 0) -> None:
        for qubits in _neighbours(layout, self.width, _SHAPES[name][0], depth):
            self.gate(name, *qubits)

    def load(self, name: str, qubit: int, feature: int) -> None:
        self.operations.append(Operation(name, (qubit,), (Angle("x", feature),)))

    def encode(self, name: str) -> None:
        for qubit in range(self.width):
            self.load(name, qubit, qubit)

    def noise(self, name: str, probability: float) -> None:
        self.operations += [Operation(name, (qubit,), (), (probability,)) for qubit in range(self.width)]

    def finish(self, batch: int, measured: Iterable[int], seed: Any = 7) -> Workload:
        """Draw the numbers. A circuit that loads no input as an angle starts from amplitudes."""
        rng = np.random.default_rng(seed)
        features = {angle.position for op in self.operations for angle in op.angles if angle.array == "x"}
        if features:
            inputs = rng.uniform(-1, 1, (batch, len(features)))
        else:
            inputs = rng.random((batch, 2**self.width)) ** 4
            inputs /= np.linalg.norm(inputs, axis=1, keepdims=True)
        weights = rng.uniform(-np.pi, np.pi, next(self._weights))
        measured = tuple(measured)
        targets = rng.uniform(-1, 1, (batch, len(measured)))
        return Workload(self.width, tuple(self.operations), measured, not features, weights, inputs, targets)


def _neighbours(layout: str, width: int, size: int, depth: int) -> Iterator[tuple[int, ...]]:
    if layout == "all-to-all":
        return combinations(range(width), size)
    starts = {
        "chain": range(width - size + 1),
        "ring": range(width),
        "brick": range(depth % 2, width - size + 1, 2),
    }[layout]
    return (tuple((start + step) % width for step in range(size)) for start in starts)


def _rings(
    width: int,
    layers: int,
    batch: int,
    readouts: int,
    *,
    amplitudes: bool = False,
    noise: float = 0.0,
    rotations: Sequence[str] = ("rx", "ry", "rz"),
) -> Workload:
    circuit = Builder(width)
    if not amplitudes:
        circuit.encode("ry")
    for _ in range(layers):
        circuit.layer(*rotations)
        circuit.entangle("cx", "ring")
        if noise:
            circuit.noise("Depolarizing", noise)
    return circuit.finish(batch, range(readouts))


def _reuploading(width: int, layers: int, batch: int) -> Workload:
    circuit = Builder(width)
    for _ in range(layers):
        for qubit in range(width):
            circuit.load("ry", qubit, 0)
            circuit.load("rz", qubit, 1)
        for rotation in ("rx", "rz", "rx"):
            circuit.layer(rotation)
            circuit.entangle("cx", "chain")
    return circuit.finish(batch, [0])


def _brickwork(width: int, layers: int, batch: int) -> Workload:
    circuit = Builder(width)
    for depth in range(layers):
        if depth % 2 == 0:
            circuit.encode("rx")
        circuit.layer("ry")
        circuit.entangle("cz", "brick", depth)
    return circuit.finish(batch, [0, width // 2])


STANDARD: dict[str, Callable[[], Workload]] = {
    "dropout5": partial(_reuploading, 5, layers=10, batch=15),
    "amplitude8": partial(_rings, 8, layers=8, batch=128, readouts=2, amplitudes=True),
    "angle8": partial(_rings, 8, layers=6, batch=64, readouts=8),
    "angle12": partial(_rings, 12, layers=6, batch=64, readouts=12),
    "brick10": partial(_brickwork, 10, layers=8, batch=64),
    "noisy6": partial(_rings, 6, layers=4, batch=32, readouts=6, noise=0.015),
    "noisy8": partial(_rings, 8, layers=8, batch=8, readouts=2, amplitudes=True, noise=0.015),
    "single16": partial(_rings, 16, layers=2, batch=1, readouts=16, rotations=("ry", "rz")),
    "single20": partial(_rings, 20, layers=4, batch=1, readouts=4),
}

# The widths that each unseen job draws from, and whether it is noisy: every seed covers the range.
_STRATA = [(range(low, low + 2), False) for low in (2, 4, 5, 6, 7, 8, 10, 11, 13)]
_STRATA += [(range(low, low + 2), True) for low in (2, 4, 5)]
_ROTATIONS = [("ry",), ("u",), ("h", "rz", "rx"), ("rx", "rz"), ("rz", "ry"), ("h", "ry")]
_CHANNELS = ["AmplitudeDamping", "PhaseDamping", "Depolarizing", "BitFlip", "PhaseFlip"]


def _draw(seed: int, number: int) -> Workload:
    rng = np.random.default_rng([seed, number])

    def pick(options: Sequence[Any]) -> Any:
        return options[int(rng.integers(len(options)))]

    widths, noisy = _STRATA[number]
    width = pick(widths)
    layout = pick(["chain", "ring", "brick"] + ["all-to-all"] * (width <= 8))
    largest = 2 if layout == "all-to-all" else min(width, 3)
    entanglers = [name for name, (size, _) in _SHAPES.items() if 2 <= size <= largest]
    encoding = pick(["once", "once", "every layer"] + ["amplitudes"] * (width <= 10))
    channel = pick(_CHANNELS)

    circuit, length = Builder(width), rng.integers(50, 150)
    for depth in count():
        if encoding == "every layer" or (encoding == "once" and depth == 0):
            circuit.encode(pick(["rx", "ry"]))
        circuit.layer(*pick(_ROTATIONS))
        circuit.entangle(pick(entanglers), layout, depth)
        if noisy:
            circuit.noise(channel, rng.uniform(0.005, 0.05))
        if depth and len(circuit.operations) >= length:
            break
    batch = pick([1, 3, 7, 13] if width > 12 else [3, 7, 17, 33] if noisy else [1, 7, 19, 37, 75, 101, 257])
    measured = rng.choice(width, pick([1, 2, width]), replace=False)
    return circuit.finish(batch, sorted(measured.tolist()), rng)


def layered(
    seed: int,
    width: int,
    layers: int,
    batch: int = 1,
    *,
    readouts: int | None = None,
    between: str | None = None,
    any_gates: bool = False,
) -> Workload:
    """An RY encoding, then layers of RY, RZ and a ring of CNOTs, or of `any_gates` drawn from the seed.

    `between` is a channel that follows each layer, or "measure" for one qubit after each but the last.
    """
    rng, circuit = np.random.default_rng([seed, width, layers]), Builder(width)
    entanglers = [name for name, (size, _) in _SHAPES.items() if 2 <= size <= width]
    circuit.encode("ry")
    for depth in range(layers):
        circuit.layer(*(_ROTATIONS[rng.integers(len(_ROTATIONS))] if any_gates else ("ry", "rz")))
        circuit.entangle(str(rng.choice(entanglers)) if any_gates else "cx", "ring")
        if between in _CHANNELS:
            circuit.noise(between, 0.01)
        elif between == "measure" and depth < layers - 1:
            circuit.operations.append(Operation("measure", (int(rng.integers(width)),)))
    return circuit.finish(batch, range(width - (readouts or width), width), rng)


def polarised(seed: int, width: int, layers: int, channel: str) -> Workload:
    """Noisy layers whose ⟨Z⟩ stay far from zero, so that a few shots can tell a wrong answer.

    Every angle is near 0 or π, and CNOTs join even and then odd pairs.
    """
    rng, circuit = np.random.default_rng([seed, width]), Builder(width)
    circuit.encode("ry")
    for _ in range(layers):
        circuit.layer("ry", "rz")
        for parity in (0, 1):
            circuit.entangle("cx", "brick", parity)
        circuit.noise(channel, 0.01)
    job = circuit.finish(1, range(width), rng)
    weights = np.pi * rng.integers(2, size=len(job.weights)) + job.weights / 10
    return replace(job, weights=weights, inputs=job.inputs / 10)


def unseen(seed: int) -> dict[str, Callable[[], Workload]]:
    """Jobs that nobody tuned for: their gates, channels, layouts, widths and batches come from `seed`."""
    return {f"unseen{number}": partial(_draw, seed, number) for number in range(len(_STRATA))}
