import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, expm

import qcore
from qcore import GateCircuit, Parameter
from qcore.circuits import Gate, diagram

ID, X, Y, Z = np.eye(2), np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
SWAP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
A, B, C = 0.7, -1.3, 2.1


def turn(axis):
    return expm(-0.5j * A * axis)


TEXTBOOK = {
    "id": ((), ID),
    "h": ((), (X + Z) / 2**0.5),
    "x": ((), X),
    "y": ((), Y),
    "z": ((), Z),
    "s": ((), np.diag([1, 1j])),
    "sdg": ((), np.diag([1, -1j])),
    "t": ((), np.diag([1, (1 + 1j) / 2**0.5])),
    "tdg": ((), np.diag([1, (1 - 1j) / 2**0.5])),
    "sx": ((), expm(0.25j * np.pi * (ID - X))),
    "sxdg": ((), expm(-0.25j * np.pi * (ID - X))),
    "rx": ((A,), turn(X)),
    "ry": ((A,), turn(Y)),
    "rz": ((A,), turn(Z)),
    "p": ((A,), np.diag([1, np.exp(1j * A)])),
    "u": (
        (A, B, C),
        np.array(
            [
                [np.cos(A / 2), -np.exp(1j * C) * np.sin(A / 2)],
                [np.exp(1j * B) * np.sin(A / 2), np.exp(1j * (B + C)) * np.cos(A / 2)],
            ]
        ),
    ),
    "cx": ((), block_diag(ID, X)),
    "cy": ((), block_diag(ID, Y)),
    "cz": ((), block_diag(ID, Z)),
    "swap": ((), SWAP),
    "ccx": ((), block_diag(np.eye(6), X)),
    "cswap": ((), block_diag(np.eye(4), SWAP)),
    "crx": ((A,), block_diag(ID, turn(X))),
    "cry": ((A,), block_diag(ID, turn(Y))),
    "crz": ((A,), block_diag(ID, turn(Z))),
    "cp": ((A,), np.diag([1, 1, 1, np.exp(1j * A)])),
    "rxx": ((A,), turn(np.kron(X, X))),
    "ryy": ((A,), turn(np.kron(Y, Y))),
    "rzz": ((A,), turn(np.kron(Z, Z))),
    "gphase": ((A,), np.exp(1j * A) * ID),
    "pauli_rotation": ((A, "XIY"), turn(np.kron(np.kron(X, ID), Y))),
    "unitary": ((turn(np.kron(X, Y) + np.kron(Z, ID)),), turn(np.kron(X, Y) + np.kron(Z, ID))),
}


@pytest.mark.parametrize("gate", TEXTBOOK)
def test_gate_its_inverse_and_its_controlled_form_match_the_textbook(gate, matrix_of):
    arguments, expected = TEXTBOOK[gate]
    width = len(expected).bit_length() - 1
    circuit = getattr(GateCircuit(width), gate)(*arguments, *(() if gate == "gphase" else range(width)))
    assert_allclose(matrix_of(circuit), expected, atol=1e-14)
    assert_allclose(matrix_of(circuit.inverse()), expected.conj().T, atol=1e-14)
    lowered = GateCircuit(width + 1).compose(circuit, range(1, width + 1))
    assert_allclose(matrix_of(lowered.controlled(0)), block_diag(np.eye(2**width), expected), atol=1e-14)


def test_compose_moves_qubits_and_renames_clashing_records(reference):
    part = GateCircuit(2).x(0).measure(0, "m")
    with part.when("m"):
        part.x(1)
    whole = GateCircuit(3).measure(1, "m").compose(part, [2, 0])
    samples = reference.sample(whole, shots=3)
    assert whole.keys == ("m", "m1")
    assert (samples.counts(), samples.records.counts()) == ({"101": 3}, {"01": 3})


def test_adding_and_copying_leave_the_original_alone():
    first = GateCircuit(1).h(0)
    snapshot, joined = first.snapshot(), first + GateCircuit(2).cx(0, 1)
    copy.copy(first).x(0)
    assert (joined, joined.depth, len(first)) == (GateCircuit(2).h(0).cx(0, 1), 2, 1)
    assert len(first.z(0)) == len(snapshot) + 1


def test_bind_fills_angles_amplitudes_and_switches():
    x, w, on = Parameter("x", 2), Parameter("w", (2, 2)), Parameter("on", 2)
    circuit = GateCircuit(1).prepare(x).rx(2 * w[1, 0] - w[0, 1] / 4 + 1, 0)
    for switch, gate in zip(on, [circuit.h, circuit.z]):
        with circuit.switched(switch):
            gate(0)
    partly = circuit.bind({"w": [[1, 2], [3, 4]], "on": [0, 1]})
    assert list(partly.parameters) == ["x"]
    assert partly.bind({"x": [0, 1]}) == GateCircuit(1).prepare([0, 1]).rx(6.5, 0).z(0)


def test_a_circuit_survives_pickle():
    circuit = GateCircuit(2).ry(Parameter("t"), 0).channel(qcore.noise.BitFlip(0.1), 1).measure(0)
    assert pickle.loads(pickle.dumps(circuit)) == circuit


def test_a_users_own_circuit_class_runs_and_is_checked(reference):
    class Flip(qcore.Circuit):
        width = 2

        def __init__(self, qubit):
            self.qubit = qubit

        @property
        def operations(self):
            return [Gate(kind="x", targets=(self.qubit,))]

    assert reference.sample(Flip(1), shots=1).counts() == {"01": 1}
    with pytest.raises(qcore.InputError, match="Qubit 2 is out of range"):
        reference.sample(Flip(2))


def test_diagram_shows_controls_noise_records_conditions_and_switches():
    circuit = GateCircuit(3).h(0).cx(0, 2).channel(qcore.noise.BitFlip(0.1), 2).measure(0, "m")
    with circuit.when("m"), circuit.switched(Parameter("on")):
        circuit.rx(np.pi / 2, 1)
    assert diagram(circuit, 80).splitlines() == [
        "0: ──H──●────────M→m─────────────────────────────",
        "        │",
        "1: ─────┼───────────────────RX(π/2) if m=1 & on──",
        "        │",
        "2: ─────X──≈BitFlip(p=0.1)───────────────────────",
    ]


def test_a_long_diagram_wraps_and_loses_nothing():
    text = diagram(qcore.templates.layered(Parameter("w", (6, 3, 3))), 60)
    assert max(map(len, text.splitlines())) <= 60
    assert (text.count("(w["), text.count("●")) == (54, 18)
    assert text.count("»") == text.count("«") > 0
    assert str(GateCircuit(1)) == "0: ──"


@pytest.mark.parametrize(
    ("qubit", "message"), [(1.0, "whole number"), ([1], "whole number"), (2, "out of range")]
)
def test_a_gate_that_was_sound_elsewhere_is_still_checked(qubit, message):
    GateCircuit(3).h(1).h(2)
    with pytest.raises(qcore.InputError, match=message):
        GateCircuit(2).h(1).h(qubit)


def test_a_rebuilt_circuit_equals_its_twin_and_no_other():
    def build(index, qubit):
        return GateCircuit(2).ry(Parameter("w", (2, 3))[index], qubit).cx(0, 1).snapshot()

    first, twin, other = build((1, 2), 1), build((np.int64(1), -1), np.int64(1)), build((1, 1), 1)
    for _ in range(2):
        assert first == twin != other != first
    assert hash(first) == hash(twin) == hash(pickle.loads(pickle.dumps(twin)))
    with pytest.raises(AttributeError):
        first.operations[0].kind = "rx"


@pytest.mark.parametrize("width", [1, 9, 63, 64, 70])
def test_counts_are_sorted_strings_at_any_width(width):
    bits = np.random.default_rng(width).integers(2, size=(20, width), dtype=np.int8)[np.arange(50) % 20]
    strings = sorted("".join(map(str, shot)) for shot in bits)
    assert list(qcore.Samples(bits).counts().items()) == [
        (s, strings.count(s)) for s in dict.fromkeys(strings)
    ]
