"""The report's plots and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import qcore
from qcore.runs import plots

from .._supervised.models import in_chunks
from .model import TensorRegressor
from .task import Task

_TERMS = {
    "error": "test error",
    "train_error": "training error",
    "gap": "gap between them",
    "estimation_bound": "estimation bound",
    "approximation_law": "approximation law, with constants of 1",
    "representation_bound": "representation bound",
    "optimization_estimate": "optimisation term, estimated",
    "input_norm": "P, the longest input",
    "circuit_norm": "Λ′, the norm of the angles",
}
_ERROR = "mean absolute error"
_UNITS = "Errors are mean absolute ones, in standard deviations of the targets."


def blocks(
    model: TensorRegressor, task: Task, histories: Mapping[str, qcore.History], metrics: Mapping[str, Any]
) -> list[plots.Block]:
    """Examples, learning curves, the error terms, and measured errors beside the bounds."""
    terms = metrics["terms"]
    rows = [
        {
            "term": text,
            "from scratch": terms["from_scratch"].get(key),
            "pre-trained": terms["pretrained"].get(key),
        }
        for key, text in _TERMS.items()
    ]
    return [
        *([_examples(model, task)] if task.laplace and len(task.shape) == 2 else []),
        plots.curves("Validation error", histories, "val_loss", caption=_UNITS),
        *(_sweeps(metrics["sweeps"]) if "sweeps" in metrics else []),
        plots.table("Error terms", rows, caption=_UNITS),
    ]


def _examples(model: TensorRegressor, task: Task) -> plots.Plot:
    x, y = task.data.test.take(slice(8))
    sheet = np.concatenate([np.reshape(each, x.shape) for each in (x, in_chunks(model, x).numpy(), y)])
    return plots.images(
        "Denoising", sheet, columns=len(x), caption="From the top: noisy, reconstructed and clean."
    )


def _sweeps(sweeps: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[plots.Plot]:
    def curve(sweep: str, x: str, y: str) -> tuple[np.ndarray, np.ndarray]:
        return np.array([row[x] for row in sweeps[sweep]]), np.array([row[y] for row in sweeps[sweep]])

    widths, errors = curve("qubits", "qubits", "error")
    constant = max(errors * widths**0.5)
    qubits = {"measured": (widths, errors), f"{constant:.3g}/√qubits": (widths, constant / widths**0.5)}
    names = {"error": "measured", "shot_error": "part due to shots", "shot_bound": "bound on that part"}
    shots = {text: curve("shots", "shots", key) for key, text in names.items()}
    samples = {
        f"{text}, {origin}": curve(sweep, "samples", key)
        for sweep, origin in (("samples", "from scratch"), ("pretrained_samples", "pre-trained"))
        for key, text in (("error", "test error"), ("gap", "gap"), ("estimation_bound", "bound"))
    }
    law = "The law's constant is unknown; this is the least that covers the measurements."
    gap = "The estimation bound is on the gap between training and test error."
    return [
        plots.lines("Error against qubits", qubits, x="qubits", y=_ERROR, caption=law),
        plots.lines("Error against shots", shots, x="shots", y=_ERROR, log="xy"),
        plots.lines("Error against training samples", samples, x="samples", y=_ERROR, log="xy", caption=gap),
    ]
