"""The options of `qcore run rbm`."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

from dataclasses import dataclass
from typing import Literal

from qcore.runs import option

Connectivity = Literal["complete", "sparse"]
Sampling = Literal["forward", "cd", "persistent", "reverse"]
MOST_HIDDEN = 128  # By default, which is otherwise one for each visible unit.


@dataclass(frozen=True)
class Options:
    """None stands for a default that depends on the data. A small machine has at most 64 units."""

    size: int | None = option(None, "The side of the built-in bars and stripes. Default: 4.", min=2, max=8)
    classes: tuple[str, ...] | None = option(None, "Keep only the samples with these labels.")
    target: str | None = option(None, "A table's label column, which is left out.")
    samples: int | None = option(None, "Use at most this many samples of each split.", min=1)
    threshold: float | None = option(None, "Values above this are on. Default: 0.5, for data from 0 to 1.")

    hidden: int | None = option(None, "Hidden units. Default: as many as are visible, up to 128.", min=1)
    connectivity: Connectivity = option("complete", "Join all visible and hidden units, or a ring of cells.")
    compare: bool | None = option(None, "Train the other connectivity too. Default: on bars and stripes.")

    sampling: Sampling | None = option(
        None, "Where the device starts. Default: forward for a small machine, else persistent."
    )
    reads: int | None = option(None, "Samples per step. Default: --shots, or by the machine's size.", min=1)
    sweeps: int | None = option(None, "The length of each chain, such as the k of CD-k.", min=1)
    epochs: int | None = option(None, "Default: enough for the steps that the machine's size needs.", min=1)
    batch_size: int = option(128, "Samples of the data per step.", min=1)
    learning_rate: float | None = option(None, "Adam's rate at the start. Default: by size and sampling.")
    weight_decay: float | None = option(None, "Keeps the weights small. Default: by sampling.", min=0)
