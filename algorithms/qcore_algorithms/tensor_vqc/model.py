"""The classifier: an encoder, a variational circuit, and a linear head."""

import copy
import math
from collections.abc import Sequence
from typing import get_args

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import qcore
from qcore import templates
from qcore.data import Center
from qcore.errors import unknown

from .._supervised.models import Baseline, QuantumClassifier, in_chunks, weight_count
from .convolution import QuantumConvolution
from .options import Encoder, Options
from .tensor_train import TensorTrain

POOLED = (4, 4)
CENTRED = Center(total=32)
"""Adam moves all of a tensor train's weights at once, so a large image would saturate its sigmoid."""


class TensorVQC(QuantumClassifier):
    """Encoded features turn the qubits; layers of RX, RY, RZ and a CNOT ring follow; a head reads each ⟨Z⟩.

    Args:
        device: Where the circuits run, or its name.
        shape: One preprocessed sample's shape. "pca" takes the components themselves, at most one a qubit,
            and the convolutions take standardised 4×4 images, of which ±3 becomes an angle of 0 or π.
        classes: How many classes there are.
        encoder: "pca", "ttn", "pretrained-ttn" (which is frozen), "conv-mps" or "conv-ttn".
        qubits: The circuit's width. A convolution has a filter for each two, and loads two features on each.
        layers: The circuit's depth.
        rank: The tensor train's rank.
        relu: Whether the tensor train has ReLUs.
        span: Encoded angles lie between 0 and this.
    """

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        shape: Sequence[int],
        classes: int = 2,
        encoder: Encoder = Options.encoder,
        qubits: int = Options.qubits,
        layers: int = Options.layers,
        rank: int = 3,
        relu: bool = Options.relu,
        span: float = Options.span,
    ) -> None:
        if encoder not in get_args(Encoder):
            raise unknown("encoder", encoder, get_args(Encoder))
        convolves = encoder.startswith("conv")
        features = math.prod(shape) if encoder == "pca" else qubits // 2 * 4 if convolves else qubits
        w = qcore.Parameter("w", (layers, qubits, 3))
        encoding = templates.angle_encoding(qcore.Parameter("x", features), "yx"[: 1 + convolves], qubits)
        super().__init__(device, encoding, templates.layered(w))

        self.config = {"shape": tuple(shape), "classes": classes, "encoder": encoder, "qubits": qubits}
        self.config |= {"layers": layers, "rank": rank, "relu": relu, "span": span}
        self.features, self.span, self.readouts = features, span, [qcore.Z(q) for q in range(qubits)]
        self.encoder: nn.Module = nn.Flatten()
        if convolves:
            self.encoder = QuantumConvolution(encoder.removeprefix("conv-"), qubits // 2, self.device)
        elif encoder != "pca":
            self.encoder = TensorTrain(math.prod(shape), qubits, rank, relu).requires_grad_(encoder == "ttn")
        self.whitening = _Whitening(qubits) if encoder == "pretrained-ttn" else nn.Identity()
        self.weights = nn.Parameter(0.5 * torch.randn(w.shape, dtype=torch.float64))
        self.head = nn.Linear(qubits, classes, dtype=torch.float64)

    def angles(self, x: Tensor) -> Tensor:
        if isinstance(self.encoder, QuantumConvolution):
            return self.span * (1 + self.encoder(math.pi * (1 / 2 + x / 6)).flatten(1)) / 2
        return self.span * self.whitening(self.encoder(x)).sigmoid()

    def transfer(self, source: "TensorVQC", x: ArrayLike) -> None:
        """Take the tensor train of `source`, and whiten its features on the training samples `x`."""
        if not isinstance(self.whitening, _Whitening):
            raise qcore.InputError("Only a model with the encoder pretrained-ttn takes another's cores.")
        self.encoder.load_state_dict(source.encoder.state_dict())
        self.whitening.fit(in_chunks(self.encoder, x))

    def forward(self, x: Tensor) -> Tensor:
        """The logits, with shape (samples, classes)."""
        return self.head(self._spins(self.angles(x)))

    def chances(self, angles: Tensor, shots: int | None = None) -> Tensor:
        return self._as_chances(self._spins(angles, shots))

    def blind_chances(self) -> Tensor:
        return self._as_chances(torch.zeros_like(self.head.weight[0]))

    def baseline(self) -> Baseline:
        """A classical network of about this size: this encoder as it is now, or an ordinary convolution."""
        encoder: nn.Module
        if isinstance(self.encoder, QuantumConvolution):
            filters = nn.Conv2d(1, len(self.encoder.weights), kernel_size=2, stride=2)
            encoder = nn.Sequential(nn.Unflatten(1, (1, POOLED[0])), filters, nn.Tanh(), nn.Flatten())
        else:
            encoder = copy.deepcopy(nn.Sequential(self.encoder, self.whitening))
        return Baseline(encoder, self.features, self.head.out_features, weight_count(self))

    def _spins(self, angles: Tensor, shots: int | None = None) -> Tensor:
        values = {"x": angles, "w": self.weights}
        return self.device.expectation(self.circuit, self.readouts, values, shots=shots)

    def _as_chances(self, spins: Tensor) -> Tensor:
        """The logits, shifted and scaled alike so that they are a distribution for any single shot."""
        weight, bias = (each - each.mean(0) for each in (self.head.weight, self.head.bias))
        lowest = (bias - weight.abs().sum(1)).min()
        return (1 - nn.functional.linear(spins, weight, bias) / lowest) / len(bias)


class _Whitening(nn.Module):
    """A fixed map to uncorrelated features of variance 1, lest new classes saturate the sigmoid."""

    mean: Tensor
    axes: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features, dtype=torch.float64))
        self.register_buffer("axes", torch.eye(features, dtype=torch.float64))

    def fit(self, features: Tensor) -> None:
        variances, axes = torch.linalg.eigh(features.T.cov())
        self.mean, self.axes = features.mean(0), axes / variances.clamp(min=1e-9).sqrt()

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.axes
