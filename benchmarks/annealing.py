"""Simulated annealing beside dwave-samplers, at equal reads and sweeps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite


@dataclass(frozen=True)
class Job:
    """A spin glass. `degree` is each spin's mean number of couplings; None couples every pair."""

    spins: int
    degree: int | None
    gaussian: bool
    reads: int
    sweeps: int
    seed: int

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fields, edges and couplings. Only a Gaussian glass has fields."""
        rng = np.random.default_rng(self.seed)
        edges = np.column_stack(np.triu_indices(self.spins, 1))
        if self.degree is not None:
            edges = edges[np.sort(rng.choice(len(edges), self.spins * self.degree // 2, replace=False))]
        couplings = rng.normal(size=len(edges))
        return (
            rng.normal(size=self.spins) * self.gaussian,
            edges,
            couplings if self.gaussian else np.sign(couplings),
        )

    def __str__(self) -> str:
        graph = "complete" if self.degree is None else f"degree {self.degree}"
        weights = "Gaussian" if self.gaussian else "±1"
        return f"{self.spins:,} spins, {graph}, {weights}, {self.reads} reads × {self.sweeps:,} sweeps"


def _step(anneal: Callable[[int], np.ndarray], reads: int, is_ours: bool) -> Step:
    """Summarises the energies that `anneal` gives. A few reads cannot show their spread, so 16 others do."""
    spread = anneal(16).std() if reads < 16 else None

    def step() -> dict[str, Any]:
        energies = anneal(reads)
        error = (energies.std() if spread is None else spread) / reads**0.5
        return {"mean": energies.mean(), "error": error, "is_ours": is_ours}

    return step


def _qcore(job: Job, precision: str) -> Step:
    import qcore

    model, device = qcore.EnergyModel(*job.arrays()), qcore.device("numpy", seed=job.seed)
    return _step(
        lambda reads: device.minimize(model, shots=reads, sweeps=job.sweeps).energies, job.reads, True
    )


def _dwave(job: Job, precision: str) -> Step:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    fields, edges, couplings = job.arrays()
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(fields, (*edges.T, couplings), 0, "SPIN")
    sample = partial(SimulatedAnnealingSampler().sample, model, num_sweeps=job.sweeps, seed=job.seed)
    return _step(lambda reads: sample(num_reads=reads).record.energy, job.reads, False)


def _no_worse(first: Mapping[str, Any], second: Mapping[str, Any], precision: str) -> bool:
    """Whether our mean energy is below the peer's, or above it by less than three standard errors."""
    ours, peer = (first, second) if first["is_ours"] else (second, first)
    return ours["mean"] <= peer["mean"] + 3 * np.hypot(ours["error"], peer["error"]) + 1e-9


def _jobs(seed: int) -> dict[str, Callable[[], Job]]:
    shapes = {
        "sparse50": (50, 4, True, 128, 1000),
        "sparse680": (680, 14, False, 128, 1000),
        "gaussian680": (680, 14, True, 100, 1000),
        "sparse5000": (5000, 6, False, 64, 500),
        "middling1000": (1000, 100, True, 100, 300),
        "dense50": (50, None, True, 128, 1000),
        "dense500": (500, None, True, 64, 300),
        "dense5000": (5000, None, False, 32, 50),
        "sparse_ten": (680, 14, True, 10, 1000),
        "sparse_once": (680, 14, True, 1, 1000),
        "dense_once": (200, None, True, 1, 1000),
    }
    return {name: partial(Job, *shape, seed) for name, shape in shapes.items()}


ENGINES = [Engine(OURS, _qcore), Engine("dwave-samplers", _dwave, ("dimod", "dwave"))]
SUITES = (Suite("annealing", "Simulated annealing", _jobs, ENGINES, _no_worse),)
