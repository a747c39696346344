import pickle
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import load_iris, make_circles, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import qcore
from qcore_algorithms.estimators import BoltzmannMachine, QuantumClassifier, QuantumFeatures, QuantumRegressor
from qcore_algorithms.rbm import bars_and_stripes

X, Y = load_iris(return_X_y=True)
SMALL = [
    QuantumClassifier(layers=3, epochs=8, batch_size=100, random_state=0),
    QuantumRegressor(layers=2, epochs=25, batch_size=200, learning_rate=0.2, random_state=0),
    QuantumFeatures(qubits=3, random_state=0),
    BoltzmannMachine(hidden=2, epochs=2, reads=8, sampling="cd", random_state=0),
]
CLASSIFIER, REGRESSOR, FEATURES, MACHINE = SMALL
each_estimator = pytest.mark.parametrize("estimator", SMALL, ids=lambda each: type(each).__name__)


def changed(estimator, **settings):
    return clone(estimator).set_params(**settings)


def output(estimator):
    method = next(name for name in ("predict_proba", "predict", "transform") if hasattr(estimator, name))
    return getattr(estimator, method)(X)


@each_estimator
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert not {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    # scikit-learn runs that one only if SCIPY_ARRAY_API was set before SciPy's import.
    assert {each["check_name"] for each in results if each["status"] != "passed"} <= {"check_array_api_input"}


@each_estimator
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_passes_the_checks_of_dataframes_that_check_estimator_leaves_out(estimator):
    names = ["dataframe_column_names_consistency"]
    if hasattr(estimator, "transform"):
        names += ["set_output_transform_pandas", "transformer_get_feature_names_out_pandas"]
    for name in names:
        getattr(estimator_checks, f"check_{name}")(type(estimator).__name__, clone(estimator))


def test_the_default_regressor_follows_bends_and_not_noise():
    x = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    wave = np.sin(2 * x[:, 0])
    assert QuantumRegressor(random_state=0).fit(x[:100], wave[:100]).score(x[100:], wave[100:]) > 0.97
    x, y = make_regression(1300, 10, n_informative=4, noise=100, random_state=1)
    ours, line = (each.fit(x[:300], y[:300]) for each in (QuantumRegressor(random_state=0), Ridge()))
    assert ours.score(x[300:], y[300:]) > line.score(x[300:], y[300:]) - 0.06


def test_one_outlier_does_not_switch_a_machines_column_off():
    rows = np.r_[X, [[50, 50, 50, 50]]]
    assert ((rows > clone(MACHINE).fit(rows).threshold_).mean(axis=0) > 0.15).all()


@pytest.mark.parametrize(
    ("steps", "grid", "target", "least"),
    [
        ([CLASSIFIER], {"quantumclassifier__epochs": [0, 30]}, Y, 0.8),
        ([REGRESSOR], {"quantumregressor__epochs": [0, 30]}, X[:, 2], 0.8),
        ([FEATURES, LogisticRegression()], {"quantumfeatures__scale": [0, 0.5]}, Y, 0.8),
        ([MACHINE, LogisticRegression(C=1e4)], {"boltzmannmachine__threshold": [99, 0]}, Y, 0.6),
    ],
    ids=["classifier", "regressor", "features", "machine"],
)
def test_a_search_in_two_processes_picks_the_setting_that_learns(steps, grid, target, least):
    halves = [(np.arange(start, 150, 2), np.arange(1 - start, 150, 2)) for start in (0, 1)]
    pipeline = make_pipeline(StandardScaler(), *steps)
    search = GridSearchCV(pipeline, grid, cv=halves, n_jobs=2, error_score="raise").fit(X, target)
    assert search.best_index_ == 1
    assert search.best_score_ > least


def test_a_seed_fixes_fits_in_threads_and_spares_torchs_stream():
    before = torch.get_rng_state()
    noisy = changed(REGRESSOR, gate_rate=0.3)
    fits = joblib.Parallel(2, prefer="threads")(joblib.delayed(clone(noisy).fit)(X, Y) for _ in range(2))
    assert torch.equal(before, torch.get_rng_state())
    np.testing.assert_array_equal(*map(output, fits))
    assert not np.allclose(output(fits[0]), output(changed(noisy, random_state=1).fit(X, Y)))


@pytest.mark.parametrize(
    "estimator",
    [
        changed(CLASSIFIER, qubits=2, layers=1, epochs=1),
        changed(REGRESSOR, qubits=2, layers=1, epochs=1),
        FEATURES,
    ],
    ids=lambda each: type(each).__name__,
)
def test_another_device_gives_the_same_fit(estimator):
    here, there = (
        changed(estimator, device=name).fit(X[::25], Y[::25]) for name in ("numpy", "numpy.reference")
    )
    np.testing.assert_allclose(output(here), output(pickle.loads(pickle.dumps(there))), atol=1e-5)


@each_estimator
def test_work_goes_to_the_device_with_its_options(estimator):
    capped = changed(estimator, device_options={"budget": "tasks=1"})
    with pytest.raises(qcore.BudgetError):
        [output(capped.fit(X, Y)), output(capped)]


def test_workers_must_share_a_paid_devices_budget(monkeypatch):
    paid = qcore.device("numpy")
    paid.capabilities = replace(paid.capabilities, paid=True)
    monkeypatch.setattr(qcore, "device", lambda name, **options: paid)
    monkeypatch.setattr("multiprocessing.parent_process", object)
    assert QuantumFeatures(device_options={"budget": "usd=5,name=search"}).fit(X).device_ is paid
    with pytest.raises(qcore.BudgetError, match="name=NAME"):
        QuantumFeatures(device_options={"budget": "usd=5"}).fit(X)


def test_early_exits_keep_to_the_cost_ratio_and_labels_stay_text():
    table, names = pd.DataFrame(X, columns=list("abcd")), np.array(["<b>", "=1+1", "é"])[Y]
    classifier = changed(CLASSIFIER, layers=4, epochs=30, cost_ratio=0.8).fit(table, names)
    assert classifier.infer(table).costs.mean() <= 0.8
    assert classifier.score(table, names) > 0.8


def test_a_constant_target_is_predicted():
    np.testing.assert_allclose(changed(REGRESSOR, epochs=1).fit(X, np.full(150, 7.0)).predict(X), 7)


def test_features_separate_what_a_line_cannot():
    x, y = make_circles(100, factor=0.4, noise=0.05, random_state=0)
    pipeline = make_pipeline(QuantumFeatures(scale=1.0), LogisticRegression()).fit(x[:50], y[:50])
    assert pipeline.score(x[50:], y[50:]) > 0.9


def test_ones_own_circuit_takes_the_rows_as_they_are():
    circuit = qcore.templates.angle_encoding(qcore.Parameter("row", 4))
    features = QuantumFeatures(circuit=circuit, observables=[qcore.Z(1), qcore.X(3)])
    table = clone(features).set_output(transform="pandas").fit_transform(X)
    np.testing.assert_allclose(table, np.c_[np.cos(X[:, 1]), np.sin(X[:, 3])], atol=1e-12)
    assert list(table) == ["quantumfeatures0", "quantumfeatures1"]


def test_the_machine_learns_a_normalised_density_on_any_scale():
    patterns = bars_and_stripes(2).reshape(-1, 4)
    machine = BoltzmannMachine(hidden=6, epochs=150, random_state=0).fit(255 * patterns)
    every = 255 * ((np.arange(16)[:, None] >> np.arange(4)) & 1)
    assert np.exp(machine.score_samples(every)).sum() == pytest.approx(1)
    assert machine.score(255 * patterns) > -2.3  # Independent bits give -2.77.
    assert (machine.sample(200)[:, None] == patterns).all(axis=2).any(axis=1).mean() > 0.6


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (QuantumClassifier(device="nunpy"), "numpy"),
        (QuantumClassifier(device=3), "device takes"),
        (QuantumClassifier(cost_ratio=0.1), "first exit alone"),
        (QuantumClassifier(cost_ratio=0.7, validation_fraction=0), "validation_fraction"),
        (QuantumRegressor(qubits=0), "qubits"),
        (QuantumFeatures(device=qcore.device("numpy"), device_options={"shots": 5}), "open already"),
        (QuantumFeatures(circuit=qcore.GateCircuit(1).h(0)), "one parameter"),
        (BoltzmannMachine(sampling="fast"), "sampling"),
    ],
)
def test_a_bad_setting_is_named(estimator, cause):
    with pytest.raises(qcore.QcoreError, match=cause):
        estimator.fit(X, Y)


def test_listing_the_algorithms_imports_no_estimator():
    code = (
        "import sys, qcore_algorithms as package; list(package.qcore_algorithms());"
        "assert 'qcore_algorithms.estimators' in sys.modules and not {'torch', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
