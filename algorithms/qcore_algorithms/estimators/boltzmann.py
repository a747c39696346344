"""The restricted Boltzmann machine as a transformer and a density."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qcore import checks

from ..rbm import RBM, Options, fit
from ..rbm.options import MOST_HIDDEN, Connectivity, Sampling
from .base import DeviceEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class BoltzmannMachine(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DeviceEstimator):
    """The machine of `qcore run rbm`, sampled by an annealer or a gate device. None means its default.

    Attributes:
        hidden: The number of hidden units: by default one for each column, up to 128.
        threshold: Values above this are on: by default 0.5 if all lie in [0, 1], and otherwise each
            column's mean.
        connectivity, sampling, reads, sweeps, epochs, batch_size, learning_rate, weight_decay: As the
            command's options.
        verbose: Whether to show a progress bar.
        model_: The fitted `RBM`.
        threshold_: The threshold of each column.
        history_: The fit's `qcore.History`.
    """

    hidden: int | None = None
    threshold: float | None = None
    connectivity: Connectivity = Options.connectivity
    sampling: Sampling | None = None
    reads: int | None = None
    sweeps: int | None = None
    epochs: int | None = None
    batch_size: int = Options.batch_size
    learning_rate: float | None = None
    weight_decay: float | None = None
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train a new machine. `y` is ignored."""
        rows = validate_data(self, X, dtype=np.float64)
        visible, threshold = rows.shape[1], self._threshold(rows)
        hidden = min(visible, MOST_HIDDEN) if self.hidden is None else self.hidden
        settings = {name: getattr(self, name) for name in ("sampling", "sweeps", "epochs", "batch_size")}
        settings |= {"lr": self.learning_rate, "weight_decay": self.weight_decay, "progress": self.verbose}
        with self._fitting() as (device, _):
            model = RBM(device, visible=visible, hidden=hidden, connectivity=self.connectivity)
            shots = device.shots if self.reads is None else self.reads
            self.history_ = fit(model, (rows > threshold).astype(float), shots=shots, **settings)
        self.model_, self.threshold_, self._n_features_out = model, threshold, hidden
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The probability that each hidden unit is on, given each row."""
        bits = self._bits(X)
        return self.model_(bits).numpy(force=True)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """ln P of each row's bits: exact if one layer is small, else by annealed importance sampling."""
        bits = self._bits(X)
        return self.model_.log_likelihood(bits)

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean of `score_samples`, by which a search ranks machines."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1) -> np.ndarray:
        """New rows of bits, drawn by the device."""
        check_is_fitted(self)
        return self.model_.sample(checks.integer(n_samples, "n_samples", minimum=1))

    def _threshold(self, rows: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            return np.full(rows.shape[1], checks.number(self.threshold, "threshold"))
        return np.full(rows.shape[1], 0.5) if rows.min() >= 0 and rows.max() <= 1 else rows.mean(axis=0)

    def _bits(self, X: ArrayLike) -> np.ndarray:
        return (self._new_rows(X) > self.threshold_).astype(float)
