"""Many networks as one module: each has its own weights and masks, and all are rows of one batch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

import qcore

from .._devices import opened
from . import circuits
from .masks import Masks, Scheme, rescaled
from .options import Reach

# Per deviation of a feature. Each layer loads it again, so a small angle already gives high frequencies.
_RADIANS = 0.25


class Networks(torch.nn.Module):
    """Independent copies of the paper's regressor or classifier, one for each scheme.

    Args:
        device: Where the circuits run, or its name.
        schemes: Each network's dropout, as the fields of a `Scheme`.
        classes: How many classes there are, or 0 for a regression.
        span: The targets that ⟨Z₀⟩ = −1 and 1 stand for.
        arcs: Whether one x in [−1, 1] is loaded as RY(arcsin x) and RZ(arccos x²). Otherwise standardised
            features take turns over the RY and RZ gates.
        spread: The deviation of the first weights, from torch's generator.
        reach, rescale: As in `QuantumDropout`. To be rescaled, the networks must share one scheme.

    Attributes:
        held_out: The fold that each network does not learn from; by default none.
    """

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        schemes: Sequence[Mapping[str, Any]] = ({},),
        qubits: int = 5,
        layers: int = 10,
        classes: int = 0,
        span: Sequence[float] = (-1.0, 1.0),
        arcs: bool = True,
        spread: float = 0.5,
        reach: Reach = "layer",
        rescale: float | None = None,
    ) -> None:
        super().__init__()
        if classes > 2**qubits:
            raise qcore.InputError(f"{qubits} qubits tell at most {2**qubits} classes apart, not {classes}.")
        if not span[0] < span[1]:
            raise qcore.InputError(f"The training targets are all {span[0]:g}, so there is nothing to fit.")
        self.config = {"schemes": list(schemes), "qubits": qubits, "layers": layers, "classes": classes}
        self.config |= {"span": span, "arcs": arcs, "spread": spread, "reach": reach, "rescale": rescale}
        self.device = opened(device)
        self.classes, self.span, self.arcs = classes, span, arcs

        circuit = (circuits.classification if classes else circuits.regression)(qubits, layers)
        rules = [Scheme(**scheme) for scheme in schemes]
        if rescale is not None and len(set(rules)) > 1:
            raise qcore.InputError("Only networks with one scheme can be rescaled together.")
        self.masks = Masks(circuit, rules, reach=reach)
        self.circuit = rescaled(circuit, rules[0], rescale, None)
        self.w = torch.nn.Parameter(spread * torch.randn(len(rules), *circuit.parameters["w"].shape).double())
        self.held_out = torch.full((len(rules),), -1)

    def forward(self, x: ArrayLike | Tensor) -> Tensor:
        """Each network's ⟨Z₀⟩, with shape (networks, rows); or its class probabilities, on a third axis."""
        circuit, values = self.circuit, {"x": self._angles(np.asarray(x)), "w": self.w[:, None]}
        if self.training:
            circuit, values[self.masks.name] = self.masks.circuit, self.masks.draw()[:, None]
        if not self.classes:
            return self.device.expectation(circuit, qcore.Z(0), values)
        outcomes = self.device.probabilities(circuit, values, qubits=range((self.classes - 1).bit_length()))
        shares = outcomes[..., : self.classes] + 1e-9  # Shots may miss an outcome altogether.
        return shares / shares.sum(-1, keepdim=True)

    def errors(self, x: ArrayLike | Tensor, y: ArrayLike | Tensor) -> Tensor:
        """For each network and row, the cross-entropy, or the squared error on the scale of ⟨Z₀⟩."""
        output, y = self(x), torch.as_tensor(y)
        if self.classes:
            return -output[:, torch.arange(len(y)), y].log()
        low, high = self.span
        return (output - (2 * (y - low) / (high - low) - 1)).square()

    def loss(self, x: Tensor, y: Tensor, folds: Tensor) -> dict[str, Tensor]:
        """The networks' mean errors on the rows that they may see, summed so that none affects another."""
        seen = folds != self.held_out[:, None]
        each = (self.errors(x, y) * seen).sum(1) / seen.sum(1).clamp(min=1)
        return {"loss": each.sum(), "error": each.mean()}

    @torch.no_grad()
    def predictions(self, x: ArrayLike) -> np.ndarray:
        """Each network's class probabilities, or its values in the targets' own units."""
        output = self(x).numpy()
        low, high = self.span
        return output if self.classes else low + (high - low) * (output + 1) / 2

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Class indices or values, from the mean of the networks' `predictions`."""
        mean = self.predictions(x).mean(axis=0)
        return mean.argmax(axis=1) if self.classes else mean

    def _angles(self, x: np.ndarray) -> Any:
        x, qubits = x.reshape(len(x), math.prod(x.shape[1:])), self.circuit.width
        if not self.arcs:
            if x.shape[1] > 2 * qubits:
                raise qcore.InputError(f"{qubits} qubits load up to {2 * qubits} features, not {x.shape[1]}.")
            return x[:, np.arange(2 * qubits).reshape(2, qubits) % x.shape[1]] * _RADIANS
        if x.shape[1] != 1 or not (abs(x) <= 1).all():
            raise qcore.InputError(
                "This network loads arcsin x, so each row must be one number from −1 to 1."
            )
        return np.stack([np.arcsin(x), np.arccos(x**2)], axis=1).repeat(qubits, axis=2)
