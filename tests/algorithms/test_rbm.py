import itertools

import numpy as np
import pytest
import torch
from scipy.special import logsumexp

import qcore
from qcore_algorithms.rbm import RBM, bars_and_stripes, fit


def random_machine(visible, hidden, scale=1.0, device=None):
    rng = np.random.default_rng(visible)
    coefficients = (scale * rng.normal(size=shape) for shape in ((visible, hidden), visible, hidden))
    return RBM.from_coefficients(*coefficients, device or qcore.device("numpy", seed=1))


def all_bits(count):
    return np.array(list(itertools.product([0.0, 1.0], repeat=count)))


def energies(model, states):
    weights, a, b = (values.detach().numpy() for values in model.coefficients())
    v, h = np.split(states, [model.visible], axis=1)
    return -v @ a - h @ b - np.sum(v @ weights * h, axis=1)


def test_a_worked_example():
    model = RBM.from_coefficients([[1, -1], [0.5, 2]], [0.1, -0.2], [0.3, -0.4])
    assert model.energy_model().h == pytest.approx([-0.05, -0.525, -0.525, -0.05])
    assert model.energy_model().offset == pytest.approx(-0.525)
    assert model.log_partition() == pytest.approx((3.786021, 0), abs=1e-6)


@pytest.mark.parametrize("units", [(3, 5), (5, 3)])
def test_agrees_with_a_sum_over_all_states(units):
    model, states = random_machine(*units), all_bits(8)
    logs = -energies(model, states)
    logs -= logsumexp(logs)
    marginal = logsumexp(logs.reshape(2 ** units[0], -1), axis=1)
    assert model.log_likelihood(all_bits(units[0])) == pytest.approx(marginal)
    assert model.energy_model().energy(states.astype(int)) == pytest.approx(energies(model, states))
    torch.manual_seed(0)
    assert model.exact_states(20_000).mean(0).numpy() == pytest.approx(np.exp(logs) @ states, abs=0.015)
    assert model.sample(10_000).mean(0) == pytest.approx((np.exp(logs) @ states)[: units[0]], abs=0.02)


def test_recentring_keeps_the_distribution():
    model = random_machine(3, 4)
    before = model.log_likelihood(all_bits(3))
    model.recentre(np.ones((2, 3)))
    assert (model.visible_mean > 0.5).all()
    assert model.log_likelihood(all_bits(3)) == pytest.approx(before)


def test_the_estimate_matches_the_exact_sum_within_its_error():
    model = random_machine(60, 10)
    estimate = model.log_partition(exact=False, steps=1000)
    assert 0 < estimate.error < 0.1
    assert estimate.value == pytest.approx(model.log_partition().value, abs=4 * estimate.error)
    with pytest.raises(qcore.TooLargeError, match="24 units"):
        RBM(visible=30, hidden=30).log_partition(exact=True)


def test_reconstruction_gives_the_conditional_probabilities():
    model, nan = random_machine(3, 4), np.nan
    p = np.exp(model.log_likelihood(all_bits(3))).reshape(2, 2, 2)
    samples = np.array([[1, nan, 0], [0, nan, 1], [1, 0, 1], [nan, nan, nan]])
    expected = [
        [1, p[1, 1, 0] / p[1, :, 0].sum(), 0],
        [0, p[0, 1, 1] / p[0, :, 1].sum(), 1],
        [1, 0, 1],
        p.ravel() @ all_bits(3),
    ]
    np.testing.assert_allclose(model.reconstruct(samples, shots=5000), expected, atol=0.03)
    assert np.isnan(samples).sum() == 5


def test_the_sparse_machine_is_two_by_two_chimera_cells():
    networkx, graphs = pytest.importorskip("networkx"), pytest.importorskip("dwave_networkx")
    edges = RBM(connectivity="sparse").energy_model().edges
    assert networkx.is_isomorphic(networkx.Graph(edges.tolist()), graphs.chimera_graph(2))


@pytest.mark.parametrize("sampling", ["forward", "cd", "persistent", "reverse"])
def test_an_interrupted_fit_ends_with_the_same_weights(sampling, tmp_path):
    def trained(**settings):
        torch.manual_seed(0)
        model = RBM(qcore.device("numpy", seed=2), visible=(2, 2), hidden=3)
        fit(
            model, bars_and_stripes(2), sampling=sampling, epochs=8, batch_size=4, shots=8, seed=3, **settings
        )
        return model.state_dict()

    def interrupt(model, history):
        if len(history) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(checkpoint=tmp_path / "fit", callbacks=[interrupt])
    torch.testing.assert_close(trained(checkpoint=tmp_path / "fit"), trained(), rtol=0, atol=0)


def test_a_run_learns_bars_and_stripes_and_reloads(tmp_path):
    run = qcore.runs.run("rbm", size=3, epochs=120, reads=64, out=tmp_path)
    metrics, patterns = run.metrics, bars_and_stripes(3)
    assert len(patterns) == 14
    assert -np.log(14) > metrics["log_likelihood"] > max(-2.9, metrics["log_likelihood_sparse"])
    assert metrics["log_likelihood_estimate"] == pytest.approx(metrics["log_likelihood"], abs=0.1)
    assert metrics["log_likelihood_independent"] == pytest.approx(-9 * np.log(2))
    assert metrics["valid_fraction"] > 0.8
    assert metrics["reconstruction_accuracy"] == 1
    assert run.model().log_likelihood(patterns).mean() == pytest.approx(metrics["log_likelihood"])


def test_a_run_on_grey_pictures_beats_independent_pixels(tmp_path):
    np.save(tmp_path / "digits.npy", qcore.data.load("digits").train.x)
    run = qcore.runs.run("rbm", data=tmp_path / "digits.npy", hidden=24, epochs=30, out=tmp_path / "run")
    assert run.result["config"]["sampling"] == "persistent"
    assert not run.metrics["exact"]
    assert run.metrics["log_likelihood"] > run.metrics["log_likelihood_independent"] + 2
    assert "above 0.5" in run.result["data"]["notes"][-1]


@pytest.mark.parametrize(
    ("device", "package"),
    [
        ("cirq", "qcore_cirq"),
        ("qsim", "qsimcirq"),
        ("braket.local", "qcore_braket"),
        ("dwave.simulated", "qcore_dwave"),
    ],
)
def test_learns_on_other_devices(device, package):
    pytest.importorskip(package)
    torch.manual_seed(0)
    model, patterns = RBM(qcore.device(device, seed=1), visible=2, hidden=1), [[0, 0], [1, 1]]
    fit(model, patterns, epochs=12, shots=32, lr=0.5, schedule="constant", schedule_steps=False)
    assert model.log_likelihood(patterns).mean() > -1.1  # From -1.39, towards -0.69.


def test_counts_need_a_threshold(tmp_path):
    (table := tmp_path / "counts.csv").write_text("a,b,kind\n" + "0,7,x\n3,0,y\n" * 10)
    with pytest.raises(qcore.InputError, match=r"from 0 to 7.*--threshold"):
        qcore.runs.run("rbm", data=table, target="kind", out=tmp_path / "refused")
    with pytest.raises(qcore.InputError, match="one side of 7"):
        qcore.runs.run("rbm", data=table, target="kind", threshold=7, out=tmp_path / "refused")
    run = qcore.runs.run("rbm", data=table, target="kind", threshold=0, out=tmp_path / "run")
    assert run.metrics["log_likelihood"] > -1
    assert run.schema.transform([[0, 7], [0.2, 0]]).tolist() == [[0, 1], [1, 0]]


def test_the_default_threshold_is_recorded(tmp_path):
    (table := tmp_path / "shares.csv").write_text("a,b\n" + "0.1,0.7\n0.9,0.4\n" * 10)
    assert (
        qcore.runs.run("rbm", data=table, epochs=1, out=tmp_path / "run").result["config"]["threshold"] == 0.5
    )


def test_bad_input(tmp_path):
    model = RBM(visible=(2, 2), hidden=2)
    with pytest.raises(qcore.InputError, match="must be bits"):
        model.log_likelihood([[0, 0.5, 1, 1]])
    with pytest.raises(qcore.InputError, match="must be bits"):
        fit(model, [[0, 255, 0, 255]])
    with pytest.raises(qcore.InputError, match=r"shape \(2, 2\)"):
        model.reconstruct([[0, 1, np.nan]])
    with pytest.raises(qcore.InputError, match="needs --data"):
        qcore.runs.run("rbm", threshold=0.3, out=tmp_path)
