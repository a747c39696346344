"""Non-negative matrices with named rows and columns, kept sparse and in their file's order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from qcore.errors import InputError

from .cells import AMOUNT, MISSING, TOTALS, TRUTHS, filled, numbers
from .dataset import Schema
from .headers import counted
from .paths import ARRAYS, TABLES, suffix
from .sources import Request, read
from .tables import ROW_NUMBERS, read_table

_PROSE = ("readme", "license", "licence", "source", "notes", ".", "~$")
_ROW_NAMES = (*ROW_NUMBERS, "name", "row")


@dataclass(frozen=True, eq=False, repr=False)
class Matrix:
    """Sparse `values` with the names of their `rows` and `columns`. `notes` says what the reader decided."""

    name: str
    values: sparse.csr_array
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def schema(self) -> Schema:
        """The columns' names, which a run saves with its model."""
        return Schema((len(self.columns),), self.columns)

    def with_columns(self, columns: Sequence[str]) -> Self:
        """The same rows under these columns, matched by name. The others are left out, and a note says so."""
        places = pd.Index(columns).get_indexer(pd.Index(self.columns))
        known, notes = np.flatnonzero(places >= 0), self.notes
        strange = [name for name, place in zip(self.columns, places) if place < 0]
        if not len(known) and self.values.nnz:
            raise InputError(f"{self.name} has no name that the model knows, such as {columns[0]!r}.")
        if strange:
            notes += (
                f"{self.name} has {len(strange):,} names that the model does not know, such as "
                f"{strange[0]!r}. They are left out.",
            )
        moves = sparse.csr_array((np.ones(len(known)), (known, places[known])), (len(places), len(columns)))
        return replace(self, values=self.values @ moves, columns=tuple(columns), notes=notes)

    def summary(self) -> dict[str, Any]:
        """The source and its sizes, ready for JSON."""
        sizes = {"rows": len(self.rows), "columns": len(self.columns), "entries": self.values.nnz}
        return {"name": self.name, **sizes, "notes": list(self.notes)}

    def __repr__(self) -> str:
        return f"Matrix({self.name!r}, {len(self.rows)}×{len(self.columns)}, {self.values.nnz} entries)"


def load_matrix(source: str | Path) -> Matrix:
    """Read non-negative numbers from anything that `load` reads, whole and in order. Images are flattened.

    A table's rows are named by a column of text, or by a first one that is unnamed or named id.
    """
    path, table = open_table(source)
    if table is not None:
        texts = [name for name in table.columns[1:] if _holds_text(table[[name]])]
        if not names_rows(table) and texts and table[texts[0]].is_unique:
            table = table[[texts[0], *table.columns.drop(texts.pop(0))]]
        matrix = from_table(table.drop(columns=texts), path, names_rows(table))
        left_out = [f"Column {name!r} holds text, and is left out." for name in texts]
        return replace(matrix, notes=(*table.attrs["notes"], *matrix.notes, *left_out))
    x = read(path, Request(None, "none")).samples.x
    if x.ndim < 2 or not x.size or x.dtype.kind not in "biuf":
        raise InputError(f"{path} must hold a matrix of numbers, not {x.dtype} of shape {x.shape}.")
    x = x.reshape(len(x), -1).astype(np.float64)
    if len(bad := np.argwhere(~np.isfinite(x) | (x < 0))):
        row, column = bad[0]
        raise InputError(f"{path} has {x[row, column]} in row {row + 1}, where a number from 0 up belongs.")
    return Matrix(str(path), sparse.csr_array(x), tuple(counted(x.shape[0])), tuple(counted(x.shape[1])))


def open_table(source: str | Path) -> tuple[str | Path, pd.DataFrame | None]:
    """The source, or a folder's one data file; and its cells, unless it is a job for another reader."""
    path = Path(source).expanduser()
    if path.is_dir():
        files = [
            file
            for file in sorted(path.iterdir())
            if file.is_file() and suffix(file) in TABLES + ARRAYS
            if not file.name.lower().startswith(_PROSE)
        ]
        if len(files) > 1:
            raise InputError(f"{path} holds {', '.join(file.name for file in files[:5])}. Give one of them.")
        if not files and not any("ubyte" in file.name for file in path.iterdir()):
            raise InputError(f"{path} holds no file that ends in {', '.join(TABLES + ARRAYS)}.")
        source = path = files[0] if files else path
    if path.is_dir() or suffix(path) not in TABLES:
        return source, None
    return path, read_table(path)


def from_table(table: pd.DataFrame, path: str | Path, named_rows: bool) -> Matrix:
    """A table with one column of cells for each column of the matrix, after that of the rows' names."""
    rows = tuple(counted(len(table)))
    if named_rows:
        names, table = filled(table.iloc[:, 0], path), table.iloc[:, 1:]
        if (again := names.duplicated()).any():
            raise InputError(f"{path}, line {again.idxmax()}: {names[again].iloc[0]!r} already has a row.")
        rows = tuple(names)
    if table.empty or "" in table.columns:
        raise InputError(
            f"{path} has {'no column of numbers' if table.empty else 'a column without a name'}."
        )
    notes = [f"Column {names.name!r} names the rows." if named_rows else "The rows are numbered from 1."]
    values, columns = amounts(table, path), tuple(table.columns)
    if _is_total(rows[-1], values):
        notes.append(f"Row {rows[-1]!r} only adds up the others, and is left out.")
        values, rows = values[:-1], rows[:-1]
    if _is_total(columns[-1], values.T):
        notes.append(f"Column {columns[-1]!r} only adds up the others, and is left out.")
        values, columns = values[:, :-1], columns[:-1]
    return Matrix(str(path), sparse.csr_array(values), rows, columns, tuple(notes))


def names_rows(table: pd.DataFrame) -> bool:
    """Whether the first column is called an identifier, or holds mostly text."""
    return table.columns[0].casefold() in _ROW_NAMES or numeric_share(table.iloc[:, :1]) < 0.5


def _holds_text(table: pd.DataFrame) -> bool:
    """Whether it has words and no numbers, so that a mistyped number is not taken for a remark."""
    return not numeric_share(table) and not table.isin([*MISSING, *TRUTHS]).to_numpy().all()


def numeric_share(table: pd.DataFrame) -> float:
    """The share of the filled cells that look like numbers."""
    cells = pd.Series(Counter(cell for cell in table.to_numpy().ravel() if cell), dtype=int)
    looks = [AMOUNT.fullmatch(cell) is not None for cell in cells.index]
    return float(cells[looks].sum() / max(cells.sum(), 1))


def amounts(table: pd.DataFrame, path: str | Path) -> np.ndarray:
    """The cells as numbers, none of them negative."""
    values = numbers(table, path)
    if len(negative := np.argwhere(values < 0)):
        row, column = negative[0]
        place = f"{path}, line {table.index[row]}, column {table.columns[column]!r}"
        raise InputError(f"{place}: {table.iat[row, column]!r} is negative.")
    return values


def _is_total(name: str, values: np.ndarray) -> bool:
    """Whether the last row is a pivot table's margin."""
    return name.casefold() in TOTALS and len(values) > 1 and np.allclose(values[-1], values[:-1].sum(axis=0))
