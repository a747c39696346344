"""Data sets whose samples need not be arrays of doubles: texts, waveforms, spectrograms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .classes import Classes
from .dataset import Dataset, Split
from .loading import split_source
from .sources import Source


def objects(items: Sequence[Any]) -> np.ndarray:
    """A flat array with one item an entry, whatever the items' lengths."""
    return np.fromiter(items, dtype=object, count=len(items))


def split_items(
    name: str,
    samples: Split,
    held_out: Split | None,
    classes: Classes,
    validation: float,
    test: float,
    seed: int,
) -> Dataset:
    """The classes and splits that `load` would give, with `x` kept in its own type."""
    items, count = np.concatenate([part.x for part in (samples, held_out) if part]), len(samples.x)
    rows = np.arange(len(items))
    source, tested = Source(Split(rows[:count], samples.y)), held_out and Split(rows[count:], held_out.y)
    data = split_source(name, source, tested, classes, "classes", validation, test, seed)
    data = data.map(lambda chosen: items[chosen[:, 0].astype(int)])
    return replace(data, schema=replace(data.schema, shape=items.shape[1:]))
