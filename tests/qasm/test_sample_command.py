import json

import pytest

import qcore
from qcore.cli import main


@pytest.fixture
def sample(tmp_path, capsys):
    def call(program, options=""):
        (tmp_path / "p.qasm").write_text(program)
        with pytest.raises(SystemExit) as stop:
            main(["sample", str(tmp_path / "p.qasm"), *options.split()])
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("program", "options", "bits"),
    [
        ("qubit[2] q; bit z; bit[3] a; x q[1]; a[0] = measure q[1]; z = measure q[0];", "", "0100"),
        ("qubit[3] q; bit c; x q[0];", "--device numpy.reference", "100"),
        ("bit[2] c; x $126; cx $126, $3; c[0] = measure $3;", "", "10"),
        (
            "input float t; input array[float, 2] w; rx(pi * t) $0; rx(pi * w[1]) $2;",
            "--input t=1 --input w=0,1",
            "101",
        ),
    ],
)
def test_counts(sample, program, options, bits):
    status, out, _ = sample(program, f"--shots 7 --json {options}")
    assert (status, json.loads(out)) == (0, {"counts": {bits: 7}})


def test_the_histogram_shows_the_seeded_counts(sample):
    program = "qubit[2] q; ry(1) q[0]; cx q[0], q[1];"
    counts = json.loads(sample(program, "--seed 3 --json")[1])["counts"]
    rows = [line.split() for line in sample(program, "--seed 3")[1].splitlines()]
    assert {row[0]: int(row[1]) for row in rows} == counts
    assert len(rows[0][3]) > 2 * len(rows[1][3])
    assert "rarer outcomes" in sample("qubit[8] q; h q;")[2]


@pytest.mark.parametrize(
    ("program", "options", "message"),
    [
        ("qubit q;\nh r;", "", "p.qasm, line 2, column 1"),
        ("input float t; rx(t) $0;", "", "--input t=VALUE"),
        ("input float t; rx(t) $0;", "--input t=1,2", "takes 1 number"),
        ("input float t; rx(t) $0;", "--input u=1", "Unknown input 'u'"),
    ],
)
def test_mistakes(sample, program, options, message):
    status, out, err = sample(program, options)
    assert (status, out) == (1, "")
    assert message in err


def test_a_seed_gives_the_engines_counts(sample):
    program = "qubit[3] q; ry(1) q; cx q[0], q[2];"
    expected = qcore.device("numpy", seed=5).sample(qcore.qasm.loads(program))
    assert json.loads(sample(program, "--seed 5 --json")[1]) == {"counts": expected.counts()}


@pytest.mark.parametrize(
    ("body", "opened"),
    [
        ("c = measure q;", "numpy.reference"),
        ("c[0] = measure q[0]; h q[0]; c[1] = measure q[0];", "numpy"),
        ("reset q[1]; c = measure q;", "numpy"),
        ("qubit[9] r; h r;", "numpy"),
    ],
)
def test_only_a_small_plain_circuit_does_without_the_engine(sample, monkeypatch, body, opened):
    names, device = [], qcore.device
    monkeypatch.setattr(
        qcore, "device", lambda name, **options: names.append(name) or device(name, **options)
    )
    assert sample(f"qubit[2] q; bit[2] c; h q[0]; {body}")[0] == 0
    assert names == [opened]
