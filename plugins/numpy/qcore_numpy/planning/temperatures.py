"""The temperatures through which chains go, chosen from a model's own scales."""

import math
from typing import NamedTuple

import numpy as np

from qcore.backend import EnergyJob
from qcore_numpy.kernels.spins import Schedule

ANNEALING_SWEEPS, CHAIN_SWEEPS, MOST_RUNGS = 1000, 10, 16
# A tempered chain gets more than the least number of sweeps, up to this many vector updates.
_SMALL_CHAIN = 3_000_000


class Scales(NamedTuple):
    """For each row and spin: |h|, ΣJ, Σ|J| and ΣJ²."""

    fields: np.ndarray
    signed: np.ndarray
    sums: np.ndarray
    squares: np.ndarray


def cooling(job: EnergyJob, scales: Scales) -> Schedule:
    """From where the most strongly coupled spin melts to where the weakest freezes, then a quench."""
    squares, signed = scales.squares, scales.signed
    strongest = np.maximum(squares, 1e-6 * (squares + scales.fields**2)).max(axis=1, keepdims=True) + 1e-24
    # Couplings of random signs add up as √ΣJ². Attractive ones add up in full, so they melt later. Repulsive
    # ones, which constraints give, cancel and leave barriers as low as one coupling, so they freeze later.
    hot = 1.1 / np.maximum(np.sqrt(strongest[:, 0]), -0.7 / job.size * signed.sum(axis=1))
    counted = np.where(squares > 1e-6 * strongest, squares, strongest)
    repulsion = np.maximum(signed, 0) ** 2 / (scales.sums + 1e-300)
    cold = np.maximum(8 / np.sqrt(counted), 4 * repulsion / counted).max(axis=1)
    if job.initial is not None:
        hot = cold * (hot / cold) ** job.reheat
    sweeps = job.sweeps or ANNEALING_SWEEPS
    quench, tail = min(3, -(-sweeps // 4)), sweeps // 16
    knots = np.full((len(cold), 5), 1e25)
    knots[:, 0], knots[:, 1], knots[:, 2] = hot, cold, 8 * cold
    return Schedule(
        knots, np.array([sweeps - tail - quench, tail, 0, quench]), np.ones((len(knots), 1)), False
    )


def equilibrating(job: EnergyJob, beta: float, scales: Scales) -> Schedule:
    """Given starting states, plain sweeps. Otherwise a ladder from a β at which chains mix at once."""
    rows, count = job.h.shape
    knots = np.full((rows, 3), min(max(beta, 1e-25), 1e25))
    if job.initial is not None:
        return Schedule(knots, np.array([0, job.sweeps or CHAIN_SWEEPS]), np.ones((rows, 1)), True)
    # Dobrushin's condition.
    knots[:, 0] = np.minimum(knots[:, 0], 0.8 / (scales.sums.max(axis=1) + 1e-300))
    # The energy's spread falls from `spread` as about √(n/2)/β. Rungs lie one spread apart.
    spread = np.sqrt((scales.fields**2 + scales.squares / 2).sum(axis=1, keepdims=True)) + 1e-12
    hot, cold = np.hsplit(np.arcsinh(knots[:, :2] * spread / math.sqrt(count / 2)), 2)
    rungs = min(1 + math.ceil(math.sqrt(count / 2) * (cold - hot).max()), MOST_RUNGS)
    ladder = np.sinh(cold - (cold - hot) * np.linspace(0, 1, rungs)[::-1]) / np.sinh(cold)
    affordable = _SMALL_CHAIN // (rungs * (20 * count + job.edges.size))
    sweeps = job.sweeps or 20 + min(max(affordable, 20 * (rungs - 1)), 100 * (rungs - 1))
    return Schedule(knots, np.array([sweeps // 4, sweeps - sweeps // 4]), ladder, True)
