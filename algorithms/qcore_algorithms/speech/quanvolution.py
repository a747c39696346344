"""Convolution with a circuit for its kernel (Henderson, Shakya, Pradhan and Cook, 2020)."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

import qcore
from qcore import checks

from .._supervised.filters import ROWS, CircuitFilter

_CNOT_CHANCE = 0.3


class Convolution(torch.nn.Module):
    """Slides a filter over images, from (batch, height, width) to (batch, kernel², rows, columns).

    Patches are read row by row. Zeros are added below and to the right, so that no edge is dropped.
    """

    def __init__(self, filter: torch.nn.Module, kernel: int, stride: int | None = None) -> None:
        super().__init__()
        self.filter, self.kernel = filter, checks.integer(kernel, "The kernel", minimum=1)
        self.stride = checks.integer(kernel if stride is None else stride, "The stride", minimum=1)

    def steps(self, size: int) -> int:
        """The number of patches along a side of `size` pixels."""
        return math.ceil(max(size - self.kernel, 0) / self.stride) + 1

    def forward(self, images: Tensor) -> Tensor:
        images, kernel, stride = torch.as_tensor(images), self.kernel, self.stride
        if images.ndim != 3 or not images.is_floating_point():
            raise qcore.InputError(
                f"Expected floats (batch, height, width), not {images.dtype} {tuple(images.shape)}."
            )
        rows, columns = map(self.steps, images.shape[1:])
        below, right = (
            (n - 1) * stride + kernel - size for n, size in zip((rows, columns), images.shape[1:])
        )
        result = images.new_empty(len(images), rows, columns, kernel**2)
        count = max(1, ROWS // (rows * columns))
        for start in range(0, len(images), count):
            padded = pad(images[start : start + count], (0, right, 0, below))
            patches = padded.unfold(1, kernel, stride).unfold(2, kernel, stride)
            result[start : start + count] = self.filter(patches.flatten(3))
        return result.permute(0, 3, 1, 2)


class Quanvolution(Convolution):
    """Encodes a patch as RY(πx), one qubit a pixel, runs a frozen circuit, and makes each ⟨Z⟩ a channel.

    Pixels should lie in [0, 1], past which angles wrap round. Beside the result, memory does not
    grow with the batch.

    Args:
        kernel: The side of a patch.
        device: Where the circuits run, or its name.
        stride: The step between patches; by default `kernel`.
        circuit: What follows the encoding; by default a random one, from torch's generator.
    """

    filter: CircuitFilter

    def __init__(
        self,
        kernel: int = 2,
        device: qcore.Sampler | str = "numpy",
        *,
        stride: int | None = None,
        circuit: qcore.GateCircuit | None = None,
    ) -> None:
        qubits = checks.integer(kernel, "The kernel", minimum=1) ** 2
        circuit = random_circuit(qubits) if circuit is None else circuit
        if circuit.width != qubits:
            raise qcore.InputError(f"A {kernel}×{kernel} kernel needs {qubits} qubits, not {circuit.width}.")
        super().__init__(CircuitFilter(circuit, device, scale=math.pi), kernel, stride)


def random_circuit(qubits: int) -> qcore.GateCircuit:
    """As many rotations as qubits, of random axis, place and angle, with random CNOTs among them."""
    circuit = qcore.GateCircuit(qubits)
    for _ in range(qubits):
        while qubits > 1 and torch.rand(()) < _CNOT_CHANCE:
            circuit.cx(*torch.randperm(qubits)[:2].tolist())
        rotate = (circuit.rx, circuit.ry, circuit.rz)[int(torch.randint(3, ()))]
        rotate(2 * math.pi * float(torch.rand(())), int(torch.randint(qubits, ())))
    return circuit
