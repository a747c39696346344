"""Tables as cells of text, below their header row, which is settled here."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from qcore import checks
from qcore.errors import InputError, TooLargeError, unknown
from qcore.files import check_size, read_text

from .cells import AMOUNT, MISSING, NUMBER
from .delimited import Rows, separator_of, split_rows
from .paths import WORKBOOKS, existing, sheet_of, suffix, unpacked_size

USUAL_TARGETS = ("target", "label", "class", "y")
ROW_NUMBERS = ("", "id", "index", "unnamed: 0")

_CELL_BYTES = 64


def read_table(source: str | Path) -> pd.DataFrame:
    """A table's cells as text, indexed by line number. Without a header, columns are named "1", "2", ...

    Its `attrs` hold the `separator`, and `notes` of what was decided.
    """
    path, separator, notes = existing(source), "", list[str]()
    if suffix(path) == ".parquet":
        table = _parquet(path)
    elif suffix(path) in WORKBOOKS:
        table = _below_titles(_sheet_rows(path, notes), path, notes)
    else:
        rows, separator = _text_rows(path)
        table = _below_titles(rows, path, notes)
    table.attrs = {"separator": separator, "notes": tuple(notes)}
    return table


def as_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as `read_table` gives a file, with its rows counted from 1."""
    names = [*map(_cell, frame.columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The table has more than one column named {repeated[0]!r}.")
    return pd.DataFrame(_written(frame), index=range(1, len(frame) + 1), columns=names, dtype=object)


def _written(frame: pd.DataFrame) -> list[list[str]]:
    return [[*map(_cell, row)] for row in frame.to_numpy(object, na_value="", copy=True)]


def _cell(value: object) -> str:
    return _plain(str(value)).strip()


def _plain(text: str) -> str:
    """One spelling for what looks the same: accents, and spaces that do not break."""
    return normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def _stored(path: Path, package: str, read: Callable[[], Any]) -> Any:
    """What pandas reads from a binary file, through an optional package."""
    try:
        check_size(path, unpacked_size(path))
        return read()
    except ImportError as error:
        raise InputError(f"Reading {path.name} needs {package}. Run: pip install {package}") from error
    except (TooLargeError, MemoryError):
        raise
    except Exception as error:  # Each package has its own errors for a damaged file.
        raise InputError(f"Cannot read {path}: {error}") from error


def _parquet(path: Path) -> pd.DataFrame:
    def read() -> pd.DataFrame:
        from pyarrow import parquet

        size = parquet.read_metadata(path)
        checks.fits_memory(_CELL_BYTES * size.num_rows * size.num_columns, f"Reading {path}")
        return pd.read_parquet(path)

    frame = _stored(path, "pyarrow", read)
    if frame.empty:
        raise InputError(f"{path} is empty.")
    return as_cells(frame.reset_index([n for n in frame.index.names if n and n not in frame.columns]))


def _sheet_rows(path: Path, notes: list[str]) -> Rows:
    """The sheet that the path names, or else the only one with more than a column of remarks."""
    book, name = sheet_of(path)
    read = partial(pd.read_excel, book, None, header=None, dtype=object, na_filter=False, engine="calamine")
    sheets = {
        title: {line: row for line, row in enumerate(_written(sheet), 1) if any(row)}
        for title, sheet in _stored(book, "python-calamine", read).items()
    }
    if name is not None:
        if name not in sheets:
            raise unknown(f"sheet of {book.name}", name, sheets)
        return sheets[name]
    used = [title for title, rows in sheets.items() if rows]
    tables = [title for title in used if not _are_remarks(sheets[title])] or used
    if len(tables) > 1:
        listed = ", ".join(map(repr, used))
        raise InputError(f"{book} has the sheets {listed}. Choose one, as in '{book.name}#{tables[0]}'.")
    if len(used) > 1:
        notes.append(f"Sheet {tables[0]!r} is read, as the others hold no table.")
    return sheets[tables[0]] if tables else {}


def _are_remarks(rows: Rows) -> bool:
    cells = ([cell for cell in row if cell] for row in rows.values())
    return len(rows) == 1 or all(len(row) == 1 and not AMOUNT.fullmatch(row[0]) for row in cells)


def _text_rows(path: Path) -> tuple[Rows, str]:
    text = _plain(read_text(path))
    separator = separator_of(text)
    if suffix(path) in (".txt", ".data") and (not separator or _is_spaced(text)):
        # numpy.savetxt puts # before the header.
        text, separator = re.sub(r"(?m)^#? +| +(?=\r?$)", "", text.replace("\t", " ")), " "
    rows = split_rows(text, separator, path)
    if separator == "," and _is_one_column(rows):
        return split_rows(text, "", path), ""
    return rows, separator


def _is_spaced(text: str) -> bool:
    """Whether the last line is mostly numbers between spaces, whatever marks they or a title hold."""
    line = text.rstrip().rpartition("\n")[2]
    if re.search(r"[\d.] {2,}-?\d", line):  # Beside columns that spaces align, a tab is one more space.
        line = line.replace("\t", " ")
    numeric = [NUMBER.fullmatch(word) is not None for word in line.split()]
    return len(numeric) > 1 and 2 * sum(numeric) >= len(numeric) and not re.search(r"[\t;|]|, | ,", line)


def _with_corner(rows: Rows) -> Rows:
    """R writes no cell above its rows' names, so that its header is one short."""
    (line, header), *body = rows.items()
    short = len(header) > 1 and all(header) and {len(row) for _, row in body} == {len(header) + 1}
    if short and not any(map(NUMBER.fullmatch, header)) and all(row[0].isdigit() for _, row in body):
        return {**rows, line: ["", *header]}
    return rows


def _is_one_column(rows: Rows) -> bool:
    """Whether the commas below a single name are decimal ones. No separator is there to say so."""
    first, *body = [*rows.values()] or [[]]
    return len(first) == 1 and all(re.fullmatch(r"-?[\d.]+(?:,\d+)?", ",".join(row)) for row in body)


def _below_titles(rows: Rows, path: Path, notes: list[str]) -> pd.DataFrame:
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


def with_first_row(table: pd.DataFrame) -> pd.DataFrame:
    """A list without a header may start with a name seen once, which passes for one. This puts it back."""
    header = table.columns.tolist()
    names = counted(len(header))
    if header == names or not any(
        name and name in table.iloc[:, place].array for place, name in enumerate(header)
    ):
        return table
    first = pd.DataFrame([header], index=[table.index[0] - 1], columns=names, dtype=object)
    whole = pd.concat([first, table.set_axis(names, axis=1)])
    whole.attrs = table.attrs
    return whole


def without_footnotes(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The table without last lines such as "Source: our lab", which fill only the first of several cells."""
    end = len(table)
    while end > 1 and table.shape[1] > 2 and not any((row := table.iloc[end - 1].tolist())[1:]):
        if " " not in row[0] or AMOUNT.fullmatch(row[0]) or " " in table.iloc[0, 0]:
            break
        end -= 1
    if end < len(table):
        notes.append(f"The table ends above line {table.index[end]}, {table.iloc[end, 0][:40]!r}.")
    return table.iloc[:end]


def counted(count: int) -> list[str]:
    """The names of rows or columns that have none."""
    return [str(number + 1) for number in range(count)]


def column_named(table: pd.DataFrame, name: str, path: str | Path) -> str:
    """The column of this name, in whatever case."""
    if name in table.columns:
        return name
    if found := [column for column in table.columns if column.casefold() == _cell(name).casefold()]:
        return found[0]
    raise unknown(f"column of {Path(path).name}", name, table.columns)


def _are_values(table: pd.DataFrame) -> bool:
    """Whether the first row's numbers are out of order, and repeat or mostly recur in their columns."""
    found = {place: cell for place, cell in enumerate(table.iloc[0]) if NUMBER.fullmatch(cell)}
    cells = list(found.values())
    ordered = sorted(set(cells), key=lambda cell: (len(cell), cell))
    recurring = sum(cell in table.iloc[1:, place].array for place, cell in found.items())
    return len(ordered) < len(cells) or (cells not in (ordered, ordered[::-1]) and 2 * recurring > len(cells))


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
        if _are_values(table):
            return False
        masked = table.iloc[:2, new].map(partial(re.sub, r"\d+", "0"))
        return bool((masked.iloc[0] != masked.iloc[1]).any())
    return any(first[place] for place in new)
