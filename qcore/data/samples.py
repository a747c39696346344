"""Which columns of a table are labels, numbers, categories or identifiers."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from qcore.errors import InputError

from .cells import AMOUNT, DATE, MISSING, TOTALS, TRUTHS, class_labels, numbers
from .columns import Column, listed
from .dataset import Split
from .sources import Request, Source
from .tables import ROW_NUMBERS, USUAL_TARGETS, column_named, read_table

_IDENTIFIER = re.compile(
    r".*(?:[ _.-](?i:id)|[a-z](?:Id|ID))|(?i:id[ _.-].*|no\.?|nr\.?|#|idx|rownames|(?:level|unnamed)[_: ]+\d"
    r"|(?:patient|subject|sample|case|record|row|serial|customer|user)"
    r"[ _.-]?(?:code ?)?(?:id|no|nr|number)?\.?)"
)
_FEW_CATEGORIES, _FEW_GRADES, _REPEATS = 20, 10, 5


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
        folded = {name.casefold(): name for name in table.columns}
        target = next((folded[name] for name in USUAL_TARGETS if name in folded), table.columns[-1])
        notes.append(f"No target was named, so column {target!r} is taken as the label.")
    columns = request.columns or _columns(table.loc[:, table.columns != target], path, strict, notes)
    y = None
    if request.labels == "values":
        x = cells(table, [*columns, Column(str(target))], path, complete=[str(target)])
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
    written = chosen.loc[:, numeric]
    gaps = written.isin(MISSING).to_numpy(bool) & ~written.columns.isin(complete)
    if written.isin(list(TRUTHS)).to_numpy().any():
        written = written.map(lambda cell: TRUTHS.get(cell, cell))
    values = np.where(gaps, np.nan, numbers(written.mask(gaps, "0"), path))
    if numeric.all():
        return values
    mixed = chosen.to_numpy(object, copy=True)
    mixed[:, numeric] = values
    return mixed


def is_identifier(name: str, column: pd.Series) -> bool:
    """Whether a column is named like id or patient_id, and all but never repeats."""
    named = name.casefold() in ROW_NUMBERS or (
        _IDENTIFIER.fullmatch(name) is not None and not column.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    )
    return named and column.nunique() > 0.9 * len(column)


def _columns(table: pd.DataFrame, path: Path, strict: bool, notes: list[str]) -> tuple[Column, ...]:
    columns, fates = [], defaultdict(list)
    for name, column in ((str(name), column) for name, column in table.items()):
        known = column[~column.isin(MISSING)]
        some = known.iloc[:: len(known) // 1000 + 1].tolist()
        if is_identifier(name, column):
            fates["Left out, as identifiers of the rows"].append(name)
        elif known.empty:
            fates["Left out, as empty"].append(name)
        elif not name:
            raise InputError(f"{path} has a column without a name.")
        elif 2 * sum(DATE.fullmatch(cell) is not None for cell in some) > len(some):
            fates["Left out, as dates or times"].append(name)
        elif strict or _holds_numbers(some):
            columns.append(Column(name))
        elif column.nunique() == 1:
            fates["Left out, as the same text in every row"].append(name)
        elif known.nunique() > max(_FEW_CATEGORIES, len(known) // 2):
            fates["Left out, as too many different texts to learn from"].append(name)
        else:
            columns.append(Column(name, ()))
            fates["Read as categories, each of which becomes a 0/1 feature"].append(name)
    notes += [f"{fate}: {listed(map(repr, names), 30)}." for fate, names in fates.items()]
    if not columns:
        raise InputError(" ".join([f"{path} has no feature columns.", *notes]))
    return tuple(columns)


def _holds_numbers(some: list[str]) -> bool:
    """Whether at least half of the cells do, and the others look like mistakes."""
    counts = Counter(some)
    texts = Counter({cell: n for cell, n in counts.items() if not (cell in TRUTHS or AMOUNT.fullmatch(cell))})
    if not texts or 2 * texts.total() > len(some):
        return not texts
    grades = len(counts) <= _FEW_GRADES and min(texts.values()) >= _REPEATS  # 0, 1, 2 and 3+
    codes = len(texts) > max(_FEW_CATEGORIES, len(some) // 10)  # 113803 and PC 17599
    return not (grades or codes)
