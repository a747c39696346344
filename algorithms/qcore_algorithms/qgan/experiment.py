"""The experiment: play a few games, keep the best generator by its discriminator's word, and measure it."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import qcore
from qcore.data import Dataset
from qcore.runs import Context, Outcome

from .._devices import require_gates
from . import report
from .grid import Grid
from .model import QGAN
from .options import Options
from .targets import built_in, correlation, kl_divergence, marginals
from .training import fit

_DEPTHS = {"modes": 1, "gaussian": 2, "correlated": 6, None: 6}
_SHOTS = 10_000
_RECORDS = 40
_SHOWN_SAMPLES = 2000


class _Task(NamedTuple):
    """`real` is what the discriminator sees, and `truth` what the generator is measured against."""

    grid: Grid
    real: np.ndarray
    truth: np.ndarray
    data: Dataset | None = None


def run(options: Options, context: Context) -> Outcome:
    """Train, choose among the starts without the target's KL, and compare with simpler distributions."""
    require_gates(context.device)
    options = _completed(options, context)
    task = _load(options, context) if context.data else _built_in(options)
    options = replace(options, qubits=task.grid.qubits)
    exact = _without_shots(context)

    models, histories = zip(*(_play(start, task, exact, options, context) for start in range(options.starts)))
    # A discriminator's loss is high where it cannot tell the generator from the training data.
    confusion = [
        np.mean(history["discriminator_loss"][-(options.epochs // 10 + 1) :]) for history in histories
    ]
    kept = int(np.argmax(confusion))
    model, generated = models[kept], models[kept].probabilities(exact)

    metrics = _metrics(generated, task) | {
        "kept_start": kept + 1,
        "kl_starts": [history["kl"][-1] for history in histories],
        "discriminator_loss_starts": confusion,
        "pauli_weights": model.pauli_weights(),
    }
    samples = model.sample(context.device.shots or _SHOWN_SAMPLES)
    blocks = report.blocks(model, histories, metrics, (task.truth, generated), samples)
    if exact is not context.device:
        blocks.append(report.simulated(exact.name))
    return Outcome(metrics, model, blocks, task.data, options)


def _completed(options: Options, context: Context) -> Options:
    """The options with the defaults that depend on each other, or on the device, filled in."""
    if context.data and options.distribution:
        raise qcore.InputError("--distribution names a built-in target, so it excludes --data.")
    if options.target and not context.data:
        raise qcore.InputError(
            "--target names a column of --data. For a built-in target, use --distribution."
        )
    if options.gradient == "exact" and context.device.shots:
        raise qcore.InputError("A device with --shots has no exact gradient. Use --gradient shots or spsa.")
    if not context.data:
        qubits = options.qubits or 6
        distribution = options.distribution or ("gaussian" if qubits <= 8 else "modes")
        options = replace(options, qubits=qubits, distribution=distribution)
    return replace(
        options,
        depth=_DEPTHS[options.distribution] if options.depth is None else options.depth,
        gradient=options.gradient or ("shots" if context.device.shots else "exact"),
    )


def _built_in(options: Options) -> _Task:
    assert options.distribution
    assert options.qubits
    grid, target = built_in(options.distribution, options.qubits)
    return _Task(grid, target, target)


def _load(options: Options, context: Context) -> _Task:
    data = context.load(labels="none", target=options.target, validation=0, test=0.25)
    grid = Grid.around(np.concatenate([data.train.x, data.test.x]), options.qubits)
    note = (
        f"Samples are rounded to a grid of {'×'.join(map(str, grid.shape))} points that spans them all. "
        "KL is taken against the test samples' histogram, with half a count added to each cell."
    )
    tested = _smoothed(grid.counts(data.test.x))
    return _Task(grid, grid.counts(data.train.x), tested, replace(data, notes=(*data.notes, note)))


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """The Krichevsky–Trofimov estimate, which leaves no cell impossible."""
    return (counts + 0.5) / (counts + 0.5).sum()


def _without_shots(context: Context) -> qcore.Sampler:
    """Where KL is measured, since a histogram of shots would inflate it. It costs a paid device nothing."""
    device = context.device
    if not device.shots and not device.capabilities.paid:
        return device
    if device.capabilities.exact and not device.capabilities.paid:
        keywords = {key: value for key, value in context.device_options.items() if key != "shots"}
        return qcore.device(context.device_name, **keywords)
    return qcore.device("numpy")


def _play(
    start: int, task: _Task, exact: qcore.Sampler, options: Options, context: Context
) -> tuple[QGAN, qcore.History]:
    assert options.depth is not None
    model = QGAN(
        context.device,
        grid=task.grid,
        depth=options.depth,
        hidden=options.hidden,
        loss=options.loss,
        spsa=options.gradient == "spsa",
        shots=(context.device.shots or _SHOTS) if options.gradient == "shots" else None,
        batch_size=options.batch_size,
    )
    history = fit(
        model,
        task.real,
        epochs=options.epochs,
        lr=options.learning_rate,
        discriminator_steps=options.discriminator_steps,
        discriminator_lr=options.discriminator_rate,
        callbacks=[_recorder(task.truth, exact, options.epochs)],
        **context.training(f"start {start + 1}"),
    )
    return model, history


def _recorder(truth: np.ndarray, exact: qcore.Sampler, epochs: int) -> Callable[[Any, qcore.History], None]:
    """A callback that adds KL and the Pauli weights to the history, for the report alone."""

    def record(model: QGAN, history: qcore.History) -> None:
        if len(history) in (1, epochs) or len(history) % (epochs // _RECORDS or 1) == 0:
            row = history.epochs[-1]
            row |= {f"{k}-local": float(weight) for k, weight in enumerate(model.pauli_weights()) if k}
            row["kl"] = kl_divergence(model.probabilities(exact), truth)

    return record


def _metrics(generated: np.ndarray, task: _Task) -> dict[str, Any]:
    grid, truth = task.grid, task.truth
    metrics = {
        "kl": kl_divergence(generated, truth),
        "kl_uniform": kl_divergence(np.full(len(truth), 1 / len(truth)), truth),
        "kl_independent": kl_divergence(reduce(np.kron, marginals(grid, truth)), truth),
        "total_variation": np.abs(generated - truth).sum() / 2,
    }
    if task.data:
        metrics["kl_training"] = kl_divergence(task.real / task.real.sum(), truth)
    if len(grid.bits) > 1:
        metrics |= {
            "correlation": correlation(grid, generated),
            "correlation_target": correlation(grid, truth),
        }
    return metrics
