"""New samples for a saved model: whole, in their own order, and read as its training samples were."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qcore import checks
from qcore.errors import InputError
from qcore.files import read_text

from . import images, sources
from .cells import NUMBER, meaning
from .columns import Column, encode
from .dataset import Schema
from .headers import counted, header_as_row
from .loading import doubles
from .paths import ARCHIVES, TABLES, existing, suffix
from .roles import is_identifier, names_rows
from .samples import cells
from .tables import as_cells, column_named, read_table


class Unlabelled(NamedTuple):
    """Samples, the columns that tell them apart, and what the reader decided."""

    x: Any
    names: dict[str, Any]
    notes: Sequence[str] = ()


def new_samples(source: Any, schema: Schema) -> Unlabelled:
    """A path, a DataFrame or an array, ready for `schema.transform`."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        if schema.columns and np.shape(source)[1:] == (len(schema.columns),):
            return new_samples(pd.DataFrame(source, columns=[c.name for c in schema.columns]), schema)
        x = np.asarray(source)
        return Unlabelled(checks.array(doubles(x) if x.dtype == np.uint8 else x, "The samples"), {})
    if isinstance(source, pd.DataFrame):
        return _from_table(as_cells(source), "the DataFrame", schema)
    if not sources.is_named(source):
        path = existing(source)
        if suffix(path) in TABLES:
            return _from_table(read_table(path), path, schema)
        if suffix(path) in {*images.SUFFIXES, *ARCHIVES} or (path.is_dir() and not any(path.glob("*ubyte*"))):
            if len(schema.shape) != 2:
                raise InputError(
                    f"The model was not trained on images. Give one table or array file, not {path}."
                )
            paths, x, notes = images.read_images(path, schema.shape)
            return Unlabelled(x, {"file": [*map(str, paths)]}, notes)
    found = sources.read(source, sources.Request(None, "none"))
    x, notes = (found.test or found.samples).x, ["The source's own test split is used."] * bool(found.test)
    if Path(source).suffix.lower() == ".npy" and not schema.columns and x.shape[1:] == (schema.shape[0] + 1,):
        x, notes = x[:, :-1], ["The last column is taken as the label, and is left out."]
    read = new_samples(x, schema)
    return read._replace(notes=[*notes, *read.notes])


def new_texts(source: Any, schema: Schema) -> Unlabelled:
    """A table's text column, the lines of a .txt file, or a list of strings."""
    if isinstance(source, pd.DataFrame):
        table, path = as_cells(source), Path("the DataFrame")
    elif not isinstance(source, str | os.PathLike):
        return Unlabelled(list(source), {})
    elif suffix(path := existing(source)) == ".txt":
        lines = [line for line in map(str.strip, read_text(path).splitlines()) if line]
        return Unlabelled(lines, {"text": lines})
    else:
        table = read_table(path)
    name = column_named(table, schema.features[0] if schema.features else "text", path)
    texts = table[name].tolist()
    return Unlabelled(texts, {**_identifiers(table, [name]), name: texts}, table.attrs.get("notes", ()))


def _from_table(table: pd.DataFrame, path: str | Path, schema: Schema) -> Unlabelled:
    if schema.columns:
        table = _by_place(table, path, schema)
        x, notes = encode(schema.columns, cells(table, schema.columns, path))
        kept = _identifiers(table, [column.name for column in schema.columns])
        return Unlabelled(x, kept, [*table.attrs.get("notes", ()), *notes])
    names = [str(name) for name, column in table.items() if not is_identifier(str(name), column)]
    if schema.shape != (len(names),):
        raise InputError(
            f"The model was trained on arrays of shape {schema.shape}, whose columns have no names, "
            f"and {path} has {len(names)} columns."
        )
    x = cells(table, [*map(Column, names)], path, complete=names)
    return Unlabelled(
        x, _identifiers(table, names), ["The model's columns have no names, so they go by order."]
    )


def _by_place(table: pd.DataFrame, path: str | Path, schema: Schema) -> pd.DataFrame:
    """For a model whose table had no header, the new columns under the numbers that they had in training."""
    names, target, width = [column.name for column in schema.columns], str(schema.target), table.shape[1]
    if not all(name.isdigit() and name != "0" for name in [*names, target]):
        return table
    from_zero = [str(place) for place in range(width)]  # As pandas counts them.
    if table.columns.tolist() not in (counted(width), from_zero):
        if {*names} <= {*table.columns} or not any(map(NUMBER.fullmatch, table.columns)):
            return table
        table = header_as_row(table)
    if width == len(names):
        return table.set_axis(names, axis=1)
    lacks_label = width < max(map(int, names))
    places = [name for name in counted(width + 1) if not (lacks_label and name == target)]
    table = table.set_axis(places[:width], axis=1)
    given = {*map(meaning, table.get(target, ()))} - {""}
    if given and schema.classes and given.isdisjoint(meaning(str(label)) for label in schema.classes):
        raise InputError(
            f"Column {target} of {path} was the label in training, and holds none of the model's. "
            "Is there an extra column, such as row numbers?"
        )
    return table


def _identifiers(table: pd.DataFrame, used: Sequence[str]) -> dict[str, Any]:
    return {
        str(name): column.tolist()
        for name, column in table.items()
        if name and name not in used and names_rows(str(name), column)
    }
