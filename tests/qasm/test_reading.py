import math
import re

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power

import qcore
from qasm.checks import unitary
from qcore import GateCircuit, qasm
from qcore.circuits import matrices


def read(body):
    return qasm.loads(f'OPENQASM 3.0;\ninclude "stdgates.inc";\n{body}')


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("qubit[2] a; qubit[2] b; cx a, b;", GateCircuit(4).cx(0, 2).cx(1, 3)),
        ("qubit a; qubit[2] b; cx a, b;", GateCircuit(3).cx(0, 1).cx(0, 2)),
        ("qubit[5] q; x q[1:2:4]; h q[{4, 0}]; z q[-1];", GateCircuit(5).x(1).x(3).h(4).h(0).z(4)),
        ("qubit[3] q; x q[1:]; h q[2:-1:1];", GateCircuit(3).x(1).x(2).h(2).h(1)),
        ("qubit[4] q; let r = q[3] ++ q[0:1]; cx r[0], r[2];", GateCircuit(4).cx(3, 1)),
        ("h $3; cx $3, $1; barrier;", GateCircuit(4).h(3).cx(3, 1)),
        ("const int n = 5; qubit[n] q; x q[n / 2]; rx(1 / 2) q[0x1];", GateCircuit(5).x(2).rx(0.5, 1)),
        ("qubit q; rx(-2 ** 2 + 1_0.5e-1 * cos(.0)) q;", GateCircuit(1).rx(-4 + 1.05, 0)),
        ("qubit[3] q; for int i in [0:1] cx q[i], q[i + 1]; x q[0];", GateCircuit(3).cx(0, 1).cx(1, 2).x(0)),
        ("qubit[3] q; for int i in {2, 0} { if (i > 1) x q[i]; else h q[i]; }", GateCircuit(3).x(2).h(0)),
        (
            "gate g(θ) a, b { rz(θ / 2) b; cx a, b; } qubit[2] q; g(1) q[1], q[0];",
            GateCircuit(2).rz(0.5, 0).cx(1, 0),
        ),
        ("qubit[2] q; p(1) q[0]; p(2) q[1]; p(3) q[0];", GateCircuit(2).p(1, 0).p(2, 1).p(3, 0)),
        ("qubit q; switch (2) { case 1 { x q; } case 2, 3 { h q; } default { z q; } }", GateCircuit(1).h(0)),
        ("qubit q; h q; gate h a { x a; h a; } h q;", GateCircuit(1).h(0).x(0).h(0)),
        ("qubit q; rx(tau) q; const float tau = 1; rx(tau) q;", GateCircuit(1).rx(math.tau, 0).rx(1, 0)),
        ("qubit q; /* x q; */\n@note x q;\nh q; // x q;\n{ box { z q; } }", GateCircuit(1).h(0).z(0)),
        ("qubit q; pow(1e9) @ rz(1) q; pow(-2) @ t q;", GateCircuit(1).rz(1e9, 0).tdg(0).tdg(0)),
        ("bit[2] c; qubit q; bit b = measure q;", GateCircuit(1, keys=["c[0]", "c[1]"]).measure(0, "b")),
    ],
)
def test_constructs(body, expected):
    assert read(body) == expected


def test_version_2_has_its_own_words_and_power():
    circuit = qasm.loads(
        "OPENQASM 2.0; qreg input[1]; creg output[1]; opaque box(a) b; gate inv(angle) in { u1(angle) in; }"
        "inv(2 * 3 ^ 2 / 4) input; measure input -> output;"
    )
    assert circuit == GateCircuit(1).p(4.5, 0).measure(0, "output[0]")


def test_inputs_are_parameters():
    tau, w = qcore.Parameter("tau"), qcore.Parameter("w", (2, 3))
    circuit = read("input float tau; input array[float, 2, 3] w; qubit q; rx(2 * tau - w[1, 0] / 4 + 1) q;")
    assert circuit == GateCircuit(1).rx(2 * tau - w[1, 0] / 4 + 1, 0)


def test_a_loaded_circuit_is_a_builder():
    circuit = read("qubit[2] q; h q[0];").prepare([0, 1], [1])
    assert len(circuit) == 2
    with pytest.raises(qcore.InputError, match="already in use"):
        circuit.prepare([0, 1], [0])


BELL = unitary(GateCircuit(2).h(0).cx(0, 1).gphase(0.3))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("ctrl @ gphase(0.4) $0", matrices.p(0.4)),
        ("negctrl @ rz(0.4) $0, $1", np.diag(np.exp([-0.2j, 0.2j, 0, 0]))),
        ("ctrl @ negctrl @ z $0, $1, $2", np.diag([1, 1, 1, 1, 1, -1, 1, 1])),
        ("pow(0.5) @ x $0", matrices.FIXED["sx"]),
        ("pow(1 / 2) @ p(-pi) $0", matrices.FIXED["s"]),
        ("pow(0.5) @ inv @ z $0", matrices.FIXED["s"]),
        ("inv @ pow(0.5) @ z $0", matrices.FIXED["sdg"]),
        ("pow(0.3) @ rx(7) $0", fractional_matrix_power(matrices.rotation("X", 7), 0.3)),
        ("pow(0.3) @ bell $0, $1", fractional_matrix_power(BELL, 0.3)),
        ("ctrl @ inv @ bell $0, $1, $2", matrices.controlled(BELL.conj().T, 1)),
        ("ctrl @ u3(1, 2, 3) $0, $1", matrices.controlled(np.exp(-2.5j) * matrices.u(1, 2, 3), 1)),
        ("ctrl @ u2(2, 3) $0, $1", matrices.controlled(np.exp(-2.5j) * matrices.u(np.pi / 2, 2, 3), 1)),
    ],
)
def test_modifiers(call, expected):
    circuit = read(f"gate bell a, b {{ h a; cx a, b; gphase(0.3); }} {call};")
    np.testing.assert_allclose(unitary(circuit), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("c == 6", lambda c: c == 6),
        ("c == 9", lambda c: False),
        ('c != "011"', lambda c: c != 3),
        ("c", lambda c: c),
        ("uint[3](c) >= 3", lambda c: c >= 3),
        ("5 > c", lambda c: c < 5),
        ("!c[1]", lambda c: not c & 2),
        ("c[0] == true && !c[2]", lambda c: c & 5 == 1),
        ("c[0] || c[1:2] == 2", lambda c: c & 1 or c >> 1 == 2),
        ("c[0] ^ c[1] ^ c[2]", lambda c: c.bit_count() % 2),
        ("c[0] == c[2]", lambda c: c & 1 == c >> 2),
        ("(c & 5) == 4", lambda c: c & 5 == 4),
    ],
)
def test_exactly_the_right_branch_runs_once(test, holds):
    circuit = read(f"qubit q; bit[3] c; if ({test}) {{ x q; }} else z q;")
    for value in range(8):
        bits = {f"c[{place}]": value >> place & 1 for place in range(3)}
        ran = [op.name for op in circuit if all(bits[key] == bit for key, bit in op.condition)]
        assert ran == ["x" if holds(value) else "z"]


def test_a_branch_may_end_by_overwriting_its_bit():
    circuit = read(
        "qubit[2] q; bit c; x q[0]; c = measure q[0]; if (c) { x q[0]; c = measure q[0]; } else x q[1];"
    )
    assert qcore.device("numpy").sample(circuit, shots=5).counts() == {"00": 5}


def test_a_measurement_that_is_not_kept_still_collapses():
    circuit = read("qubit q; h q; measure q; h q;")
    assert circuit.keys == ()
    np.testing.assert_allclose(qcore.device("numpy").probabilities(circuit), [0.5, 0.5])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("h q[0]\nx q[1];", "line 5, column 1: Syntax error"),
        ("rx(0.125 +) q[0];", "line 4, column 11: Syntax error: unexpected ')'"),
        ("h q[0]; x ? q;", "line 4, column 11: Syntax error: unexpected '?'"),
        ("gate g a {\n  h a\n}", "line 6, column 1: Syntax error"),
        ("h q[0]", "line 4, column 7: Syntax error: unexpected end of file"),
        ("h q; }", "line 4, column 6: Syntax error"),
        ("else x q;", "line 4, column 1: Syntax error"),
        ("gate g a { h a;", "line 4, column 10: This '{' is never closed"),
        ("/* h q;", "line 4, column 1: This comment is never closed"),
        ("for int i in [0:2] {\n  h q[i];\n}", "line 5, column 3: The index 2 is out of range"),
        ("cnto q[0], q[1];", "Unknown gate 'cnto'. Did you mean 'cnot'?"),
        ("gate g a { g a; }", "Unknown gate 'g'"),
        ("gate g a { h q; }", "only on its own qubits"),
        ("gate g a { reset a; }", "only gates"),
        ("cx q[0], q[0];", "same qubit twice"),
        ("rx q[0];", "takes 1 angle"),
        ("cx q[0];", "acts on 2 qubit"),
        ("qubit[3] r; cx q, r;", "different sizes"),
        ("h q[0.5];", "whole number"),
        ("h $0;", "cannot be mixed"),
        ("qubit q;", "already declared"),
        ("rx(1 / 0) q;", "no value"),
        ("rx(1e999) q;", "not finite"),
        ("input float t; rx(t * t) q;", "affine"),
        ("input float t; rx(sin(t)) q;", "affine"),
        ("input float t; pow(0.5) @ rx(t) q;", "affine"),
        ("bit c; c = measure q;", "cannot be measured into"),
        ("bit c; if (c) { c = measure q[0]; x q[1]; }", "last step"),
        ("bit c; while (c) { x q; }", "'while'"),
        ("int n = 1;", "classical variable"),
        ('include "mine.inc";', "'mine.inc'"),
        ("#pragma braket noise bit_flip(2) q[0]", "between 0 and 1"),
        ("#pragma braket noise bit_flop(0.1) q[0]", "Did you mean 'bit_flip'"),
        ("#pragma braket unitary([[1, 1], [0, 1]]) q[0]", "not unitary"),
    ],
)
def test_a_fault_is_named_and_placed(body, message, capfd):
    with pytest.raises(qcore.InputError, match=re.escape(message)) as caught:
        read(f"qubit[2] q;\n{body}")
    assert re.search(r"line \d+, column \d+", str(caught.value))
    assert capfd.readouterr() == ("", "")


def doubling(levels, first="x a;"):
    gates = "".join(f"gate g{i + 1}(t) a {{ g{i}(t * 2) a; g{i}(t * 2 + 1) a; }}" for i in range(levels))
    return f"gate g0(t) a {{ {first} }} {gates} g{levels}(0) q;"


@pytest.mark.parametrize(
    "body",
    [
        doubling(40),
        doubling(40, first=""),
        doubling(2000),
        "gate a0 a { for int i in [1:4000] x a; } gate a1 a { for int i in [1:4000] a0 a; } a1 q;",
        "for int i in [0:10 ** 30] {}",
        "for int i in [0:999] for int j in [0:999] { for int k in [0:999] rx(i + j + k) q; }",
        "pow(1000000000) @ x q;",
        "pow(3000) @ pow(3000) @ h q;",
        "qubit[1000000000] r;",
        "bit[1000000000] c;",
        "rx(9 ** 9 ** 9) q;",
        "bit[40] a; bit[40] b; if (a == b) x q;",
        f"rx({'(' * 500}1{')' * 500}) q;",
        f"rx({'-' * 3000}1) q;",
        f"rx({'1 + ' * 30000}1) q;",
        f"{'{' * 500} x q; {'}' * 500}",
    ],
    ids=lambda body: body[:30],
)
def test_limits(body):
    with pytest.raises(qcore.TooLargeError, match="line 3"):
        read(f"qubit q; {body}")


def test_files_as_windows_saves_them(tmp_path):
    path = tmp_path / "bell.qasm"
    text = "OPENQASM 2.0;\r\n// café\r\nqreg q[2];\r\nh q[0];\r\ncx q[0],q[1];"
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        path.write_bytes(text.encode(encoding))
        assert qasm.load(path) == qasm.loads("\ufeff" + text) == GateCircuit(2).h(0).cx(0, 1)
    with pytest.raises(qcore.InputError, match="no file or folder"):
        qasm.load(tmp_path / "absent.qasm")
