"""The classifiers' defaults on data that looks nothing like MNIST."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from qcore.runs import run

QUICK = {
    "early-exit": {"sweep": False, "epochs": 15},
    "tensor-vqc": {"epochs": 15},
    "tenqu": {"epochs": 15},
    "certify": {"epochs": 15, "draws": 100, "attack_steps": 1},
}


@pytest.fixture
def trained(tmp_path):
    def train(algorithm, x, y, **options):
        np.savez(tmp_path / "own.npz", x=x, y=y)
        return run(algorithm, data=tmp_path / "own.npz", out=tmp_path / "run", **QUICK[algorithm] | options)

    return train


@pytest.mark.parametrize("algorithm", QUICK)
def test_dark_ink_on_white_is_learnt(trained, algorithm):
    x, y = np.ones((150, 32, 32)), np.arange(150) % 2
    for image, upright, at in zip(x, y, np.random.default_rng(0).integers(12, 17, 150)):
        (image.T if upright else image)[at : at + 4, 6:26] = 0.1
    assert trained(algorithm, x, y).result["metrics"]["accuracy"] > 0.9


@pytest.mark.parametrize("algorithm", QUICK)
def test_brightness_may_be_the_class(trained, algorithm):
    y = np.arange(150) % 2
    x = 100 + 60 * y[:, None, None] + np.random.default_rng(0).normal(0, 20, (150, 20, 20))
    assert trained(algorithm, x, y).result["metrics"]["accuracy"] > 0.9


def test_the_default_noise_drowns_no_column(trained):
    assert trained("certify", *load_breast_cancer(return_X_y=True)).result["metrics"]["accuracy"] > 0.9


def test_more_classes_get_a_deeper_network(trained):
    config = trained("early-exit", *load_digits(return_X_y=True), epochs=1).result["config"]
    assert (config["layers"], config["exits"]) == (20, [10])


def test_large_images_do_not_saturate_a_tensor_train(trained):
    digits = load_digits(n_class=3)
    large = np.kron(digits.images, np.ones((12, 12)))
    assert trained("tensor-vqc", large, digits.target).result["metrics"]["accuracy"] > 0.9
