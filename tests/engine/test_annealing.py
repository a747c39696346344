"""The engine's Markov chains against enumeration."""

import numpy as np
import pytest
from scipy.stats import chisquare

import qcore
from qcore.backend import to_numbers
from qcore.energy.evaluation import energies
from qcore_numpy import annealing
from qcore_numpy.kernels.crew import crew
from qcore_numpy.kernels.graphs import BUNDLES, LISTS, MATRIX, TABLES

# A graph's form, and how many vectors of chains a task takes. With none, it takes one chain.
IN_LANES = [(LISTS, 1), (LISTS, 2), (TABLES, 1), (TABLES, 2)]
SINGLY = [(BUNDLES, 0), (MATRIX, 0)]
# One chain, with its rungs across the lanes.
LADDERS = [(LISTS, 1, 1), (TABLES, 2, 1)]


def glass(seed, size, density=1.0, rows=()):
    rng = np.random.default_rng(seed)
    edges = np.column_stack(np.triu_indices(size, 1))
    edges = edges[rng.random(len(edges)) < density]
    return qcore.EnergyModel(rng.normal(size=(*rows, size)), edges, rng.normal(size=(*rows, len(edges))))


def insist_on(monkeypatch, form, width, chains=None):
    def methods(job, dtype, rungs):
        lanes = width * annealing.VECTOR_BYTES // dtype.itemsize
        return [annealing._Method(form, width, chains or lanes or 1, 1000)]

    monkeypatch.setattr(annealing, "_methods", methods)


def assert_follows(bits, probabilities):
    seen, expected = np.bincount(to_numbers(bits), minlength=len(probabilities)), probabilities * len(bits)
    common = expected > 10
    seen, expected = (np.append(counts[common], counts[~common].sum() + 10) for counts in (seen, expected))
    assert chisquare(seen, expected).pvalue > 1e-4


@pytest.mark.parametrize(
    ("size", "density", "beta"), [(1, 1, 1.0), (6, 1, 1.0), (9, 1, 0.3), (11, 0.3, 0.8), (10, 1, 3.0)]
)
def test_samples_follow_the_boltzmann_distribution(size, density, beta):
    model = glass(size, size, density)
    bits = qcore.device("numpy", seed=0).sample(model, shots=6000, beta=beta).bits
    assert_follows(bits, model.enumerate(beta).probabilities)


def test_the_generator_and_logarithm_are_right_far_into_the_tail():
    fields = np.linspace(-5, 5, 21)
    model = qcore.EnergyModel.from_ising(fields, {})
    bits = qcore.device("numpy", seed=0).sample(model, shots=1_000_000, sweeps=1).bits
    chances = 1 / (1 + np.exp(2 * fields))
    assert np.abs((bits.mean(axis=0) - chances) / np.sqrt(chances * (1 - chances) / 1e6)).max() < 4
    assert np.abs(np.corrcoef(bits[:, 8:13].T) - np.eye(5)).max() < 0.005


@pytest.mark.parametrize("method", [(LISTS, 2), (LISTS, 2, 1)])
def test_tempering_weighs_deep_wells_rightly(method, monkeypatch):
    insist_on(monkeypatch, *method)
    cliques = {(i, j): -1.0 for i in range(12) for j in range(i) if i // 6 == j // 6}
    model = qcore.EnergyModel.from_ising([0.03] * 6 + [-0.01] * 6, cliques | {(0, 6): 0.1})
    bits = qcore.device("numpy", seed=0).sample(model, shots=3000, beta=2.0).bits
    assert_follows(bits, model.enumerate(2.0).probabilities)


@pytest.mark.parametrize("shots", [3, 1500])
def test_each_row_of_a_batch_gets_its_own_model(shots):
    models, device = glass(0, 9, rows=(7,)), qcore.device("numpy", seed=0)
    lowest = models.enumerate().energies.min(axis=-1)
    np.testing.assert_allclose(device.minimize(models, shots=shots, sweeps=300).energies.min(axis=-1), lowest)


def test_each_row_of_a_batch_gets_its_own_ladder(monkeypatch):
    insist_on(monkeypatch, LISTS, 2, 1)
    models = glass(2, 6, rows=(3,))
    bits = qcore.device("numpy", seed=0).sample(models, shots=2000).bits
    for row, probabilities in zip(bits, models.enumerate().probabilities):
        assert_follows(row, probabilities)


def test_a_job_that_goes_in_parts_gives_the_same_reads(monkeypatch):
    def reads(rows, shots):
        return qcore.device("numpy", seed=0).sample(glass(0, 5, rows=(rows,)), shots=shots).bits

    expected = reads(3, 700), reads(40, 30)
    monkeypatch.setattr(annealing, "_LONGEST_CALL", 1)
    np.testing.assert_array_equal(reads(3, 700), expected[0])
    np.testing.assert_array_equal(reads(40, 30), expected[1])


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_annealing_does_not_depend_on_the_unit_of_energy(unit):
    model = glass(1, 14)
    best = qcore.device("numpy", seed=0).minimize(model.scaled(unit), shots=16).energies.min()
    assert best / unit == pytest.approx(model.enumerate().energies.min())


def test_a_small_field_beside_a_huge_one_is_kept():
    model = qcore.EnergyModel.from_ising([1e9, 0.5 + 1e9], {(0, 1): 1e9})
    bits = qcore.device("numpy", seed=0).sample(model.clamp({0: 0}), shots=20_000).bits
    assert bits[:, 1].mean() == pytest.approx(1 / (1 + np.e), abs=0.015)
    model = qcore.EnergyModel.from_ising([3e9, 0.5 + 1e9], {(0, 1): 1e9})
    bits = qcore.device("numpy", seed=0).sample(model, shots=20_000).bits
    assert bits[:, 1].mean() == pytest.approx(1 / (1 + np.e), abs=0.015)


@pytest.mark.parametrize("method", IN_LANES + LADDERS)
def test_every_method_samples_the_boltzmann_distribution(method, monkeypatch):
    insist_on(monkeypatch, *method)
    model = glass(3, 11, 0.7)
    bits = qcore.device("numpy", seed=0).sample(model, shots=4001, beta=0.6, sweeps=60).bits
    assert_follows(bits, model.enumerate(0.6).probabilities)


@pytest.mark.parametrize("method", IN_LANES + SINGLY)
def test_every_method_anneals_at_the_temperature_that_it_is_given(method, monkeypatch):
    insist_on(monkeypatch, *method)
    model, beta = glass(4, 19, 0.5), 0.4
    unit = max(np.abs(model.h).max(), np.abs(model.couplings).max())
    steady = annealing.Schedule(np.full((1, 2), beta * unit), np.array([50]), np.ones((1, 1)), False)
    monkeypatch.setattr(annealing, "cooling", lambda job, scales: steady)
    found, exact = qcore.device("numpy", seed=0).minimize(model, shots=4000).energies, model.enumerate(beta)
    # Annealing's rough logarithm moves each chance by a few hundredths.
    assert found.mean() == pytest.approx(exact.probabilities @ exact.energies, rel=0.03)


@pytest.mark.parametrize("method", IN_LANES + SINGLY)
@pytest.mark.parametrize(("size", "density"), [(1, 1), (16, 0), (32, 1), (75, 0.1)])
def test_every_method_ends_where_no_flip_helps_whatever_the_threads(method, size, density, monkeypatch):
    insist_on(monkeypatch, *method)
    model = glass(5, size, density, rows=(3,))
    if method[0] == TABLES:
        model = qcore.EnergyModel(model.h, model.edges, model.couplings[0])

    def reads(threads):
        monkeypatch.setattr(crew, "size", threads)
        return qcore.device("numpy", seed=0).minimize(model, shots=37, sweeps=1200).bits

    bits = reads(1)
    np.testing.assert_array_equal(reads(3), bits)
    flipped = model.energy(bits[:, :, None] ^ np.eye(size, dtype=np.int8))
    assert (flipped >= model.energy(bits)[..., None]).all()


@pytest.mark.parametrize("method", SINGLY)
def test_single_chains_run_in_double_precision_too(method, monkeypatch):
    insist_on(monkeypatch, *method)
    model = qcore.EnergyModel.from_ising([3e9, 1e9 - 0.5, 1e9 + 0.5], {(0, 1): 1e9, (0, 2): 1e9})
    monkeypatch.setattr(annealing, "_ANNEALING_ROUNDING", 0)
    assert (qcore.device("numpy", seed=0).minimize(model, shots=5).bits == [0, 1, 0]).all()


def test_annealing_cools_far_enough_to_choose_within_a_constraint():
    costs = np.random.default_rng(0).permutation(60) / 10
    choose_ten = 4 * (np.ones((60, 60)) - 20 * np.eye(60))
    model = qcore.EnergyModel.from_qubo(np.diag(costs) + choose_ten, offset=400)
    found = qcore.device("numpy", seed=0).minimize(model, shots=200).energies
    # The least is 4.5. Cooling only to where √ΣJ² freezes leaves 9.3.
    assert found.mean() < 8.5


@pytest.mark.parametrize(("shared", "shots"), [(True, 1), (True, 21), (False, 1), (False, 37)])
def test_the_engine_gives_the_same_energies_as_matrix_products(shared, shots):
    model = glass(6, 23, 0.4, rows=(19,))
    bits = np.random.default_rng(0).integers(2, size=(19, shots, 23), dtype=np.int8)
    arguments = model.h, model.edges, model.couplings[:1] if shared else model.couplings, bits
    np.testing.assert_allclose(annealing.energies(*arguments), energies(*arguments), atol=1e-12)
