"""What a table's cells mean: numbers, gaps, dates and labels. The decimal mark is settled here."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from qcore.errors import InputError


def _in_any_case(*words: str) -> list[str]:
    return [form(word) for word in words for form in (str, str.lower, str.upper, str.capitalize)]


MISSING = frozenset(_in_any_case("", "?", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "None"))
TRUTHS = {word: str(bit) for bit, truth in enumerate(["false", "true"]) for word in _in_any_case(truth)}
TOTALS = ("total", "totals", "grand total", "sum", "all", "summe", "gesamt")

_GROUPS = " '’"
_NUMBER = {
    mark: rf"[-+−]?(?:(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPS}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?"
    for mark, other in (".,", ",.")
}
_UNIT = r"(?:(?<![^-+−])[$€£¥₹] ?| ?[%$€£¥₹]$)"
NUMBER = re.compile("|".join(_NUMBER.values()))
AMOUNT = re.compile(r"[-+−(]?[$€£¥₹]? ?[-+−]?[.,]?\d[\d.,'’ ]*(?:[eE][-+]?\d+)?[-%$€£¥₹)]?")
"""Wider than a number, so that a column of "(5)" is refused and not taken for categories."""
BOUND = re.compile(rf"[<>≤≥~≈]=? ?{AMOUNT.pattern}")
_SIGN = re.compile(r"[%$€£¥₹]")
_MEASURE = re.compile(rf"(?:{NUMBER.pattern}) ?((?:[^\W\d_]|°)(?:[^\W\d_]|[/²³])*[23]?)")

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
DATE = re.compile(rf"(?:{_DAY})(?:,?[ T]{_TIME})?|{_TIME}", re.IGNORECASE)


def numbers(table: pd.DataFrame, path: str | Path, advice: str = "") -> np.ndarray:
    """The cells as doubles, by one decimal mark for the whole table. 5% is 0.05, and $5 is 5."""
    cells = table.to_numpy()
    # Where semicolons separate the cells, points are as likely to group thousands.
    doubtful = "[.,]" if table.attrs.get("separator") == ";" else ","
    try:
        values = cells.astype(np.float64)
        if doubtful == "," and np.isfinite(values).all() and "_" not in "".join(cells.ravel()):
            return values
    except ValueError:
        pass
    codes, distinct = pd.factorize(cells.ravel())
    codes, written = codes.reshape(cells.shape), pd.Series(distinct, dtype=object)
    texts = written.str.replace(_UNIT, "", n=1, regex=True)
    fits = {mark: texts.str.fullmatch(pattern).to_numpy(bool) for mark, pattern in _NUMBER.items()}
    mark = max(fits, key=lambda mark: fits[mark][codes].sum())

    def refuse(bad: np.ndarray, problem: str, advice: str = "") -> None:
        if bad.any():
            row, column = np.argwhere(bad)[0]
            cause = f"{cells[row, column]!r} {problem}" if cells[row, column] else "the value is missing"
            place = f"{path}, line {table.index[row]}, column {table.columns[column]!r}"
            raise InputError(f"{place}: {cause}.{advice}")

    refuse(~(fits["."] | fits[","])[codes], "is not a number", advice)
    refuse(~fits[mark][codes], f"is not a number with the decimal mark {mark!r}, as the others are")
    if fits["."].all() and fits[","].all():
        for sign, name in ((",", "comma"), (".", "point")):
            unclear = texts.str.contains(sign, regex=False).to_numpy(bool) & (sign in doubtful)
            doubt = f"could have a decimal {name} or a thousands separator; save it without either"
            refuse(unclear[codes], doubt)
    plain = str.maketrans({**dict.fromkeys(_GROUPS + ".,"), mark: ".", "−": "-"})
    values = texts.str.translate(plain).to_numpy().astype(np.float64)
    refuse(~np.isfinite(values)[codes], "is too large")
    if not texts.equals(written):
        units = written.str.extract(f"({_SIGN.pattern})")[0].fillna("").to_numpy(str)
        usual = np.array([Counter(own[own != ""]).most_common(1) or [("", 0)] for own in units[codes].T])
        own, usual = units[codes], usual[:, 0, 0]
        bare = (own == "") & ((usual != "%") | (values == 0)[codes])
        refuse((own != usual) & ~bare, "has another unit than the rest of its column")
        values = np.where(units == "%", values / 100, values)
    return values[codes]


def sign_of(cells: Iterable[str]) -> str:
    """The percent or currency sign that these numbers are written with, or ""."""
    found = _SIGN.search("".join(cells))
    return found[0] if found else ""


def word_of(cells: Iterable[str]) -> tuple[str, int]:
    """The unit, such as cm, that most often follows a number in these cells, and how often it does."""
    words = Counter(found[1] for cell in cells if (found := _MEASURE.fullmatch(cell)))
    return words.most_common(1)[0] if words else ("", 0)


def meaning(category: str) -> str | float:
    """What is left of a category after a spreadsheet or pandas has retyped it: its case, 1 as 1.0, a gap."""
    if category in MISSING:
        return ""
    return float(category) if re.fullmatch(r"-?\d+(?:\.\d+)?", category) else category.casefold()


def filled(column: pd.Series, path: str | Path, what: str = "name") -> pd.Series:
    """The column, none of whose cells may be blank."""
    if (blank := column == "").any():
        raise InputError(f"{path}, line {blank.idxmax()}, column {column.name!r}: the {what} is missing.")
    return column


def class_labels(column: pd.Series, path: str | Path) -> np.ndarray:
    """Labels as they are written; whole numbers become integers, so that 10 sorts after 9."""
    whole = column.str.fullmatch(r"-?(?:0|[1-9]\d{0,14})(?:[.,]0{1,2}|\.0+e\+00)?")
    # Beside several numbered classes, NA is how R and pandas write a gap. Beside words it is a word.
    gaps = column.isin(MISSING - {"None", "none", "NONE"})
    if column[whole].nunique() > 1 and (whole | gaps).all():
        column = column.mask(gaps, "")
    filled(column, path, "label")
    if whole.all():
        return column.str.replace(",", ".").to_numpy().astype(np.float64).astype(np.int64)
    return column.to_numpy().astype(str)
