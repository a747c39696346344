import itertools

import numpy as np
import pytest

import qcore
from mock_devices import Strict
from qcore import GateCircuit, Parameter, diagnostics, templates
from qcore_algorithms.dropout import Masks, Scheme, circuits

X = np.repeat([[np.arcsin(0.37)], [np.arccos(0.37**2)]], 5, axis=1)
w = Parameter("w", 6)
AWKWARD = (
    GateCircuit(3).h(0).ry(w[0], 1).crx(w[1], 0, 2).u(w[2], w[3], 2 * w[0], 1).cp(w[4], 1, 0).gphase(w[1])
).rzz(w[5] - w[2], 0, 2)


@pytest.mark.parametrize(
    "device",
    [qcore.device("numpy"), Strict(readouts={"density"}), Strict(readouts={"state"}, gates={"u", "cx"})],
    ids=["native", "density", "lowered"],
)
def test_fisher_matches_its_definition(device, monkeypatch):
    monkeypatch.setattr(diagnostics.states, "AT_ONCE", 200)
    points, exact = np.random.default_rng(0).normal(size=(2, 6)), qcore.device("numpy")
    for point, found in zip(points, diagnostics.fisher(AWKWARD, {w: points}, device)):
        up, down = (exact.state(AWKWARD, {"w": point + step * np.eye(6)}) for step in (1e-5, -1e-5))
        slopes = (up - down) / 2e-5
        along = slopes.conj() @ exact.state(AWKWARD, {"w": point})
        assert np.allclose(
            found, 4 * (slopes.conj() @ slopes.T - np.outer(along, along.conj())).real, atol=1e-7
        )


def test_noise_shrinks_the_fisher_information():
    turn, noise = GateCircuit(1).ry(Parameter("t"), 0), qcore.noise.Depolarizing(0.3)
    assert np.allclose(diagnostics.fisher(turn, {"t": 0.4}, qcore.device("numpy", noise=noise)), 0.6**2)
    assert np.allclose(diagnostics.fisher(turn.channel(noise, 0), {"t": 0.4}), 0.6**2)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_published_ranks(precision):
    device = qcore.device("numpy", precision=precision)
    found = diagnostics.capacity(circuits.regression(), device, data={"x": X}, draws=2, seed=0)
    assert found.ranks == (15, 30, 45, 60, *[62] * 6)
    assert (found.overparameterized_at, found.ceiling) == (5, 62)
    assert found.safe_drop_rate == pytest.approx(88 / 150)


def test_the_classifier_may_drop_118_of_180():
    found = diagnostics.capacity(circuits.classification(), draws=1, seed=0)
    assert found.safe_drop_rate == pytest.approx(118 / 180)


def test_saturation_below_the_ceiling_and_none_at_all():
    deep = diagnostics.capacity(templates.real_amplitudes(Parameter("w", (60, 3))), draws=1, seed=0)
    assert (deep.ranks[-1], deep.overparameterized_at) == (7, 3)
    shallow = diagnostics.capacity(templates.efficient_su2(Parameter("w", (2, 4, 2))), seed=0)
    assert (shallow.overparameterized_at, shallow.safe_drop_rate) == (None, 0)


def test_published_expressibilities():
    def score(circuit):
        return diagnostics.expressibility(circuit, seed=0)

    assert score(GateCircuit(1)) == pytest.approx(np.log(75))
    assert score(GateCircuit(1).h(0).rz(w[0], 0)) == pytest.approx(0.22, abs=0.03)
    assert score(GateCircuit(1).h(0).rz(w[0], 0).rx(w[1], 0)) == pytest.approx(0.02, abs=0.01)
    assert score(templates.rotations(Parameter("w", (4, 2)), "xz")) == pytest.approx(0.30, abs=0.03)
    assert score(templates.amplitude_encoding(Parameter("haar", 16))) == pytest.approx(0.004, abs=0.002)
    assert diagnostics.haar_divergence([1.0], 12, 75) == pytest.approx(4095 * np.log(75))


def test_published_entanglements():
    ghz, w_state = np.zeros((2, 32))
    ghz[[0, 31]], w_state[[1, 2, 4, 8, 16]] = 2**-0.5, 5**-0.5
    assert np.allclose(diagnostics.concentratable_entanglement([ghz, w_state]), [0.46875, 0.4])
    assert diagnostics.haar_entanglement(5) == pytest.approx(0.53977, abs=5e-6)
    haar = diagnostics.entanglements(templates.amplitude_encoding(Parameter("haar", 32)), draws=5000, seed=0)
    assert haar.mean() == pytest.approx(0.53977, abs=1e-3)
    found = diagnostics.entanglements(circuits.regression(), data={"x": X}, draws=15_000, seed=0)
    assert found.mean() == pytest.approx(0.539, abs=1.5e-3)


def test_half_dropout_keeps_entanglement_and_expressibility():
    masks = Masks(circuits.regression(), [Scheme("rotation", 0.7, 0.7)] * 500)
    data = {"x": X, masks.name: masks.draw()}
    assert diagnostics.entanglements(masks.circuit, data=data, seed=0).mean() == pytest.approx(
        0.539, abs=0.005
    )
    assert diagnostics.expressibility(masks.circuit, data=data, pairs=2000, seed=0) < 0.02


def test_entanglement_is_the_sum_over_subsets():
    state = qcore.device("numpy").state(AWKWARD, {"w": np.arange(6.0)})
    subsets = [s for size in (1, 2, 3) for s in itertools.combinations(range(3), size)]
    parts = [qcore.device("numpy").density_matrix(AWKWARD, {"w": np.arange(6.0)}, qubits=s) for s in subsets]
    purities = 1 + sum(np.vdot(part, part).real for part in parts)
    assert diagnostics.concentratable_entanglement(state) == pytest.approx(1 - purities / 8)


def test_layers_of_plain_circuits():
    def sizes(circuit, **settings):
        return [len(layer) for layer in diagnostics.layers(circuit, **settings)]

    x, weights = Parameter("x", 3), Parameter("w", (3, 3, 2))
    assert sizes(circuits.regression(3, 4)) == [21] * 4
    assert sizes(templates.angle_encoding(x) + templates.layered(weights, "yz")) == [12, 9, 9]
    assert sizes(templates.efficient_su2(weights)) == [8, 8, 6]
    assert sizes(templates.qaoa(qcore.Z(0) @ qcore.Z(1), Parameter("g", 2), Parameter("b", 2))) == [5, 3]
    assert sizes(GateCircuit(1).rx(x[0], 0).ry(w[0], 0).rx(x[0], 0).ry(w[1], 0)) == [2, 2]
    assert sizes(templates.efficient_su2(weights), starts=[2, 20]) == [18, 2]
    assert sizes(GateCircuit(2).h(0).cx(0, 1)) == []
    with pytest.raises(qcore.InputError, match="must rise"):
        sizes(AWKWARD, starts=[3, 1])


def test_entanglers_inside_an_encoding_belong_to_it():
    x = Parameter("x", 2)
    circuit = GateCircuit(2).p(x[0], 0).cx(0, 1).p(x[1], 1).cx(0, 1).ry(w[0], 0).cx(0, 1)
    assert diagnostics.roles(circuit) == [*["encoding"] * 4, "rotation", "entangler"]


@pytest.mark.parametrize(
    "diagnostic", [diagnostics.capacity, diagnostics.expressibility, diagnostics.entanglements]
)
def test_a_device_that_only_samples_is_refused(diagnostic):
    for device in (Strict(shots=100), qcore.device("numpy", shots=100)):
        with pytest.raises(qcore.UnsupportedError, match="needs the state itself.*only samples"):
            diagnostic(AWKWARD, device)


def test_bad_input():
    with pytest.raises(qcore.InputError, match="no weights"):
        diagnostics.capacity(GateCircuit(1).rx(0.3, 0))
    with pytest.raises(qcore.InputError, match="pure states"):
        diagnostics.expressibility(GateCircuit(1).rx(w[0], 0).measure(0))
    with pytest.raises(qcore.InputError, match="not normalised"):
        diagnostics.concentratable_entanglement([1, 1])
    with pytest.raises(qcore.TooLargeError):
        diagnostics.capacity(GateCircuit(50).rx(w[0], 0))


def test_the_default_bins_tell_wide_states_from_haar_random_ones():
    haar = np.random.default_rng(0).beta(1, 2**12 - 1, 5000)
    assert diagnostics.haar_divergence(haar, 12) < 0.01
    assert diagnostics.haar_divergence(4 * haar, 12) > 1
    assert len(diagnostics.haar_log_masses(8)) == 75
