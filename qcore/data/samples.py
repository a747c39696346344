"""A table's rows as samples and labels."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from qcore.errors import InputError

from .cells import AMOUNT, MISSING, TOTALS, TRUTHS, class_labels, numbers, sign_of
from .columns import Column
from .dataset import Split
from .roles import feature_columns, number_column, usual_target
from .sources import Request, Source
from .tables import column_named, read_table

_ADVICE = " Correct it, or leave it blank as a gap. If the column holds codes, put a letter before each."


def read_samples(path: Path, request: Request) -> Source:
    """A table's features, not yet encoded, and the labels in its target column."""
    table = read_table(path)
    notes = list(table.attrs["notes"])
    if table.columns[0] != "1" and any(map(AMOUNT.fullmatch, table.columns)):
        notes.append(
            f"The row that starts with {table.columns[0]!r} is taken as the header, despite its numbers."
        )
    if _ends_in_totals(table, path):
        notes.append(f"Line {table.index[-1]} only adds up the others, and is left out.")
        table = table.iloc[:-1]
    # Without labels the samples' own distribution is learnt, which made-up values would distort.
    strict = request.labels == "none"
    complete = [column.name for column in request.columns if strict]
    if request.columns and str(request.target).casefold() not in table.columns.str.casefold():
        return Source(Split(cells(table, request.columns, path, complete)))  # A competition's test table.
    target = None if request.target is None else column_named(table, request.target, path)
    if target is None and not strict:
        target = usual_target(table.columns.tolist())
        notes.append(f"No target was named, so column {target!r} is taken as the label.")
    columns = request.columns or feature_columns(table.loc[:, table.columns != target], path, strict, notes)
    y = None
    if request.labels == "values":
        values = number_column(table[target])
        if values is None:
            raise InputError(
                f"Column {target!r} of {path} holds text, such as {max(table[target])!r}, and not values. "
                "If these are classes, say so with --labels classes."
            )
        x = cells(table, [*columns, values], path, complete=[str(target)])
        x, y = x[:, :-1], x[:, -1].astype(np.float64)
    else:
        x = cells(table, columns, path, complete=[column.name for column in columns if strict])
        y = None if strict else class_labels(table[target], path)
    return Source(Split(x, y), None, columns, target, tuple(notes))


def _ends_in_totals(table: pd.DataFrame, path: Path) -> bool:
    """Whether the last row is called a total, and some column adds up to it."""
    last = table.iloc[-1]
    if len(table) < 3 or not last.str.casefold().str.rstrip(":").isin(TOTALS).any():
        return False
    for place in np.flatnonzero(last.str.fullmatch(AMOUNT)):
        column = table.iloc[:, [place]]
        with suppress(InputError):
            values = numbers(column.mask(column.isin(MISSING), "0"), path)[:, 0]
            if np.count_nonzero(values) > 2 and np.isclose(values[-1], values[:-1].sum(), rtol=1e-3):
                return True
    return False


def cells(
    table: pd.DataFrame, columns: Sequence[Column], path: str | Path, complete: Sequence[str] = ()
) -> np.ndarray:
    """These columns, by name: text for categories, else numbers, with NaN for a gap unless `complete`."""
    chosen = table[[column_named(table, column.name, path) for column in columns]]
    numeric = np.array([column.categories is None for column in columns])
    written = _without_units(chosen.loc[:, numeric], [*compress(columns, numeric)], path)
    _refuse_second_header(written, path)
    gaps = written.isin(MISSING).to_numpy(bool) & ~written.columns.isin(complete)
    if written.isin(list(TRUTHS)).to_numpy().any():
        written = written.map(lambda cell: TRUTHS.get(cell, cell))
    values = np.where(gaps, np.nan, numbers(written.mask(gaps, "0"), path, "" if complete else _ADVICE))
    if numeric.all():
        return values
    mixed = chosen.to_numpy(object, copy=True)
    mixed[:, numeric] = values
    return mixed


def _without_units(written: pd.DataFrame, columns: Sequence[Column], path: str | Path) -> pd.DataFrame:
    """Numbers without a word such as cm. Their sign must agree with the training table's: 45 is not 45%."""
    bare = {}
    for (name, texts), column in zip(written.items(), columns):
        if column.unit is None or column.unit == (sign := sign_of(texts.tolist())):
            continue
        if "%" in (sign, column.unit) or (sign and column.unit):
            unclear = texts[texts.str.fullmatch(AMOUNT) & texts.str.contains("[1-9]")]
            if not unclear.empty:
                raise InputError(
                    f"{path}, line {unclear.index[0]}, column {name!r}: {unclear.iloc[0]!r} could be in "
                    f"another unit, as the training table's numbers have {column.unit or 'no sign'}. "
                    "Write them alike; 55% is 0.55."
                )
        elif column.unit:
            bare[name] = texts.str.removesuffix(column.unit).str.rstrip()
    return written.assign(**bare) if bare else written


def _refuse_second_header(written: pd.DataFrame, path: str | Path) -> None:
    words = [cell for cell in written.iloc[0] if cell not in MISSING] if len(written) > 1 else []
    if len(words) > 1 and not any(AMOUNT.fullmatch(word) or word in TRUTHS for word in words):
        raise InputError(
            f"{path}, line {written.index[0]} has {words[0]!r} and no number, like a second header. "
            "Above the data, keep only the line that names the columns."
        )
