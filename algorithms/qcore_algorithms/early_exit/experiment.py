"""The experiment: a network with exits beside two plain ones, with and without noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import qcore
from qcore.data import Dataset
from qcore.noise import Noisy
from qcore.runs import Context, Outcome

from .._devices import require_gates
from .._supervised.data import load
from . import report
from .encoding import encode
from .model import EarlyExit, usual_layers
from .noise import noise_model
from .options import Options
from .policy import check_budget, relative_error
from .training import PACE, fit

_SWEEPS: dict[str, Sequence[float]] = {
    "depolarizing": (0, 0.015, 0.03, 0.06, 0.12),
    "coherent": (0, 0.05, 0.15, 0.25),
    "shots": (100, 1000, 10_000, 100_000),
}


@dataclass(frozen=True)
class Networks:
    """The network with exits, and plain ones as deep as its first exit and as its last."""

    early: EarlyExit
    shallow: EarlyExit
    deep: EarlyExit

    def on(self, device: qcore.Sampler) -> "Networks":
        return Networks(*(network.on(device) for network in vars(self).values()))


def run(options: Options, context: Context) -> Outcome:
    """Train the three networks alike, set the thresholds on validation data, and test."""
    require_gates(context.device)
    data, _ = load(options, context, digits=(0, 1, 2, 3), official_test=options.official_test)
    data = encode(data, options.qubits, options.encoding)
    options = _completed(options, data)
    noise = {name: getattr(options, name) for name in ("depolarizing", "coherent", "miscalibration")}
    tested_on = Noisy(context.device, noise_model(**noise)) if any(noise.values()) else context.device

    untrained, trained, histories = _networks(options, data, context.device), {}, {}
    for name, network in vars(untrained).items():
        histories[name] = _fit(network, f"{name} network", data, options, context)
        if options.noise_aware:
            network = network.sharpened_on(tested_on, data.train.x[:128])
            stages = _fit(network, f"{name} network under noise", data, options, context)
            histories[name] |= {f"{stage} under noise": history for stage, history in stages.items()}
        trained[name] = network

    networks = Networks(**trained).on(tested_on)
    metrics = _test(networks, data, options)
    model, trial = networks.early, networks.early.trial(*data.test)
    metrics |= {
        "exit_accuracies": trial.correct.mean(axis=0),
        "joint_accuracy": np.mean(model.predict_jointly(data.test.x) == data.test.y),
    }
    if options.sweep:
        metrics["sweeps"] = {kind: _sweep(networks, kind, data, options, context) for kind in _SWEEPS}
    blocks = report.blocks(model, histories, trial, metrics, data)
    return Outcome(metrics, model, blocks, data, replace(options, sharpness=model.sharpness))


def _completed(options: Options, data: Dataset) -> Options:
    """The options with the defaults that depend on the data, or on each other, filled in."""
    qubits, layers = data.shape[0].bit_length() - 1, options.layers or usual_layers(len(data.classes))
    exits = options.exits or (layers // 2,)
    epochs, batch_size = PACE.duration(len(data.train.x), options.epochs, options.batch_size)
    needs_budget = options.cost_budget is None and not options.threshold
    return replace(
        options,
        classes=tuple(map(str, data.classes)),
        qubits=qubits,
        layers=layers,
        exits=exits,
        epochs=epochs,
        batch_size=batch_size,
        cost_budget=round(exits[0] / layers + 0.15, 4) if needs_budget else options.cost_budget,
        sweep=qubits <= 8 if options.sweep is None else options.sweep,
    )


def _networks(options: Options, data: Dataset, device: qcore.Sampler) -> Networks:
    names = ("qubits", "layers", "exits", "sharpness", "merge", "confidence", "spread")
    early = EarlyExit(device, classes=len(data.classes), **{name: getattr(options, name) for name in names})
    if options.cost_budget is None:
        early.set_thresholds(options.threshold)
    else:
        check_budget(options.cost_budget, early.costs)
    return Networks(early, early.plain(early.depths[0]), early.plain(early.depths[-1]))


def _fit(
    network: EarlyExit, name: str, data: Dataset, options: Options, context: Context
) -> dict[str, qcore.History]:
    return fit(
        network,
        data,
        options.training,
        epochs=options.epochs,
        batch_size=options.batch_size,
        learning_rate=options.learning_rate,
        schedule=options.schedule,
        settings=lambda stage: context.training(f"{name}, {stage}"),
    )


def _test(networks: Networks, data: Dataset, options: Options) -> dict[str, Any]:
    """The talk's figures on the test samples. Noise lowers confidence, so each device gets its thresholds."""
    if options.cost_budget is not None:
        networks.early.calibrate(*data.validation, options.cost_budget, train=options.train_thresholds)
    x, y = data.test
    inference = networks.early.infer(x)
    accuracy = np.mean(inference.classes == y)
    shallow, deep = (np.mean(plain.predict(x) == y) for plain in (networks.shallow, networks.deep))
    return {
        "accuracy": accuracy,
        "cost_ratio": inference.costs.mean(),
        "relative_error": relative_error(round(len(y) * (1 - accuracy)), round(len(y) * (1 - deep))),
        "exit_fraction": np.mean(inference.exits < len(networks.early.thresholds)),
        "deep_accuracy": deep,
        "shallow_accuracy": shallow,
        "thresholds": networks.early.thresholds.tolist(),
    }


def _sweep(
    networks: Networks, kind: str, data: Dataset, options: Options, context: Context
) -> list[dict[str, Any]]:
    """`_test` at each level of one kind of noise alone. It is simulated, so that hardware charges nothing."""
    rows = []
    for level in _SWEEPS[kind]:
        setting: dict[str, Any] = (
            {"shots": level} if kind == "shots" else {"noise": noise_model(**{kind: level})}
        )
        device = qcore.device("numpy", seed=context.seed, **setting)
        rows.append({kind: level, **_test(networks.on(device), data, options)})
    return rows
