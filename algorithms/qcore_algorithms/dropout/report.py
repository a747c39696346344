"""The report's plots."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import qcore
from qcore.data import Dataset
from qcore.runs import plots

from .model import Networks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def blocks(
    models: Mapping[str, Networks],
    histories: Mapping[str, qcore.History],
    metrics: Mapping[str, Any],
    data: Dataset,
) -> list[plots.Block]:
    """The fitted functions, the learning curves, and error against rate."""
    error, key = ("cross-entropy", "test_loss") if data.classes else ("mean squared error", "test_mse")
    found: list[plots.Block] = [_fits(models, data)] if data.shape == (1,) and not data.classes else []
    if "sweep" in metrics:
        series = _by_strategy(metrics["sweep"]) | {"no dropout": metrics[f"{key}_without"]}
        caption = "Each point is the mean of a few runs. No setting is chosen from this plot."
        found.append(
            plots.lines(
                "Error against rate",
                series,
                x="share of gates dropped",
                y=f"test {error}",
                log="y",
                caption=caption,
            )
        )
    if "folds" in metrics:
        caption = "On folds of the training samples. The run goes on with the lowest."
        series = _by_strategy(metrics["folds"])
        found.append(
            plots.lines(
                "Cross-validation", series, x="share of gates dropped", y=error, log="y", caption=caption
            )
        )
    caption = f"The {error} at each step, with that step's gates dropped, averaged over the runs."
    return [*found, plots.curves("Training error", histories, "error", log="y", caption=caption)]


def _by_strategy(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    points: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        points.setdefault(row["strategy"], []).append((row["rate"], row["error"]))
    return {strategy: tuple(zip(*sorted(pairs))) for strategy, pairs in points.items()}


def _fits(models: Mapping[str, Networks], data: Dataset) -> plots.Plot:
    seen = np.concatenate([data.train.x, data.test.x])
    x = np.linspace(seen.min(), seen.max(), 101)
    curves = {name: model.predictions(x) for name, model in models.items()}

    def draw(axes: "Axes") -> None:
        for name, runs in curves.items():
            axes.plot(x, runs.mean(axis=0), label=name)
            axes.fill_between(x, runs.min(axis=0), runs.max(axis=0), alpha=0.2, linewidth=0)
        axes.scatter(*data.train, s=14, color="black", label="training samples", zorder=3)
        axes.scatter(*data.test, s=28, color="C3", marker="x", label="test samples", zorder=3)
        axes.set(xlabel="x", ylabel="y")
        axes.legend()

    return plots.Plot("Fitted functions", draw, "The mean and the range of the runs.")
