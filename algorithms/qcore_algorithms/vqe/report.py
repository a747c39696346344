"""The report: the problem, the gradient bounds, the descent, and the reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import qcore
from qcore.bounds import AssumptionError, Bounds
from qcore.runs import plots

from .problems import Problem


def forecast(bounds: Bounds | AssumptionError) -> str:
    """What is known of the gradients before the first step."""
    if isinstance(bounds, AssumptionError):
        return f"No gradient bounds. {bounds}"
    return (
        f"Gradient bounds: over random angles the energy has variance {bounds.variance}, "
        f"between {bounds.lower} and {bounds.upper}. {bounds.verdict()}"
    )


def blocks(
    problem: Problem,
    metrics: Mapping[str, Any],
    reads: Mapping[str, np.ndarray],
    bounds: Bounds | AssumptionError | None = None,
    history: qcore.History | None = None,
) -> list[plots.Block]:
    """An annealer's run has neither `bounds` nor `history`."""
    size = f"It has {len(problem.hamiltonian.terms):,} Pauli terms on {problem.width} qubits."
    found: list[plots.Block] = [plots.Text("The Hamiltonian", f"{problem.source} {size}")]
    if history is not None:
        found.append(_descent(history, metrics["exact_energy"]))
    if reads:
        shares = {name: _shares(energies) for name, energies in reads.items()}
        caption = "The share of reads at or below each energy."
        found.append(plots.lines("Reads", shares, x="energy", y="share", caption=caption))
    if isinstance(bounds, Bounds):
        found.append(
            plots.table("Gradient bounds before training", bounds.term_rows(), caption=forecast(bounds))
        )
    elif bounds is not None:
        found.append(plots.Text("Gradient bounds before training", forecast(bounds)))
    return found


def _descent(history: qcore.History, exact: float | None) -> plots.Block:
    curves = {"lowest start": history.curve("energy"), "mean of the starts": history.curve("loss")}
    caption = "Each start is a set of first angles. Energies are in the Hamiltonian's own units."
    if exact is None:
        return plots.lines("Descent", curves, x="step", y="energy", caption=caption)
    errors = {name: (steps, np.abs(np.subtract(values, exact))) for name, (steps, values) in curves.items()}
    return plots.lines(
        "Descent", errors, x="step", y="distance from the ground energy", log="y", caption=caption
    )


def _shares(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, counts = np.unique(energies, return_counts=True)
    return levels, counts.cumsum() / len(energies)
