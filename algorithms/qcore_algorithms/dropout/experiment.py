"""The experiment: the same networks with and without dropout, and each strategy over a range of rates."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

import numpy as np
import torch

import qcore
from qcore.data import Dataset, Split
from qcore.runs import Context, Outcome

from .._devices import require_gates
from . import report, tasks
from .masks import Scheme
from .model import Networks
from .options import STEPS, Options, Strategy


def run(options: Options, context: Context) -> Outcome:
    """Choose the rates on folds of the training samples if asked to, train, and only then test."""
    require_gates(context.device)
    scheme = Scheme(options.strategy, options.layer_rate, options.gate_rate, options.entangling_rate)
    data = tasks.load(options, context)
    options = _completed(options, data, context)
    study, figures = _Study(options, data, context), dict[str, Any]()
    strategies: Sequence[Strategy] = get_args(Strategy) if options.qubits > 1 else ["rotation"]
    grid = [Scheme(each, options.layer_rate, rate) for each in strategies for rate in options.sweep_rates]

    if options.folds is not None:
        candidates = [scheme, *grid]
        errors = study.cross_validate(candidates, options.folds)
        scheme, figures["folds"] = candidates[errors.argmin()], _rows(candidates, errors[:, None])
        options = replace(options, **asdict(scheme))
    model, history = study.fit("with dropout", [scheme] * options.runs, rescale=options.rescale)
    plain, plain_history = study.fit("without dropout", [Scheme(layer_rate=0)] * options.runs)
    if options.sweep:
        swept, _ = study.fit("sweep", [each for each in grid for _ in range(options.sweep_runs)])
        figures["sweep"] = _rows(grid, _errors(swept, data.test).mean(axis=1).reshape(len(grid), -1))

    name, scores = "loss" if data.classes else "mse", [_scores(each, data) for each in (model, plain)]
    metrics: dict[str, Any] = {
        f"{figure}{suffix}": score[figure].mean()
        for figure in scores[0]
        for score, suffix in zip(scores, ("", "_without"))
    }
    metrics |= {"drop_rate": scheme.rate, f"test_{name}_runs": scores[0][f"test_{name}"], **figures}
    histories = {"with dropout": history, "without": plain_history}
    blocks = report.blocks({"with dropout": model, "without": plain}, histories, metrics, data)
    return Outcome(metrics, model, blocks, data, options)


@dataclass(frozen=True)
class _Study:
    options: Options
    data: Dataset
    context: Context

    def fit(
        self, name: str, schemes: Sequence[Scheme], folds: int | None = None, rescale: float | None = None
    ) -> tuple[Networks, qcore.History]:
        """A network for each scheme. With `folds`, they take turns to leave one out."""
        options, (x, y) = self.options, self.data.train
        torch.manual_seed(self.context.seed)  # Networks that are compared start from the same weights.
        networks = Networks(
            self.context.device,
            schemes=[asdict(scheme) for scheme in schemes],
            classes=len(self.data.classes),
            span=(float(y.min()), float(y.max())),
            arcs=self.context.data is None and not self.data.classes,
            rescale=rescale,
            **{name: getattr(options, name) for name in ("qubits", "layers", "spread", "reach")},
        )
        if folds is not None:
            networks.held_out = torch.arange(len(schemes)) % folds
        trainer = qcore.GradientTrainer(
            epochs=options.epochs or STEPS,
            batch_size=options.batch_size,
            lr=options.learning_rate,
            schedule=options.schedule,
            **self.context.training(name),
        )
        return networks, trainer.fit(networks, (x, y, np.arange(len(x)) % (folds or 1)))

    def cross_validate(self, schemes: Sequence[Scheme], folds: int) -> np.ndarray:
        """Each scheme's mean error on the training samples, by networks that did not see them."""
        rows = np.arange(len(self.data.train.x))
        if folds > len(rows):
            raise qcore.InputError(f"{len(rows)} training samples cannot fill {folds} folds.")
        networks, _ = self.fit("folds", [scheme for scheme in schemes for _ in range(folds)], folds)
        errors = _errors(networks, self.data.train).reshape(len(schemes), folds, -1)
        return errors[:, rows % folds, rows].mean(axis=1)


def _completed(options: Options, data: Dataset, context: Context) -> Options:
    """The options with the defaults that depend on the data or the device filled in."""
    if not options.sweep_rates:
        raise qcore.InputError("Option sweep_rates needs at least one rate.")
    device, has_table = context.device, context.data is not None
    is_quick = device.capabilities.gradients == "adjoint" and device.shots is None
    return replace(
        options,
        task=None if has_table else options.task or "sine",
        layers=options.layers or (20 if data.classes else 10),
        epochs=options.epochs or math.ceil(STEPS / math.ceil(len(data.train.x) / options.batch_size)),
        sweep=is_quick if options.sweep is None else options.sweep,
    )


@torch.no_grad()
def _errors(networks: Networks, split: Split) -> np.ndarray:
    parts = (split.take(slice(start, start + 256)) for start in range(0, len(split.x), 256))
    return np.hstack([networks.errors(*part).numpy() for part in parts])


def _scores(networks: Networks, data: Dataset) -> dict[str, np.ndarray]:
    """Each network's own figures."""
    test, train = (_errors(networks, split).mean(axis=1) for split in (data.test, data.train))
    if not data.classes:
        return {"test_mse": test, "train_mse": train}
    correct = networks.predictions(data.test.x).argmax(axis=-1) == data.test.y
    return {"test_loss": test, "accuracy": correct.mean(axis=1), "train_loss": train}


def _rows(schemes: Sequence[Scheme], errors: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"strategy": scheme.strategy, "rate": scheme.rate, "error": row.mean(), "deviation": row.std()}
        for scheme, row in zip(schemes, errors)
    ]
