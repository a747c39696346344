"""The paper's three small data sets, or the user's own. No seed changes the paper's."""

import math

import numpy as np

from qcore import InputError
from qcore.data import Dataset, Principal, Schema, Split, Standardize
from qcore.runs import Context

from .._supervised.data import prepared
from .options import Options, Task

_NOISE, _NOISE_SEED, _SPLIT_SEED = 0.2, 123, 40


def built_in(task: Task) -> Dataset:
    """20 noisy points of sin πx or |x|, split 15 to 5; or two moons, split 20 to 30."""
    if task == "moons":
        from sklearn.datasets import make_moons

        x, y = make_moons(50, noise=_NOISE, random_state=_NOISE_SEED)
    else:
        x = np.linspace(-1, 1, 20)[:, None]
        y = (np.sin(np.pi * x) if task == "sine" else abs(x))[:, 0]
        y += np.random.RandomState(_NOISE_SEED).normal(0, _NOISE, len(x))
    order = np.random.RandomState(_SPLIT_SEED).permutation(len(x))  # As scikit-learn's split draws it.
    test, train = (Split(x, y).take(rows) for rows in np.split(order, [30 if task == "moons" else 5]))
    schema = Schema(x.shape[1:], classes=(0, 1) if task == "moons" else ())
    data = Dataset(task, train, train.take(slice(0)), test, schema)
    return data.prepare(Standardize()) if task == "moons" else data


def load(options: Options, context: Context) -> Dataset:
    """The run's data. Folds of the training samples do the validating, so none is set aside."""
    if context.data is None:
        return built_in(options.task or "sine")
    if options.task is not None:
        raise InputError(f"Give the task {options.task} or the data {context.data}, not both.")
    data = context.load(target=options.target, labels=options.labels, validation=0, test=0.25)
    loaded = 2 * options.qubits
    fewer = [Principal(loaded), Standardize()] if math.prod(data.shape) > loaded else []
    return prepared(data, Standardize(), *fewer)
