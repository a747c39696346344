import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, sparse

import qcore
from qcore.data import Matrix
from qcore.devices.annealer import Annealer
from qcore.energy.job import Reads
from qcore.runs import run
from qcore_algorithms.recommend import Factorization, Recommender
from qcore_algorithms.recommend.ranking import Holdout, Ranking
from qcore_algorithms.recommend.shop import shop

SMALL = {"rank": [2], "shrinkage": [0.3], "splits": 1, "ensemble": 1, "epochs": 2, "sweeps": 4}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return (rng.random((60, 4)) < 0.5) @ (rng.random((4, 20)) * (rng.random((4, 20)) < 0.4))


def factorization(table, rank=4, device=None, **settings):
    return Factorization(device or qcore.device("numpy", seed=0), shape=table.shape, rank=rank, **settings)


class Guesser(Annealer):
    def __init__(self):
        super().__init__(seed=0)
        self.jobs = []

    def anneal(self, job):
        self.jobs.append(job)
        return Reads(self.rng.integers(2, size=(job.rows, job.shots, job.size), dtype=np.int8))


def test_the_qubo_of_a_worked_example():
    model = Factorization(shape=(1, 3), rank=2)
    model.parts[:] = torch.tensor([[1, 1, 0], [0, 1, 2]])
    qubo, offset = model.energy_model([[1, 2, 2]]).to_qubo()
    assert (qubo[0].tolist(), offset[0]) == ([[-4, 2], [0, -7]], 9)
    assert model.encode([[1, 2, 2]]).tolist() == [[1, 1]]


def test_an_energy_is_the_squared_error_plus_the_shrinkage(table):
    model = factorization(table, shrinkage=0.7)
    parts = model.parts.uniform_().numpy()
    codes = np.array(list(itertools.product([0, 1], repeat=4)))
    expected = ((table[:, None] - codes @ parts) ** 2).sum(-1) + 0.7 * codes @ (parts**2).sum(1)
    np.testing.assert_allclose(model.energy_model(table).energy(codes[None]), expected)


def test_planted_codes_are_recovered_and_new_rows_encoded(table):
    model = factorization(table[:50], rank=8, ridge=0)
    history = model.fit(table[:50], epochs=25)
    error = np.linalg.norm(table[:50] - model.decode()) / np.linalg.norm(table[:50])
    assert history["relative_error"][-1] == pytest.approx(error, abs=1e-6)
    assert error < 0.05
    assert np.linalg.norm(table[50:] - model.decode(model.encode(table[50:]))) < 0.1 * np.linalg.norm(
        table[50:]
    )


def test_the_parts_solve_regularised_non_negative_least_squares(table):
    model = factorization(table, ridge=2.0, shrinkage=0.5)
    model.fit(sparse.csr_array(table))
    codes = model.codes.numpy()
    design = np.vstack([codes, np.diag(np.sqrt(2 + 0.5 * codes.sum(0)))])
    exact = [optimize.nnls(design, np.pad(column, (0, 4)))[0] for column in table.T]
    np.testing.assert_allclose(model.parts.T, exact, atol=1e-5)


def test_rounds_are_one_batch_each_forward_then_reverse_and_never_lose(table):
    table[0], device = 0, Guesser()
    losses = factorization(table, device=device, reads=1).fit(table, epochs=6)["loss"]
    assert [(job.rows, job.initial is not None) for job in device.jobs] == [
        (table.any(axis=1).sum(), reverse) for reverse in [False] + [True] * 5
    ]
    assert (np.diff(losses) < 0).all()


def test_empty_parts_are_reseeded(table):
    model = factorization(table)
    model.codes[:] = False
    assert model.fit(table)["relative_error"][-1] < 0.4
    assert model.codes.any(dim=0).all()


def test_a_resumed_fit_ends_as_an_unbroken_one(table, tmp_path):
    parts = []
    for name, stages in {"whole": [4], "resumed": [2, 4]}.items():
        for epochs in stages:
            torch.manual_seed(0)
            model = factorization(table, sweeps=1, reads=1)
            model.fit(table, epochs=epochs, seed=0, checkpoint=tmp_path / name)
        parts.append(model.parts)
    assert torch.equal(*parts)


def test_zeros_fit_and_bad_tables_are_refused():
    model = Factorization(shape=(2, 2), rank=3)
    assert model.fit(np.zeros((2, 2)))["loss"][-1] == 0
    for bad, cause in [
        ([[1, -1], [0, 0]], "non-negative"),
        ([[1, np.nan], [0, 0]], "NaN"),
        ([[1, 1]], "shape"),
    ]:
        with pytest.raises(qcore.InputError, match=cause):
            model.fit(bad)


def test_equal_scores_are_no_hits_but_go_by_popularity():
    bought = sparse.csr_array(np.array([[0.0, 0, 1, 0], [0, 1, 1, 0], [1, 1, 1, 0]]))
    ranking = Ranking.of_popularity(bought)
    items, scores = ranking.top(2)
    assert items[:2].tolist() == [[1, 0], [0, 3]]
    assert scores[2].tolist() == [0, -np.inf]
    assert ranking.places(np.array([0, 0, 1]), np.array([3, 1, 3])).tolist() == [2, 0, 1]


def test_new_customers_are_matched_by_item_name():
    purchases = shop()
    model = Recommender(qcore.device("numpy", seed=0), customers=240, items=purchases.columns, rank=8)
    model.fit(purchases)
    values = sparse.csr_array(np.array([[5.0, 1, 1, 1, 1], [0, 0, 0, 0, 0]]))
    new = Matrix("new", values, ("camper", "nobody"), ("tent", "kayak", "stove", "map", "rope"))
    with pytest.warns(UserWarning, match="kayak"):
        items = model.recommend(new, top=4)["item"]
    assert set(items[:4]) == {"lantern", "compass", "flask", "hammock"}
    assert items[4] == purchases.columns[purchases.values.sum(axis=0).argmax()]


def test_no_fit_of_a_test_sees_its_hidden_purchases(tmp_path, monkeypatch):
    holdouts, tables, draw, fit = [], [], Holdout.draw, Factorization.fit
    monkeypatch.setattr(Holdout, "draw", lambda *given: holdouts.append(draw(*given)) or holdouts[-1])
    monkeypatch.setattr(Factorization, "fit", lambda self, t, **k: tables.append(t) or fit(self, t, **k))
    run("recommend", out=tmp_path, **SMALL | {"rank": [2, 4]})
    (test, validation), (*searched, tested, final) = holdouts, tables
    assert not any(seen[test.customers, test.items].any() for seen in [*searched, tested])
    assert not any(seen[validation.customers, validation.items].any() for seen in searched)
    assert (len(searched), final.nnz) == (2, tested.nnz + len(test.items))


def test_the_default_run_finds_the_shops_hobbies(tmp_path):
    finished = run("recommend", out=tmp_path, splits=2)
    assert finished.metrics["hit_rate"] > 0.85 > 2 * finished.metrics["hit_rate_popularity"]
    assert finished.metrics["hit_rate_nmf"] > 0.8
    assert finished.metrics["rank"] in (8, 16)
    written = pd.read_csv(tmp_path / "recommendations.csv")
    assert written["item"].tolist() == finished.model().recommend(shop(), fitted=True)["item"].tolist()


def test_a_users_files_give_lists_in_which_labels_stay_text(tmp_path):
    (tmp_path / "old.csv").write_text("who,what\na,=1+1\na,<b>\nb,=1+1\nb,jam\nb,<b>\nc,=1+1\nidle,\n")
    (tmp_path / "new.csv").write_text("who,what\n@new,jam\n@new,kayak\n")
    out = tmp_path / "run"
    finished = run("recommend", data=tmp_path / "old.csv", new=tmp_path / "new.csv", out=out)
    lists = pd.read_csv(out / "recommendations.csv").groupby("customer")["item"].agg(list).to_dict()
    assert lists == {"a": ["jam"], "c": ["<b>", "jam"], "idle": ["'=1+1", "<b>", "jam"]}
    assert pd.read_csv(out / "new-customers.csv")["customer"].tolist() == ["'@new"] * 2
    assert "kayak" in finished.result["data"]["notes"][-1]
    assert "&lt;b&gt;" in finished.report.read_text()


def test_compression_writes_codes_in_the_tables_order(table, tmp_path):
    np.save(tmp_path / "table.npy", table)
    finished = run("recommend", task="compress", rank=8, data=tmp_path / "table.npy", out=tmp_path / "run")
    codes, parts = (pd.read_csv(finished.folder / f"{name}.csv", index_col=0) for name in ("codes", "parts"))
    error = np.linalg.norm(table - codes.to_numpy() @ parts.to_numpy().T) / np.linalg.norm(table)
    assert error == pytest.approx(finished.metrics["relative_error"])
    assert error < 0.1
    assert (finished.model().codes.numpy() == codes.to_numpy()).all()


@pytest.mark.parametrize(
    ("device", "plugin"),
    [
        ("cirq", "qcore_cirq"),
        ("qsim", "qsimcirq"),
        ("braket.local", "qcore_braket"),
        ("dwave.simulated", "qcore_dwave"),
    ],
)
def test_other_devices_find_the_best_codes(device, plugin, table):
    pytest.importorskip(plugin)
    model = factorization(table[:4], rank=3, device=qcore.device(device, seed=0), sweeps=8)
    model.fit(table[:4], epochs=2)
    codes, energies = (
        np.array(list(itertools.product([0, 1], repeat=3))),
        model.energy_model(table[:4]).energy,
    )
    np.testing.assert_allclose(energies(model.encode(table[:4])), energies(codes[None]).min(axis=1))


def test_movielens_beats_popularity_twice_over(shared, tmp_path):
    metrics = run(
        "recommend", data=shared / "movielens", rank=32, shrinkage=0.3, splits=2, out=tmp_path
    ).metrics
    assert metrics["hit_rate"] > max(0.27, 2 * metrics["hit_rate_popularity"])


def test_under_noise_the_defaults_are_those_of_a_gate_device(tmp_path):
    noisy = {"noise": qcore.noise.NoiseModel(qcore.noise.Depolarizing(0.01))}
    tiny = {"rank": 1, "shrinkage": 1, "reads": 1, "sweeps": 1}
    config = qcore.runs.run("recommend", device_options=noisy, out=tmp_path, **tiny).result["config"]
    assert (config["splits"], config["ensemble"], config["epochs"]) == (1, 1, 3)
