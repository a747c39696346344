"""A saved model's answers as a table. What a model is asked follows from the methods that it has."""

import math
import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qcore import checks
from qcore.data import Matrix, Schema, load_matrix, load_purchases, resize
from qcore.data.columns import listed
from qcore.data.paths import TABLES, existing, suffix
from qcore.data.unlabelled import Unlabelled, new_samples, new_texts
from qcore.errors import InputError, unknown
from qcore.files import read_text

if TYPE_CHECKING:
    from .folder import Run

_SAMPLES, _FEW_IMAGES = 100, 20
_EMPTY_ROW = re.compile(r'(?:[,;\t|]|"")+')
_MARGIN = 4  # No noise that leaves a picture makes its pixels this many times brighter.


def predict(run: "Run", data: Any, device: Any, count: int | None) -> pd.DataFrame:
    """See `Run.predict`."""
    model: Any = run.model(device)
    name, schema = f"The {run.result['algorithm']} model in {run.folder}", run.schema or Schema(())
    if not any(hasattr(model, method) for method in ("predict", "recommend", "encode")):
        if not hasattr(model, "sample"):
            raise InputError(f"{name} neither predicts nor draws samples. Its results are in that folder.")
        if data is not None:
            warnings.warn(
                f"{name} draws samples, so the data is not used. --count says how many.", stacklevel=3
            )
        count = checks.integer(_SAMPLES if count is None else count, "count", minimum=1)
        return _table(model.sample(count), schema)
    if data is None or count is not None:
        raise InputError(f"{name} answers for new data, and draws no samples. Give --data, without --count.")
    data = _framed(data, schema)
    if hasattr(model, "recommend"):
        config = run.result["config"]
        roles = {key: config.get(key) for key in ("customer", "item", "count", "layout")}
        return pd.DataFrame(model.recommend(_matrix(data, load_purchases, **roles), config.get("top", 10)))
    if not hasattr(model, "predict"):
        return _codes(model, _matrix(data, load_matrix), schema)

    if hasattr(model, "recognize"):
        new, answer = _recordings(data), model.recognize
    elif schema.classes and not schema.shape:
        new, answer = new_texts(data, schema), model.predict
    else:
        new, answer = _samples(data, schema), lambda x: model.predict(schema.transform(x))
    if not len(new.x):
        raise InputError("The data holds nothing to predict for.")
    for note in (*new.notes, *_empty_rows(data, schema)):
        warnings.warn(note, stacklevel=3)
    answers = np.asarray(answer(new.x))
    if answers.size == len(answers):
        column = schema.labels(answers.ravel()) if schema.classes else answers.ravel()
        table = pd.DataFrame({schema.target or "prediction": column})
    else:
        table = _table(answers, schema)
    table = pd.DataFrame({**new.names, **dict(table.items())})
    return table.set_axis(data.index) if isinstance(data, pd.DataFrame) else table


def _empty_rows(data: Any, schema: Schema) -> list[str]:
    """The reader skips a spreadsheet's empty rows. If one was a sample, the later answers shift."""
    if not isinstance(data, str | os.PathLike) or suffix(Path(data)) not in (".csv", ".tsv"):
        return []
    lines = enumerate(read_text(existing(data)).rstrip("\r\n").splitlines(), 1)
    alone = len(schema.columns) == 1  # A lone column's empty cell is a blank line.
    empty = listed(str(n) for n, line in lines if _EMPTY_ROW.fullmatch(line) or (alone and not line.strip()))
    return [f"These lines of {data} have no value, and get no row: {empty}."] if empty else []


def _table(samples: np.ndarray, schema: Schema) -> pd.DataFrame:
    """One flat sample a row, under the training table's names if it had any."""
    flat = np.reshape(samples, (len(samples), -1))
    width = flat.shape[1]
    names = schema.features if len(schema.features) == width else [f"x{place}" for place in range(width)]
    return pd.DataFrame(flat.astype(int) if flat.dtype == bool else flat, columns=list(names))


def _framed(data: Any, schema: Schema) -> Any:
    """A DataFrame for whatever has names: one record, a list of records, or a dict of columns."""
    if isinstance(data, pd.Series):
        if any(column.name in data.index for column in schema.columns):
            return data.to_frame().T
        if not schema.shape:
            return data.to_frame(schema.features[0] if schema.features else "text")
        return data.to_frame(schema.columns[0].name if data.name is None and schema.columns else data.name)
    if isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values())):
        data = [data]
    if isinstance(data, Mapping) or (isinstance(data, list) and data and isinstance(data[0], Mapping)):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"The data is not a table: {error}") from error
    if not isinstance(data, os.PathLike | Matrix | Iterable):
        raise InputError(f"The data must be a path, a table, an array or a list, not {data!r}.")
    return data


def _samples(data: Any, schema: Schema) -> Unlabelled:
    """Samples in the model's own shape, from a table, an array or images."""
    if isinstance(data, list | tuple) and len({np.size(row) for row in data}) > 1:
        raise InputError("The samples differ in their number of values.")
    is_path = isinstance(data, str | os.PathLike)
    is_table = isinstance(data, pd.DataFrame) or (is_path and suffix(Path(data)) in TABLES)
    if schema.columns and not is_table and np.ndim(data) == 1:
        data = [data] if len(schema.columns) > 1 else [[value] for value in data]
    flat = (math.prod(schema.shape),)
    new = new_samples(data, replace(schema, shape=flat) if is_table else schema)
    x = np.asarray(new.x)
    if x.shape[1:] != schema.shape:
        if x.shape == schema.shape or x.shape[1:] == flat or (x.ndim == 1 and flat == (1,)):
            x = x.reshape(-1, *schema.shape)
        elif x.ndim == 3 and len(schema.shape) == 2:
            note = "Images of {}×{} pixels are resized to the model's {}×{}."
            new = new._replace(notes=[*new.notes, note.format(*x.shape[1:], *schema.shape)])
            x = resize(x, (schema.shape[0], schema.shape[1]))
    new = new._replace(x=x)
    return _on_scale(new, schema) if x.size and x.ndim == 3 and x.shape[1:] == schema.shape else new


def _on_scale(new: Unlabelled, schema: Schema) -> Unlabelled:
    """Image files and bytes are read into [0, 1], while other arrays keep whatever scale they have."""
    top, brightest = new.x.max(), new.x[[np.unravel_index(new.x.argmax(), new.x.shape)[0]]]
    too_dark = schema.white > _MARGIN and 0 < top < schema.white / _MARGIN
    too_bright = top > _MARGIN * max(schema.white, 1)
    if not (too_dark or too_bright):
        return new
    if np.allclose(schema.transform(brightest), schema.transform(brightest * schema.white / top)):
        return new
    if top <= 1 and 128 <= schema.white <= 255:
        note = "Pixels from 0 to 1 are multiplied by 255, as the training images' went up to that."
        return new._replace(x=255 * new.x, notes=[*new.notes, note])
    mismatch = f"The model was trained on pixels up to {schema.white:g}, and these reach {top:g}."
    if too_dark and top > 1 and len(new.x) < _FEW_IMAGES:
        return new._replace(notes=[*new.notes, f"{mismatch} They are taken for dark images."])
    raise InputError(f"{mismatch} Give an array on the same scale.")


def _matrix(data: Any, read: Any, **settings: Any) -> Matrix:
    """A DataFrame goes through a file, so that it is read exactly as the run's own data was."""
    if isinstance(data, pd.DataFrame):
        with tempfile.TemporaryDirectory() as folder:
            data.to_csv(path := Path(folder, "DataFrame.csv"), index=data.index.name is not None)
            return read(path, **settings)
    if isinstance(data, str | os.PathLike):
        return read(Path(data), **settings)
    if not isinstance(data, Matrix):
        raise InputError("This model takes a file, a DataFrame or a qcore.data.Matrix.")
    return data


def _codes(model: Any, matrix: Matrix, schema: Schema) -> pd.DataFrame:
    """Each row's bits, laid out as the run's own codes are."""
    if missing := set(schema.features) - set(matrix.columns):
        raise unknown(f"column of {Path(matrix.name).name}", min(missing), matrix.columns)
    codes = model.encode(matrix.with_columns(schema.features)).astype(int)
    return pd.DataFrame({"row": matrix.rows} | {f"bit {place}": bit for place, bit in enumerate(codes.T)})


def _recordings(data: Any) -> Unlabelled:
    """One recording, a list of them, or all that lie under a folder."""
    from qcore.data.archives import members
    from qcore.data.recordings import READABLE, UNREADABLE

    if isinstance(data, str | os.PathLike) and (folder := existing(data)).is_dir():
        names = [str(path) for path, _ in members(folder) if path.suffix.lower() in READABLE | UNREADABLE]
        return Unlabelled([folder / name for name in names], {"file": names})
    if isinstance(data, pd.DataFrame):
        data = data.to_numpy().ravel()
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("This model takes recordings: a file, a folder, or a list of files.")
    return Unlabelled(paths, {"file": [*map(str, paths)]})
