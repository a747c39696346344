"""The options of `qcore run early-exit`, and the published recipe."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

import math
from dataclasses import dataclass
from typing import Literal

from qcore import InputError
from qcore.runs import option

from .._supervised.options import DataOptions

Confidence = Literal["probability", "margin", "entropy"]
Encoding = Literal["best", "talk"]
Schedule = Literal["cosine", "step", "constant"]
Strategy = Literal["joint", "layer-wise", "backbone-first"]


@dataclass(frozen=True)
class Options(DataOptions):
    """None stands for a default that depends on the data."""

    recipe: Literal["best", "talk"] = option("best", "Our defaults, or the published ones.")

    classes: tuple[str, ...] | None = option(
        None, "The labels to keep, or 'all'. Default: 0,1,2,3 of images of the ten digits, else all."
    )
    official_test: bool = option(True, "Test on the source's own test split, if it has one.")
    encoding: Encoding = option("best", "How images become amplitudes.")

    qubits: int | None = option(None, "Default: 8 for images, and as few as hold a table's columns.", min=1)
    layers: int | None = option(None, "The whole network's depth. Default: two a class, from 8 to 64.", min=2)
    exits: tuple[int, ...] | None = option(None, "The layers that an exit follows. Default: halfway.", min=1)
    sharpness: float | None = option(
        None, "Logits are this times the log of the probabilities. Default: 20 for 8 qubits and 4 classes."
    )
    merge: bool = option(True, "Each exit adds its logits to those of the exits before it.")

    training: Strategy = option("joint", "All exits together, one after another, or the last one first.")
    epochs: int | None = option(None, "Default: enough for 3,000 steps, and at most 100.", min=1)
    batch_size: int | None = option(None, "Default: a sixteenth of the samples, from 16 to 128.", min=1)
    learning_rate: float = option(0.25, "Adam's rate at the start.")
    schedule: Schedule = option("cosine", "How the rate falls; 'step' is to a tenth after 5 epochs.")
    spread: float = option(round(math.tau, 4), "Angles start uniform between 0 and this.", min=0)

    confidence: Confidence = option("margin", "How an exit measures its certainty.")
    cost_budget: float | None = option(None, "The highest cost ratio. Default: the first exit's, plus 0.15.")
    train_thresholds: bool = option(False, "Find the thresholds by gradient descent instead of search.")
    threshold: tuple[float, ...] = option(
        (), "Fixed thresholds in place of a cost budget: one, or one per exit."
    )

    depolarizing: float = option(0.0, "Test with this depolarising noise after each CNOT.", min=0, max=1)
    coherent: float = option(0.0, "Test with this deviation of each angle, redrawn per shot.", min=0)
    miscalibration: float = option(0.0, "Test with this added to each angle.")
    noise_aware: bool = option(False, "Then train as long again under that noise.")
    sweep: bool | None = option(None, "Simulate a range of noise and shots. Default: up to 8 qubits.")

    def __post_init__(self) -> None:
        if self.threshold and (self.cost_budget is not None or self.train_thresholds):
            raise InputError(
                "Fixed thresholds leave nothing to choose or train for a cost budget. "
                "Give one or the other; --threshold '' clears a recipe's."
            )
        if self.noise_aware and not (self.depolarizing or self.coherent or self.miscalibration):
            raise InputError(
                "--noise-aware needs noise: give --depolarizing, --coherent or --miscalibration."
            )
        if self.exits == ():
            raise InputError("--exits needs at least one layer.")


RECIPES = {
    "talk": {
        "official_test": False,
        "encoding": "talk",
        "layers": 8,
        "sharpness": 1.0,
        "merge": False,
        "epochs": 50,
        "batch_size": 64,
        "learning_rate": 0.01,
        "schedule": "step",
        "spread": 1.0,
        "confidence": "probability",
        "threshold": (0.32,),
    }
}
