"""The bases of the quantum models, and the classical network that they are compared with."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import qcore

from .._devices import opened

_ROWS = 4096


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], x: ArrayLike | Tensor) -> Tensor:
    """`function` of each row, without gradients, in memory that does not grow with the batch."""
    return torch.cat([function(rows) for rows in torch.as_tensor(x, dtype=torch.float64).split(_ROWS)])


def weight_count(model: nn.Module) -> int:
    return sum(weights.numel() for weights in model.parameters())


class Classifier(nn.Module):
    """A module from samples to logits."""

    def loss(self, x: Tensor, y: Tensor) -> dict[str, Tensor]:
        """The cross-entropy; in evaluation mode, the accuracy too."""
        logits = self(x)
        figures = {"loss": nn.functional.cross_entropy(logits, y)}
        return figures if self.training else figures | {"accuracy": (logits.argmax(1) == y).double().mean()}

    def predict(self, x: ArrayLike) -> np.ndarray:
        """The class numbers of preprocessed samples."""
        return in_chunks(self, x).argmax(1).numpy()


class Baseline(Classifier):
    """A classical `encoder` with so many `features`, then as wide a tanh layer as `weights` in all allow."""

    def __init__(self, encoder: nn.Module, features: int, outputs: int, weights: int) -> None:
        super().__init__()
        hidden = max(1, round((weights - weight_count(encoder) - outputs) / (features + 1 + outputs)))
        layers = nn.Linear(features, hidden), nn.Tanh(), nn.Linear(hidden, outputs)
        self.network = nn.Sequential(encoder, *layers).double()

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)


class QuantumClassifier(Classifier, ABC):
    """A classifier that turns a sample into angles, the angles into a state, and measures that.

    The encoding moves each qubit's Bloch vector by at most the L2 change of its angles, which is what lets
    a certificate for states be quoted for angles.

    Attributes:
        encoding: The circuit that loads the angles, its parameter "x".
        body: The trained circuit that follows.
        circuit: Both together.
    """

    config: dict[str, Any]

    def __init__(self, device: qcore.Sampler | str, encoding: qcore.Circuit, body: qcore.Circuit) -> None:
        super().__init__()
        self.device, self.encoding, self.body = opened(device), encoding, body
        self.circuit = (encoding + body).snapshot()

    @abstractmethod
    def angles(self, x: Tensor) -> Tensor:
        """The angles that stand for each preprocessed sample."""

    @abstractmethod
    def chances(self, angles: Tensor, shots: int | None = None) -> Tensor:
        """For each class, the mean of a measurement with outcomes in [0, 1]. The largest is the answer."""

    @abstractmethod
    def blind_chances(self) -> Tensor:
        """`chances` for the maximally mixed input."""

    def disturbed(self, noise: qcore.Circuit) -> Self:
        """A view, with the same weights, in which this one-qubit circuit follows each qubit's encoding."""
        circuit = self.encoding.copy()
        for qubit in sorted({qubit for gate in self.encoding for qubit in gate.qubits}):
            circuit.compose(noise, [qubit])
        view = copy.copy(self)
        view.circuit = (circuit + self.body).snapshot()
        return view
