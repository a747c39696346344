"""A data set in three splits, and what a saved model must remember of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from qcore.errors import InputError, unknown

from .columns import Column
from .steps import STEPS, Step


class Split(NamedTuple):
    """Samples `x` in double precision, and `y`: class numbers, real targets, or None without labels."""

    x: np.ndarray
    y: Any = None

    def take(self, rows: Any) -> "Split":
        """The samples at these indices, this slice or this mask."""
        return Split(self.x[rows], None if self.y is None else self.y[rows])


@dataclass(frozen=True)
class Schema:
    """How raw samples become a model's inputs, and class numbers the user's labels.

    Attributes:
        shape: One sample's shape as it was read.
        features: The names of a table's features; a category's is `column=value`.
        target: The name of its label column.
        classes: The label that each class number stands for.
        steps: The fitted preprocessing, in order.
        columns: The table's columns that the features are made from, as fitted on the training rows.
        white: The training images' greatest value, against which new ones' scale is checked.
    """

    shape: tuple[int, ...]
    features: tuple[str, ...] = ()
    target: str | None = None
    classes: tuple[Any, ...] = ()
    steps: tuple[Step, ...] = ()
    columns: tuple[Column, ...] = ()
    white: float = 1.0

    def transform(self, x: ArrayLike) -> np.ndarray:
        """New raw samples, prepared as the training samples were."""
        x = np.asarray(x, dtype=np.float64)
        if x.shape[1:] != self.shape:
            raise InputError(f"Expected a batch of samples of shape {self.shape} each, not {x.shape}.")
        for step in self.steps:
            x = step(x)
        return x

    def labels(self, numbers: ArrayLike) -> np.ndarray:
        """The user's own labels for class numbers."""
        return np.asarray(self.classes)[np.asarray(numbers)]

    def as_dict(self) -> dict[str, Any]:
        """Arrays and plain values, from which `from_dict` rebuilds the schema."""
        for step in self.steps:
            if type(step) not in STEPS.values():
                raise unknown("step to save", type(step).__name__, STEPS)
        return {**vars(self), "steps": [(type(step).__name__, vars(step)) for step in self.steps]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        for name, _ in saved["steps"]:
            if name not in STEPS:
                raise unknown("preprocessing step", name, STEPS)
        steps = tuple(STEPS[name](**values) for name, values in saved["steps"])
        columns = tuple(Column(*column) for column in saved["columns"])
        return cls(**{**saved, "steps": steps, "columns": columns})


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Training, validation and test samples, each in random order unless the source fixed the split.

    `notes` says in sentences what the reader decided, for the report.
    """

    name: str
    train: Split
    validation: Split
    test: Split
    schema: Schema
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[Any, ...]:
        """The label that each class number stands for."""
        return self.schema.classes

    @property
    def shape(self) -> tuple[int, ...]:
        """One sample's shape: (height, width) for images, (features,) for a table."""
        return self.train.x.shape[1:]

    def prepare(self, *steps: Step) -> Self:
        """Fit each step on the training split, apply it to all three, and record it in the schema."""
        data = self
        for step in steps:
            fitted = step.fit(data.train.x)
            data = replace(data.map(fitted), schema=replace(data.schema, steps=(*data.schema.steps, fitted)))
        return data

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Apply a function to each split's `x`. It is not saved: use it for work that the model can redo."""
        train = Split(function(self.train.x), self.train.y)
        validation, test = (
            Split(function(x) if len(x) else train.x[:0], y) for x, y in (self.validation, self.test)
        )
        return replace(self, train=train, validation=validation, test=test)

    def limit(self, samples: int) -> Self:
        """At most so many samples of each split, evenly spaced in case the source has sorted them."""
        train, validation, test = (
            split.take(np.linspace(0, len(split.x) - 1, min(samples, len(split.x)), dtype=int))
            for split in (self.train, self.validation, self.test)
        )
        return replace(self, train=train, validation=validation, test=test)

    def summary(self) -> dict[str, Any]:
        """The source, sizes and classes, ready for JSON."""
        sizes = {name: len(getattr(self, name).x) for name in ("train", "validation", "test")}
        return {"name": self.name, **sizes, "classes": list(self.classes), "notes": list(self.notes)}

    def __repr__(self) -> str:
        sizes = "/".join(str(len(split.x)) for split in (self.train, self.validation, self.test))
        return f"Dataset({self.name!r}, {sizes} samples of shape {self.shape}, classes={self.classes})"
