"""The devices on vendors' simulators, against the reference, and on what their SDKs get silently wrong."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import unitary_group

import qcore
from qcore import GateCircuit, Parameter, X, Z, noise
from qcore.backend import to_numbers
from random_circuits import random_job, random_kraus, random_observables


def assert_fair(bits, chances):
    """Each outcome's count is within five deviations, and one shot, of its mean."""
    counts, means = np.bincount(to_numbers(bits), minlength=len(chances)), len(bits) * np.clip(chances, 0, 1)
    assert np.all(np.abs(counts - means) <= 5 * np.sqrt(means) + (means > 1e-9))


@pytest.mark.parametrize("seed", range(6))
def test_states_match_the_reference_with_their_phase(device, reference, tolerance, seed):
    circuit, values = random_job(seed, width=seed % 5 + 1, length=30, rows=3)
    np.testing.assert_allclose(
        device.state(circuit, values), reference.state(circuit, values), atol=tolerance
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("channels", "measurements"), [(0, 0), (0.3, 0), (0, 0.25), (0.2, 0.2)])
def test_exact_readouts_match_the_reference(device, reference, tolerance, seed, channels, measurements):
    circuit, values = random_job(seed, 3, 14, rows=2, channels=channels, measurements=measurements)
    for read in (
        lambda it: it.density_matrix(circuit, values, qubits=[2, 0]),
        lambda it: it.probabilities(circuit, values, qubits=[1, 2, 0]),
        lambda it: it.expectation(circuit, random_observables(seed, 3), values),
    ):
        np.testing.assert_allclose(read(device), read(reference), atol=tolerance)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("channels", "measurements"), [(0, 0), (0.3, 0), (0, 0.3), (0.2, 0.2)])
def test_shots_follow_the_reference(device, reference, seed, channels, measurements):
    circuit, values = random_job(seed, 3, 12, rows=2, channels=channels, measurements=measurements)
    bits = device.sample(circuit, values, shots=200, qubits=[2, 0]).bits
    for row, chances in zip(bits, reference.probabilities(circuit, values, qubits=[2, 0])):
        assert_fair(row, chances)


@pytest.mark.parametrize("seed", range(2))
def test_trajectories_follow_the_reference(device, reference, seed):
    circuit, values = random_job(seed, 3, 14, rows=1, channels=0.4)
    # So many records fit neither a state vector nor a density matrix.
    for qubit in [0, 1, 2] * 3:
        circuit.measure(qubit, f"k{qubit}").ry(0.3, qubit)
    records = device.sample(circuit.reset(0), values, shots=150).records
    expected = reference.sample(circuit, values, shots=10**5)
    assert_fair(records.bits[0], np.bincount(to_numbers(expected.records.bits[0]), minlength=8) / 10**5)


def test_idle_qubits_and_empty_circuits_count(device):
    assert device.sample(GateCircuit(4).x(2), shots=3).counts() == {"0010": 3}
    assert device.sample(GateCircuit(2), shots=1).counts() == {"00": 1}
    assert device.expectation(GateCircuit(3).x(0), [Z(2), 3 + Z(0), 0 * Z(1)]).tolist() == [1, 2, 0]


def test_large_angles_keep_their_precision_and_their_sign(device, tolerance):
    assert device.expectation(GateCircuit(1).rx(1e5, 0), Z(0)) == pytest.approx(np.cos(1e5), abs=tolerance)
    kicked = GateCircuit(2).h(0).crz(2 * np.pi, 0, 1)
    assert device.expectation(kicked, X(0)) == pytest.approx(-1, abs=tolerance)


@pytest.mark.parametrize("parameter", ["pi", "tau", "euler", "q", "angle", "t[0]"])
def test_any_name_serves_a_parameter(device, tolerance, parameter):
    result = device.expectation(GateCircuit(1).rx(Parameter(parameter), 0), Z(0), {parameter: [1.0, 2.0]})
    np.testing.assert_allclose(result, np.cos([1, 2]), atol=tolerance)


def test_a_control_works_from_any_position(device, reference, tolerance):
    for control, target in [(1, 3), (2, 0), (3, 1)]:
        circuit = GateCircuit(4).h(control).cry(1.0, control, target)
        np.testing.assert_allclose(device.state(circuit), reference.state(circuit), atol=tolerance)


def test_gates_wider_than_the_sdks_take(device, reference, tolerance):
    rng, circuit = np.random.default_rng(0), GateCircuit(8).h(0).h(3).h(7)
    circuit.pauli_rotation(0.7, "XYZXYZX", *range(7)).unitary(
        unitary_group.rvs(32, random_state=rng), 4, 1, 2, 6, 0
    )
    circuit.compose(GateCircuit(1).ry(0.4, 0).controlled(*range(1, 5)), [5, 0, 7, 3, 1])
    np.testing.assert_allclose(device.state(circuit), reference.state(circuit), atol=tolerance)


@pytest.mark.parametrize(
    "channel",
    [
        noise.Depolarizing(1.0),
        noise.Depolarizing(1.0, width=2),
        noise.BitFlip(0.9),
        noise.PhaseFlip(0.9),
        noise.PhaseDamping(0.3),
        noise.PauliChannel({"XZ": 0.2, "YI": 0.5}),
        noise.GeneralizedAmplitudeDamping(0.3, 0.1),
        noise.ThermalRelaxation(2, 1, 0.5, 0.2),
        random_kraus(np.random.default_rng(0), 1, 6),
        random_kraus(np.random.default_rng(0), 3, 2),
    ],
    ids=repr,
)
def test_channels_are_exact_over_their_whole_range(device, reference, tolerance, channel):
    circuit = GateCircuit(4).u(1, 2, 3, 0).cx(0, 2).ry(1, 1).gphase(0.5)
    circuit.channel(channel, *[2, 0, 1][: channel.width])
    np.testing.assert_allclose(
        device.density_matrix(circuit), reference.density_matrix(circuit), atol=tolerance
    )


def test_reset_does_not_add_amplitudes(device):
    assert_fair(device.sample(GateCircuit(2).h(0).cx(0, 1).reset(0).h(1), shots=200).bits, [0.5, 0.5, 0, 0])


def test_records_follow_conditions_and_the_last_write(device):
    circuit = GateCircuit(3, keys=["never"]).h(0).measure(0, "a").x(0).measure(0, "a").x(2)
    with circuit.when("a"):
        circuit.x(1).measure(2, "b:c")
    with circuit.when("never", 0):
        circuit.reset(2)
    samples = device.sample(circuit, shots=60)
    assert samples.records.counts().keys() == {"000", "011"}
    assert np.array_equal(samples.bits, samples.records["a"][:, None] * [1, 1, 0])


def test_many_measurements_of_few_qubits_are_sampled(device):
    circuit = GateCircuit(2)
    for number in range(40):
        circuit.h(0).measure(0, f"k{number}")
        with circuit.when(f"k{number}"):
            circuit.x(1).x(0)
    if device.name == "qsim":
        with pytest.raises(qcore.UnsupportedError, match="conditions.*numpy"):
            device.sample(circuit, shots=10)
        return
    samples = device.sample(circuit, shots=10)
    assert np.array_equal(samples.bits[:, 1], samples.records.bits.sum(axis=1) % 2)
    assert 0.35 < samples.records.bits.mean() < 0.65


def test_noise_past_a_density_matrix_is_sampled_and_never_called_exact(device):
    circuit = GateCircuit(40)
    for _ in range(3):
        for qubit in range(40):
            circuit.h(qubit).cx(qubit, (qubit + 1) % 40).channel(noise.AmplitudeDamping(0.1), qubit)
    with pytest.raises(qcore.QcoreError, match="memory|qubits"):
        device.probabilities(circuit, qubits=[0])
    circuit = GateCircuit(10).x(9).channel(noise.AmplitudeDamping(0.3), 9).cx(9, 0)
    circuit.channel(noise.BitFlip(1.0), *range(1, 9)).channel(noise.PauliChannel({"XI": 1.0}), 0, 1)
    bits = device.sample(circuit, shots=100, qubits=[0, 9, 1]).bits
    assert_fair(bits, [0, 0, 0, 0.7, 0, 0.3, 0, 0])


@pytest.mark.parametrize("is_noisy", [False, True])
def test_a_seed_fixes_a_stream_of_independent_unsorted_shots(name, is_noisy):
    circuit = GateCircuit(3).h(0).h(1).ry(Parameter("t"), 2)
    if is_noisy:
        circuit.channel(noise.BitFlip(0.1), 0).measure(1).h(1)

    def stream(seed):
        device = qcore.device(name, seed=seed)
        return np.concatenate([device.sample(circuit, {"t": [1.5] * 2}, shots=40).bits for _ in range(2)])

    bits = stream(2**40)
    assert np.array_equal(bits, stream(2**40))
    assert not np.array_equal(bits, stream(0))
    assert len({row.tobytes() for row in bits}) == 4
    assert all(np.any(np.diff(row) < 0) for row in to_numbers(bits))


def test_shots_of_a_wide_state_are_unsorted_and_in_the_order_asked(device):
    circuit = GateCircuit(15).ry(1.0, 0).h(14).cx(0, 7).x(3)
    for qubit in range(15):
        circuit.z(qubit)
    bits = device.sample(circuit, shots=400, qubits=[14, 3, 7]).bits
    assert_fair(bits[:100], np.kron([0.5, 0.5], [0, 0, np.cos(0.5) ** 2, np.sin(0.5) ** 2]))
    assert np.count_nonzero(np.diff(bits[:, 2])) > 50


def test_threads_may_share_a_device(device, tolerance):
    circuit = GateCircuit(5).rx(Parameter("t"), 0).channel(noise.BitFlip(0.3), *range(5))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda t: device.expectation(circuit, Z(0), {"t": t}), range(8)))
    np.testing.assert_allclose(results, 0.4 * np.cos(range(8)), atol=tolerance)


def test_the_kernels_that_sdks_keep_for_wide_states(device, reference, tolerance):
    rng, circuit = np.random.default_rng(0), GateCircuit(15)
    for qubit in range(15):
        circuit.u(*rng.normal(size=3), qubit)
    circuit.cx(14, 2).swap(9, 1).cp(0.7, 11, 3).rz(0.4, 5).sdg(0).t(14).p(1.1, 7).cry(0.9, 8, 4).cz(2, 13)
    np.testing.assert_allclose(device.state(circuit), reference.state(circuit), atol=tolerance / 10)


def test_strings_of_z_on_a_wide_state(device, reference, tolerance):
    x, circuit = Parameter("x", 15), GateCircuit(15)
    for qubit in range(15):
        circuit.ry(x[qubit] - x[0] / 2, qubit).cx(qubit, (qubit + 4) % 15)
    observables = [Z(0), Z(14) - 2 * Z(0), 0.5 * Z(3) @ Z(8) @ Z(13) + 3, *map(Z, range(15))]
    values = {"x": np.random.default_rng(0).normal(0, 0.4, (2, 15))}
    expected = reference.expectation(circuit, observables, values)
    np.testing.assert_allclose(device.expectation(circuit, observables, values), expected, atol=tolerance)
