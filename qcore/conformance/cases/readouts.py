"""Bit order, idle qubits, subsets and observables, mostly against closed forms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qcore.circuits import GateCircuit
from qcore.conformance.cases.parts import certain, named, tilted, turned
from qcore.conformance.questions import Direct
from qcore.conformance.trial import Case, Trial
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits, Density, Expectations, Probabilities, Readout, State
from qcore.observables import Diagonal, I, X, Y, Z


def cases(capabilities: Capabilities) -> Iterator[Case]:
    yield from named(bit_order, idle_qubits, one_qubit, subsets, observables, born_rule)
    if capabilities.coupling is None or any(0 in pair for pair in capabilities.coupling):
        yield from named(run_itself)


def _basis_state(trial: Trial, bits: str) -> None:
    circuit, qubits, state = GateCircuit(len(bits)), tuple(range(len(bits))), certain(bits)
    for qubit in qubits:
        if bits[qubit] == "1":
            circuit.x(qubit)
    for readout, expected in _closed_forms(qubits, state, [1 - 2.0 * int(bit) for bit in bits]):
        if readout.name in trial.capabilities.readouts:
            trial.verify(trial.question(circuit, readout), expected)


def _closed_forms(
    qubits: tuple[int, ...], state: np.ndarray, signs: list[float]
) -> list[tuple[Readout, np.ndarray]]:
    return [
        (Bits(qubits), state),
        (Probabilities(qubits), state),
        (State(qubits), state + 0j),
        (Density(qubits), np.diag(state + 0j)),
        (Expectations(tuple(map(Z, qubits))), np.array(signs)),
    ]


def bit_order(trial: Trial) -> None:
    """Qubit 0 is leftmost."""
    _basis_state(trial, "10")


def idle_qubits(trial: Trial) -> None:
    """Qubits that nothing touches keep their places, even if that is all of them."""
    for bits in ("0101", "00"):
        _basis_state(trial, bits)


def one_qubit(trial: Trial) -> None:
    """Axes of length one survive."""
    _basis_state(trial, "1")


def subsets(trial: Trial) -> None:
    """One circuit, read in several orders, which a cache must tell apart."""
    flipped = GateCircuit(2).x(0).h(1)
    trial.verify(trial.question(flipped, Bits((0,))), certain("1"))
    width = trial.width(3)
    circuit = turned(tilted(width).cx(0, width - 1) if width > 1 else tilted(1))
    for qubits in ([2, 0, 1], [0, 1], [1, 0]):
        trial.agree(circuit, qubits=[qubit for qubit in qubits if qubit < width] or None)


def observables(trial: Trial) -> None:
    """Changes of basis, identities, weights, sums and tables, on cos(θ/2)|00⟩ + exp(iφ)sin(θ/2)|11⟩."""
    theta, phi = 1.1, 0.7
    circuit = GateCircuit(2).ry(theta, 0).rz(phi, 0).cx(0, 1)
    table: dict[Any, float] = {
        Z(1): np.cos(theta),
        X(0) @ X(1): np.sin(theta) * np.cos(phi),
        X(0) @ Y(1): np.sin(theta) * np.sin(phi),
        X(0): 0,
        I(): 1,
        3 - 0.5 * Z(0) + 2 * Z(0) @ Z(1): 5 - 0.5 * np.cos(theta),
        Diagonal([1, 0, 0, 0], [1, 0]): np.cos(theta / 2) ** 2,
    }
    question = trial.question(circuit, Expectations(tuple(table)))
    for shots in dict.fromkeys([question.shots, trial.shots]):
        trial.verify(replace(question, shots=shots), list(table.values()))


def born_rule(trial: Trial) -> None:
    """Chances are squared magnitudes, in frequencies and in estimates."""
    circuit = GateCircuit(1).ry(np.pi / 3, 0)
    trial.verify(trial.question(circuit, Bits((0,))), [0.75, 0.25])
    trial.verify(replace(trial.question(circuit, Probabilities((0,))), shots=trial.shots), [0.75, 0.25])


def run_itself(trial: Trial) -> None:
    """`run` answers each declared readout in the documented shape, with no lowering in between."""
    capabilities = trial.capabilities
    circuit, bit = GateCircuit(1), 0
    if capabilities.gates is None or "x" in capabilities.gates:
        circuit, bit = circuit.x(0), 1
    for readout, expected in _closed_forms((0,), certain(str(bit)), [1 - 2.0 * bit]):
        if readout.name in capabilities.readouts:
            shots = capabilities.min_shots if isinstance(readout, Bits) else None
            trial.verify(Direct(circuit.snapshot(), readout, {}, shots), expected[None])
