"""The three ways to train a network with exits, as stages for the gradient trainer."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor

import qcore
from qcore.data import Dataset
from qcore.errors import unknown

from .._supervised.training import Pace
from .model import EarlyExit
from .options import Options, Schedule, Strategy

PACE = Pace(steps=3000, most_epochs=100)


class _Stage(NamedTuple):
    name: str
    weights: list[Tensor]
    objective: Callable[..., Any]


def fit(
    model: EarlyExit,
    data: Dataset,
    strategy: Strategy = "joint",
    *,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float = Options.learning_rate,
    schedule: Schedule = Options.schedule,
    settings: Callable[[str], Mapping[str, Any]] = lambda stage: {},
) -> dict[str, qcore.History]:
    """Train `model` in place on encoded data, and return each stage's history by name.

    "joint" minimises the sum of the exits' losses. "layer-wise" trains the layers up to each exit in
    turn, and then freezes them. "backbone-first" trains the circuit for its last exit alone, and then
    a linear head on each early exit's outcomes. `settings(stage)` gives the trainer further keywords.
    """
    epochs, batch_size = PACE.duration(len(data.train.x), epochs, batch_size)
    step = partial(torch.optim.lr_scheduler.MultiStepLR, milestones=[5], gamma=0.1)
    histories = {}
    for stage in _stages(model, strategy):
        trainer = qcore.GradientTrainer(
            objective=stage.objective,
            epochs=epochs,
            batch_size=batch_size,
            lr=learning_rate,
            schedule=step if schedule == "step" else schedule,
            schedule_steps=schedule == "cosine",
            **settings(stage.name),
        )
        _train_only(model, stage.weights)
        try:
            histories[stage.name] = trainer.fit(model, data)
        finally:
            _train_only(model, [*model.angles])
    return histories


def _stages(model: EarlyExit, strategy: Strategy) -> list[_Stage]:
    if strategy not in get_args(Strategy):
        raise unknown("way of training", strategy, get_args(Strategy))
    if strategy == "joint" or len(model.depths) == 1:
        return [_Stage("joint", [*model.angles], EarlyExit.loss)]
    if strategy == "layer-wise":
        return [
            _Stage(f"exit {count}", [angles], partial(EarlyExit.loss, exits=count))
            for count, angles in enumerate(model.angles, 1)
        ]
    return [
        _Stage("backbone", [*model.angles], _backbone_loss),
        _Stage("heads", [*model.heads[:-1].parameters()], EarlyExit.loss),
    ]


def _backbone_loss(model: EarlyExit, x: Tensor, y: Tensor) -> dict[str, Tensor]:
    logits = model.evidence(x, -1)
    accuracy = (logits.argmax(1) == y).double().mean()
    return {"loss": torch.nn.functional.cross_entropy(logits, y), "accuracy": accuracy}


def _train_only(model: EarlyExit, weights: list[Tensor]) -> None:
    model.requires_grad_(False)
    for tensor in weights:
        tensor.requires_grad_(True)
