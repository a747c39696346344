"""Text files, workbooks, Parquet and DataFrames as tables of text cells."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from qcore import checks
from qcore.errors import InputError, TooLargeError, unknown
from qcore.files import check_size, read_text

from .cells import AMOUNT, NUMBER
from .delimited import Rows, separator_of, split_rows
from .headers import table_among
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
        table = table_among(_sheet_rows(path, notes), path, notes)
    else:
        rows, separator = _text_rows(path)
        table = table_among(rows, path, notes)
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


def _is_one_column(rows: Rows) -> bool:
    """Whether the commas below a single name are decimal ones. No separator is there to say so."""
    first, *body = [*rows.values()] or [[]]
    return len(first) == 1 and all(re.fullmatch(r"-?[\d.]+(?:,\d+)?", ",".join(row)) for row in body)


def column_named(table: pd.DataFrame, name: str, path: str | Path) -> str:
    """The column of this name, in whatever case."""
    if name in table.columns:
        return name
    if found := [column for column in table.columns if column.casefold() == _cell(name).casefold()]:
        return found[0]
    raise unknown(f"column of {Path(path).name}", name, table.columns)
