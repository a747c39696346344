import math

import numpy as np
import pytest
import torch

import qcore
from mock_devices import Strict
from qcore import noise, templates
from qcore.mitigation import Extrapolated, ReadoutCorrected, estimate, fold
from random_circuits import random_job

IDEAL = qcore.device("numpy")
CIRCUIT = templates.layered(qcore.Parameter("w", (2, 3, 3)))
OBSERVABLES = [qcore.Z(0), qcore.X(1) @ qcore.Z(2) + 0.5 * qcore.Y(0), qcore.Diagonal([0, 1, 3, 2], [2, 0])]
MISREADING = noise.NoiseModel(noise.ReadoutError(0.02, 0.06)).add(noise.ReadoutError(0.03, 0.01), qubits=1)
REALISTIC = MISREADING.copy().add(noise.Depolarizing(0.001)).add(noise.Depolarizing(0.01, width=2))


def weights(seed, *rows):
    return {"w": np.random.default_rng(seed).normal(size=(*rows, 2, 3, 3))}


def mitigated(name="numpy", **options):
    return Extrapolated(ReadoutCorrected(qcore.device(name, noise=REALISTIC, **options)))


def test_readout_correction_is_exact_for_independent_errors():
    device, values = ReadoutCorrected(qcore.device("numpy", noise=MISREADING)), weights(0, 4)
    for read in (
        lambda each: each.expectation(CIRCUIT, OBSERVABLES, values),
        lambda each: each.probabilities(CIRCUIT, values, qubits=[2, 1]),
    ):
        np.testing.assert_allclose(read(device), read(IDEAL), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_folding_changes_no_ideal_result(seed):
    circuit, values = random_job(seed, 3, 25, 2, measurements=0.1)
    np.testing.assert_allclose(
        IDEAL.probabilities(fold(circuit, 3), values), IDEAL.probabilities(circuit, values), atol=1e-12
    )


def test_extrapolation_follows_richardsons_rule():
    circuit = qcore.GateCircuit(1).x(0).channel(noise.BitFlip(0.05), 0)
    expected = -(15 * 0.9 - 10 * 0.9**3 + 3 * 0.9**5) / 8
    assert Extrapolated(IDEAL).expectation(circuit, qcore.Z(0)) == pytest.approx(expected)


def test_many_scales_keep_lagranges_weights():
    scales = range(1, 27, 2)
    exact = [math.prod(other / (other - scale) for other in scales if other != scale) for scale in scales]
    np.testing.assert_allclose(Extrapolated(IDEAL, scales).weights, exact, rtol=1e-9)
    np.testing.assert_allclose(Extrapolated(IDEAL, degree=1).weights, [13 / 12, 1 / 3, -5 / 12])


def test_noise_that_folding_would_not_scale_is_refused():
    def extrapolated(*gates):
        device = qcore.device("numpy", noise=noise.NoiseModel().add(noise.Depolarizing(0.01), gates))
        return Extrapolated(ReadoutCorrected(device)).expectation(qcore.GateCircuit(1).sx(0), qcore.Y(0))

    assert extrapolated("sx", "sxdg") == pytest.approx(-1, abs=1e-4)
    with pytest.raises(qcore.InputError, match="'sx' unlike its inverse 'sxdg'"):
        extrapolated("sx")


def machine(error, misreading):
    """A line whose qubits' numbers pass their count."""
    qubits = {q: noise.QubitCalibration(readout=noise.ReadoutError(misreading * q)) for q in (2, 5, 7, 9)}
    gates = {(q,): noise.GateCalibration(0) for q in qubits}
    gates |= dict.fromkeys([(2, 5), (5, 7), (7, 9)], noise.GateCalibration(error))
    return noise.Calibration(qubits, gates).emulator(IDEAL)


LOADED = qcore.GateCircuit(3).prepare(qcore.Parameter("a", 8)).cx(0, 2).cx(2, 1).cx(0, 1)
AMPLITUDES = np.arange(1.0, 9) / np.sqrt(204)
SIGNS = [qcore.Z(qubit) for qubit in range(3)]


def test_an_emulated_machine_is_corrected_where_loading_and_routing_leave_the_qubits():
    found = []
    for device in (IDEAL, ReadoutCorrected(machine(0, 0.01))):
        amplitudes = torch.tensor(AMPLITUDES, requires_grad=True)
        result = device.expectation(LOADED, SIGNS, {"a": amplitudes / amplitudes.norm()})
        result.square().sum().backward()
        found.append(torch.cat([result.detach(), amplitudes.grad]))
    torch.testing.assert_close(*found)


def test_the_noise_of_loading_and_of_swaps_is_extrapolated_too():
    ideal, raw, corrected = (
        device.expectation(LOADED, SIGNS, {"a": AMPLITUDES})
        for device in (IDEAL, machine(0.001, 0), Extrapolated(machine(0.001, 0)))
    )
    assert np.abs(corrected - ideal).max() < np.abs(raw - ideal).max() / 100


def test_few_shots_leave_no_lasting_bias():
    for seed in range(5):
        device = ReadoutCorrected(qcore.device("numpy", noise=noise.ReadoutError(0.1), seed=seed, shots=10))
        circuit = qcore.GateCircuit(1).rz(qcore.Parameter("x"), 0)
        assert device.expectation(circuit, qcore.Z(0), {"x": np.zeros(2000)}).mean() == pytest.approx(
            1, abs=0.04
        )


def test_a_resumed_fit_keeps_its_calibration(tmp_path):
    def fit(epochs, **settings):
        torch.manual_seed(0)
        model = qcore.nn.QuantumLayer(CIRCUIT, qcore.Z(0), device=mitigated(seed=1, shots=50))
        qcore.GradientTrainer(objective=lambda model: model(), epochs=epochs, seed=0, **settings).fit(model)
        return [each.tolist() for each in model.parameters()]

    fit(2, checkpoint=tmp_path / "fit")
    assert fit(4, checkpoint=tmp_path / "fit") == fit(4)


@pytest.mark.parametrize("width", [1, 12])
def test_an_estimate_uses_every_shot(width):
    class LastShotsAreOnes(qcore.Sampler):
        capabilities = qcore.Capabilities()

        def run(self, job):
            bits = np.zeros((job.rows, job.shots, width), np.int8)
            bits[:, 60:, 0] = 1
            return bits

    parity = qcore.PauliSum.from_labels({"Z" * width: 1})
    assert estimate(LastShotsAreOnes(), qcore.GateCircuit(width), parity, shots=99).value == pytest.approx(
        21 / 99
    )


@pytest.mark.parametrize("name", ["numpy", "numpy.reference"])
def test_together_they_cut_the_bias_fivefold(name):
    values = weights(1, 3)
    ideal = IDEAL.expectation(CIRCUIT, OBSERVABLES, values)
    devices = (qcore.device(name, noise=REALISTIC), mitigated(name))
    raw, corrected = (
        np.abs(each.expectation(CIRCUIT, OBSERVABLES, values) - ideal).mean() for each in devices
    )
    assert 5 * corrected < raw


def test_results_stay_differentiable_and_probabilities_valid():
    device, angles = mitigated(), torch.tensor(weights(2)["w"], requires_grad=True)
    overshooting = Extrapolated(
        qcore.device("numpy", noise=noise.AmplitudeDamping(0.1)), scales=(1, 3, 5, 7, 9)
    )
    for read in (
        lambda w: device.expectation(CIRCUIT, OBSERVABLES, {"w": w}),
        lambda w: device.probabilities(CIRCUIT, {"w": w}),
        lambda w: overshooting.probabilities(CIRCUIT, {"w": w}),
    ):
        assert torch.autograd.gradcheck(read, [angles], fast_mode=True)
    found = mitigated(seed=0, shots=50).probabilities(CIRCUIT, weights(2, 20))
    assert found.min() == 0
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_a_routed_circuit_is_corrected_on_its_physical_qubits():
    class Misreading(Strict):
        def run(self, job):
            bits = super().run(job)
            for column, qubit in enumerate(job.readout.qubits):
                bits[..., column] ^= self.rng.random(bits.shape[:2]) < 0.05 * qubit
            return bits

    device = Misreading(coupling={(1, 2), (2, 3), (3, 4)}, gates={"rx", "rz", "cx"}, seed=0, shots=20_000)
    circuit = qcore.GateCircuit(3).x(0).cx(0, 2).cx(2, 1).cx(0, 1)
    found = ReadoutCorrected(device).expectation(circuit, [qcore.Z(qubit) for qubit in range(3)])
    np.testing.assert_allclose(found, [-1, 1, -1], atol=0.05)


@pytest.mark.parametrize(
    "wrap", [lambda each: each, ReadoutCorrected, lambda d: Extrapolated(ReadoutCorrected(d))]
)
def test_error_bars_match_the_spread_between_seeds(wrap):
    devices = (wrap(qcore.device("numpy", noise=REALISTIC, seed=seed, shots=520)) for seed in range(80))
    values, errors = zip(*(estimate(device, CIRCUIT, OBSERVABLES, weights(3)) for device in devices))
    np.testing.assert_allclose(np.mean(errors, axis=0), np.std(values, axis=0), rtol=0.25)
    exact = wrap(qcore.device("numpy", noise=REALISTIC)).expectation(CIRCUIT, OBSERVABLES, weights(3))
    assert np.all(np.abs(np.mean(values, axis=0) - exact) < 4 * np.mean(errors, axis=0) / 80**0.5)


def test_estimates_take_the_batchs_shape_and_are_exact_without_shots():
    value, error = estimate(mitigated(), CIRCUIT, qcore.Z(0), weights(0, 2, 3))
    assert value.shape == (2, 3)
    assert not error.any()
    assert estimate(mitigated(shots=100), CIRCUIT, OBSERVABLES, weights(0, 2)).error.shape == (2, 3)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Extrapolated(IDEAL, scales=(1, 2)), "must be odd"),
        (lambda: Extrapolated(IDEAL, scales=(3,)), "degree"),
        (lambda: mitigated().sample(qcore.GateCircuit(1)), "cannot give samples"),
        (lambda: estimate(IDEAL, CIRCUIT, qcore.Z(0), weights(0), shots=1), "at least 2 shots"),
        (
            lambda: ReadoutCorrected(qcore.device("numpy", noise=noise.ReadoutError(0.5))).probabilities(
                qcore.GateCircuit(1)
            ),
            "almost at random",
        ),
    ],
)
def test_mistakes_are_refused_with_their_cause(mistake, cause):
    with pytest.raises(qcore.QcoreError, match=cause):
        mistake()
