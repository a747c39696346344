"""The short way for plain statements gives the interpreter's circuits, and its errors."""

import gc
import random

import pytest

import qcore
from qcore import GateCircuit, qasm
from qcore.qasm.plain import PlainReader

HEAD = """qreg q[3]; qreg r[1]; creg c[3];
gate pair(t, f) a, b { rz(t / 2 - f) b; cx b, a; u2(1 / t, f) a; }
"""
SOUND = [
    *("h q[0];", "cx q[2],r[0];", "ccx q[0] , q[1],\tq[ 2 ];", "x\tq[1];", "h q;", "barrier q[0], q[1];"),
    *("rx(0.25) q[1];", "rz (-1e-3)q[0];", "p( 2 ) r[0];", "rz(pi*-0.5) q[0];", "rz(1.5*pi) q[0];"),
    *("cu1(-pi/4) q[0],q[1];", "u3(1,.5,pi/2) q[2];", "u2(0,pi) q[2];", "u3(mod(5,3),0,2^3) q[0];"),
    *("pair(0.5, 1) q[1], q[0];", "pair(1, sin(2)) q[0], r[0];", "measure q[1] -> c[2];"),
    *("c[0] = measure r[0];", "if (c == 1) x q[0];", "if (c[1]) { h q[0]; h q[1]; } else z q[0];"),
    *(
        "// h q[0]; x q[1];\n",
        "/* ; */",
        "#pragma other; h q[0];\n",
        "reset q[0];",
        "u3(1-2*pi,1E+2,--1) q[0];",
        "h q[0],;",
    ),
]
FAULTY = [
    *("h q[3];", "h c[0];", "h p[0];", "cx q[0],q[0];", "cx q[0];", "rx q[0];", "h(1) q[0];", "rx() q[0];"),
    *("rx(1,2) q[0];", "u3(1,2) q[0];", "rx(+1) q[0];", "rx(nan) q[0];", "rx(inf) q[0];", "rx(1e999) q[0];"),
    *("rx(pi*1e308) q[0];", "rx(1/0) q[0];", "rx(1 +) q[0];", "rx(1)(2) q[0];", "rx(1 q[0];", "rx(q) q[0];"),
    *("pair(0, 1) q[0], q[1];", "measure q[0] -> q[1];", "measure q[0] -> c[3];", "h q[0]", "else h q[0];"),
    *("h q[0][0];", ";", "}"),
]


def outcome(text):
    try:
        return qasm.loads(text).snapshot()
    except qcore.QcoreError as error:
        return str(error)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("fault", [None, *FAULTY])
def test_the_short_way_changes_nothing(version, fault, monkeypatch):
    rng = random.Random(fault or 0)
    lines = [line for line in SOUND * 2 if version == 3 or not any(w in line for w in ("else", "^"))]
    lines = [*rng.sample(lines, 12 if fault else len(lines)), fault or "", "h q[0];"]
    text = f"OPENQASM {version}.0;\n{HEAD}" + "".join(
        line + rng.choice(["\n", " ", "", "\n\n  "]) for line in lines
    )
    found = outcome(text)
    assert isinstance(found, str) == bool(fault), found
    monkeypatch.setattr(PlainReader, "read", lambda self, text: None)
    assert outcome(text) == found


@pytest.mark.parametrize("space", ["\f", "\v", "\x1c", "\xa0", "\u2009", "\u3000"])
def test_any_space_is_a_space_on_both_ways(space, monkeypatch):
    text = f"OPENQASM 3.0;\n{HEAD}" + "\n ".join(line for line in SOUND if "^" not in line)
    clean = qasm.loads(text).snapshot()
    assert outcome(text.replace(" ", space)) == clean
    monkeypatch.setattr(PlainReader, "read", lambda self, text: None)
    assert outcome(text.replace(" ", space)) == clean


def test_a_constant_that_hides_pi_is_used_from_there_on():
    circuit = qasm.loads("qubit q; rx(pi*0) q; rx(pi/1) q; const float pi = 3; rx(pi*2) q; rx(pi/1) q;")
    assert [float(gate.angles[0]) for gate in circuit] == pytest.approx([0, 3.14159265, 6, 3])


def test_a_long_file_keeps_its_order_and_its_line_numbers():
    expected, lines = GateCircuit(2), ["qreg q[2];"]
    for step in range(9000):
        expected.rx(step / 7, step % 2).h(0)
        lines.append(f"rx({step / 7}) q[{step % 2}]; {'{ h q[0]; }' if step % 5 else 'h q[0];'}")
    assert qasm.loads("\n".join(lines)) == expected
    assert "line 9002, column 3: The index 2" in outcome("\n".join([*lines, "  rx(1) q[2];"]))


@pytest.mark.parametrize("text", ["qubit q; h q;", "qubit q; h r;"])
def test_reading_leaves_the_collector_as_it_was(text):
    before = gc.get_threshold()
    outcome(text)
    assert gc.get_threshold() == before
