"""Every gate, alone and under control, where its phase shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np
from scipy.linalg import block_diag, expm

from qcore.circuits import Angle, Constant, Gate, GateCircuit, Parameter, Snapshot
from qcore.conformance.cases.parts import isometry, named, tilted, turned
from qcore.conformance.questions import Question, truth
from qcore.conformance.trial import Case, Trial
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Probabilities, State

_ANGLES = (2.2, -0.8, 1.4)

# Written out afresh, so that the core's matrices, and with them the reference, are checked too.
_PAULIS = {"x": np.array([[0, 1], [1, 0]]), "y": np.array([[0, -1j], [1j, 0]]), "z": np.diag([1, -1])}
_PHASES = {"id": 0, "s": np.pi / 2, "sdg": -np.pi / 2, "t": np.pi / 4, "tdg": -np.pi / 4, "p": _ANGLES[0]}
_TEXTBOOK = {
    **_PAULIS,
    **{kind: np.diag([1, np.exp(1j * angle)]) for kind, angle in _PHASES.items()},
    "h": (_PAULIS["x"] + _PAULIS["z"]) / np.sqrt(2),
    "sx": expm(0.25j * np.pi * (np.eye(2) - _PAULIS["x"])),
    "sxdg": expm(-0.25j * np.pi * (np.eye(2) - _PAULIS["x"])),
    "swap": (np.eye(4) + sum(np.kron(pauli, pauli) for pauli in _PAULIS.values())) / 2,
    "gphase": np.array([[np.exp(1j * _ANGLES[0])]]),
}
_ROTATIONS = ("rx", "ry", "rz", "rxx", "ryy", "rzz", "rxzy")
_KINDS = (*_TEXTBOOK, *_ROTATIONS, "u", "unitary")


def cases(capabilities: Capabilities) -> Iterator[Case]:
    declared = capabilities.gates
    if declared is None:
        declared = {*_KINDS, *(f"c{kind}" for kind in _KINDS if kind != "gphase"), "ccx", "ccz", "ccry"}
    for kind in sorted({name.lstrip("c") for name in declared}):
        controls = sorted(len(name) - len(kind) for name in declared if name.lstrip("c") == kind)
        yield Case(kind, partial(_kind, kind, controls))
    yield from named(large_angles, directions)
    if capabilities.gates is not None:
        yield from named(decomposed)


def sample_gate(kind: str, controls: int = 0, size: int = 2) -> Gate:
    """A gate of this kind, with its qubits out of order. A matrix gate has `size` targets."""
    is_rotation = kind[0] == "r"
    count = {"gphase": 0, "swap": 2, "unitary": size}.get(kind, len(kind) - 1 if is_rotation else 1)
    qubits = tuple(np.roll(range(controls + count), 1).tolist())
    angles = _ANGLES[: {"u": 3, "p": 1, "gphase": 1}.get(kind, int(is_rotation))]
    return Gate(
        kind=kind,
        angles=tuple(map(Angle.of, angles)),
        controls=qubits[:controls],
        targets=qubits[controls:],
        unitary=Constant(isometry(2**count, 2**count)) if kind == "unitary" else None,
    )


def _kind(kind: str, control_counts: list[int], trial: Trial) -> None:
    capabilities = trial.capabilities
    widest = min(capabilities.max_matrix_qubits or 3, 2 if capabilities.coupling else 6)
    for controls in control_counts:
        sizes = {min(2, widest)} if controls or kind != "unitary" else {1, min(2, widest), widest}
        for size in sorted(sizes):
            gate = sample_gate(kind, controls, size)
            if "state" in capabilities.readouts:
                _by_definition(trial, gate)
            if not trial.agree(_framed(gate)):
                _bare(trial, gate)


def _textbook(gate: Gate) -> np.ndarray:
    theta, phi, lam = _ANGLES
    if gate.unitary is not None:
        return gate.unitary.array
    if gate.kind == "u":
        cos, sin = np.cos(theta / 2), np.sin(theta / 2)
        return np.array([[cos, -sin], [sin, cos]]) * np.exp(1j * np.array([[0, lam], [phi, phi + lam]]))
    if gate.axis:
        return expm(-0.5j * theta * reduce(np.kron, [_PAULIS[letter] for letter in gate.kind[1:]]))
    return _TEXTBOOK[gate.kind]


def _by_definition(trial: Trial, gate: Gate) -> None:
    width = max(1, len(gate.qubits))
    circuit = GateCircuit(width)
    state: np.ndarray = np.ones(1)
    for qubit in range(width):
        circuit.ry(angle := 0.7 + 0.4 * qubit, qubit)
        state = np.kron(state, [np.cos(angle / 2), np.sin(angle / 2)])
    matrix = _textbook(gate)
    matrix = block_diag(np.eye(2 ** len(gate.qubits) - len(matrix)), matrix)
    circuit.append(gate.moved({qubit: place for place, qubit in enumerate(gate.qubits)}))
    expected = matrix @ state if gate.qubits else matrix[0, 0] * state
    trial.verify(trial.question(circuit, State(tuple(range(width)))), expected + 0j)


@cache
def _framed(gate: Gate) -> Snapshot:
    """`gate` between turns that make its errors, and above all a phase on its control, show in few shots."""
    width = max(1, len(gate.qubits))
    basis, slip = Parameter("basis", (width, 2)), Parameter("slip")
    probed = gate.qubits[0] if gate.qubits else 0
    circuit = tilted(width).append(gate).rz(slip, probed)
    for qubit in range(width):
        circuit.rz(basis[qubit, 0], qubit).ry(basis[qubit, 1], qubit)
    bases = np.random.default_rng(0).uniform(0.4, 2.8, (8, width, 2)).round(1)

    def roots(circuit: GateCircuit | Snapshot, slip: float) -> np.ndarray:
        question = Question(
            circuit.snapshot(), Probabilities(tuple(range(width))), {"basis": bases, "slip": slip}
        )
        return np.sqrt(truth(question))

    right = roots(circuit, 0)
    without = [op for op in circuit if op != gate]
    inverted = [op.inverse() if op == gate else op for op in circuit]
    faulty = [roots(circuit, np.pi / 4), roots(circuit, -np.pi / 4)]
    faulty += [roots(circuit.snapshot().rewritten(operations), 0) for operations in (without, inverted)]
    distances = np.abs(np.array(faulty) - right).max(axis=-1)
    visible = distances[distances.max(axis=1) > 1e-6]
    bound = circuit.bind({"basis": bases[visible.min(axis=0).argmax()], "slip": 0})
    return bound.snapshot().rewritten(op for op in bound if getattr(op, "angles", ()) != (Angle(),))


def _bare(trial: Trial, gate: Gate) -> None:
    """For a gate set that cannot make arbitrary turns: what frames it can make."""
    width = max(1, len(gate.qubits))
    flipped, spread = GateCircuit(width), GateCircuit(width)
    for qubit in range(width):
        spread.h(qubit)
    for qubit in gate.qubits[: len(gate.controls) or 1]:
        flipped.x(qubit)
    alone = GateCircuit(width).append(gate)
    for circuit in (alone, flipped + alone, spread + alone + spread):
        trial.agree(circuit)


def large_angles(trial: Trial) -> None:
    """Angles keep their digits, and are never reduced modulo 2π: under control, that is a sign."""
    trial.agree(turned(tilted(1).rx(12345.678, 0).rz(-1000.3, 0)))
    for kind in ("rx", "ry", "rz"):
        gate = replace(sample_gate(kind, 1), angles=(Angle.of(2 * np.pi + 0.4),))
        trial.agree(_framed(gate))
    if trial.capabilities.exact:
        trial.agree(turned(tilted(1).rx(3e-8, 0).ry(4e-5, 0)))


def directions(trial: Trial) -> None:
    """Gates join qubits in both directions and at a distance."""
    width = trial.width(4)
    circuit = tilted(width)
    for control, target in [(0, 1), (1, 0), (3, 1), (0, 2), (2, 3), (3, 0)]:
        if max(control, target) < width:
            circuit.cx(control, target)
    trial.agree(circuit)


def decomposed(trial: Trial) -> None:
    """Gates that the device does not declare still come out right."""
    for gate in (sample_gate("u", 1), sample_gate("swap", 1), sample_gate("unitary")):
        trial.agree(_framed(gate))
