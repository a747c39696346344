"""Randomised smoothing (Cohen, Rosenfeld and Kolter, 2019)."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import bdtr
from torch import Tensor

import qcore
from qcore import checks
from qcore.data import Center, Ink, Schema, Standardize
from qcore.progress import Progress

from . import bounds
from .certificates import Certificates, Certifier, lead

_SELECTION_DRAWS = 100
_GRADIENT_DRAWS, _ESTIMATE_DRAWS = 8, 50
_BATCH_VALUES = 2**18


class GaussianSmoothing(Certifier):
    """The class that a classifier gives most often when Gaussian noise is added to its raw input.

    Args:
        classifier: A torch module or function from a batch of tensors to scores, or anything with a
            `predict` from a batch of arrays to class numbers, which then casts the votes. A module runs in
            evaluation mode.
        classes: How many classes there are.
        sigma: The noise's standard deviation, in the input's own units.
        schema: The classifier's preprocessing. It runs after the noise, so radii stay in the raw input.
        draws: The votes behind a certificate. The class is chosen by 100 others.
        alpha: The chance that a certificate is wrong.
        seed: Fixes the noise.
    """

    def __init__(
        self,
        classifier: Any,
        classes: int,
        sigma: float = 0.5,
        *,
        schema: Schema | None = None,
        draws: int = 1000,
        alpha: float = 0.001,
        seed: int | None = None,
    ) -> None:
        super().__init__(draws, alpha)
        if not 0 < sigma < math.inf:
            raise qcore.InputError(f"sigma must be a positive number, not {sigma}.")
        self.classifier, self.sigma, self.schema = classifier, sigma, schema
        self.classes = checks.integer(classes, "classes", minimum=2)
        self.rng = np.random.default_rng(seed)

    def predict(self, x: ArrayLike) -> np.ndarray:
        return self._votes(self._points(x), self.draws).argmax(1)

    def certify(self, x: ArrayLike) -> Certificates:
        points = self._points(x)
        classes = self._votes(points, _SELECTION_DRAWS).argmax(1)
        votes = self._votes(points, self.draws)[np.arange(len(points)), classes]
        top = bounds.clopper_pearson(votes, self.draws, self.alpha)
        radii = bounds.gaussian_radius(top, 1 - top, self.sigma)
        return Certificates.where_positive(classes, radii, "L2 norm in the raw input")

    def _points(self, x: ArrayLike) -> Tensor:
        points = checks.array(x, "The samples")
        if points.ndim < 2:
            raise qcore.InputError(f"Expected a batch of samples, not shape {points.shape}.")
        return torch.tensor(points)

    def _noise(self, points: Tensor, draws: int, label: str) -> Iterator[tuple[Tensor, Tensor]]:
        """So many draws for each point, in batches that fit the cache: each draw's owner, and its noise."""
        total, rows = len(points) * draws, max(1, _BATCH_VALUES // math.prod(points.shape[1:]))
        with Progress(label, total) as progress:
            for start in range(0, total, rows):
                owners = torch.arange(start, min(start + rows, total)) // draws
                noise = self.rng.standard_normal((len(owners), *points.shape[1:]))
                yield owners, torch.from_numpy(noise).mul_(self.sigma)
                progress.update(start)

    def _votes(self, points: Tensor, draws: int) -> np.ndarray:
        votes = np.zeros((len(points), self.classes), dtype=int)
        for owners, noise in self._noise(points, draws, "Voting"):
            np.add.at(votes, (owners.numpy(), self._labels(noise.add_(points[owners]))), 1)
        return votes

    def _prepared(self, x: Tensor) -> Tensor:
        if self.schema is None or (not self.schema.steps and x.shape[1:] == self.schema.shape):
            return x
        prepared = torch.from_numpy(self.schema.transform(x.detach().numpy()))
        only_scales = all(isinstance(step, Center | Ink | Standardize) for step in self.schema.steps)
        if x.requires_grad and only_scales:
            return prepared + slopes(self.schema) * (x - x.detach())
        return prepared

    @torch.no_grad()
    def _labels(self, x: Tensor) -> np.ndarray:
        if not hasattr(self.classifier, "predict"):
            return self._scores(x).argmax(1).numpy()
        with _evaluating(self.classifier):
            labels = np.asarray(self.classifier.predict(self._prepared(x).numpy()))
        if labels.shape != x.shape[:1] or not np.isin(labels, range(self.classes)).all():
            raise qcore.InputError(f"predict must give each sample a class number below {self.classes}.")
        return labels.astype(int)

    def _scores(self, x: Tensor) -> Tensor:
        """The classifier's scores or, if it has none, its votes."""
        if not callable(self.classifier):
            return torch.eye(self.classes, dtype=x.dtype)[self._labels(x)]
        weights = next(self.classifier.parameters(), x) if isinstance(self.classifier, torch.nn.Module) else x
        with _evaluating(self.classifier):
            scores = torch.as_tensor(self.classifier(self._prepared(x).to(weights.dtype)))
        if scores.ndim < 2 or scores.shape[-1] != self.classes or scores.isnan().any():
            raise qcore.InputError(f"The classifier must give each sample {self.classes} scores, none NaN.")
        return scores.reshape(len(x), -1, self.classes)[:, -1]  # Of several exits' scores, the last.

    def _slope(self, points: Tensor, classes: Tensor) -> Tensor:
        """By autograd where that reaches the input; otherwise by Stein's identity, ∇E[f] ∝ E[f·noise]."""
        probe = points[:1].clone().requires_grad_()
        scores = self._scores(probe)
        exact = (
            scores.requires_grad
            and torch.autograd.grad(scores.sum(), probe, allow_unused=True)[0] is not None
        )
        estimate: Callable[..., Tensor] = self._differentiated if exact else self._estimated
        slope = torch.zeros_like(points)
        for owners, noise in self._noise(points, _GRADIENT_DRAWS if exact else _ESTIMATE_DRAWS, "Searching"):
            slope.index_add_(0, owners, estimate(points[owners], noise, classes[owners]))
        return slope

    def _differentiated(self, points: Tensor, noise: Tensor, classes: Tensor) -> Tensor:
        noisy = (points + noise).requires_grad_()
        return torch.autograd.grad(lead(self._scores(noisy), classes).sum(), noisy)[0]

    @torch.no_grad()
    def _estimated(self, points: Tensor, noise: Tensor, classes: Tensor) -> Tensor:
        rise = lead(self._scores(points + noise), classes) - lead(self._scores(points - noise), classes)
        return torch.einsum("n,n...->n...", rise.double(), noise)

    def _loses(self, points: Tensor, classes: np.ndarray, alpha: float) -> np.ndarray:
        """A few votes pick each point's rival. Unless that is far behind, many more go to a sign test."""
        rows, votes = np.arange(len(points)), self._votes(points, _SELECTION_DRAWS)
        close = votes[rows, classes] < 0.7 * _SELECTION_DRAWS
        votes[rows, classes] = -1
        rivals = votes.argmax(1)
        votes[close] = self._votes(points[close], max(self.draws, 1000))
        own, other = votes[rows, classes], votes[rows, rivals]
        return close & (bdtr(own, own + other, 0.5) < alpha)


def slopes(schema: Schema) -> Tensor:
    """Each feature's gain under a preprocessing that only shifts and scales it."""
    zero = np.zeros((1, *schema.shape))
    return torch.from_numpy(schema.transform(zero + 1) - schema.transform(zero))


@contextmanager
def _evaluating(classifier: Any) -> Iterator[None]:
    """In training mode, a batch norm would tie the votes together, and learn from the test samples."""
    modules = classifier.modules() if isinstance(classifier, torch.nn.Module) else ()
    training = [module for module in modules if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True
