"""Default runs do without the slow imports, and what stands in for scikit-learn agrees with it."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import calinski_harabasz_score, confusion_matrix
from sklearn.model_selection import train_test_split

from qcore import data
from qcore.data.sources import Request, read
from qcore.runs import plots
from qcore_algorithms._supervised.data import _separation
from qcore_algorithms._supervised.report import confusion
from qcore_algorithms.dropout.tasks import built_in

SCRIPT = """
import pkgutil, sys, qcore
from qcore_algorithms.qgan.training import _ADAM
import torch

for name, algorithm in qcore.registry.algorithms().items():
    if name not in ("intents", "recommend"):  # They hash and factorise with scikit-learn.
        pkgutil.resolve_name(algorithm.run)
qcore.data.load("digits")
qcore.GradientTrainer(optimizer=_ADAM, objective=lambda model: model.bias.sum()).fit(torch.nn.Linear(1, 1))
print(*sys.modules.keys() & {"sklearn", "scipy.stats", "scipy.signal", "torch._dynamo"})
"""


def test_no_slow_library_is_imported_for_nothing():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == []


def test_the_digits_are_scikit_learns():
    ours, theirs = read("digits", Request(None, "classes")).samples, load_digits()
    np.testing.assert_array_equal(ours.x, theirs.images / 16, strict=True)
    np.testing.assert_array_equal(ours.y, theirs.target, strict=True)


def test_separation_rises_with_the_calinski_harabasz_score():
    x, y = data.load("digits").test
    share = _separation(x, y)
    score = calinski_harabasz_score(x.reshape(len(x), -1), y)
    assert share / (1 - share) * (len(x) - 10) / 9 == pytest.approx(score)
    assert _separation(0 * x, y) == 0


def test_confusion_counts_true_classes_by_row(monkeypatch):
    monkeypatch.setattr(plots, "heatmap", lambda title, counts, **labels: counts)
    digits = data.load("digits")
    guesses = np.random.default_rng(0).integers(9, size=len(digits.test.y))
    counts = confusion("", digits, guesses, x="", y="")
    np.testing.assert_array_equal(counts, confusion_matrix(digits.test.y, guesses))


def test_the_sine_is_split_as_in_the_paper():
    train, test = train_test_split(np.linspace(-1, 1, 20)[:, None], test_size=5, random_state=40)
    np.testing.assert_array_equal(built_in("sine").train.x, train)
    np.testing.assert_array_equal(built_in("sine").test.x, test)
