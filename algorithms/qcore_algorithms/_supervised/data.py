"""Choosing the classes, and the preprocessing that comes before any encoder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import qcore
from qcore.data import (
    Amplitudes,
    Center,
    Dataset,
    Ink,
    MinMax,
    Principal,
    Resize,
    Schema,
    Standardize,
    Step,
    Straighten,
)
from qcore.runs import Context

from .options import DataOptions

_WORDS: dict[type[Step], str] = {
    Ink: "scaled so that the background is 0 and the ink 1",
    Straighten: "centred, deslanted and zoomed",
    Resize: "resized to {0.size[0]}×{0.size[1]}",
    MinMax: "min-max scaled",
    Center: "less the mean image",
    Standardize: "standardised",
    Principal: "reduced to at most {0.count} principal components",
    Amplitudes: "normalised to the amplitudes of {0.qubits} qubits",
}


def load(
    options: DataOptions, context: Context, digits: Sequence[int], **settings: Any
) -> tuple[Dataset, list[Any]]:
    """The chosen classes' data, and the labels left out. Images of the ten digits default to `digits`."""
    present: list[Any] = []

    def choose(schema: Schema) -> Sequence[Any]:
        present.extend(schema.classes)
        if options.classes:
            return present if options.classes == ("all",) else options.classes
        return digits if len(schema.shape) == 2 and present == list(range(10)) else present

    data = limited(context.load(classes=choose, target=options.target, **settings), options.samples)
    return data, [label for label in present if label not in data.classes]


def limited(data: Dataset, samples: int | None) -> Dataset:
    return data if samples is None else data.limit(samples)


def is_image(data: Dataset) -> bool:
    return len(data.shape) == 2


def normalizing(data: Dataset, straighten: bool = True) -> list[Step]:
    """Steps that standardise a table, or find the ink of images and straighten it where that helps."""
    if not is_image(data):
        return [Standardize()]
    return [Ink(), Straighten()] if straighten and _straightening_helps(data) else [Ink()]


def _straightening_helps(data: Dataset) -> bool:
    """Whether straight images fall into their classes better. Not so where place or slant is the class."""
    x, y = data.train.take(slice(2000))
    x = Ink().fit(x)(x)
    return 1 < len(set(y)) < len(y) and _separation(Straighten()(x), y) > _separation(x, y)


def _separation(x: np.ndarray, y: np.ndarray) -> float:
    """The share of the samples' variance that lies between their classes."""
    within = sum(x[y == label].var(axis=0).sum() * np.mean(y == label) for label in np.unique(y))
    return float(1 - within / total) if (total := x.var(axis=0).sum()) else 0.0


def prepared(data: Dataset, *steps: Step) -> Dataset:
    """`data.prepare`, with a note of the steps for the report."""
    done = "; ".join(_WORDS[type(step)].format(step) for step in steps) or "none"
    note = f"Classical preprocessing, chosen and fitted on the training samples alone: {done}."
    return replace(data.prepare(*steps), notes=(*data.notes, note))


def check_fits(data: Dataset, schema: Schema) -> None:
    """Refuse samples that a model saved with `schema` would misread."""
    if data.schema.shape != schema.shape:
        raise qcore.InputError(
            f"The saved model takes samples of shape {schema.shape}, "
            f"but those of {data.name} have shape {data.schema.shape}. Give matching --data."
        )
    if data.schema.features and schema.features and data.schema.features != schema.features:
        raise qcore.InputError(
            f"The saved model takes the columns {list(schema.features)}, in that order, "
            f"but {data.name} has {list(data.schema.features)}."
        )


def prepared_like(data: Dataset, schema: Schema) -> Dataset:
    """The data after another model's preprocessing, which is not fitted again."""
    check_fits(data, schema)
    return replace(data.map(schema.transform), schema=replace(data.schema, steps=schema.steps))
