"""Preprocessing that is fitted on the training split and saved with the model."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qcore import checks
from qcore.errors import InputError

_ENOUGH = 2000  # Samples, to find a typical one.


class Step(ABC):
    """A dataclass of arrays and plain values that maps a batch of samples."""

    def fit(self, x: np.ndarray) -> Self:
        """A step that has learnt what it needs from the training samples."""
        return self

    @abstractmethod
    def __call__(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Resize(Step):
    """Resizes images, as `resize` does."""

    size: int | tuple[int, int]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return resize(x, self.size)


@dataclass(frozen=True, eq=False)
class Standardize(Step):
    """Gives each feature mean 0 and variance 1. A constant feature is only shifted."""

    mean: np.ndarray | None = None
    scale: np.ndarray | None = None

    def fit(self, x: np.ndarray) -> Self:
        return type(self)(x.mean(axis=0), np.where(self.varies(x), x.std(axis=0), 1.0))

    @staticmethod
    def varies(x: np.ndarray) -> np.ndarray:
        """Whether each feature differs between samples by more than rounding."""
        return np.ptp(x, axis=0) > 1e-12 * abs(x.mean(axis=0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.mean) / self.scale


@dataclass(frozen=True, eq=False)
class Center(Step):
    """Subtracts the mean sample, and shrinks all features alike until their sizes sum to at most `total`."""

    total: float = math.inf
    mean: np.ndarray | None = None
    scale: float = 1.0

    def fit(self, x: np.ndarray) -> Self:
        mean, some = x.mean(axis=0), x[:: len(x) // _ENOUGH + 1]
        total = float(abs(some - mean).sum()) / len(some)
        return replace(self, mean=mean, scale=max(1.0, total / self.total))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.mean) / self.scale


@dataclass(frozen=True)
class MinMax(Step):
    """Stretches each sample's own values to [0, 1]. A constant sample becomes zeros."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        axes = tuple(range(1, x.ndim))
        span = np.ptp(x, axis=axes, keepdims=True)
        return (x - x.min(axis=axes, keepdims=True)) / np.where(span > 0, span, 1.0)


@dataclass(frozen=True)
class Ink(Step):
    """Takes images' background to 0, and their ink to 1, whether that is darker or lighter.

    The background is the median of the training images' margins. Light ink on black, from 0 to 1, is
    unchanged.
    """

    background: float = 0.0
    contrast: float = 1.0

    def fit(self, x: np.ndarray) -> Self:
        if x.ndim != 3:
            raise InputError(f"Only images of shape (n, height, width) have ink, not {x.shape}.")
        margin, (down, across) = np.ones(x.shape[1:], bool), (math.ceil(side / 8) for side in x.shape[1:])
        margin[down:-down, across:-across] = False
        pixels = _flat(x[:: len(x) // _ENOUGH + 1])
        papers = np.median(pixels[:, margin.ravel()], axis=1)
        background = float(np.median(papers))
        reaches = abs(pixels - background).max(axis=1)
        # Most images may be blank, and a few may have a hot pixel.
        contrast = float(np.quantile(reaches[reaches > 0], 0.95)) if reaches.any() else 1.0
        return type(self)(background, contrast if pixels.mean() >= papers.mean() else -contrast)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.background) / self.contrast


@dataclass(frozen=True)
class Binarize(Step):
    """Gives 1 for each value above `threshold`, and 0 for the rest."""

    threshold: float = 0.5

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x > self.threshold).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Principal(Step):
    """Flattens each sample, and keeps at most its first `count` principal components."""

    count: int
    mean: np.ndarray | None = None
    axes: np.ndarray | None = None

    def fit(self, x: np.ndarray) -> Self:
        from sklearn.decomposition import PCA

        flat = _flat(x)
        found = PCA(min(self.count, *flat.shape), random_state=0).fit(flat)
        return replace(self, mean=found.mean_, axes=found.components_.T)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (_flat(x) - self.mean) @ self.axes


@dataclass(frozen=True)
class Straighten(Step):
    """Centres each image's ink, shears its slant away, and zooms it to a common height.

    `spread` is the ink's vertical deviation afterwards, over half the height. Each image's least value
    is its background, and becomes zero.
    """

    spread: float = 0.45

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if x.ndim != 3:
            raise InputError(f"Only images of shape (n, height, width) can be straightened, not {x.shape}.")
        result, rows = x - x.min(axis=(1, 2), keepdims=True), max(1, 2**18 // (x.shape[1] * x.shape[2]))
        for start in range(0, len(x), rows):
            result[start : start + rows] = self._warped(result[start : start + rows])
        return result

    def _warped(self, ink: np.ndarray) -> np.ndarray:
        import torch
        from torch.nn.functional import affine_grid, grid_sample

        v, u = np.meshgrid(*((np.arange(n) + 0.5) * 2 / n - 1 for n in ink.shape[1:]), indexing="ij")
        sums = _flat(np.stack([np.ones_like(u), u, v, u * v, v * v])) @ _flat(ink).T
        across, down, uv, vv = sums[1:] / np.where(sums[0] > 0, sums[0], 1.0)
        variance = vv - down**2 + 1 / (3 * ink.shape[1] ** 2)  # A pixel's own, so that one row has a height.
        zoom, slant = np.sqrt(variance) / self.spread, (uv - across * down) / variance
        maps = np.stack([zoom, slant * zoom, across, 0 * zoom, zoom, down], axis=1).reshape(-1, 2, 3)
        images = torch.from_numpy(ink)[:, None]
        grid = affine_grid(torch.from_numpy(maps), list(images.shape), align_corners=False)
        return grid_sample(images, grid, align_corners=False)[:, 0].numpy()


@dataclass(frozen=True)
class Amplitudes(Step):
    """Flattens each sample, pads it with zeros to 2^qubits values, and scales it to length 1.

    A `constant` is put before the sample's own values. A sample of zeros alone becomes |0…0⟩.
    """

    qubits: int
    constant: float | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        flat, first = _flat(x), int(self.constant is not None)
        if (count := first + flat.shape[1]) > 2**self.qubits:
            raise InputError(f"{self.qubits} qubits hold {2**self.qubits} amplitudes, not {count}.")
        checks.fits_memory(8 * len(x) * 2**self.qubits, f"Encoding {len(x)} samples on {self.qubits} qubits")
        vectors = np.zeros((len(x), 2**self.qubits))
        vectors[:, :first], vectors[:, first:count] = self.constant or 0, flat
        vectors[~vectors.any(axis=1), 0] = 1
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


STEPS: dict[str, type[Step]] = {
    step.__name__: step
    for step in (Amplitudes, Binarize, Center, Ink, MinMax, Principal, Resize, Standardize, Straighten)
}


def _flat(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), math.prod(x.shape[1:]))


def resize(images: ArrayLike, size: int | tuple[int, int]) -> np.ndarray:
    """Images of shape (n, height, width) at another size: bilinear, and antialiased when shrinking."""
    images = np.asarray(images, dtype=np.float64)
    height, width = np.broadcast_to(size, 2)
    if images.ndim != 3:
        raise InputError(f"Only images of shape (n, height, width) can be resized, not {images.shape}.")
    if min(height, width) < 1:
        raise InputError(f"An image's size must be at least 1, not {size}.")
    checks.fits_memory(8 * len(images) * int(height) * int(width), f"Resizing {len(images)} images")
    return _resampling(images.shape[1], height) @ images @ _resampling(images.shape[2], width).T


def _resampling(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix of a triangle filter as wide as the larger of the two pixels."""
    centres = (np.arange(new) + 0.5) * old / new
    weights = np.maximum(0, 1 - abs(np.arange(old) + 0.5 - centres[:, None]) / max(1, old / new))
    return weights / weights.sum(axis=1, keepdims=True)
