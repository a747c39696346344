"""The network: layers of rotations and CNOTs, with a measurement at each exit."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

import qcore
from qcore import templates
from qcore.errors import unknown

from .._devices import opened
from .options import Confidence, Options
from .policy import CONFIDENCES, Trial


class Inference(NamedTuple):
    """For each sample: its classes' probabilities, the exit that gave them, and the cost ratio paid."""

    probabilities: np.ndarray
    exits: np.ndarray
    costs: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        """The likeliest class of each sample."""
        return self.probabilities.argmax(axis=1)


class EarlyExit(torch.nn.Module):
    """A classifier of unit vectors of 2^qubits amplitudes, which may answer before its last layer.

    An exit measures a few qubits, whose outcomes stand for the classes, and leaves them in the circuit.
    The end of the network counts as the last exit; with no other, this is a plain network.

    Args:
        device: Where the circuits run, or its name.
        classes: How many classes there are.
        qubits: The circuit's width.
        layers: The whole network's depth.
        exits: The layers that an early exit follows.
        sharpness: An exit's logits are this times the log of its outcomes' probabilities. These stray
            less from uniform the more amplitudes each sums, so the default grows as the root of that.
        merge: Whether each exit adds its logits to those of the exits before it.
        confidence: What the thresholds bound: the top "probability", its "margin" over the next, or
            one minus the relative "entropy".
        spread: Angles start uniform between 0 and this, from torch's generator.

    Attributes:
        depths: The number of layers up to each exit.
        costs: The layers run to answer at each exit, over `layers`. Going on means starting again.
        circuits: Each exit's circuit, with the measurements of those before it.
        readouts: The qubits that each exit reads.
        angles: The weights of the layers between one exit and the next.
        heads: Each exit's map from outcomes to classes. Only backbone-first training learns it.
        thresholds: The confidence that each early exit needs. Until they are set, none answers.
    """

    thresholds: Tensor

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        classes: int = 4,
        qubits: int = 8,
        layers: int = 8,
        exits: Sequence[int] = (4,),
        sharpness: float | None = None,
        merge: bool = Options.merge,
        confidence: Confidence = Options.confidence,
        spread: float = Options.spread,
    ) -> None:
        super().__init__()
        self.depths = (*exits, layers)
        blocks = tuple(after - before for before, after in pairwise((0, *self.depths)))
        bits = outcome_bits(classes)
        if min(blocks) < 1:
            raise qcore.InputError(f"Exits must rise from 1 to below the {layers} layers, not {list(exits)}.")
        if classes < 2 or bits > qubits:
            raise qcore.InputError(
                f"{qubits} qubits tell from 2 to {2**qubits} classes apart, not {classes}."
            )
        if confidence not in CONFIDENCES:
            raise unknown("confidence", confidence, CONFIDENCES)
        if sharpness is None:
            sharpness = 2.5 * 2 ** ((qubits - bits) / 2)
        if not sharpness > 0:
            raise qcore.InputError(f"sharpness must be positive, not {sharpness}.")

        self.device = opened(device)
        self.sharpness, self.merge, self.confidence = sharpness, merge, confidence
        self.config: dict[str, Any] = {"classes": classes, "qubits": qubits, "layers": layers, "exits": exits}
        self.config |= {"sharpness": sharpness, "merge": merge, "confidence": confidence, "spread": spread}
        self.costs = np.cumsum(self.depths) / layers
        self.readouts = [_readout(qubits, bits, exit) for exit in range(len(blocks))]
        self.circuits = [_circuit(qubits, bits, blocks[: exit + 1]) for exit in range(len(blocks))]
        self.angles = torch.nn.ParameterList(spread * torch.rand(n, qubits, 3).double() for n in blocks)
        self.heads = torch.nn.ModuleList(_head(2**bits, classes) for _ in blocks)
        self.register_buffer("thresholds", torch.full((len(exits),), torch.inf, dtype=torch.float64))

    def outcomes(self, x: ArrayLike | Tensor, exit: int) -> Tensor:
        """The probabilities that the device gives for one exit's qubits."""
        values = {"x": x} | {f"w{block}": angles for block, angles in enumerate(self.angles)}
        circuit = self.circuits[exit]
        needed = {name: values[name] for name in circuit.parameters}
        return self.device.probabilities(circuit, needed, qubits=self.readouts[exit])

    def evidence(self, x: ArrayLike | Tensor, exit: int) -> Tensor:
        """One exit's own logits."""
        outcomes = self.outcomes(x, exit)
        # An outcome that no shot gave is rare, not impossible.
        unseen = 0.5 / self.device.shots if self.device.shots else 1e-12
        relative = (outcomes.clamp(min=0) + unseen) * outcomes.shape[-1]
        return self.sharpness * self.heads[exit](relative.log())

    def forward(self, x: ArrayLike | Tensor, exits: int | None = None) -> Tensor:
        """The logits of the first `exits` (default: all), with shape (samples, exits, classes)."""
        evidence = [self.evidence(x, exit) for exit in range(len(self.depths))[:exits]]
        return torch.stack(list(accumulate(evidence)) if self.merge else evidence, dim=-2)

    def loss(self, x: Tensor, y: Tensor, exits: int | None = None) -> dict[str, Tensor]:
        """The sum of the exits' cross-entropies; in evaluation mode, the last one's accuracy too."""
        logits = self(x, exits)
        labels = y.repeat_interleave(logits.shape[1])
        figures = {"loss": torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels) * logits.shape[1]}
        if not self.training:
            figures["accuracy"] = (logits[:, -1].argmax(1) == y).double().mean()
        return figures

    @torch.no_grad()
    def infer(self, x: ArrayLike) -> Inference:
        """Classify a batch. An exit's circuit runs only for the samples that no earlier exit was sure of."""
        samples = np.asarray(x)
        if samples.ndim != 2:
            raise qcore.InputError(f"Expected a batch of amplitude vectors, not shape {samples.shape}.")
        logits = torch.zeros(len(samples), self.config["classes"], dtype=torch.float64)
        exits, waiting = np.zeros(len(samples), dtype=int), np.arange(len(samples))
        for exit, threshold in enumerate([*self.thresholds.tolist(), 0.0]):
            if not len(waiting):
                break
            logits[waiting] = self.evidence(samples[waiting], exit) + self.merge * logits[waiting]
            exits[waiting] = exit
            waiting = waiting[self._confidence(logits[waiting]) < threshold]
        return Inference(logits.softmax(1).numpy(), exits, self.costs[exits])

    def predict(self, x: ArrayLike) -> np.ndarray:
        """The class numbers that `infer` gives."""
        return self.infer(x).classes

    @torch.no_grad()
    def predict_jointly(self, x: ArrayLike) -> np.ndarray:
        """The class numbers from running every exit and adding their logits."""
        return torch.stack([self.evidence(x, k) for k in range(len(self.depths))]).sum(0).argmax(-1).numpy()

    @torch.no_grad()
    def trial(self, x: ArrayLike, y: ArrayLike) -> Trial:
        """Run every exit on labelled samples, so that any thresholds can be judged without the device."""
        logits = self(x)
        correct = logits.argmax(-1).numpy() == np.asarray(y)[:, None]
        return Trial(self._confidence(logits[:, :-1]), correct, self.costs)

    def calibrate(self, x: ArrayLike, y: ArrayLike, budget: float, *, train: bool = False) -> Self:
        """Set the thresholds on validation samples, so that new ones keep within the cost ratio `budget`."""
        trial = self.trial(x, y)
        return self.set_thresholds(trial.train(budget) if train else trial.search(budget))

    def set_thresholds(self, thresholds: ArrayLike) -> Self:
        """Use these thresholds: one for each early exit, or one for all."""
        given = np.asarray(thresholds, dtype=float).ravel()
        if len(given) not in (1, len(self.thresholds)) or np.isnan(given).any():
            raise qcore.InputError(
                f"Give one threshold, or one per early exit ({len(self.thresholds)}), not {given.tolist()}."
            )
        self.thresholds[:] = torch.tensor(given)
        return self

    def on(self, device: qcore.Sampler | str) -> Self:
        """A copy, with the same weights and thresholds, that runs on another device."""
        with torch.random.fork_rng(devices=[]):
            other = type(self)(device, **self.config)
        other.load_state_dict(self.state_dict())
        return other.train(self.training)

    @torch.no_grad()
    def sharpened_on(self, device: qcore.Sampler, x: ArrayLike) -> Self:
        """`on`, with each exit's logits scaled up by as much as that device flattens the outcomes of `x`.

        Train under noise from this: on flat logits, the loss rewards the mean margin instead of accuracy.
        """
        other = self.on(device)
        for exit, head in enumerate(other.heads):
            here, there = (model.outcomes(x, exit).std() for model in (self, other))
            head.get_parameter("weight").mul_(here / there.clamp(min=1e-9))
        return other

    def plain(self, layers: int) -> Self:
        """An untrained network like this one, of so many layers and with no early exit."""
        config: dict[str, Any] = {**self.config, "layers": layers, "exits": ()}
        return type(self)(self.device, **config)

    def _confidence(self, logits: Tensor) -> np.ndarray:
        return CONFIDENCES[self.confidence](logits.softmax(-1).numpy())


def usual_layers(classes: int) -> int:
    """The talk's 8 layers for its 4 classes. More classes need more weights."""
    return min(max(2 * classes, 8), 64)


def outcome_bits(classes: int) -> int:
    """How many qubits an exit must read to have an outcome for each class."""
    return (classes - 1).bit_length()


def _readout(qubits: int, bits: int, exit: int) -> list[int]:
    """Each exit takes the next qubits, round the ring."""
    return [(exit * bits + bit) % qubits for bit in range(bits)]


@lru_cache(maxsize=32)
def _circuit(qubits: int, bits: int, blocks: tuple[int, ...]) -> qcore.Circuit:
    """Encoding, then blocks of so many layers, with an exit's measurements between each and the next."""
    circuit = templates.amplitude_encoding(qcore.Parameter("x", 2**qubits))
    for block, layers in enumerate(blocks):
        for qubit in _readout(qubits, bits, block - 1) if block else ():
            circuit.measure(qubit)
        circuit.compose(templates.layered(qcore.Parameter(f"w{block}", (layers, qubits, 3))))
    return circuit.snapshot()


def _head(outcomes: int, classes: int) -> torch.nn.Module:
    """Outcome i is class i, and any further outcomes count for nothing."""
    head = torch.nn.Linear(outcomes, classes, dtype=torch.float64)
    torch.nn.init.eye_(head.weight)
    torch.nn.init.zeros_(head.bias)
    return head.requires_grad_(False)
