"""Text cut into cells. The separator of every reader's tables is settled here."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import clevercsv

from qcore.errors import InputError

Rows = dict[int, list[str]]

_SAMPLE_LINES, _SAMPLE_CELLS = 60, 3000
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=([^\r\n])"?')  # Excel's way to name the separator.


def separator_of(text: str) -> str:
    """A tab, semicolon, bar or comma; or "" if the first lines have only one column."""
    if declared := _DECLARATION.match(text):
        return declared[1]
    lines = list(islice(filter(str.strip, io.StringIO(text, newline=None)), _SAMPLE_LINES))
    widest = max((line.count(mark) for line in lines for mark in _SEPARATORS), default=0)
    if not widest:
        return ""
    sample = "".join(lines[: max(10, _SAMPLE_CELLS // widest)])
    dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or ""


def split_rows(text: str, separator: str, origin: object) -> Rows:
    """Each row's cells, by the number of its first line. Without a separator, a line is one cell."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        with _fields_up_to(len(text)):
            for row in reader:
                rows[line], line = [cell.strip() for cell in row], reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{origin}, line {line}: {error}. Is a quote left open?") from error
    if _DECLARATION.match(text):
        del rows[1]
    return {line: row for line, row in rows.items() if any(row)}


@contextmanager
def _fields_up_to(length: int) -> Iterator[None]:
    """The csv module's limit is shorter than a long text, and belongs to the whole process."""
    before = csv.field_size_limit(max(length, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(before)
