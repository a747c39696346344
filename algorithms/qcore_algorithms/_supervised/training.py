"""One way to fit a model, and a classifier's test beside its baseline."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import torch

import qcore
from qcore.data import Dataset
from qcore.runs import Context, Outcome, plots

from .models import Classifier, in_chunks, weight_count
from .options import SupervisedOptions
from .report import confusion

_MOST_EPOCHS, _VALIDATIONS = 60, 15

Options = TypeVar("Options", bound=SupervisedOptions)


class Pace(NamedTuple):
    """A default duration, which takes about as long for any amount of data."""

    steps: int
    most_epochs: int

    def duration(self, samples: int, epochs: int | None, batch_size: int | None) -> tuple[int, int]:
        """The epochs and the batch size: as given, or else by this pace."""
        if batch_size is None:
            batch_size = min(max(samples // 16, 16), 128)
        if epochs is None:
            epochs = min(math.ceil(self.steps * batch_size / samples), self.most_epochs)
        return epochs, batch_size


def paced(options: Options, data: Dataset, steps: int = 1500) -> Options:
    """The options with their duration filled in."""
    epochs, batch_size = Pace(steps, _MOST_EPOCHS).duration(
        len(data.train.x), options.epochs, options.batch_size
    )
    return replace(options, batch_size=batch_size, epochs=epochs)


def fit(
    model: torch.nn.Module,
    name: str,
    data: Dataset,
    options: SupervisedOptions,
    context: Context,
    objective: Callable[..., Any] | None = None,
) -> qcore.History:
    """Train with Adam and cosine decay, and keep the weights that validate best."""
    options = paced(options, data)
    assert options.epochs is not None
    trainer = qcore.GradientTrainer(
        objective=objective,
        epochs=options.epochs,
        batch_size=options.batch_size,
        lr=options.learning_rate,
        weight_decay=options.weight_decay,
        schedule="cosine",
        schedule_steps=True,
        validate_every=math.ceil(options.epochs / _VALIDATIONS),
        keep_best=True,
        threads=1,
        **context.training(name),
    )
    return trainer.fit(model, data)


def compare(
    model: Classifier, baseline: Classifier, data: Dataset, options: SupervisedOptions, context: Context
) -> Outcome:
    """Train a quantum classifier and its classical baseline alike, and test both."""
    networks = {"quantum": model, "classical baseline": baseline}
    histories = {name: fit(network, name, data, options, context) for name, network in networks.items()}
    y = torch.as_tensor(data.test.y)
    ours, theirs = (in_chunks(network, data.test.x) for network in networks.values())
    metrics = {
        "accuracy": (ours.argmax(1) == y).double().mean().item(),
        "baseline_accuracy": (theirs.argmax(1) == y).double().mean().item(),
        "weights": weight_count(model),
        "baseline_weights": weight_count(baseline),
        "cross_entropy": torch.nn.functional.cross_entropy(ours, y).item(),
        "baseline_cross_entropy": torch.nn.functional.cross_entropy(theirs, y).item(),
    }
    labels = tuple(map(str, data.classes))
    blocks = [
        plots.curves("Validation accuracy", histories, "val_accuracy"),
        plots.curves("Training loss", histories, "loss", log="y", caption="Cross-entropy."),
        confusion("Test samples", data, ours.argmax(1), x="predicted", y="true"),
    ]
    return Outcome(metrics, model, blocks, data, replace(paced(options, data), classes=labels))
