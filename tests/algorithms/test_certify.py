import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import qcore
from qcore import data, runs
from qcore_algorithms.certify import ABSTAIN, DepolarizingNoise, GaussianSmoothing, RotationNoise, bounds
from qcore_algorithms.certify.quantum import random_rotation
from qcore_algorithms.tenqu import TenQu
from qcore_algorithms.tensor_vqc import TensorVQC

POINTS = np.array([[0.4, 3.0, 1.0], [-0.6, -1.0, 0.0], [0.8, 0.0, 2.0]])
SMALL = {"epochs": 10, "count": 12, "draws": 500, "attack_steps": 3}


def halves(x):
    """Scores whose boundary is x₀ = 0."""
    return torch.stack([-x[:, 0], x[:, 0]], dim=1)


def exactly(value):
    return pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("votes", "draws", "radius"),
    [(100, 100, 1.500475), (1000, 1000, 2.463263), (100_000, 100_000, 3.811457), (990, 1000, 1.978010)],
)
def test_gaussian_radii(votes, draws, radius):
    top = bounds.clopper_pearson(votes, draws)
    assert bounds.gaussian_radius(top, 1 - top, 1) == exactly(radius)


def test_unanimous_votes_cap_the_radius():
    top = bounds.clopper_pearson(100_000, 100_000)
    assert top == pytest.approx(0.001**1e-5, rel=1e-12)
    assert bounds.gaussian_radius(top, 1 - top, 0.25) == pytest.approx(0.95286, abs=1e-5)
    assert bounds.clopper_pearson(0, 10) == 0


def test_radii_for_states():
    assert bounds.depolarizing_distance(0.82, 0.18, 0.2) == exactly(0.141797)
    assert bounds.fidelity_threshold([0.9, 0.6], [0.1, 0.2]) == exactly([0.8, 0.956048])
    assert bounds.pure_distance(0.9, 0.1) == exactly(0.447214)
    assert bounds.angle_radius([0.9, 0.4], [0.1, 0.6]) == exactly([0.927295, 0])
    assert bounds.head_distance(-1.5, [1, -2]) == exactly(0.25)


def test_a_linear_classifier_is_certified_almost_to_its_boundary():
    certificates = GaussianSmoothing(halves, 2, draws=100_000, seed=0).certify(POINTS)
    assert certificates.classes.tolist() == [1, 0, 1]
    assert abs(POINTS[:, 0]) - certificates.radii == pytest.approx([0.015] * 3, abs=0.015)


def test_the_radius_is_in_the_raw_input():
    schema = data.Schema((3,), steps=(data.Standardize(np.zeros(3), np.full(3, 0.01)),))
    plain, scaled = (GaussianSmoothing(halves, 2, schema=each, seed=0) for each in (None, schema))
    assert scaled.certify(POINTS).radii == pytest.approx(plain.certify(POINTS).radii)


def test_a_module_in_training_mode_is_certified_as_evaluated_and_left_unchanged():
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 2, bias=False))
    model[1].weight.data = halves(torch.eye(3)).T
    x, smoothing = abs(POINTS) + 5, GaussianSmoothing(model, 2, seed=0)
    certificates = smoothing.certify(x)
    assert certificates.accuracy([1, 1, 1], radius=1) == 1
    assert not smoothing.violations(x, certificates).any()
    assert model[0].training
    assert not model[0].running_mean.any()


@pytest.mark.parametrize(("draws", "abstains"), [(1, True), (9, True), (10, False)])
def test_too_few_draws_abstain(draws, abstains):
    certificates = GaussianSmoothing(halves, 2, draws=draws, seed=0).certify(100 * POINTS)
    assert (
        (certificates.classes == ABSTAIN).tolist() == np.isnan(certificates.radii).tolist() == [abstains] * 3
    )
    assert certificates.accuracy([1, 0, 1]) == 1 - abstains


@pytest.mark.parametrize("kind", ["autograd", "scores", "votes"])
def test_the_search_breaks_false_certificates_alone(kind):
    classifier = {
        "autograd": halves,
        "scores": lambda x: halves(x.detach()),
        "votes": LogisticRegression().fit([[-1, 0, 0], [1, 0, 0]], [0, 1]),
    }[kind]
    smoothing = GaussianSmoothing(classifier, 2, seed=0)
    certificates = smoothing.certify(POINTS)
    assert not smoothing.violations(POINTS, certificates).any()
    assert smoothing.violations(POINTS, certificates._replace(radii=1.5 * abs(POINTS[:, 0]))).all()


def test_the_rotation_channel_is_the_mean_of_random_rotations():
    device, start = qcore.device("numpy"), qcore.GateCircuit(1).ry(0.7, 0).rz(0.4, 0)
    angles = np.arctan(0.2 + 1.8 * (np.arange(2000) + 0.5) / 2000)
    paulis, turned = [qcore.X(0), qcore.Y(0), qcore.Z(0)], start.copy().rx(qcore.Parameter("t"), 0)
    averaged = device.expectation(start + random_rotation((0.2, 2)), paulis)
    assert averaged == exactly(device.expectation(turned, paulis, {"t": angles}).mean(0))
    assert averaged[0] == exactly(device.expectation(start, qcore.X(0)))


def one_qubit(device="numpy"):
    """A classifier that measures one qubit, and an input that gives it the chances (0.9, 0.1)."""
    model = TensorVQC(device, shape=(1,), encoder="pca", qubits=1, layers=1, span=np.pi).requires_grad_(False)
    model.weights.zero_(), model.head.bias.zero_(), model.head.weight.copy_(torch.tensor([[3], [-3]]))
    return model, torch.tensor([[np.arccos(0.8) / np.pi]]).logit().numpy()


def test_the_angle_radius_is_tight_on_one_qubit():
    model, x = one_qubit(qcore.device("numpy", seed=0))
    certifier = RotationNoise(model, (1e-6, 2e-6), draws=200_000)
    certificates = certifier.certify(x)
    assert 0.9 < certificates.radii[0] < 0.927295
    for radius, broken in [(0.9272, False), (0.9274, True)]:
        assert certifier.violations(x, certificates._replace(radii=np.array([radius]))) == [broken]
    assert RotationNoise(model, draws=3).certify(x).classes == [ABSTAIN]


def test_the_depolarizing_certificate_of_one_qubit():
    model, x = one_qubit(qcore.device("numpy", seed=0))
    assert 0.135 < np.sin(DepolarizingNoise(model, 0.2, draws=200_000).certify(x).radii[0] / 2) < 0.141797


@pytest.mark.parametrize("kind", [TensorVQC, TenQu])
@torch.no_grad()
def test_chances_rank_as_logits_and_are_blind_after_full_noise(kind):
    torch.manual_seed(0)
    model = kind(shape=(6,), classes=3, **({"qubits": 3} if kind is TensorVQC else {}))
    x, erased = torch.randn(20, 6).double(), qcore.GateCircuit(1).channel(qcore.noise.Depolarizing(0.75), 0)
    chances = model.chances(model.angles(x))
    assert torch.equal(chances.argsort(), model(x).argsort())
    assert 0 <= chances.min() <= chances.max() <= 1
    torch.testing.assert_close(model.disturbed(erased).chances(model.angles(x))[0], model.blind_chances())


@pytest.mark.parametrize(("device", "plugin"), [("cirq", "qcore_cirq"), ("braket.local", "qcore_braket")])
def test_other_devices_give_the_same_chances_under_rotation_noise(device, plugin):
    pytest.importorskip(plugin)
    ours, theirs = (RotationNoise(one_qubit(each)[0]).classifier for each in ("numpy", device))
    angles = torch.tensor([[0.3], [2.0]]).double()
    torch.testing.assert_close(theirs.chances(angles), ours.chances(angles))


@pytest.mark.parametrize("method", ["gaussian", "rotation", "depolarizing"])
def test_a_run_certifies_and_reloads(method, tmp_path):
    run = runs.run("certify", method=method, qubits=4, radius=0.05, out=tmp_path, **SMALL)
    assert run.metrics["certified_accuracy"] > 0.8
    assert run.metrics["violations"] == 0
    assert ("raw input" in run.metrics["radius_space"]) == (method == "gaussian")
    x, y = data.load("digits", classes=[1, 3]).test
    assert np.mean(run.model().predict(run.schema.transform(x)) == y) > 0.9


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("early-exit", {"qubits": 4, "layers": 4, "sweep": False}),
        ("tensor-vqc", {"encoder": "pca", "qubits": 4}),
        ("tenqu", {"size": 4, "learning_rate": 0.05}),
    ],
)
def test_a_saved_run_is_certified_on_its_own_split(algorithm, options, tmp_path):
    saved = runs.run(algorithm, classes=[0, 1], epochs=4, seed=5, out=tmp_path / "saved", **options)
    settings = {**SMALL, "model": saved.folder, "radius": 0.05, "count": 500, "draws": 50, "epochs": 1}
    run = runs.run("certify", out=tmp_path / "run", **settings)
    assert run.metrics["certified_accuracy"] > 0.7
    assert run.metrics["violations"] == 0
    labels = np.loadtxt(run.folder / "certificates.csv", delimiter=",", skiprows=1, usecols=0)
    assert labels.tolist() == data.load("digits", classes=[0, 1], seed=5).test.y.tolist()
    if algorithm == "early-exit":
        with pytest.raises(qcore.InputError, match="Use the gaussian method"):
            runs.run("certify", method="rotation", out=tmp_path / "refused", **settings)


@pytest.mark.parametrize(
    ("algorithm", "options"), [("intents", {}), ("speech", {"bands": 4, "frames": 4, "baselines": ()})]
)
def test_classifiers_of_texts_and_recordings_are_refused(algorithm, options, tmp_path):
    saved = runs.run(algorithm, samples=2, epochs=1, out=tmp_path / "saved", **options)
    with pytest.raises(qcore.InputError, match=f"run of {algorithm}, which reads recordings or texts"):
        runs.run("certify", model=saved.folder, out=tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
