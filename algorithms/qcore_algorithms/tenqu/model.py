"""The classifier: a SWAP test between a sample's two qubits and each class's."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

import qcore
from qcore import templates

from .._supervised.models import Baseline, QuantumClassifier, weight_count
from .mps import MatrixProductState
from .options import Options


class TenQu(QuantumClassifier):
    """Qubit 0 is the ancilla, qubits 1 and 2 hold a class's state, and 3 and 4 the sample's.

    Args:
        device: Where the circuits run, or its name.
        shape: One preprocessed sample's shape. Images have their background at 0 and ink up to 1;
            anything else is standardised, and a sigmoid takes it to [0, 1].
        classes: How many classes there are.
        bond: The matrix product state's bond dimension.
        layers: How many of the three layers a class's state has, for 4, 6 or 8 angles.
        sharpness: Class probabilities go as fidelity to this power.

    Attributes:
        states: Each class's angles.
    """

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        shape: Sequence[int],
        classes: int = 2,
        bond: int = Options.bond,
        layers: int = Options.layers,
        sharpness: float = Options.sharpness,
    ) -> None:
        if layers not in (1, 2, 3):
            raise qcore.InputError(f"A class's state has 1, 2 or 3 layers, not {layers}.")
        x, w = qcore.Parameter("x", 4), qcore.Parameter("w", 2 + 2 * layers)
        encoding = qcore.GateCircuit(5).ry(x[0], 3).rz(x[1], 3).ry(x[2], 4).rz(x[3], 4)
        state = qcore.GateCircuit(5).ry(w[0], 1).rz(w[1], 1).ry(w[2], 2).rz(w[3], 2)
        if layers > 1:
            state.ryy(w[4], 1, 2).rzz(w[5], 1, 2)
        if layers > 2:
            state.cry(w[6], 1, 2).crz(w[7], 1, 2)
        super().__init__(device, encoding, state + templates.swap_test(2))

        self.config = {"shape": tuple(shape), "classes": classes, "bond": bond, "layers": layers}
        self.config |= {"sharpness": sharpness}
        self.sharpness = sharpness
        self.encoder = _encoder(shape, bond)
        self.states = nn.Parameter(math.pi * torch.rand(classes, *w.shape, dtype=torch.float64))

    def angles(self, x: Tensor) -> Tensor:
        # This is 2·arcsin√sigmoid, in a form whose slope stays finite where the sigmoid rounds to 1.
        return math.pi / 2 + 2 * (self.encoder(x) / 4).tanh().atan()

    def fidelities(self, angles: Tensor, shots: int | None = None) -> Tensor:
        """Each sample's overlap with each class's state. An estimate from shots can be negative."""
        values = {"x": angles[:, None], "w": self.states}
        return self.device.expectation(self.circuit, qcore.Z(0), values, shots=shots)

    def forward(self, x: Tensor) -> Tensor:
        """The logits. Their softmax sets the classes against each other, so the states cannot collapse."""
        resolution = self.device.shots**-0.5 if self.device.shots else 1e-6
        positive = nn.functional.softplus(self.fidelities(self.angles(x)), beta=1 / resolution)
        return self.sharpness * positive.log()

    def chances(self, angles: Tensor, shots: int | None = None) -> Tensor:
        """The probability that the ancilla reads 0, in each class's test."""
        return (1 + self.fidelities(angles, shots)) / 2

    def blind_chances(self) -> Tensor:
        return torch.full_like(self.states[:, 0], (1 + 1 / 4) / 2)

    def baseline(self) -> Baseline:
        """A classical network of about this size, behind a new matrix product state."""
        encoder = _encoder(self.config["shape"], self.config["bond"])
        return Baseline(encoder, 4, len(self.states), weight_count(self))


def _encoder(shape: Sequence[int], bond: int) -> nn.Module:
    squash = nn.Identity() if len(shape) == 2 else nn.Sigmoid()
    return nn.Sequential(squash, MatrixProductState(math.prod(shape), 4, bond))
