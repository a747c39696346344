"""Where a table starts and ends among a file's rows, and whether its first row is a header."""

import re
from collections import Counter
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd

from qcore.errors import InputError

from .cells import AMOUNT, MISSING, NUMBER
from .delimited import Rows

_FOOTNOTE = re.compile(r"[*†]|# |[^\W\d][\w ]*:(?: |$)")
_HEADING = re.compile(r"(?i)target|label|class|y|index|name|user|customer|client|item|sample|.*id")


def table_among(rows: Rows, path: Path, notes: list[str]) -> pd.DataFrame:
    """The table without its titles and footnotes, under its header. `notes` gains what was decided."""
    if not rows:
        raise InputError(f"{path} is empty.")
    rows = _with_corner(rows)

    # Titles above the table fill fewer cells than its rows do; a header may leave its first one blank.
    usual = Counter(sum(map(bool, row)) for row in islice(rows.values(), 200))
    filled = max(usual, key=lambda count: (usual[count], count))
    start = next(
        line
        for line, row in rows.items()
        if sum(map(bool, row)) + (not row[0]) >= min(filled, filled // 2 + 2)
    )
    if NUMBER.fullmatch(rows[start][0]):
        # A line above is no title if it too starts with a number, is mostly filled, or ends in a label.
        labels = {row[-1] for line, row in rows.items() if line >= start} - {""}

        def belongs(row: list[str]) -> bool:
            is_full = bool(row[-1]) and len(row) >= filled and 2 * sum(map(bool, row)) > len(row)
            return any(row[1:]) and bool(NUMBER.fullmatch(row[0]) or is_full or row[-1] in labels)

        start = next(line for line, row in rows.items() if line == start or belongs(row))
    first = rows[start]
    if titles := [" ".join(filter(None, row)) for line, row in rows.items() if line < start]:
        notes.append(f"The table starts on line {start}, below {titles[0][:40]!r}.")
    body = {line: row for line, row in rows.items() if line >= start}
    width = max(index for index, cell in enumerate(first) if cell) + 1
    body = _above_footnotes(body, width, notes)
    for line, row in body.items():
        if any(row[width:]):
            raise InputError(f"{path}, line {line}: {len(row)} cells, where line {start} has {width}.")
    cells = [row[:width] + [""] * (width - len(row)) for row in body.values()]
    table = pd.DataFrame(cells, index=list(body), dtype=object)
    if not _has_header(table):
        notes.append("The table has no header, so its columns are named 1, 2 and so on.")
        return table.set_axis(counted(width), axis=1)
    if repeated := [name for name, count in Counter(cells[0]).items() if count > 1 and name]:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}.")
    table = table.iloc[1:].set_axis(cells[0], axis=1)
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")
    return table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]


def _with_corner(rows: Rows) -> Rows:
    """R writes no cell above its rows' names, so that its header is one short."""
    (line, header), *body = rows.items()
    short = len(header) > 1 and all(header) and {len(row) for _, row in body} == {len(header) + 1}
    if short and not any(map(NUMBER.fullmatch, header)) and all(row[0].isdigit() for _, row in body):
        return {**rows, line: ["", *header]}
    return rows


def _above_footnotes(rows: Rows, width: int, notes: list[str]) -> Rows:
    """Without last lines such as "Source: our lab" or "*estimated", if they stop short of the last column."""
    short = [*takewhile(lambda line: not any(rows[line][width - 1 :]), reversed(rows))]
    if not short or 2 * len(short) > len(rows):
        return rows
    end = next((line for line in reversed(short) if _FOOTNOTE.match(rows[line][0])), None)
    if end is None or any(_FOOTNOTE.match(row[0]) for line, row in rows.items() if line < end):
        return rows
    notes.append(f"The table ends above line {end}, {rows[end][0][:40]!r}.")
    return {line: row for line, row in rows.items() if line < end}


def _has_header(table: pd.DataFrame) -> bool:
    """Whether the first row counts the columns from 0, or has a word unlike the rest of its column."""
    first = table.iloc[0].tolist()
    if len(table) == 1:
        return not any(map(NUMBER.fullmatch, first))
    if len(first) > 2 and first == [str(number) for number in range(len(first))]:
        return True
    gaps = MISSING if first[0] else ()  # A blank corner heads a column of row names.
    words = [place for place, cell in enumerate(first) if not (AMOUNT.fullmatch(cell) or cell in gaps)]
    if len(words) == len(first) and all(first) and any(map(NUMBER.fullmatch, table.iloc[1])):
        return True
    new = [place for place in words if first[place] not in table.iloc[1:, place].array]
    # Beside numbers, a label that comes again or a code such as P001 above P002 shows a row of data.
    if new and any(map(NUMBER.fullmatch, first)):
        if any(first[place] for place in {*words} - {*new}):
            return False
        # A word above labels that recur, or one such as "user", heads its column whatever stands beside it.
        heads = (_HEADING.fullmatch(first[at]) or 3 * table.iloc[1:, at].nunique() < len(table) for at in new)
        if not any(heads) and _are_values(table):
            return False
        masked = table.iloc[:2, new].map(partial(re.sub, r"\d+", "0"))
        return bool((masked.iloc[0] != masked.iloc[1]).any())
    return any(first[place] for place in new)


def _are_values(table: pd.DataFrame) -> bool:
    """Whether the first row's numbers are out of order, and repeat or mostly recur in their columns."""
    found = {place: cell for place, cell in enumerate(table.iloc[0]) if NUMBER.fullmatch(cell)}
    cells = list(found.values())
    ordered = sorted(set(cells), key=lambda cell: (len(cell), cell))
    recurring = sum(cell in table.iloc[1:, place].array for place, cell in found.items())
    return len(ordered) < len(cells) or (cells not in (ordered, ordered[::-1]) and 2 * recurring > len(cells))


def with_first_row(table: pd.DataFrame) -> pd.DataFrame:
    """A list without a header may start with a name seen once, which passes for one. This puts it back."""
    header = table.columns.tolist()
    recurs = any(name and name in table.iloc[:, place].array for place, name in enumerate(header))
    return header_as_row(table) if recurs and header != counted(len(header)) else table


def header_as_row(table: pd.DataFrame) -> pd.DataFrame:
    """The table as if it had no header."""
    header, names = table.columns.tolist(), counted(table.shape[1])
    first = pd.DataFrame([header], index=[table.index[0] - 1], columns=names, dtype=object)
    whole = pd.concat([first, table.set_axis(names, axis=1)])
    whole.attrs = table.attrs
    return whole


def counted(count: int) -> list[str]:
    """The names of rows or columns that have none."""
    return [str(number + 1) for number in range(count)]
