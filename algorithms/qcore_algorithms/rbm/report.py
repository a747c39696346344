"""The report's plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import qcore
from qcore.runs import plots

from .model import RBM
from .options import Connectivity

_PICTURES = 60
_RECONSTRUCTIONS = 10
_ENERGY_BINS = 18


def blocks(
    model: RBM,
    histories: Mapping[Connectivity, qcore.History],
    metrics: Mapping[str, Any],
    drawn: qcore.Samples,
    reconstruction: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> list[plots.Block]:
    """Learning curves, samples, filters, reconstructions, and sampled against exact energies."""
    curves: dict[str, Any] = {
        f"{kind} connectivity": history.curve("val_log_likelihood") for kind, history in histories.items()
    }
    if "log_likelihood_optimum" in metrics:
        curves["optimum"] = metrics["log_likelihood_optimum"]
    method = (
        "The mean over the validation samples, summed exactly. Higher is better."
        if model.is_summable
        else "From a short annealed importance sampling, which reads high."
    )
    filters = model.coefficients()[0].detach().numpy().T[:_PICTURES]
    filters = 0.5 + filters / (2 * np.abs(filters).max(axis=1, keepdims=True).clip(1e-12))
    stages = np.concatenate([np.nan_to_num(stage[:_RECONSTRUCTIONS], nan=0.5) for stage in reconstruction])
    return [
        plots.lines("Likelihood", curves, x="epoch", y="log-likelihood (nats)", caption=method),
        _energies(model, drawn),
        plots.images(
            "Samples",
            _pictures(model, drawn.bits[:_PICTURES, : model.visible]),
            caption="The device's first reads of the trained machine.",
        ),
        plots.images(
            "Filters",
            _pictures(model, filters),
            caption="Each hidden unit's weights, over its largest: white is positive and black negative.",
        ),
        plots.images(
            "Reconstruction",
            _pictures(model, stages),
            columns=len(stages) // 3,
            caption="From the top: test samples; the same with the middle blanked; "
            "and the device's mean read, given the rest.",
        ),
    ]


def _pictures(model: RBM, rows: np.ndarray) -> np.ndarray:
    """Pictures, or strips of any other data, each framed so that white pixels stand out from the page."""
    pictures = rows.reshape(len(rows), *(model.shape if len(model.shape) == 2 else (1, model.visible)))
    zoom = np.ones((max(1, 24 // pictures.shape[2]),) * 2)
    return np.pad(np.kron(pictures, zoom), ((0, 0), (1, 1), (1, 1)), constant_values=0.5)


def _energies(model: RBM, drawn: qcore.Samples) -> plots.Plot:
    series: dict[str, Any] = {"sampled by the device": drawn.energies}
    caption = "Only a machine with a small layer has an exact distribution to compare with."
    if model.is_summable:
        series["exact"] = model.energy_model().energy(model.exact_states(100_000).numpy())
        caption = "Exact is 100,000 independent draws from the enumerated distribution, at β = 1."
    edges = np.histogram_bin_edges(
        np.concatenate([np.quantile(e, [0, 1]) for e in series.values()]), _ENERGY_BINS
    )
    centres = (edges[1:] + edges[:-1]) / 2
    shares = {name: np.histogram(energies, edges)[0] / len(energies) for name, energies in series.items()}
    curves: dict[str, Any] = {name: (centres[share > 0], share[share > 0]) for name, share in shares.items()}
    curves["a single read's share"] = 1 / len(drawn.bits)
    return plots.lines("Energies", curves, x="energy", y="share of samples", log="y", caption=caption)
