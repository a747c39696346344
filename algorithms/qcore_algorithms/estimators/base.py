"""What the estimators share: a device, a seed, and the checks of their input."""

import multiprocessing
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import qcore
from qcore.data import Dataset, Principal, Standardize

MOST_QUBITS = 8
# torch has one stream per process, so fits in several threads would spoil each other's seeds.
_TORCH_STREAM = threading.RLock()


@dataclass(kw_only=True, repr=False, eq=False)
class DeviceEstimator(BaseEstimator, ABC):
    """An estimator whose circuits or samples come from a qcore device.

    Attributes:
        device: A device's name, which each fit opens anew, or an open device, which is used as it is.
        device_options: Keywords for `qcore.device`, such as `shots`, `noise` or `budget`.
        random_state: Fixes the first weights, the shuffles, and the stream of a device given by name.
    """

    device: qcore.Sampler | str = "numpy"
    device_options: Mapping[str, Any] | None = None
    random_state: int | np.random.RandomState | None = None

    @abstractmethod
    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from these rows alone, whatever was fitted before."""

    @contextmanager
    def _fitting(self) -> Iterator[tuple[qcore.Sampler, int]]:
        """The device and the seed of one fit, which leaves torch's own stream as it was."""
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        device = self._open(seed)
        with _TORCH_STREAM, torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            yield device, seed

    def _open(self, seed: int) -> qcore.Sampler:
        if isinstance(self.device, str):
            options: dict[str, Any] = {"seed": seed, **(self.device_options or {})}
            device = qcore.device(self.device, **options)
            is_unnamed = options.get("budget") is not None and not qcore.Budget.of(options["budget"]).name
            if device.capabilities.paid and is_unnamed and multiprocessing.parent_process():
                raise qcore.BudgetError(
                    "Each worker process would spend the whole budget. Add name=NAME, so that they share it."
                )
            return device
        if not isinstance(self.device, qcore.Sampler):
            raise qcore.InputError(f"device takes a qcore device or its name, not {self.device!r}.")
        if self.device_options:
            raise qcore.InputError("device_options open a device by its name, and this one is open already.")
        return self.device

    def _new_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


def standardized(data: Dataset, room: int) -> Dataset:
    """Standardised columns or, if there is no `room` for them all, their first principal components."""
    return data.prepare(Standardize(), *([Principal(room)] if data.shape[0] > room else []))
