"""The experiment: train, measure the likelihood, restore blanked pixels, and generate."""

from dataclasses import replace
from typing import Any

import numpy as np

import qcore
from qcore.data import Binarize, Dataset, Schema, Split
from qcore.runs import Context, Outcome

from . import report
from .model import RBM
from .options import MOST_HIDDEN, Connectivity, Options
from .patterns import bars_and_stripes, middle
from .training import fit, recipe

_RECONSTRUCTED = 64
_RECONSTRUCTION_READS = 15
_VALIDATED = 1024
# Each option of the recipe, and the trainer's name for it.
_SETTINGS = {name: name for name in ("sampling", "sweeps", "epochs", "batch_size", "weight_decay")}
_SETTINGS |= {"reads": "shots", "learning_rate": "lr"}


def run(options: Options, context: Context) -> Outcome:
    """Train a machine, and the other connectivity beside it if they are compared, then test."""
    data, threshold = _load(options, context) if context.data else (_built_in(options), None)
    hidden = options.hidden or min(data.train.x[0].size, MOST_HIDDEN)
    compare = not context.data if options.compare is None else options.compare
    kinds: list[Connectivity] = ["complete", "sparse"] if compare else [options.connectivity]
    machines = {
        kind: RBM(context.device, visible=data.shape, hidden=hidden, connectivity=kind) for kind in kinds
    }
    model = machines[options.connectivity]

    options = replace(options, hidden=hidden, compare=compare, reads=options.reads or context.device.shots)
    settings = recipe(
        model, len(data.train.x), **{key: getattr(options, name) for name, key in _SETTINGS.items()}
    )
    validation = data.limit(_VALIDATED).validation.x
    histories = {
        kind: fit(machine, data.train.x, validation, **settings, **context.training(kind))
        for kind, machine in machines.items()
    }

    shown = data.limit(_RECONSTRUCTED).test.x
    blanked = np.where(middle(model.shape), np.nan, shown)
    restored = model.reconstruct(blanked, shots=_RECONSTRUCTION_READS)
    drawn = context.device.sample(model.energy_model(), shots=4 * settings["shots"])

    likelihoods = _likelihoods(model, machines, data, context.seed)
    metrics = {
        "log_likelihood": likelihoods["log_likelihood"],
        "reconstruction_accuracy": np.mean((restored > 0.5) == shown, where=np.isnan(blanked)),
    }
    if not context.data:
        patterns = data.test.x.reshape(-1, 1, model.visible)
        metrics["valid_fraction"] = (
            (drawn.bits[:, : model.visible] == patterns).all(axis=2).any(axis=0).mean()
        )
        likelihoods["log_likelihood_optimum"] = -np.log(len(patterns))
    metrics |= likelihoods
    if "chain_break_fraction" in drawn.info:
        metrics["chain_break_fraction"] = np.mean(drawn.info["chain_break_fraction"])

    blocks = report.blocks(model, histories, metrics, drawn, (shown, blanked, restored))
    options = replace(
        options, threshold=threshold, **{name: settings[key] for name, key in _SETTINGS.items()}
    )
    return Outcome(metrics, model, blocks, data, options)


def _built_in(options: Options) -> Dataset:
    for name in ("classes", "target", "threshold", "samples"):
        if getattr(options, name) is not None:
            raise qcore.InputError(f"--{name} needs --data: bars and stripes are a fixed set of bits.")
    patterns = Split(bars_and_stripes(options.size or 4))
    note = f"These {len(patterns.x)} patterns are the whole distribution, so every split holds them all."
    return Dataset("bars and stripes", patterns, patterns, patterns, Schema(patterns.x.shape[1:]), (note,))


def _load(options: Options, context: Context) -> tuple[Dataset, float | None]:
    """The user's data as bits, and the threshold that made them so, if one was needed."""
    if options.size is not None:
        raise qcore.InputError("--size is the side of the built-in bars and stripes, so it excludes --data.")
    labels = "classes" if options.classes else "none"
    data = context.load(labels=labels, classes=options.classes or None, target=options.target)
    data = data if options.samples is None else data.limit(options.samples)
    splits = (data.train.x, data.validation.x, data.test.x)
    if options.threshold is None:
        low, high = min(x.min() for x in splits), max(x.max() for x in splits)
        if low < 0 or high > 1:
            raise qcore.InputError(
                f"An RBM learns bits, and {data.name} has values from {low:g} to {high:g}. Say which are on "
                "with --threshold, or leave a label column out with --target."
            )
        if all(((x == 0) | (x == 1)).all() for x in splits):
            return data, None
    threshold = 0.5 if options.threshold is None else options.threshold
    if not data.train.x.min() <= threshold < data.train.x.max():
        raise qcore.InputError(
            f"All of {data.name} lies on one side of {threshold:g}; choose another --threshold."
        )
    note = f"Values above {threshold:g} are taken as 1, and the rest as 0."
    return replace(data.prepare(Binarize(threshold)), notes=(*data.notes, note)), threshold


def _likelihoods(model: RBM, machines: dict[Connectivity, RBM], data: Dataset, seed: int) -> dict[str, Any]:
    """Mean log-likelihoods of the test samples. Where ln Z is exact, its estimate is shown beside it."""
    x, log_z = data.test.x, model.log_partition(seed=seed)
    figures: dict[str, Any] = {"log_likelihood": model.log_likelihood(x, log_z.value).mean()}
    if len(machines) > 1:
        for kind, machine in reversed(machines.items()):
            own = log_z if machine is model else machine.log_partition(seed=seed)
            figures[f"log_likelihood_{kind}"] = machine.log_likelihood(x, own.value).mean()
    on = (data.train.x.sum(axis=0) + 1) / (len(data.train.x) + 2)
    estimate = model.log_partition(exact=False, seed=seed) if model.is_summable else log_z
    return figures | {
        "log_likelihood_independent": np.log(np.where(x, on, 1 - on)).sum() / len(x),
        "log_likelihood_estimate": model.log_likelihood(x, estimate.value).mean(),
        "estimate_error": estimate.error,
        "exact": model.is_summable,
    }
