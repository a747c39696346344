"""The classifier to certify, saved or newly trained, and its classical baseline."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import qcore
from qcore.data import Dataset, Ink, Schema, Standardize
from qcore.runs import Context, Run

from .._supervised.data import check_fits, is_image, limited
from .._supervised.models import Baseline, Classifier, QuantumClassifier, weight_count
from .._supervised.training import fit
from ..tensor_vqc import TensorTrain, TensorVQC
from ..tensor_vqc.model import CENTRED
from .gaussian import slopes
from .model import Robust, Subject
from .options import Options

_BASELINE_FEATURES = 8


def saved(folder: Path, options: Options, context: Context) -> tuple[Subject, Dataset]:
    """A finished run's classifier, and raw data that is split as that run's was."""
    run = Run(folder)
    model = run.model(context.device)
    if not (run.schema and run.schema.classes and hasattr(model, "predict")):
        raise qcore.InputError(f"{folder} holds a run of {run.result['algorithm']}, which is no classifier.")
    if hasattr(model, "recognize") or not run.schema.shape:
        raise qcore.InputError(
            f"{folder} holds a run of {run.result['algorithm']}, which reads recordings or texts. "
            "--model certifies classifiers of tables and images, whose numbers can take noise."
        )
    # Another split would put samples that the model was trained on among the test samples.
    split = {"seed": run.result["seed"], "official_test": run.result["config"].get("official_test", True)}
    subject = Subject(model, run.result["algorithm"], run.schema, split)
    if isinstance(model, Robust):
        subject = model.subject
    source = run.result["data"]["name"]
    data = context.load(source, classes=run.schema.classes, target=run.schema.target, **subject.split)
    check_fits(data, run.schema)
    darker, brighter = sorted(max(schema.white, 1) for schema in (data.schema, run.schema))
    if brighter > 4 * darker:
        raise qcore.InputError(
            f"The saved model was trained on pixels up to {run.schema.white:g}, and those of {data.name} "
            f"reach {data.schema.white:g}. Give --data on the same scale."
        )
    return subject, limited(data, options.samples)


def trained(data: Dataset, options: Options, context: Context) -> Subject:
    """A TTN-VQC that is trained for the method's certificate."""
    scaled = _scaled(data)
    model = TensorVQC(
        context.device, shape=data.shape, classes=len(data.classes), qubits=options.qubits, layers=2
    )
    objective = _under_noise(scaled, options.sigma) if options.sigma else _chance_loss
    fit(model, "classifier", scaled, options, context, objective)
    return Subject(model, "tensor-vqc", scaled.schema, {"seed": context.seed})


def baseline(
    model: torch.nn.Module, data: Dataset, options: Options, context: Context
) -> tuple[Baseline, Schema]:
    """A tensor train and a tanh layer with about as many weights as `model`, trained under the same noise."""
    scaled, weights, inputs = _scaled(data), weight_count(model), math.prod(data.shape)
    encoders = (TensorTrain(inputs, _BASELINE_FEATURES, rank) for rank in (3, 2, 1))
    encoder = min(encoders, key=lambda each: abs(weight_count(each) - 0.8 * weights))
    network = Baseline(encoder, _BASELINE_FEATURES, len(data.classes), weights)
    objective = _under_noise(scaled, options.sigma) if options.sigma else None
    fit(network, "classical baseline", scaled, options, context, objective)
    return network, scaled.schema


def _scaled(data: Dataset) -> Dataset:
    return data.prepare(Ink(), CENTRED) if is_image(data) else data.prepare(Standardize())


def _under_noise(scaled: Dataset, sigma: float) -> Callable[..., Any]:
    """The loss on samples with noise of deviation `sigma` in the raw input."""
    deviation = sigma * slopes(scaled.schema)

    def objective(model: Classifier, x: Tensor, y: Tensor) -> dict[str, Tensor]:
        return model.loss(x + deviation * torch.randn(x.shape, dtype=torch.float32), y)

    return objective


def _chance_loss(model: QuantumClassifier, x: Tensor, y: Tensor) -> Tensor:
    """Certificates for states grow with the measured chance of the class, which logits do not reward."""
    return torch.nn.functional.nll_loss(model.chances(model.angles(x)).clamp(min=1e-12).log(), y)
