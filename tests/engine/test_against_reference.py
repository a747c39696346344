"""The engine agrees with the reference simulator on random circuits, whichever plan it takes."""

import numpy as np
import pytest
import torch
from scipy.stats import chisquare, unitary_group

import qcore
from qcore import templates
from qcore.backend import to_numbers
from random_circuits import random_job, random_kraus, random_observables, some, unit_vectors

ENGINE, REFERENCE = qcore.device("numpy", seed=0), qcore.device("numpy.reference", seed=0)

# (width, length, rows, channels, measurements, inputs_until), and how many seeds each gets.
FAMILIES = {
    "one qubit": ((1, 12, 3, 0.2, 0.1, None), 6),
    "pure": ((4, 30, 3, 0, 0, None), 16),
    "almost empty": ((5, 2, 3, 0.3, 0.1, None), 12),
    "odd batch": ((3, 12, 19, 0, 0, None), 3),
    "measured": ((4, 25, 2, 0, 0.15, None), 16),
    "little noise": ((5, 15, 2, 0.08, 0.05, None), 8),
    "noisy": ((3, 30, 3, 0.3, 0.15, None), 24),
    "shared body": ((5, 40, 40, 0.35, 0.05, 3), 4),
    "wide pure": ((13, 70, 2, 0, 0.02, None), 5),
    "shallow": ((14, 14, 2, 0, 0, None), 3),
    "wide mixed": ((7, 36, 2, 0.3, 0.0, None), 3),
}
CASES = [(family, seed) for family, (_, seeds) in FAMILIES.items() for seed in range(seeds)]


def readouts(circuit, seed):
    rng = np.random.default_rng(seed)
    observables = random_observables(seed, circuit.width)
    qubits = some(rng, circuit.width, rng.integers(1, circuit.width + 1))
    yield lambda device, values: device.expectation(circuit, observables, values)
    yield lambda device, values: device.probabilities(circuit, values, qubits=qubits)
    yield lambda device, values: device.density_matrix(circuit, values, qubits=qubits[:4])
    if not circuit.snapshot().features & {"noise", "measurement", "reset"}:
        yield lambda device, values: device.state(circuit, values)


def last_rows(circuit, values, count=2):
    return {n: v[-count:] if v.ndim > len(circuit.parameters[n].shape) else v for n, v in values.items()}


def job_for(family, seed):
    width, length, rows, channels, measurements, inputs_until = FAMILIES[family][0]
    if family == "wide pure":
        # The reference would need a density matrix for a reset or an unread measurement.
        measurements = 0
    return random_job(seed, width, length, rows, channels, measurements, inputs_until)


@pytest.mark.parametrize(("family", "seed"), CASES)
def test_values(family, seed):
    circuit, values = job_for(family, seed)
    for read in readouts(circuit, seed):
        expected = read(REFERENCE, last_rows(circuit, values))
        np.testing.assert_allclose(read(ENGINE, values)[-len(expected) :], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("family", "seed"), CASES)
def test_gradients(family, seed):
    circuit, values = job_for(family, seed)
    names = [name for name in values if name != "on" and (seed % 3 or name == "w")] or ["x"]
    tensors = [torch.tensor(values[name], requires_grad=True) for name in names if name in values]
    torch.manual_seed(seed)
    for read in readouts(circuit, seed):

        def function(*given, read=read):
            return read(ENGINE, values | dict(zip(names, given)))

        assert torch.autograd.gradcheck(function, tensors, fast_mode=True, atol=1e-9, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "seed"), [case for case in CASES if case[1] == 1 and case[0] != "almost empty"]
)
def test_single_precision(family, seed):
    circuit, values = job_for(family, seed)
    read, found = next(readouts(circuit, seed)), []
    for device in (ENGINE, qcore.device("numpy", precision="single")):
        weights = torch.tensor(values["w"], requires_grad=True)
        result = read(device, values | {"w": weights})
        result.mean().backward()
        found.append(np.append(result.detach(), weights.grad))
    np.testing.assert_allclose(*found, rtol=0, atol=1e-5)


@pytest.mark.parametrize("seed", range(16))
def test_shots_follow_the_joint_distribution_of_bits_and_records(seed, monkeypatch):
    from qcore_numpy import shots

    # Every other case must take trajectories, which a circuit this small would not need.
    monkeypatch.setattr(shots, "_LARGEST_EXACT", 2**40 * (seed % 2))
    circuit, values = random_job(100 + seed, 3, 25, 1, channels=0.2, measurements=0.2 * (seed > 3))
    counts = []
    for device, number in ((ENGINE, 4000), (REFERENCE, 400_000)):
        samples = device.sample(circuit, values, shots=number)
        joint = np.concatenate([samples.bits, samples.records.bits], axis=-1)
        counts.append(np.bincount(to_numbers(joint).ravel(), minlength=2 ** joint.shape[-1]))
    common = counts[1] > 500
    seen, expected = (np.append(c[common], c[~common].sum() + c.sum() / 100) for c in counts)
    assert chisquare(seen, expected * seen.sum() / expected.sum()).pvalue > 1e-4


def test_a_long_run_of_diagonal_gates():
    rng, angles = np.random.default_rng(0), qcore.Parameter("t", 28)
    circuit = qcore.GateCircuit(8).prepare(unit_vectors(rng, 256, is_complex=True))
    for angle, (first, second) in zip(angles, zip(*np.triu_indices(8, 1))):
        (circuit.rzz if first % 2 else circuit.cp)(angle, first, second)
    values = torch.tensor(rng.normal(size=(9, 28)), requires_grad=True)
    expected = REFERENCE.state(circuit, {"t": values[:2].detach()})
    torch.testing.assert_close(ENGINE.state(circuit, {"t": values})[:2], expected, rtol=0, atol=1e-10)
    assert torch.autograd.gradcheck(lambda t: ENGINE.state(circuit, {"t": t}), [values], fast_mode=True)


def test_a_wide_controlled_unitary_acts_on_a_mixed_state():
    matrix = unitary_group.rvs(8, random_state=0)
    circuit = qcore.GateCircuit(6).prepare(unit_vectors(np.random.default_rng(0), 64, is_complex=True))
    for _ in range(2):
        circuit.channel(qcore.noise.Depolarizing(0.1), *range(6))
    circuit.compose(qcore.GateCircuit(3).unitary(matrix, 2, 0, 1).controlled(3, 4, 5), [4, 1, 3, 0, 2, 5])
    np.testing.assert_allclose(ENGINE.density_matrix(circuit), REFERENCE.density_matrix(circuit), atol=1e-10)


@pytest.mark.parametrize(("width", "rows"), [(4, 11), (10, 9), (14, 2)])
@pytest.mark.parametrize("trained", ["w", "wx", "v"])
def test_layers_on_loaded_amplitudes_with_shared_and_own_weights(width, rows, trained):
    """Neighbouring turns share a pass, and the way back leaves the first layer as it is."""
    rng, x = np.random.default_rng(width), qcore.Parameter("x", 2**width)
    w, v = qcore.Parameter("w", (2, width, 3)), qcore.Parameter("v", width)
    circuit = qcore.GateCircuit(width).prepare(x)
    for qubit in range(width):
        circuit.ry(v[qubit], qubit)
    circuit += templates.layered(w)
    values = {
        "x": unit_vectors(rng, (rows, 2**width), is_complex=False),
        "w": rng.normal(size=w.shape),
        "v": rng.normal(size=(rows, width)),
    }
    values["w"][0, 1] = np.pi, 0, 0
    values["v"][0, 1] = 0  # Together a half turn, which cannot leave its scale pending.
    observables = [qcore.Z(0), qcore.X(1) @ qcore.Y(width - 1)]

    def function(*given):
        chosen = values | dict(zip(trained, given))
        if "x" in trained:
            chosen["x"] = torch.nn.functional.normalize(chosen["x"], dim=-1)
        return ENGINE.expectation(circuit, observables, chosen)

    tensors = [torch.tensor(values[name], requires_grad=True) for name in trained]
    expected = REFERENCE.expectation(
        circuit, observables, values | {"x": values["x"][0], "v": values["v"][0]}
    )
    np.testing.assert_allclose(function(*tensors).detach()[0], expected, rtol=0, atol=1e-10)
    assert torch.autograd.gradcheck(function, tensors, fast_mode=True, atol=1e-9, rtol=1e-5)


@pytest.mark.parametrize(
    ("width", "rows", "noisy"), [(4, 11, False), (8, 1, False), (9, 2, False), (5, 2, True)]
)
def test_dense_and_sparse_matrices_under_switches(width, rows, noisy):
    """Rows of a matrix go in pairs, and mostly matrices put even a narrow state across the lanes."""
    rng, on = np.random.default_rng(width), qcore.Parameter("on", 6)
    x, circuit = qcore.Parameter("x", 6), qcore.GateCircuit(width)
    for number in range(6):
        size = 2 + number % 3
        circuit.ry(x[number], number % width)
        circuit.unitary(unitary_group.rvs(2**size, random_state=rng), *some(rng, width, size))
        with circuit.switched(on[number]):
            circuit.unitary(
                np.eye(8)[rng.permutation(8)] * 1j ** rng.integers(4, size=8), *some(rng, width, 3)
            )
        if noisy:
            circuit.channel(random_kraus(rng, 2, 4), *some(rng, width, 2))
    switches, angles = rng.integers(2, size=(rows, 6)), rng.normal(size=(rows, 6))
    qubits = some(rng, width, width)

    def read(given, device=ENGINE):
        return device.probabilities(circuit, {"x": given, "on": switches}, qubits=qubits)

    np.testing.assert_allclose(read(angles), read(angles, REFERENCE), rtol=0, atol=1e-10)
    assert torch.autograd.gradcheck(
        read, [torch.tensor(angles, requires_grad=True)], fast_mode=True, atol=1e-9
    )


def test_z_strings_of_a_wide_state_are_read_before_its_last_cnots():
    rng, w = np.random.default_rng(0), qcore.Parameter("w", (2, 18, 3))
    circuit, values = templates.layered(w).swap(3, 11).cx(17, 2), {"w": rng.normal(size=w.shape) / 3}
    observables = [qcore.Z(0), qcore.Z(2) @ qcore.Z(3) - 2 * qcore.Z(17), qcore.Z(11)]
    expected = REFERENCE.expectation(circuit, observables, values)
    assert np.abs(expected).min() > 1e-3
    np.testing.assert_allclose(ENGINE.expectation(circuit, observables, values), expected, rtol=0, atol=1e-10)
