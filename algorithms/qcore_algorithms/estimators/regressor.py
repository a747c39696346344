"""The re-uploading network with quantum dropout, as a regressor."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

import qcore
from qcore import checks
from qcore.data import from_arrays

from ..dropout import Networks, Options
from ..dropout.options import STEPS
from .base import MOST_QUBITS, DeviceEstimator, standardized

_LAYERS = 6


@dataclass(kw_only=True, repr=False, eq=False)
class QuantumRegressor(RegressorMixin, DeviceEstimator):
    """The networks of `qcore run dropout`. Predictions lie within the range of the training targets.

    Attributes:
        qubits: Each loads two standardised columns: by default as few as hold them, from 3 to 8. More
            columns than fit are replaced by their first principal components.
        layers: The circuit's depth. Each layer loads the row again.
        networks: How many are trained side by side and averaged.
        layer_rate, gate_rate: The chance that a step selects a layer, and drops a rotation in it.
        epochs: By default enough for 1,000 steps.
        batch_size: Rows per step.
        learning_rate: Adam's rate at the start.
        verbose: Whether to show a progress bar.
        model_: The fitted `Networks`.
        schema_: The fitted preprocessing.
        history_: The fit's `qcore.History`.
    """

    qubits: int | None = None
    layers: int = _LAYERS
    networks: int = 1
    layer_rate: float = Options.layer_rate
    gate_rate: float = 0.0
    epochs: int | None = None
    batch_size: int = Options.batch_size
    learning_rate: float = 0.1
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train new networks."""
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        fewest = min(max(math.ceil(rows.shape[1] / 2), 3), MOST_QUBITS)
        qubits = fewest if self.qubits is None else checks.integer(self.qubits, "qubits", minimum=1)
        batches = math.ceil(len(rows) / checks.integer(self.batch_size, "batch_size", minimum=1))
        scheme = {"layer_rate": self.layer_rate, "gate_rate": self.gate_rate}
        trainer = qcore.GradientTrainer(
            epochs=math.ceil(STEPS / batches) if self.epochs is None else self.epochs,
            batch_size=self.batch_size,
            lr=self.learning_rate,
            schedule="cosine",
            schedule_steps=True,
            progress=self.verbose,
        )
        data = standardized(from_arrays(rows, targets, labels="values", validation=0, test=0), 2 * qubits)
        layers = checks.integer(self.layers, "layers", minimum=1)
        gain = _gain(data.train.x, layers)
        low, high = float(data.train.y.min()), float(data.train.y.max())

        with self._fitting() as (device, _):
            model = Networks(
                device,
                schemes=[scheme] * checks.integer(self.networks, "networks", minimum=1),
                qubits=qubits,
                layers=layers,
                span=(low, max(high, low + math.ulp(abs(low) + 1))),  # A constant target is a valid one.
                arcs=False,
            )
            self.history_ = trainer.fit(
                model, (gain * data.train.x, data.train.y, np.zeros(len(rows), dtype=int))
            )
        self.model_, self.schema_, self._gain = model, data.schema, gain
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The networks' mean for each row, in the targets' own units."""
        rows = self._new_rows(X)
        return self.model_.predict(self._gain * self.schema_.transform(rows))


def _gain(x: np.ndarray, layers: int) -> float:
    """The factor on the rows. More fits noise, and less misses bends.

    Angles add up over the columns and the layers, so few of either need more.
    """
    spread = math.sqrt(x.var(axis=0).sum() or 1)
    return min(1.2 * max(_LAYERS / layers, 1) / spread, 2.0)
