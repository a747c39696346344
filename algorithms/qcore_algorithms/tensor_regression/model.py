"""The regressor: a tensor train, a variational circuit, and a linear head."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import qcore
from qcore import templates

from .._devices import opened
from .._supervised.models import Baseline, in_chunks, weight_count
from ..tensor_vqc import TensorTrain
from .options import Options


class TensorRegressor(nn.Module):
    """RY(π/2 · tensor train), then layers of an entangling ring and RX, RY, RZ; a head reads each ⟨Z⟩.

    A call maps standardised samples to flat standardised targets.

    Args:
        device: Where the circuits run, or its name.
        inputs: The number of values in a sample.
        shape: One target's shape.
        mean: The targets' mean, which `predict` restores.
        scale: Their standard deviation, likewise.
        qubits: The circuit's width.
        layers: Its depth.
        entangler: The ring's gate.
        rank: The tensor train's rank.
        relu: Whether the tensor train has ReLUs.
    """

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        inputs: int,
        shape: Sequence[int] = (),
        mean: np.ndarray | float = 0.0,
        scale: np.ndarray | float = 1.0,
        qubits: int = Options.qubits,
        layers: int = Options.layers,
        entangler: str = Options.entangler,
        rank: int = Options.rank,
        relu: bool = Options.relu,
    ) -> None:
        super().__init__()
        self.config = {"inputs": inputs, "shape": tuple(shape), "mean": mean, "scale": scale}
        self.config |= {
            "qubits": qubits,
            "layers": layers,
            "entangler": entangler,
            "rank": rank,
            "relu": relu,
        }
        self.shape, self.mean, self.scale = tuple(shape), mean, scale
        circuit = templates.angle_encoding(qcore.Parameter("x", qubits))
        w = qcore.Parameter("w", (layers, qubits, 3))
        for layer in range(layers):
            circuit.compose(templates.entangle(qubits, gate=entangler) + templates.rotations(w[layer]))
        self.circuit, self.readouts = circuit.snapshot(), [qcore.Z(q) for q in range(qubits)]
        self.device = opened(device)
        self.encoder = TensorTrain(inputs, qubits, rank, relu)
        self.weights = nn.Parameter(0.01 * torch.randn(w.shape, dtype=torch.float64))
        self.head = nn.Linear(qubits, math.prod(shape), dtype=torch.float64)
        with torch.no_grad():
            # Small angles and a last quarter turn make each ⟨Z⟩ start linear in one feature.
            self.encoder.cores[0].mul_(0.1)
            self.weights[-1, :, 1] += math.pi / 2

    def forward(self, x: Tensor) -> Tensor:
        values = {"x": math.pi / 2 * self.encoder(x), "w": self.weights}
        return self.head(self.device.expectation(self.circuit, self.readouts, values))

    def predict(self, x: ArrayLike) -> np.ndarray:
        """The targets of preprocessed samples, in their own shape and units."""
        return in_chunks(self, x).numpy().reshape(-1, *self.shape) * self.scale + self.mean

    def on(self, device: qcore.Sampler) -> "TensorRegressor":
        """A view, with the same weights, that runs on another device."""
        view = copy.copy(self)
        view.device = device
        return view

    def baseline(self) -> Baseline:
        """A classical network of about this size, with copies of this tensor train and output bias."""
        encoder = copy.deepcopy(self.encoder)
        baseline = Baseline(encoder, encoder.outputs, self.head.out_features, weight_count(self))
        baseline.network[-1].bias = copy.deepcopy(self.head.bias)
        return baseline

    def core_norms(self) -> list[float]:
        """The Frobenius norm of each core."""
        return [core.norm().item() for core in self.encoder.cores]


def absolute_error(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """The loss: the mean absolute error."""
    return nn.functional.l1_loss(model(x), y)
