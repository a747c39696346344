"""Who bought what: a list of purchases, or a matrix of customers by items."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from qcore.errors import InputError, unknown

from .cells import filled
from .headers import with_first_row
from .matrices import Matrix, amounts, from_table, load_matrix, names_rows, numeric_share, open_table
from .tables import column_named

Layout = Literal["list", "matrix"]

_USUAL_NAMES = {
    "customer": ("customer", "user", "household", "client", "buyer", "shopper", "member", "account"),
    "item": ("item", "product", "sku", "article", "movie", "film", "book", "song", "title", "category"),
    "count": ("count", "quantity", "qty", "units", "lines", "purchases", "rating"),
}
_BITS = {
    **dict.fromkeys(["", "0", "0.0", "0,0", "0.00", "0,00", "False", "FALSE", "false"], "0"),
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "True", "TRUE", "true"], "1"),
}


def load_purchases(
    source: str | Path,
    *,
    customer: str | None = None,
    item: str | None = None,
    count: str | None = None,
    layout: Layout | None = None,
) -> Matrix:
    """Read a file, or a folder's one file, as counts with a row per customer and a column per item.

    A list has a customer, an item and an optional count on each line: in the columns named here, else
    in those with the usual names, else in that order. Repeats add up. A line without an item adds a
    customer who has bought nothing. `layout` says whether it is a "list" or a "matrix", where the
    cells leave that open.
    """
    given = {"customer": customer, "item": item, "count": count}
    named = {role: name for role, name in given.items() if name is not None}
    if layout not in (None, "list", "matrix"):
        raise unknown("layout", layout, ("list", "matrix"))
    path, table = open_table(source)
    if table is None:
        matrix = load_matrix(path)
        if named or layout == "list":
            raise InputError(f"{path} holds an array, not a list of purchases with named columns.")
        if layout is None and len(matrix.columns) <= 3 and (matrix.values.data != 1).any():
            raise InputError(f"{path} is not a 0/1 matrix. Save a list as CSV, or set the layout to matrix.")
        return matrix
    if named and layout == "matrix":
        raise InputError(f"Only a list of purchases has a {next(iter(named))} column, not a matrix.")
    if (layout or ("list" if named else _layout(table, path))) == "list":
        has_header = any(_usual(table, role) for role in _USUAL_NAMES)
        matrix = _from_list(table if has_header else with_first_row(table), path, named)
    else:
        matrix = _from_matrix(table, path)
    return replace(matrix, notes=(*matrix.notes, *table.attrs["notes"]))


def _layout(table: pd.DataFrame, path: str | Path) -> Layout:
    width, first, rest = len(table.columns), table.iloc[:, 0], table.iloc[:, 1:]
    recognised = _usual(table, "customer") is not None and _usual(table, "item") is not None
    if width > 1 and _binary(rest) and (width > 3 or _binary(first) or (first.is_unique and not recognised)):
        return "matrix"
    if not recognised and sum(_binary(cells) and cells.any() for _, cells in table.items()) > max(
        2, width / 2
    ):
        return "matrix"
    if recognised or width <= 3 or (numeric_share(rest) < 0.9 and not _binary(rest.iloc[:, 0])):
        return "list"
    if first.is_unique and _names_customers(table):
        return "matrix"
    raise InputError(
        f"{path} could be a list of purchases or a matrix of counts. "
        "Name its customer and item columns, or set the layout to matrix."
    )


def _from_matrix(table: pd.DataFrame, path: str | Path) -> Matrix:
    """The customers are named by a column with a usual name, else by the first if it can, else by text."""
    if not table.columns.is_unique:
        raise InputError(f"{path} has a column without a name.")
    first, rest = table.iloc[:, 0], table.iloc[:, 1:]
    texts = [name for name in table if not _binary(table[name]) and numeric_share(table[[name]]) < 0.5]
    leads = _names_customers(table) or (_binary(rest) and not _binary(first) and first.is_unique)
    usual = _usual(table[[name for name in table if not _binary(table[name])]], "customer")
    names = [usual] if usual else [table.columns[0]] if leads else texts[:1]
    cells = table.drop(columns=[*names, *texts]).map(lambda cell: _BITS.get(cell, cell))
    matrix = from_table(pd.concat([table[names], cells], axis=1), path, bool(names))
    note = "The table is read as a matrix of customers by items, in which a blank means no purchase."
    return replace(matrix, notes=(note + _left_out(texts, names), *matrix.notes))


def _from_list(table: pd.DataFrame, path: str | Path, named: dict[str, str]) -> Matrix:
    columns = _columns(table, path, named)
    customers, items = _plain(filled(table[columns["customer"]], path)), _plain(table[columns["item"]])
    if "count" in columns:
        counts = table[columns["count"]]
        counts = amounts(counts.mask((items == "") & (counts == ""), "0").to_frame(), path)[:, 0]
        filled(items[counts > 0], path)
    else:
        counts = np.ones(len(table))
    listed = (items != "").to_numpy()
    (rows, customer_names), (places, item_names) = pd.factorize(customers), pd.factorize(items[listed])
    shape = len(customer_names), len(item_names)
    values = sparse.csr_array((counts[listed], (rows[listed], places)), shape)
    values.eliminate_zeros()
    roles = ", ".join(f"{name!r} as the {role}" for role, name in columns.items())
    note = f"The table is read as a list, with {roles}." + _left_out(table.columns, columns.values())
    return Matrix(str(path), values, tuple(customer_names), tuple(item_names), (note,))


def _columns(table: pd.DataFrame, path: str | Path, named: dict[str, str]) -> dict[str, str]:
    """The column of each role: as named, else by its usual name, else the first that is still free."""
    found = {role: column_named(table, name, path) for role, name in named.items()}
    if len(set(found.values())) < len(found):
        raise InputError("The customer, the item and the count need a column each.")
    for role in _USUAL_NAMES:
        if role not in found and (usual := _usual(table.drop(columns=[*found.values()]), role)):
            found[role] = usual
    free = [name for name in table.columns if name and name not in found.values()]
    for role in ("customer", "item"):
        if role not in found:
            if not free:
                raise InputError(f"{path} needs a column of customers and a column of items.")
            found[role] = free.pop(0)
    leading = [name for name in table.columns if name][:2]
    follows = free and {found["customer"], found["item"]} == set(leading)
    if "count" not in found and follows and numeric_share(table[free[:1]]) > 0.5:
        found["count"] = free[0]
    return {role: found[role] for role in _USUAL_NAMES if role in found}


def _usual(table: pd.DataFrame, role: str) -> str | None:
    """The column whose name, such as "userId" or "Product name", is the most usual one for this role."""
    stems = {
        re.sub(r"[\W_]*(id|key|name|no|number|code)?\W*$", "", name.casefold(), count=1): name
        for name in reversed(table.columns)
    }
    return next(
        (stems[form] for word in _USUAL_NAMES[role] for form in (word, word + "s") if form in stems), None
    )


def _names_customers(table: pd.DataFrame) -> bool:
    first = table.iloc[:, :1]
    by_content = names_rows(table) and not (_binary(first) and len(table) > 2)
    return by_content or _usual(first, "customer") is not None


def _plain(names: pd.Series) -> pd.Series:
    """pandas writes a column of whole numbers as 1.0, 2.0 if it has a blank; they are still 1 and 2."""
    return names.str.removesuffix(".0") if names.str.fullmatch(r"(?:\d+\.0)?").all() else names


def _left_out(columns: Iterable[str], used: Collection[str]) -> str:
    unused = ", ".join(repr(name) for name in columns if name not in used)
    return f" Left out: {unused}." if unused else ""


def _binary(cells: pd.DataFrame | pd.Series) -> bool:
    return set(cells.to_numpy().ravel()) <= _BITS.keys()
