import pytest

import qcore
from qcore import X, Y, Z
from qcore.data import load_ansatz, load_graph, load_hamiltonian, parse_hamiltonian

EXPECTED = 0.5 * X(0) @ Z(2) - 1.25 * Y(1) + 2


@pytest.mark.parametrize(
    "text",
    [
        "QubitOperator:\n(2+0j) [] +\n(0.5+0j) [X0 Z2] +\n(-1.25-0j) [Y1]\n",
        "  (2.0) [I0]\n+ (0.5) [X0 Z2]\n+ (-1.25) [Y1]",
        "2.0 * III\n+ 0.5 * XIZ\n- 1.25 * IYI",
        "# hartree\nH = 5e-1*X(0) @ Z(2) − 1.25 Y_1 + 2",
        repr(EXPECTED),
        "XIZ 0.5\r\nIYI -1.25\r\nIII +2\r\n",
        "XIZ,0.25\nIYI,-1.25\nIII,2\nxiz,0.25",
        'My model\n\nlabel;coefficient\n"XIZ";0,5\nIYI;-1,25\n;\nIII;2',
        "sep=,\npauli,coeff\nXIZ,0.5\nIYI,-1.25\nIII,2",
        ",pauli,coeff\n0,XIZ,(0.5+0j)\n1,IYI,-1.25\n2,III,2",
        "real\timag\tterm\n0.5\t0\tX0 Z2\n-1.25\t0.0\tY1\n2\t0\t",
        "label,weight,note\nXIZ,0.5,checked\nIYI,-1.25,\nIII,2,a shift",
        '[["XZ", [0, 2], 0.5], {"pauli": "Y", "qubits": [1], "coeff": -1.25}, ["", [], 2]]',
        '{"XIZ": 0.5, "IYI": -1.25, "III": 2}',
        '[["X0 Z2", "(0.5+0j)"], [-1.25, "Y1"], ["", 2]]',
        '{"paulis": ["XIZ", "IYI", "III"], "coeffs": [0.5, -1.25, 2]}',
        '{"offset": 2, "paulis": [{"label": "XIZ", "coeff": {"real": 0.5, "imag": 0}},'
        '{"label": "IYI", "coeff": -1.25}]}',
    ],
)
def test_every_form_gives_the_same_sum(text, tmp_path):
    (tmp_path / "h").write_bytes(text.encode("utf-8-sig"))
    assert load_hamiltonian(tmp_path / "h") == (EXPECTED, 3)


def test_labels_keep_idle_qubits_and_may_be_reversed():
    assert parse_hamiltonian("ZII") == (Z(0), 3)
    assert parse_hamiltonian("ZII", reverse=True) == (Z(2), 3)


def test_a_small_x_is_a_bit():
    assert parse_hamiltonian("4 x0*x1*x1 - 1").observable == Z(0) @ Z(1) - Z(0) - Z(1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no term"),
        ("(0.5+0.1j) [X0]", "not Hermitian: X0"),
        ("X0 Y0", "not Hermitian"),
        ("term,re,im\nXX,1,0.5", "not Hermitian"),
        ("0.5 [0^ 1]", "line 1: cannot read"),
        ("0.5 Q0\n1 Z0", "line 1: cannot read"),
        ("1 Z0\n2 Z1 3 Z2", "line 2: cannot read"),
        ("0,5 Z0\n1,5 Z1", "line 1"),
        ("XQ,1\nZZ,2", "line 1"),
        ("XX,1\nZZ,", "line 2.*lacks its coefficient"),
        ("XX,1\nZZ,nan", "not finite"),
        ("XX;1,250\nZZ;2", "decimal comma or a thousands"),
        ("XX,(1.5)\nZZ,2", "negative"),
        ("pauli,qubits,weight\nZZ,0 2,1", "line 2"),
        ("XX 1\nZZZ 1", "3 letters"),
        ("x0 + Z1", "small x"),
        ("Z123456", "limit"),
        ('{"ZZ": 1, "ZZ": 2}', "repeated"),
        ('{"ZZ": null}', "not a number"),
        ('{"ZZ": 1', "not valid JSON"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(qcore.QcoreError, match=cause):
        parse_hamiltonian(text)


@pytest.mark.parametrize(
    "text", ["0 1 2\n1 2 0.5", "weight;from;to\n2;0;1\n0,5;1;2", "# a path\n0,1,2\n1,2,.5\n"]
)
def test_graphs(text, tmp_path):
    (tmp_path / "g").write_text(text)
    assert load_graph(tmp_path / "g") == [(0, 1, 2), (1, 2, 0.5)]


def test_an_ansatz_needs_angles_and_loses_only_its_closing_measurements(tmp_path):
    circuit = qcore.GateCircuit(1).measure(0).rx(qcore.Parameter("a"), 0).measure(0)
    (tmp_path / "a.qasm").write_text(qcore.qasm.dumps(circuit))
    assert [operation.name for operation in load_ansatz(tmp_path / "a.qasm")] == ["measure", "rx"]
    (tmp_path / "a.qasm").write_text(qcore.qasm.dumps(circuit.bind({"a": 1})))
    assert load_ansatz(tmp_path / "a.qasm").parameters["angles"].size == 1
    (tmp_path / "a.qasm").write_text(qcore.qasm.dumps(qcore.GateCircuit(1).h(0)))
    with pytest.raises(qcore.InputError, match="no angles to train"):
        load_ansatz(tmp_path / "a.qasm")
