"""ConvMPS and ConvTTN: tensor networks that are themselves circuits."""

from typing import Literal

import torch
from torch import Tensor, nn

import qcore
from qcore import templates
from qcore.errors import unknown

from .._devices import opened

_LAYOUTS = {"mps": ((0, 1), (1, 2), (2, 3)), "ttn": ((0, 1), (2, 3), (1, 3))}


class QuantumConvolution(nn.Module):
    """Slides four-qubit circuits over an image's 2×2 patches, at stride 2, and reads ⟨Z⟩ of the last qubit.

    Pixels are RY angles. Three blocks, each RX and RY on two qubits and then a CNOT, join the qubits in a
    chain ("mps") or a tree ("ttn"). Each patch gets a fresh state.

    Attributes:
        weights: With shape (filters, blocks, qubits of a block, axes).
    """

    def __init__(
        self, layout: Literal["mps", "ttn"] | str, filters: int = 4, device: qcore.Sampler | str = "numpy"
    ) -> None:
        super().__init__()
        if layout not in _LAYOUTS:
            raise unknown("layout", layout, _LAYOUTS)
        circuit, w = templates.angle_encoding(qcore.Parameter("x", 4)), qcore.Parameter("w", (3, 2, 2))
        for block, pair in enumerate(_LAYOUTS[layout]):
            circuit.compose(templates.rotations(w[block], "xy"), pair).cx(*pair)
        self.circuit, self.device = circuit.snapshot(), opened(device)
        self.weights = nn.Parameter(0.5 * torch.randn(filters, *w.shape, dtype=torch.float64))

    def forward(self, images: Tensor) -> Tensor:
        """From shape (batch, height, width) to (batch, filters, height / 2, width / 2)."""
        if images.ndim != 3 or images.shape[1] % 2 or images.shape[2] % 2:
            raise qcore.InputError(f"Expected a batch of images with even sides, not {tuple(images.shape)}.")
        patches = images.unfold(1, 2, 2).unfold(2, 2, 2).flatten(3)
        values = {"x": patches[:, None], "w": self.weights[:, None, None]}
        return self.device.expectation(self.circuit, qcore.Z(3), values)
