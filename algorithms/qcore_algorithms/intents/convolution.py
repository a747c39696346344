"""Frozen filters that slide along each channel of a sequence, followed by global pooling."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import pad

import qcore
from qcore import checks, templates

from .._devices import opened
from .._supervised.filters import CircuitFilter


class TemporalConvolution(torch.nn.Module):
    """Maps (batch, tokens, channels) to (batch, channels × filters × kernel × 2).

    Each filter maps the arctangents of `kernel` consecutive values of one channel to as many outputs,
    and each output keeps its maximum and its mean along the sequence. One too short for a window gains zeros.
    """

    def __init__(self, filters: Iterable[torch.nn.Module], kernel: int) -> None:
        super().__init__()
        self.filters, self.kernel = (
            torch.nn.ModuleList(filters),
            checks.integer(kernel, "The kernel", minimum=1),
        )

    def features(self, channels: int) -> int:
        """The length of one sequence's result."""
        return channels * len(self.filters) * self.kernel * 2

    def forward(self, sequences: Tensor, lengths: Tensor | None = None) -> Tensor:
        """The pooled features. Tokens past a sequence's entry in `lengths` are padding, and never run."""
        if sequences.ndim != 3:
            raise qcore.InputError(f"Expected shape (batch, tokens, channels), not {tuple(sequences.shape)}.")
        if lengths is not None:
            if lengths.shape != sequences.shape[:1] or ((lengths < 0) | (lengths > sequences.shape[1])).any():
                raise qcore.InputError(f"Each sequence needs a length from 0 to {sequences.shape[1]}.")
            pooled = sequences.new_empty(len(sequences), self.features(sequences.shape[2]))
            for length in lengths.unique():
                pooled[lengths == length] = self(sequences[lengths == length, :length])
            return pooled
        angles = pad(sequences.atan(), (0, 0, 0, max(0, self.kernel - sequences.shape[1])))
        windows = angles.unfold(1, self.kernel, 1).contiguous()
        outputs = (filter(windows) for filter in self.filters)
        pairs = [torch.stack([each.amax(dim=1), each.mean(dim=1)], dim=3) for each in outputs]
        return torch.cat(pairs, dim=2).flatten(1)


class QuantumTemporalConvolution(TemporalConvolution):
    """Each filter is RY(arctan x) on `kernel` qubits, a CNOT ring, random RX, RY and RZ, and every ⟨Z⟩.

    The angles come from torch's generator, stay frozen, and are saved in `state_dict`.
    """

    def __init__(self, filters: int = 2, kernel: int = 2, device: qcore.Sampler | str = "numpy") -> None:
        shape = (
            checks.integer(filters, "filters", minimum=1),
            checks.integer(kernel, "The kernel", minimum=1),
            3,
        )
        device = opened(device)
        angles = 2 * math.pi * torch.rand(shape, dtype=torch.float64).numpy()
        circuits = [templates.entangle(kernel, "ring") + templates.rotations(each) for each in angles]
        super().__init__([CircuitFilter(circuit, device) for circuit in circuits], kernel)
