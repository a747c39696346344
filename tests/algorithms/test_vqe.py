import numpy as np
import pytest

import qcore
from qcore import X, Y, Z, templates
from qcore_algorithms.vqe import ground_energy, hydrogen, spin_chain


def run(folder, **options):
    return qcore.runs.run("vqe", out=folder / "out", **options)


def test_hydrogen_has_the_published_energies():
    assert ground_energy(hydrogen()) == pytest.approx(-1.13727017463, abs=1e-10)
    assert hydrogen().matrix(4)[0b1100, 0b1100] == pytest.approx(-1.1166843871, abs=1e-8)  # Hartree–Fock


def test_exact_energies():
    mixed = X(0) @ Y(2) + 0.3 * Y(0) @ Z(1) - Z(2) + 0.7 * Y(1) @ Y(2) + X(1)
    assert ground_energy(mixed) == pytest.approx(np.linalg.eigvalsh(mixed.matrix(3))[0])
    assert ground_energy(spin_chain(10)) == pytest.approx(1 - 1 / np.sin(np.pi / 42))
    assert ground_energy(sum(1 - X(qubit) for qubit in range(9))) == pytest.approx(0, abs=1e-9)
    assert ground_energy(spin_chain(40)) is None


def test_the_default_run_finds_hydrogens_ground_state(tmp_path, capsys):
    result = run(tmp_path)
    bounds = result.metrics["gradient_bounds"]
    assert result.metrics["energy_error"] <= 1e-4
    assert bounds["lower"] <= bounds["variance"] <= bounds["upper"]
    assert "Gradient bounds" in capsys.readouterr().err
    assert "FermiLib" in result.report.read_text(encoding="utf-8")
    assert result.model("numpy.reference")().item() == pytest.approx(result.metrics["energy"])


def test_one_maxcut_on_a_circuit_and_an_annealer(tmp_path):
    (tmp_path / "pentagon.txt").write_text("0 1\n1 2\n2 3\n3 4\n4 0\n")
    result = run(
        tmp_path, problem="maxcut", data=tmp_path / "pentagon.txt", ansatz="qaoa", depth=2, steps=100
    )
    metrics = result.metrics
    assert metrics["exact_energy"] == metrics["best_energy"] == metrics["annealer_best_energy"] == -4
    assert metrics["ground_fraction"] > 0.9
    assert "gamma[0] is shared" in metrics["gradient_bounds"]["refused"]
    assert result.model()().item() == pytest.approx(metrics["energy"])


def test_a_cubic_polynomial_on_an_annealer_alone(tmp_path):
    pytest.importorskip("qcore_dwave")
    (tmp_path / "f.txt").write_text("3 x0 x1 x2 - 2 x0 - x1 - 1.5 x2")
    result = run(tmp_path, data=tmp_path / "f.txt", device="dwave.simulated", reads=20)
    assert (result.metrics["energy"], result.metrics["best_bits"]) == (-3.5, "101")
    assert result.model("numpy").sample(2).tolist() == [[1, 0, 1]] * 2
    with pytest.raises(qcore.UnsupportedError, match="diagonal"):
        run(tmp_path / "other", device="dwave.simulated")


@pytest.mark.parametrize("trainer", ["adam", "lbfgs", "natural", "spsa"])
def test_the_users_circuit_and_hamiltonian(tmp_path, trainer):
    circuit = templates.efficient_su2(qcore.Parameter("theta", (2, 2, 2))).measure(0).measure(1)
    (tmp_path / "a.qasm").write_text(qcore.qasm.dumps(circuit))
    (tmp_path / "h.json").write_text('{"XX": 1, "YY": 1, "ZZ": 1}')
    files = {"circuit": tmp_path / "a.qasm", "data": tmp_path / "h.json"}
    metrics = run(tmp_path, **files, trainer=trainer, restarts=2, steps=150).metrics
    assert metrics["energy"] == pytest.approx(-3, abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"ansatz": "qaoa"}, "diagonal"), ({"qubits": 6}, "own width"), ({"data": "absent.txt"}, "absent.txt")],
)
def test_bad_input(tmp_path, options, cause):
    with pytest.raises(qcore.InputError, match=cause):
        run(tmp_path, **options)


def test_a_paid_annealer_has_its_own_budget(tmp_path):
    loopback = pytest.importorskip("qcore_dwave.loopback")
    tiny = {"problem": "maxcut", "qubits": 3, "steps": 1, "draws": 2, "reads": 20, "annealer": "dwave.qpu"}
    with loopback.Loopback(seed=0) as cloud:
        with pytest.raises(qcore.BudgetError, match="--annealer-budget"):
            run(tmp_path, budget="tasks=1000", **tiny)
        with pytest.raises(qcore.BudgetError, match="shots"):
            run(tmp_path, annealer_budget="shots=19", **tiny)
        assert qcore.runs.dry_run("vqe", annealer_budget="tasks=1", **tiny).cost.shots == 2 * 20
        assert not cloud.problems
        assert not (tmp_path / "out").exists()

        metrics = run(tmp_path, annealer_budget="tasks=1", **tiny).metrics
        assert len(cloud.problems) == 1
    assert metrics["annealer_best_energy"] == metrics["exact_energy"] == -2


def test_an_annealer_that_would_be_ignored_is_refused(tmp_path):
    with pytest.raises(qcore.InputError, match="quadratic problem"):
        run(tmp_path, annealer="numpy.reference")
