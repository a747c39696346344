"""The options that pick the data and pace the training."""

from dataclasses import dataclass

from qcore.runs import option


@dataclass(frozen=True)
class DataOptions:
    """Which samples to learn from."""

    classes: tuple[str, ...] | None = option(
        None, "The labels to keep, or 'all'. Default: the paper's of images of the ten digits, else all."
    )
    target: str | None = option(None, "A table's label column.")
    samples: int | None = option(None, "Use at most this many samples of each split.", min=2)


@dataclass(frozen=True)
class SupervisedOptions(DataOptions):
    """None stands for a default that depends on the data."""

    epochs: int | None = option(None, "Default: enough for a few thousand steps, and at most 60.", min=1)
    batch_size: int | None = option(None, "Default: a sixteenth of the samples, from 16 to 128.", min=1)
    learning_rate: float = option(0.03, "Adam's rate at the start; it falls along a cosine.")
    weight_decay: float = option(0.0, "Adam's penalty on the weights.", min=0)
