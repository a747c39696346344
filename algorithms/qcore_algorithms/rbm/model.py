"""The restricted Boltzmann machine."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

import qcore
from qcore import checks
from qcore.errors import unknown

from .._devices import opened
from . import partition
from .options import Connectivity
from .partition import Estimate
from .patterns import ring_of_cells

_CENTRE_RATE = 0.05
_ROWS_AT_ONCE = 4096


class RBM(torch.nn.Module):
    """A distribution over visible bits v, with hidden bits h and energy E = -a·v - b·h - vᵀWh.

    It is trained in centred form (Montavon and Müller, 2012): W multiplies each unit's distance from its
    running mean, so that a step in W does not also act as one in the biases. `coefficients` gives W, a, b.

    Args:
        device: Where samples are drawn, or its name.
        visible: The number of visible units, or a sample's shape.
        hidden: The number of hidden units.
        connectivity: "complete" joins every visible unit to every hidden one, and "sparse" a ring of cells.

    Attributes:
        shape: A sample's shape. Methods take a batch of these, or of flat rows.
        joined: Which pairs of a visible and a hidden unit have a weight.
    """

    visible_mean: Tensor
    hidden_mean: Tensor

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        visible: int | Sequence[int] = 16,
        hidden: int = 16,
        connectivity: Connectivity = "complete",
    ) -> None:
        super().__init__()
        lengths = visible if isinstance(visible, Sequence) else [visible]
        self.shape = tuple(checks.integer(length, "visible", minimum=1) for length in lengths)
        self.visible, self.hidden = math.prod(self.shape), checks.integer(hidden, "hidden", minimum=1)
        if connectivity not in (kinds := ("complete", "sparse")):
            raise unknown("connectivity", connectivity, kinds)
        checks.fits_memory(128 * self.visible * self.hidden, f"An RBM of {self.visible} + {hidden} units")
        self.device = opened(device)
        self.config: dict[str, Any] = {"visible": self.shape, "hidden": hidden, "connectivity": connectivity}

        joined = ring_of_cells(self.visible, hidden) | (connectivity == "complete")
        self.joined, self._edges = torch.from_numpy(joined), np.add(np.argwhere(joined), [0, self.visible])
        spread = 0.4 / math.sqrt(self.visible)
        self.weights = torch.nn.Parameter(
            spread * torch.randn(joined.shape, dtype=torch.float64) * self.joined
        )
        self.visible_bias = torch.nn.Parameter(self.weights.new_zeros(self.visible))
        self.hidden_bias = torch.nn.Parameter(self.weights.new_zeros(hidden))
        self.register_buffer("visible_mean", self.weights.new_full([self.visible], 0.5))
        self.register_buffer("hidden_mean", self.weights.new_full([hidden], 0.5))

    @classmethod
    def from_coefficients(
        cls, weights: ArrayLike, a: ArrayLike, b: ArrayLike, device: qcore.Sampler | str = "numpy"
    ) -> "RBM":
        """The complete machine with these W, a and b."""
        given = [torch.tensor(checks.array(values, "The coefficients")) for values in (weights, a, b)]
        shapes = [tuple(values.shape) for values in given]
        if len(shapes[0]) != 2 or shapes[1:] != [shapes[0][:1], shapes[0][1:]]:
            raise qcore.InputError(f"W, a and b must have shapes (v, h), (v,) and (h,), not {shapes}.")
        model = cls(device, visible=shapes[0][0], hidden=shapes[0][1])
        model._set(*given)
        return model

    def coefficients(self) -> tuple[Tensor, Tensor, Tensor]:
        """W, a and b of the energy."""
        weights = self.weights * self.joined
        a, b = self.visible_bias - weights @ self.hidden_mean, self.hidden_bias - self.visible_mean @ weights
        return weights, a, b

    @torch.no_grad()
    def _set(self, weights: Tensor, a: Tensor, b: Tensor) -> None:
        self.weights.copy_(weights)
        self.visible_bias.copy_(a + weights @ self.hidden_mean)
        self.hidden_bias.copy_(b + self.visible_mean @ weights)

    @torch.no_grad()
    def start_from(self, samples: ArrayLike) -> "RBM":
        """Before training, give each visible unit the mean that it has in these samples."""
        rows = self.rows(samples)
        self.visible_mean.copy_((rows.sum(0) + 1) / (len(rows) + 2))
        self.visible_bias.copy_(self.visible_mean.logit())
        return self

    @torch.no_grad()
    def recentre(self, samples: ArrayLike) -> None:
        """Move the running means towards those of these samples. The distribution stays as it is."""
        coefficients = self.coefficients()
        self.hidden_mean.lerp_(self(samples).mean(0), _CENTRE_RATE)
        self.visible_mean.lerp_(self.rows(samples).mean(0), _CENTRE_RATE)
        self._set(*coefficients)

    @torch.no_grad()
    def energy_model(self) -> qcore.EnergyModel:
        """The same energy over spins, visible ones first. Its graph never changes, so embeddings last."""
        weights, a, b = (values.double().numpy() for values in self.coefficients())
        fields = -np.concatenate([a / 2 + weights.sum(1) / 4, b / 2 + weights.sum(0) / 4])
        offset = -(a.sum() + b.sum()) / 2 - weights.sum() / 4
        return qcore.EnergyModel(fields, self._edges, -weights[self.joined.numpy()] / 4, offset)

    def forward(self, samples: ArrayLike) -> Tensor:
        """The probability that each hidden unit is on, given each sample."""
        weights, _, b = self.coefficients()
        return torch.addmm(b, self.rows(samples), weights).sigmoid()

    def free_energy(self, samples: ArrayLike) -> Tensor:
        """-ln Σₕ exp(-E) of each sample."""
        rows, (weights, a, b) = self.rows(samples), self.coefficients()
        return -(rows @ a) - partition.softplus(torch.addmm(b, rows, weights)).sum(1)

    @torch.no_grad()
    def complete(self, samples: ArrayLike) -> Tensor:
        """Each sample, followed by hidden bits drawn given it from torch's generator."""
        return torch.cat([self.rows(samples), self(samples)], dim=1).bernoulli()

    @property
    def is_summable(self) -> bool:
        """Whether one layer is so small that ln Z is exact by default."""
        return partition.is_quick(self.visible, self.hidden)

    @torch.no_grad()
    def exact_states(self, count: int) -> Tensor:
        """Independent whole states from the enumerated distribution, to judge a device's reads by."""
        return partition.exact_states(*self.coefficients(), count)

    @torch.no_grad()
    def log_partition(
        self, exact: bool | None = None, *, chains: int = 100, steps: int = 5000, seed: int = 0
    ) -> Estimate:
        """ln Z: exact by default where that is quick, else by annealed importance sampling on the CPU."""
        coefficients = self.coefficients()
        if self.is_summable if exact is None else exact:
            return Estimate(partition.exact(*coefficients), 0.0)
        chains, steps = checks.integer(chains, "chains", minimum=2), checks.integer(steps, "steps", minimum=1)
        base = self.visible_mean.logit(eps=1e-3)
        return partition.annealed(*coefficients, base, chains=chains, steps=steps, seed=seed)

    @torch.no_grad()
    def log_likelihood(self, samples: ArrayLike, log_partition: float | None = None) -> np.ndarray:
        """ln P of each sample of bits. Give ln Z to save working it out again."""
        free = torch.cat([self.free_energy(rows) for rows in self.bits(samples).split(_ROWS_AT_ONCE)])
        return -free.numpy() - (self.log_partition().value if log_partition is None else log_partition)

    def sample(self, count: int, *, sweeps: int | None = None) -> np.ndarray:
        """New samples of bits, drawn by the device."""
        bits = self.device.sample(self.energy_model(), shots=count, sweeps=sweeps).bits
        return bits[:, : self.visible].reshape(count, *self.shape)

    def reconstruct(self, samples: ArrayLike, *, shots: int = 100) -> np.ndarray:
        """The samples, with each NaN replaced by the probability that it is on, given the other bits."""
        filled = np.array(samples, dtype=np.float64)
        missing = np.isnan(filled)
        rows = self.bits(np.where(missing, 0, filled)).numpy()
        model, missing = self.energy_model(), missing.reshape(rows.shape)
        # Samples with the same gaps share a graph, so they go to the device as one batch.
        for gaps in np.unique(missing[missing.any(axis=1)], axis=0):
            alike = (missing == gaps).all(axis=1)
            known = dict(zip(np.flatnonzero(~gaps), rows[alike].T[~gaps]))
            bits = self.device.sample(model.clamp(known), shots=shots).bits
            rows[alike] = bits[..., : self.visible].mean(axis=-2)
        return rows.reshape(filled.shape)

    def rows(self, samples: Any) -> Tensor:
        """A batch of samples as a matrix, with a column for each visible unit."""
        if not isinstance(samples, Tensor):
            samples = torch.from_numpy(
                np.require(checks.array(samples, "The samples"), requirements=["C", "W"])
            )
        shape = samples.shape[1:]
        either_is_flat = 1 in (len(shape), len(self.shape))
        if shape != self.shape and not (shape and either_is_flat and shape.numel() == self.visible):
            raise qcore.InputError(
                f"Expected a batch of samples of shape {self.shape} each, not {tuple(samples.shape)}."
            )
        return samples.flatten(1).to(self.weights.dtype)

    def bits(self, samples: ArrayLike) -> Tensor:
        """As `rows`, for samples that must be 0 or 1 throughout."""
        rows = self.rows(samples)
        if len(strange := rows[(rows != 0) & (rows != 1)]):
            raise qcore.InputError(f"The samples must be bits, 0 or 1, and one has {strange[0].item():g}.")
        return rows
