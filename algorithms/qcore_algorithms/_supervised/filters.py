"""Frozen filters, which map each window of n numbers to n others."""

import torch
from torch import Tensor

import qcore
from qcore import templates

from .._devices import opened

ROWS = 2**14
"""Windows in one call to a device: enough to hide the call's cost, and few enough to stay in cache."""


class CircuitFilter(torch.nn.Module):
    """Encodes a window as RY(`scale`·x) on one qubit each, runs a fixed circuit, and reads every ⟨Z⟩.

    The circuit is part of `state_dict`, as OpenQASM. Gradients reach the input.
    """

    def __init__(
        self, circuit: qcore.GateCircuit, device: qcore.Sampler | str = "numpy", scale: float = 1.0
    ) -> None:
        super().__init__()
        if circuit.parameters:
            raise qcore.InputError("A filter's circuit is fixed, so its angles must be numbers.")
        self.device = opened(device)
        self.width, self.scale = circuit.width, scale
        self._use(circuit)

    def _use(self, circuit: qcore.GateCircuit) -> None:
        x = qcore.Parameter("x", self.width)
        self.circuit = circuit
        self._encoded = templates.angle_encoding([self.scale * x[i] for i in range(self.width)]) + circuit
        self._readouts = [qcore.Z(qubit) for qubit in range(self.width)]

    def forward(self, windows: Tensor) -> Tensor:
        """Expectations with the shape of `windows`, (…, qubits)."""
        if windows.shape[-1:] != (self.width,):
            raise qcore.InputError(
                f"Expected windows of shape (…, {self.width}), not {tuple(windows.shape)}."
            )
        if not windows.numel():
            return windows
        parts = [
            self.device.expectation(self._encoded, self._readouts, {"x": rows})
            for rows in windows.reshape(-1, self.width).split(ROWS)
        ]
        return (torch.cat(parts) if len(parts) > 1 else parts[0]).reshape(windows.shape)

    def get_extra_state(self) -> str:
        return qcore.qasm.dumps(self.circuit)

    def set_extra_state(self, state: str) -> None:
        circuit = qcore.qasm.loads(state)
        if circuit.width != self.width:
            raise qcore.InputError(f"The saved circuit has {circuit.width} qubits, not {self.width}.")
        self._use(circuit)


def classical_filter(width: int) -> torch.nn.Module:
    """The baseline of a circuit on `width` qubits: a frozen random affine map, and tanh."""
    return torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.Tanh()).requires_grad_(False)
