"""Labelled texts, from a table or from a folder of train and test tables."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from qcore.errors import InputError, TooLargeError

from .cells import class_labels
from .classes import Classes
from .dataset import Dataset, Split
from .headers import with_first_row
from .paths import TABLES, existing, split_files
from .ragged import split_items
from .tables import ROW_NUMBERS, USUAL_TARGETS, column_named, read_table

MAX_CHARACTERS = 10**6
_USUAL_TEXTS = ("text", "sentence", "utterance", "query")
_USUAL_LABELS = ("intent", *USUAL_TARGETS, "category")


def load_texts(
    source: str | Path,
    *,
    text: str | None = None,
    target: str | None = None,
    classes: Classes = None,
    validation: float = 0.15,
    test: float = 0.15,
    official_test: bool = True,
    seed: int = 0,
) -> Dataset:
    """Read a table, or a folder with train.csv and perhaps test.csv. `x` is an object array of strings.

    `text` and `target` name the columns. By default they are those with a usual name, such as text and
    label; or, of two columns, the one with fewer distinct values is the label. The rest is as in `load`.
    """
    path = existing(source)
    train_path, test_path, notes = split_files(path, TABLES) if path.is_dir() else (path, None, [])
    if train_path is None:
        raise InputError(f"{path} must hold a table such as train.csv, and perhaps one such as test.csv.")
    samples, text, target = _read(train_path, text, target, notes)
    held_out = _read(test_path, text, target, [])[0] if test_path and official_test else None
    data = split_items(str(source), samples, held_out, classes, validation, test, seed)
    note = f"The texts are in column {text!r}, and the labels in column {target!r}."
    schema = replace(data.schema, features=(text,), target=target)
    return replace(data, schema=schema, notes=(note, *notes, *data.notes))


def _read(path: Path, text: str | None, target: str | None, notes: list[str]) -> tuple[Split, str, str]:
    table = read_table(path)
    notes += table.attrs["notes"]
    if len(table.columns) == 2 and not table.columns.str.casefold().isin(_USUAL_TEXTS).any():
        table = with_first_row(table)
    text, target = _columns(table, path, text, target)
    if (lengths := table[text].str.len()).max() > MAX_CHARACTERS:
        raise TooLargeError(
            f"{path}, line {lengths.idxmax()}: the text is past the limit of {MAX_CHARACTERS:,} characters."
        )
    return Split(table[text].to_numpy(object), class_labels(table[target], path)), text, target


def _columns(table: pd.DataFrame, path: Path, text: str | None, target: str | None) -> tuple[str, str]:
    folded = {name.casefold(): name for name in table.columns}

    def named(given: str | None, usual: tuple[str, ...], taken: str | None) -> str | None:
        if given is None:
            return next((folded[name] for name in usual if name in folded and folded[name] != taken), None)
        return column_named(table, given, path)

    text = named(text, _USUAL_TEXTS, target)
    target = named(target, _USUAL_LABELS, text)
    rest = [
        name for name in table.columns if name not in (text, target) and name.casefold() not in ROW_NUMBERS
    ]
    if (missing := [text, target].count(None)) == len(rest):
        rest.sort(key=lambda name: table[name].nunique())
        text = rest.pop() if text is None else text
        target = rest.pop() if target is None else target
    if text is None or target is None or text == target:
        advice = "Name the text and the target." if len(rest) > missing else "It needs a text and a label."
        raise InputError(f"{path} has the columns {', '.join(map(repr, table.columns))}. {advice}")
    return text, target
