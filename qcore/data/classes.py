"""From the labels as written to numbered classes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from qcore.errors import InputError, unknown

from .columns import listed
from .dataset import Schema, Split

Classes = Sequence[Any] | Callable[[Schema], Sequence[Any]] | None


def respelt(parts: list[Split]) -> tuple[list[Split], tuple[str, ...]]:
    """The parts with "Yes", "YES" and "yes." in their commonest spelling, and a note if there were such.

    Case is kept where it may mean something: in a and A, in Co and CO, and in AaBb and aabb.
    """
    if any(part.y.dtype.kind != "U" for part in parts):
        return parts, ()
    counts = Counter(label for part in parts for label in part.y.tolist())
    usual = {
        label: alike[0]
        for word, alike in _spellings(label for label, _ in counts.most_common()).items()
        if (len(word) > 2 or word == "no") and all(map(_is_plainly_cased, alike))
        for label in alike[1:]
    }
    if not usual:
        return parts, ()
    changes = listed(f"{label!r} as {spelling!r}" for label, spelling in usual.items())
    parts = [Split(x, np.array([usual.get(label, label) for label in y.tolist()])) for x, y in parts]
    return parts, (f"Labels are read in their commonest spelling: {changes}.",)


def _spellings(labels: Iterable[Any]) -> dict[str, list[Any]]:
    """The labels that differ only in case, in the width of their letters, or in a final point."""
    groups = defaultdict(list)
    for label in labels:
        groups[normalize("NFKC", str(label)).casefold().rstrip(".")].append(label)
    return {word: alike for word, alike in groups.items() if len(alike) > 1}


def _is_plainly_cased(label: str) -> bool:
    return label in (label.lower(), label.upper(), label.capitalize(), label.title())


def numbered(name: str, parts: list[Split], wanted: Classes) -> tuple[tuple[Any, ...], list[Split]]:
    """The classes, and the parts with only their samples, labelled by position among them."""
    y = np.concatenate([part.y for part in parts])
    if y.dtype.kind == "f" and (y == y.round()).all():
        y = y.astype(np.int64)
    distinct, codes = np.unique(y.astype(str) if y.dtype.kind in "OS" else y, return_inverse=True)
    present = distinct.tolist()
    positions = {str(label): position for position, label in enumerate(present)}
    if wanted is None or callable(wanted):
        if not _look_like_classes(present, np.bincount(codes)):
            raise InputError(
                f"The labels of {name} do not look like classes: {len(y)} samples have {len(present)} "
                "different ones. Is the target the right column, or a quantity that needs regression?"
            )
        wanted = wanted(Schema(parts[0].x.shape[1:], classes=tuple(present))) if wanted else present
    for label in wanted:
        if str(label) not in positions:
            raise unknown("class", str(label), present)
    chosen = [positions[str(label)] for label in wanted]
    classes = tuple(present[position] for position in chosen)
    if len(set(chosen)) < len(chosen):
        raise InputError(f"A class is listed twice in {list(classes)}.")
    if len(chosen) < 2:
        raise InputError(f"Classifying needs at least two classes, and {name} gives only {list(classes)}.")
    numbers = np.full(len(present), -1, dtype=np.int64)
    numbers[chosen] = np.arange(len(chosen))
    pieces = np.split(numbers[codes], [len(parts[0].x)])
    if len(untrained := np.setdiff1d(np.arange(len(chosen)), pieces[0])):
        raise InputError(f"Class {classes[untrained[0]]!r} of {name} has no training samples.")
    return classes, [Split(part.x, piece).take(piece >= 0) for part, piece in zip(parts, pieces)]


def _look_like_classes(labels: list[Any], counts: np.ndarray) -> bool:
    """Not if the labels hardly repeat, nor if they are numbers of which many occur just once or twice."""
    numeric = not any(character.isalpha() for label in labels for character in str(label))
    scattered = 2 * len(labels) > counts.sum() or (numeric and np.mean(counts <= 2) > 1 / 3)
    return len(labels) <= 20 or not scattered


def class_notes(classes: tuple[Any, ...], tested: np.ndarray | None) -> tuple[str, ...]:
    """What may surprise a user about these classes."""
    untested = np.setdiff1d(np.arange(len(classes)), tested) if classes and tested is not None else ()
    findings = {
        "Labels that are spelt alike, but count as different classes": [
            label for alike in _spellings(classes).values() for label in alike
        ],
        "Classes without a test sample": [classes[number] for number in untested],
    }
    return tuple(f"{what}: {listed(map(repr, labels))}." for what, labels in findings.items() if labels)
