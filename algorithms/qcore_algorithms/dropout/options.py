"""The options of `qcore run dropout`."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

from dataclasses import dataclass
from typing import Any, Literal

from qcore.runs import option

Strategy = Literal["rotation", "entangling", "canonical", "canonical-forward", "independent"]
Reach = Literal["layer", "adjacent"]
Task = Literal["sine", "abs", "moons"]
STEPS = 1000  # Of training, unless epochs are given.


@dataclass(frozen=True)
class Options:
    """The data, the dropout and the training."""

    recipe: Literal["tuned", "talk"] = option(
        "tuned", "Settings chosen on validation data, or the published ones."
    )
    task: Task | None = option(None, "The built-in data, unless --data gives a table: sine.")
    target: str | None = option(None, "The column of --data to predict.")
    labels: Literal["values", "classes"] = option("values", "What that column holds.")

    strategy: Strategy = option("rotation", "Which gates are dropped.")
    layer_rate: float = option(0.3, "The chance that a step selects a layer.", min=0, max=1)
    gate_rate: float = option(0.1, "The chance that a selected layer's gate is dropped.", min=0, max=1)
    entangling_rate: float | None = option(None, "That of an entangler, if independent.", min=0, max=1)
    reach: Reach = option("layer", "Where a canonical strategy finds a rotation's entanglers.")
    rescale: float | None = option(None, "A k, to test with the weights times (1 − rate)^(1/k).")

    qubits: int = option(5, "The circuit's width.", min=1, max=20)
    layers: int | None = option(None, "Its depth: 10, or 20 for classes.", min=1, max=1000)
    runs: int = option(10, "Networks to train and average, with and without dropout.", min=1, max=1000)
    epochs: int | None = option(None, "Passes over the data: enough for 1,000 steps.", min=1)
    batch_size: int = option(32, "Samples per step.", min=1)
    learning_rate: float = option(0.03, "Adam's rate at the start.")
    schedule: Literal["constant", "cosine"] = option("constant", "How that rate changes.")
    spread: float = option(1.0, "The deviation of the first weights.", min=0)

    sweep: bool | None = option(None, "Plot error against rate: by default, with adjoint gradients.")
    sweep_rates: tuple[float, ...] = option((0.05, 0.1, 0.2, 0.4), "The gate rates to try.", min=0, max=1)
    sweep_runs: int = option(3, "Networks for each strategy and rate.", min=1, max=1000)
    folds: int | None = option(None, "Choose among those by cross-validation on so many folds.", min=2)


RECIPES: dict[str, dict[str, Any]] = {
    "talk": {
        "layer_rate": 0.3,
        "gate_rate": 0.2,
        "learning_rate": 0.01,
        "schedule": "constant",
        "spread": 1.0,
    }
}
