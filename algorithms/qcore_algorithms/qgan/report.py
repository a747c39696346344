"""The pictures of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import qcore
from qcore.runs import plots

from .grid import Grid
from .model import QGAN
from .targets import marginals, plane

_MOST_LOCALITIES = 8


def blocks(
    model: QGAN,
    histories: Sequence[qcore.History],
    metrics: Mapping[str, Any],
    distributions: tuple[np.ndarray, np.ndarray],
    samples: np.ndarray,
) -> list[plots.Block]:
    """The target beside the generated distribution, and the course of the games."""
    grid, history = model.grid, histories[metrics["kept_start"] - 1]
    named = dict(zip(("Target", "Generated"), distributions))
    divergences = {f"start {start}": each.curve("kl") for start, each in enumerate(histories, 1)}
    choice = (
        f"Start {metrics['kept_start']} is kept, with its last weights, because its discriminator's loss on "
        "the training data was highest over the last tenth of the epochs. KL takes no part in training."
    )
    losses = {"generator": history.curve("loss"), "discriminator": history.curve("discriminator_loss")}
    balance = "" if model.is_wasserstein else "At equilibrium they are ln 2 ≈ 0.69 and 2 ln 2 ≈ 1.39."
    return [
        *(_planes(grid, named, samples) if len(grid.bits) > 1 else []),
        _first_axis(grid, named),
        plots.lines(
            "KL from the target",
            divergences | {"uniform": metrics["kl_uniform"]},
            x="epoch",
            y="KL(generated ‖ target), nats",
            log="y",
            caption=choice,
        ),
        plots.lines("Losses", losses, x="epoch", y="loss", caption=balance),
        _pauli_weights(history, grid.qubits),
        plots.Text(
            "How to read the figures",
            "KL is the Kullback–Leibler divergence from the target, in nats: 0 is a perfect match. "
            "For comparison, KL uniform is that of a flat distribution, and KL independent that of "
            "the target without its correlations. Total variation is the share of probability that is "
            "in the wrong cell.",
        ),
    ]


def simulated(device: str) -> plots.Text:
    """Says where the figures come from, when that is not the device as it was opened."""
    return plots.Text(
        "How the figures were measured",
        f"The samples are the device's own. All else about the generated distribution comes from the "
        f"trained angles, simulated without shots on {device}.",
    )


def _planes(grid: Grid, named: Mapping[str, np.ndarray], samples: np.ndarray) -> list[plots.Plot]:
    tables = {name: plane(grid, probabilities) for name, probabilities in named.items()}
    top = max(table.max() for table in tables.values())
    labels = {"xlabel": "axis 1", "ylabel": "axis 2"}

    def picture(title: str, table: np.ndarray, scale: float | None, caption: str = "") -> plots.Plot:
        def draw(axes: Any) -> None:
            mesh = axes.pcolormesh(*grid.axes[:2], table.T, cmap="Blues", vmin=0, vmax=scale, rasterized=True)
            axes.figure.colorbar(mesh, label="probability" if scale else "samples")
            axes.set(**labels)
            axes.grid(False)

        return plots.Plot(title, draw, caption)

    drawn = picture("Samples", plane(grid, grid.counts(samples)), None, f"Counts in {len(samples):,} shots.")
    return [*(picture(name, table, top) for name, table in tables.items()), drawn]


def _first_axis(grid: Grid, named: Mapping[str, np.ndarray]) -> plots.Plot:
    series = {name.lower(): (grid.axes[0], marginals(grid, each)[0]) for name, each in named.items()}
    return plots.lines("Along the first axis", series, x="axis 1", y="probability")


def _pauli_weights(history: qcore.History, qubits: int) -> plots.Plot:
    shown = np.unique(np.linspace(1, qubits, _MOST_LOCALITIES).round().astype(int))
    return plots.lines(
        "The discriminator's Pauli weights",
        {f"on {k} qubit{'s' if k > 1 else ''}": history.curve(f"{k}-local") for k in shown},
        x="epoch",
        y="root mean square weight",
        log="y",
        caption="The generator minimises a sum of Z strings that the discriminator sets. "
        "The weights of the local strings keep its gradient from vanishing.",
    )
