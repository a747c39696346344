"""The report's plots and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import qcore
from qcore.data import Dataset
from qcore.runs import plots

from .model import EarlyExit
from .policy import Trial

_SWEEPS = {
    "depolarizing": ("depolarising noise", "probability, on the target of each CNOT"),
    "coherent": ("coherent noise", "deviation of each angle (radians)"),
    "shots": ("shots", "shots per circuit"),
}


def blocks(
    model: EarlyExit,
    histories: Mapping[str, Mapping[str, qcore.History]],
    trial: Trial,
    metrics: Mapping[str, Any],
    data: Dataset,
) -> list[plots.Block]:
    """Accuracy against cost, learning curves, and error against each kind of noise."""
    names = {"early": "early exit", "shallow": f"plain, depth {model.depths[0]}"}
    names["deep"] = f"plain, depth {model.depths[-1]}"
    curves = {
        f"{names[network]}, {stage}" if len(stages) > 1 else names[network]: history
        for network, stages in histories.items()
        for stage, history in stages.items()
    }
    sweeps = metrics.get("sweeps", {})
    return [
        _accuracy_against_cost(model, trial, metrics, names),
        plots.curves(
            "Validation accuracy", curves, "val_accuracy", caption="For early exit, that of its last exit."
        ),
        plots.curves("Training loss", curves, "loss", log="y", caption="Cross-entropy, summed over exits."),
        *(_error_against(kind, rows, names) for kind, rows in sweeps.items()),
        *([_sweep_table(sweeps, names)] if sweeps else []),
        plots.Text(
            "How to read the figures",
            f"Each of the {len(data.test.x):,} test samples moves an accuracy by {1 / len(data.test.x):.2g}. "
            "The exit fraction is the share that left early. "
            "Relative error is the mistakes with exits over those of the deep plain network; "
            "where that makes none, both counts gain a half.",
        ),
    ]


def _accuracy_against_cost(
    model: EarlyExit, trial: Trial, metrics: Mapping[str, Any], names: Mapping[str, str]
) -> plots.Plot:
    accuracies, costs = np.transpose(trial.frontier())
    series = {
        "early exit, any threshold": (costs, accuracies),
        names["shallow"]: (model.costs[0], metrics["shallow_accuracy"]),
        names["deep"]: (1.0, metrics["deep_accuracy"]),
        "early exit, as tested": (metrics["cost_ratio"], metrics["accuracy"]),
    }
    caption = (
        "The cost ratio is the mean number of layers run, over the deep network's. "
        "A sample that goes on is run again from the start."
    )
    plot = plots.lines("Accuracy against cost", series, x="cost ratio", y="test accuracy", caption=caption)

    def draw(axes: Any) -> None:
        plot.draw(axes)
        axes.set_ylim(top=min(axes.get_ylim()[1], 1.005))  # A flat curve at 1 would be centred.

    return replace(plot, draw=draw)


def _error_against(kind: str, rows: Sequence[Mapping[str, Any]], names: Mapping[str, str]) -> plots.Plot:
    figures = {"early": "accuracy", "shallow": "shallow_accuracy", "deep": "deep_accuracy"}
    levels, (title, axis) = [row[kind] for row in rows], _SWEEPS[kind]
    series = {names[name]: (levels, [1 - row[figure] for row in rows]) for name, figure in figures.items()}
    log = "x" if kind == "shots" else ""
    return plots.lines(f"Error against {title}", series, x=axis, y="test error rate", log=log)


def _sweep_table(sweeps: Mapping[str, Sequence[Mapping[str, Any]]], names: Mapping[str, str]) -> plots.Table:
    headings = {"accuracy": "accuracy", "cost_ratio": "cost ratio", "relative_error": "relative error"}
    headings |= {"shallow_accuracy": names["shallow"], "deep_accuracy": names["deep"]}
    rows = [
        {"source": _SWEEPS[kind][0], "level": row[kind]} | {text: row[key] for key, text in headings.items()}
        for kind, levels in sweeps.items()
        for row in levels
    ]
    caption = (
        "The trained networks, simulated on the numpy device under one source of error at a time. "
        "Unless thresholds were fixed, they are chosen again on validation data for each row."
    )
    return plots.table("Under noise and shots", rows, caption=caption)
