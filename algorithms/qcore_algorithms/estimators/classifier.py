"""The early-exit network as a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

import qcore
from qcore import checks
from qcore.data import from_arrays

from ..early_exit import EarlyExit, Options, encode, fit
from ..early_exit.model import Inference, usual_layers
from ..early_exit.policy import check_budget
from .base import DeviceEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class QuantumClassifier(ClassifierMixin, DeviceEstimator):
    """The network of `qcore run early-exit`, on standardised rows that are loaded as amplitudes.

    Attributes:
        qubits: By default as few as hold the columns, from 4 to 8. More columns than fit are replaced
            by their first principal components.
        layers: The circuit's depth: by default two layers for each class, from 8 to 64.
        exits: The layers that an early exit follows: by default none, or halfway with a `cost_ratio`.
        cost_ratio: The most layers that a prediction may run on average, over `layers`. With it,
            `validation_fraction` of the rows are set aside to choose when to exit.
        epochs, batch_size: By default enough for 3,000 steps, and at most 100 epochs.
        learning_rate: Adam's rate at the start.
        verbose: Whether to show a progress bar.
        model_: The fitted `EarlyExit`.
        schema_: The fitted preprocessing.
        history_: The fit's `qcore.History`.
    """

    qubits: int | None = None
    layers: int | None = None
    exits: Sequence[int] | None = None
    cost_ratio: float | None = None
    validation_fraction: float = 0.15
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = Options.learning_rate
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new network."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise qcore.InputError(
                f"Classifying needs two classes or more, and y has one class: {classes[0]}."
            )
        layers = (
            usual_layers(len(classes))
            if self.layers is None
            else checks.integer(self.layers, "layers", minimum=1)
        )
        qubits = None if self.qubits is None else checks.integer(self.qubits, "qubits", minimum=1)
        halfway = () if self.cost_ratio is None else (layers // 2,)
        exits = halfway if self.exits is None else tuple(self.exits)
        held_out = 0 if self.cost_ratio is None else self.validation_fraction

        with self._fitting() as (device, seed):
            data = encode(from_arrays(rows, numbers, validation=held_out, test=0, seed=seed), qubits)
            width = data.shape[0].bit_length() - 1
            model = EarlyExit(device, classes=len(classes), qubits=width, layers=layers, exits=exits)
            if self.cost_ratio is not None:
                check_budget(self.cost_ratio, model.costs)
                if not held_out:
                    raise qcore.InputError("cost_ratio needs a validation_fraction above 0.")
            histories = fit(
                model,
                data,
                epochs=self.epochs,
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
                settings=lambda stage: {"progress": self.verbose},
            )
            if self.cost_ratio is not None:
                model.calibrate(*data.validation, self.cost_ratio)
        self.classes_, self.model_, self.schema_ = classes, model, data.schema
        self.history_ = histories["joint"]
        return self

    def infer(self, X: ArrayLike) -> Inference:
        """Each row's class probabilities, the exit that gave them, and the cost ratio paid."""
        rows = self._new_rows(X)
        return self.model_.infer(self.schema_.transform(rows))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return self.infer(X).probabilities

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's likeliest label."""
        numbers = self.infer(X).classes
        return self.classes_[numbers]
