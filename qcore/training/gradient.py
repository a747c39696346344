"""Gradient descent on torch's optimisers and schedulers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.optim import lr_scheduler

from qcore.errors import InputError, unknown

from .adam import FusedAdam
from .trainer import Batch, Trainer

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "adagrad": torch.optim.Adagrad,
    "lbfgs": partial(torch.optim.LBFGS, line_search_fn="strong_wolfe"),
    "rmsprop": torch.optim.RMSprop,
    "sgd": torch.optim.SGD,
}
_FUSED = {"adam", "adamw", "adagrad", "sgd"}
_SCHEDULES = ("constant", "cosine")


@dataclass(kw_only=True, eq=False)
class GradientTrainer(Trainer):
    """Follows the gradient of the loss, for the weights that require one. See `Trainer` for more settings.

    Attributes:
        optimizer: "adam", "adamw", "adagrad", "lbfgs", "rmsprop" or "sgd"; or anything that can be
            called as `optimizer(weights, lr=lr)`, such as a class from `torch.optim`.
        lr: The learning rate at the start.
        weight_decay: Passed on to the optimiser.
        schedule: "constant"; "cosine", which falls to zero over the epochs; or a function from the
            optimiser to a torch scheduler.
        schedule_steps: Move the schedule on after each step, instead of each epoch.
        clip: The largest norm that the gradient may have.
    """

    optimizer: str | Callable[..., torch.optim.Optimizer] = "adam"
    lr: float = 0.01
    weight_decay: float = 0.0
    schedule: str | Callable[[torch.optim.Optimizer], Any] = "constant"
    schedule_steps: bool = False
    clip: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.optimizer) and self.optimizer not in _OPTIMIZERS:
            raise unknown("optimizer", self.optimizer, _OPTIMIZERS)
        if not callable(self.schedule) and self.schedule not in _SCHEDULES:
            raise unknown("schedule", self.schedule, _SCHEDULES)
        for name in ("lr", "clip"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        if not 0 <= self.weight_decay < math.inf:
            raise InputError(f"weight_decay must be zero or more, not {self.weight_decay!r}.")
        if self.weight_decay and self.optimizer == "lbfgs":
            raise InputError("lbfgs has no weight_decay; add the penalty to the loss.")
        if self.schedule_steps and self.schedule == "constant":
            raise InputError("schedule_steps needs a schedule that changes the rate.")

    @property
    def shares_batches(self) -> bool:
        # A subclass may use its batch in ways that do not average.
        return type(self) is GradientTrainer

    def start(self, model: torch.nn.Module) -> None:
        self._weights = [weights for weights in model.parameters() if weights.requires_grad]
        if not self._weights:
            raise InputError("The model has no weights that require a gradient.")
        self.state["optimizer"] = self._optimizer()
        if callable(self.schedule):
            self.state["scheduler"] = self.schedule(self.state["optimizer"])

    def _optimizer(self) -> Any:
        fusable = all(w.is_floating_point() and w.is_cpu for w in self._weights)
        if fusable and not callable(self.schedule) and (adam := _plain_adam(self.optimizer)):
            return FusedAdam([*self._weights], self.lr, weight_decay=self.weight_decay, **adam)
        settings: dict[str, Any] = {"fused": True} if fusable and self.optimizer in _FUSED else {}
        if self.weight_decay or self.optimizer == "adamw":
            settings["weight_decay"] = self.weight_decay
        make = _OPTIMIZERS[self.optimizer] if isinstance(self.optimizer, str) else self.optimizer
        return make(self._weights, lr=self.lr, **settings)

    def step(self, model: torch.nn.Module, batch: Batch) -> Mapping[str, Any]:
        optimizer = self.state["optimizer"]
        if self.schedule == "cosine":
            elapsed = self.elapsed if self.schedule_steps else math.floor(self.elapsed)
            for group in optimizer.param_groups:
                group["lr"] = self.lr * (1 + math.cos(math.pi * elapsed / self.epochs)) / 2
        seen: list[Mapping[str, Any]] = []
        batch, part = self.team.share(batch)

        def differentiate() -> torch.Tensor:
            for weights in self._weights:
                weights.grad = None
            figures = self.figures(model, batch)
            if not figures["loss"].requires_grad:
                raise InputError("The loss does not depend on any weight that requires a gradient.")
            figures["loss"].backward()
            seen.append(figures := self.team.mean(figures, part, self._weights))
            if self.clip is not None:
                torch.nn.utils.clip_grad_norm_(self._weights, self.clip)
            return figures["loss"]

        with torch.enable_grad():
            optimizer.step(differentiate)
        if self.schedule_steps and "scheduler" in self.state:
            self.state["scheduler"].step()
        return seen[0]

    def end_epoch(self, figures: Mapping[str, float]) -> None:
        scheduler = self.state.get("scheduler")
        if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
            if (figure := figures.get(self.monitored)) is not None:
                scheduler.step(figure)
        elif scheduler is not None and not self.schedule_steps:
            scheduler.step()


def _plain_adam(optimizer: object) -> dict[str, Any] | None:
    """`FusedAdam`'s settings, if it can stand in: for both names, and for torch's Adam with other betas."""
    if optimizer in ("adam", "adamw"):
        return {"decoupled": optimizer == "adamw"}
    if isinstance(optimizer, partial) and optimizer.func is torch.optim.Adam and not optimizer.args:
        betas = optimizer.keywords.get("betas", ())
        is_valid = len(betas) == 2 and all(isinstance(beta, float) and 0 <= beta < 1 for beta in betas)
        if is_valid and optimizer.keywords.keys() - {"fused"} == {"betas"}:
            return {"decoupled": False, "betas": betas}
    return None
