"""From a source to a data set: check it, pick the classes, and split it."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from qcore.errors import InputError, unknown

from .classes import Classes, class_notes, numbered, respelt
from .columns import encode
from .dataset import Dataset, Schema, Split
from .sources import Request, Source, read

Labels = Literal["classes", "values", "none"]


def load(
    source: str | Path = "digits",
    *,
    target: str | None = None,
    classes: Classes = None,
    labels: Labels = "classes",
    validation: float = 0.15,
    test: float = 0.15,
    official_test: bool = True,
    seed: int = 0,
) -> Dataset:
    """Read a named data set, one file, or a folder of images, of idx files or of train and test tables.

    Args:
        source: "digits", "mnist", "fashion-mnist" or a path, which may name a sheet: book.xlsx#Results.
        target: The column or array that holds the labels.
        classes: The labels to keep, which are numbered in this order, or a function that picks them
            from the whole source's schema. By default all, sorted.
        labels: Whether the labels are "classes", real "values", or "none" are wanted.
        validation: The share of the samples, an official test split aside, to validate on.
        test: The share to test on, where there is no official test split.
        official_test: False leaves the source's test split unused, and cuts one from its training data.
        seed: Fixes the split, which keeps each class's share.
    """
    if labels not in (kinds := ("classes", "values", "none")):
        raise unknown("kind of labels", labels, kinds)
    found = read(source, Request(target, labels))
    held_out = found.test if official_test else None
    return split_source(str(source), found, held_out, classes, labels, validation, test, seed)


def from_arrays(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    classes: Classes = None,
    labels: Labels = "classes",
    validation: float = 0.15,
    test: float = 0.15,
    seed: int = 0,
) -> Dataset:
    """Split samples that are already in memory, as `load` would."""
    found = Source(Split(np.asarray(x), None if y is None else np.asarray(y)))
    return split_source(
        "arrays", found, None, classes, "none" if y is None else labels, validation, test, seed
    )


def split_source(
    name: str,
    found: Source,
    held_out: Split | None,
    wanted: Classes,
    labels: Labels,
    validation: float,
    test: float,
    seed: int,
) -> Dataset:
    """Check a source, pick its classes, split it, and fit its columns on the training rows."""
    if not (validation >= 0 and test >= 0 and validation + test < 1):
        raise InputError(f"validation={validation} and test={test} must be shares that sum to less than 1.")
    if wanted is not None and labels != "classes":
        raise InputError("Classes can be picked only where the labels are classes.")
    parts = [part for part in (found.samples, held_out) if part is not None]
    if not found.columns:  # A table's reader has checked it, cell by cell.
        parts = [_checked(name, part, labels) for part in parts]
    if len(shapes := {part.x.shape[1:] for part in parts}) > 1:
        raise InputError(f"The training and test samples of {name} differ in shape: {sorted(shapes)}.")
    classes: tuple[Any, ...] = ()
    notes, read = found.notes, len(parts[0].x)
    if labels == "classes":
        parts, joined = respelt(parts)
        classes, parts = numbered(name, parts, wanted)
        notes += joined
    samples = parts[0]
    if callable(wanted) and len(samples.x) < read:
        notes += (f"Only the classes {', '.join(map(str, classes))} are used.",)
    strata = samples.y if classes else np.zeros(len(samples.x), dtype=int)
    rows = _split_rows(strata, validation, 0 if held_out else test, seed)
    splits = [samples.take(chosen) for chosen in rows]
    if held_out is not None:
        splits[2] = parts[1]
        notes += ("The source's own test split is used.",)
    for share, split, part in zip((validation, test), splits[1:], ("validation", "test")):
        if share and not len(split.x):
            raise InputError(f"{name} has too few samples ({len(samples.x)}) to set {part} data aside.")
    notes += class_notes(classes, splits[2].y if test or held_out else None)
    columns = tuple(column.fit(cells) for column, cells in zip(found.columns, splits[0].x.T))
    if columns:
        x, made_up = encode(columns, np.concatenate([split.x for split in splits]))
        pieces = np.split(x, np.cumsum([len(split.x) for split in splits[:2]]))
        splits, notes = [Split(piece, split.y) for piece, split in zip(pieces, splits)], (*notes, *made_up)
    train, validating, testing = (Split(doubles(x), y) for x, y in splits)
    features = tuple(feature for column in columns for feature in column.features)
    white = float(train.x.max()) if train.x.ndim == 3 else 1.0
    schema = Schema(train.x.shape[1:], features, found.target, classes, columns=columns, white=white)
    return Dataset(name, train, validating, testing, schema, notes)


def _checked(name: str, part: Split, labels: Labels) -> Split:
    x, y = part.x, None if labels == "none" else part.y
    if x.ndim == 0 or x.size == 0:
        raise InputError(f"{name} has no samples.")
    x = x[:, None] if x.ndim == 1 else x
    _require_numbers(name, x, "samples")
    if labels != "none":
        if y is None:
            raise InputError(f"{name} has no labels.")
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
        if y.shape[:1] != x.shape[:1] or (labels == "classes" and y.ndim != 1):
            raise InputError(f"{name} has {len(x)} samples, but labels of shape {y.shape}.")
        if labels == "values" or y.dtype.kind == "f":
            _require_numbers(name, y, "labels")
            y = y.astype(np.float64)
    return Split(x, y)


def _require_numbers(name: str, values: np.ndarray, what: str) -> None:
    if values.dtype.kind not in "biuf":
        raise InputError(f"The {what} of {name} must be real numbers, not {values.dtype}.")
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        raise InputError(f"The {what} of {name} have NaN or infinity at index {np.argwhere(~finite)[0, 0]}.")


def doubles(x: np.ndarray) -> np.ndarray:
    """Samples in double precision, with images of bytes in [0, 1]."""
    return x / 255 if x.dtype == np.uint8 and x.ndim > 2 else x.astype(np.float64, copy=False)


def _split_rows(strata: np.ndarray, validation: float, test: float, seed: int) -> list[np.ndarray]:
    """Shuffled training, validation and test rows. Unlike scikit-learn's split, it allows a lone sample."""
    order = np.random.default_rng(seed).permutation(len(strata))
    shuffled, sizes = strata[order], np.bincount(strata)
    rank = np.empty(len(order), dtype=np.int64)
    rank[np.argsort(shuffled, kind="stable")] = np.arange(len(order)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    tested = np.minimum(np.round(sizes * test), sizes - 1)
    held = np.minimum(tested + np.round(sizes * validation), sizes - 1)
    in_test, in_held = rank < tested[shuffled], rank < held[shuffled]
    return [order[~in_held], order[in_held & ~in_test], order[in_test]]
