"""A table's columns as numbers: categories one-hot, and gaps filled, as the training rows teach."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qcore import checks


class Column(NamedTuple):
    """A column of `categories`; or, if that is None, of numbers whose gaps take the value `fill`.

    `unit` is what the training table's numbers were written with, such as "%", "cm" or "".
    """

    name: str
    categories: tuple[str, ...] | None = None
    fill: float = 0.0
    unit: str | None = None

    @property
    def features(self) -> list[str]:
        """The names of the numbers that it becomes."""
        return [self.name] if self.categories is None else [f"{self.name}={c}" for c in self.categories]

    def fit(self, cells: np.ndarray) -> "Column":
        """The column with these cells' categories, or their median."""
        if self.categories is not None:
            return self._replace(categories=tuple(sorted(set(cells))))
        values = cells.astype(np.float64)
        known = values[~np.isnan(values)]
        return self._replace(fill=float(np.median(known)) if len(known) else 0.0)


def encode(columns: Sequence[Column], cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The features of rows of numbers (NaN in a gap) and categories, and notes of what was made up."""
    width = sum(len(column.features) for column in columns)
    checks.fits_memory(8 * len(cells) * width, f"Encoding {len(cells):,} rows as {width:,} features")
    x, start, gaps, unseen = np.zeros((len(cells), width)), 0, {}, {}
    for column, own in zip(columns, cells.T):
        if column.categories is None:
            values = own.astype(np.float64)
            x[:, start] = np.where(np.isnan(values), column.fill, values)
            gaps[column.name] = int(np.isnan(values).sum())
        else:
            codes = _places(own, column.categories)
            x[codes >= 0, start + codes[codes >= 0]] = 1
            unseen[column.name] = int((codes < 0).sum())
        start += len(column.features)
    events = {
        "Missing numbers take their column's median in the training rows": gaps,
        "Categories that no training row has count as none of the known ones": unseen,
    }
    return x, [
        f"{event}: {listed(f'{count:,} in {name!r}' for name, count in counts.items() if count)}."
        for event, counts in events.items()
        if any(counts.values())
    ]


def _places(cells: np.ndarray, categories: Sequence[str]) -> np.ndarray:
    """Each cell's place among the categories, by its spelling or else by its meaning; -1 if it has none."""
    from .cells import meaning

    by_meaning: dict[str | float, int] = {}
    for place, key in enumerate(map(meaning, categories)):
        by_meaning[key] = -1 if key in by_meaning else place
    places = {cell: by_meaning.get(meaning(cell), -1) for cell in set(cells)}
    places |= {category: place for place, category in enumerate(categories)}
    return np.array([places[cell] for cell in cells], dtype=int)


def listed(items: Iterable[str], most: int = 10) -> str:
    """The first few items, and how many more there are."""
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if every[most:] else "")
