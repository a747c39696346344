"""Which columns of a table are labels, numbers, categories or identifiers."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import pandas as pd

from qcore.errors import InputError

from .cells import AMOUNT, BOUND, DATE, MISSING, TRUTHS, sign_of, word_of
from .columns import Column, listed
from .tables import ROW_NUMBERS, USUAL_TARGETS

_IDENTIFIER = re.compile(
    r".*(?:[ _.-](?i:id)|[a-z](?:Id|ID))|(?i:id[ _.-].*|no\.?|nr\.?|#|idx|rownames|(?:level|unnamed)[_: ]+\d"
    r"|(?:patient|subject|sample|case|record|row|serial|customer|user)"
    r"[ _.-]?(?:code ?)?(?:id|no|nr|number)?\.?)"
)
_GRADE = re.compile(r"\d+\+|[A-Z]{1,2}")  # 3+ children, or chromosome X.
_FEW_CATEGORIES, _FEW_GRADES, _MOST_GRADES, _REPEATS = 20, 10, 30, 5


def usual_target(names: list[str]) -> str:
    """The column that is named like a label, or else the last. A y that follows an x is a coordinate."""
    folded = [name.casefold() for name in names]
    usual = [name for name in USUAL_TARGETS if name != "y" or ("x", "y") not in pairwise(folded)]
    return next((names[folded.index(name)] for name in usual if name in folded), names[-1])


def names_rows(name: str, column: pd.Series) -> bool:
    """Whether a column is named like id or patient_id, and holds no fractions."""
    return name.casefold() in ROW_NUMBERS or (
        _IDENTIFIER.fullmatch(name) is not None and not column.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    )


def is_identifier(name: str, column: pd.Series) -> bool:
    """Whether a column names the rows, and all but never repeats."""
    return names_rows(name, column) and column.nunique() > 0.9 * len(column)


def feature_columns(table: pd.DataFrame, path: Path, strict: bool, notes: list[str]) -> tuple[Column, ...]:
    """The columns to learn from, which if `strict` must hold numbers. `notes` gains each other one's fate."""
    columns, fates = [], defaultdict(list)
    for name, column in ((str(name), column) for name, column in table.items()):
        known = column[~column.isin(MISSING)]
        some = _some(known)
        if is_identifier(name, column):
            fates["Left out, as identifiers of the rows"].append(name)
        elif known.empty:
            fates["Left out, as empty"].append(name)
        elif not name:
            raise InputError(
                f"{path} has a column without a name, with {some[0]!r} on line {known.index[0]}. "
                "Name it in the header, or delete it."
            )
        elif 2 * sum(DATE.fullmatch(cell) is not None for cell in some) > len(some):
            fates["Left out, as dates or times"].append(name)
        elif numeric := number_column(known):
            columns.append(numeric)
        elif strict:
            raise InputError(
                f"{path}, line {known.index[0]}, column {name!r}: {some[0]!r} is among texts, and without "
                "labels only numbers are learnt. To leave a label column out, name it with --target."
            )
        elif column.nunique() == 1:
            fates["Left out, as the same text in every row"].append(name)
        elif _all_differ(Counter(known)):
            fates["Left out, as too many different texts to learn from"].append(name)
        else:
            columns.append(Column(name, ()))
            fates["Read as categories, each of which becomes a 0/1 feature"].append(name)
    notes += [f"{fate}: {listed(map(repr, names), 30)}." for fate, names in fates.items()]
    if not columns:
        raise InputError(" ".join([f"{path} has no feature columns.", *notes]))
    return tuple(columns)


def _some(column: pd.Series) -> list[str]:
    return column.iloc[:: len(column) // 1000 + 1].tolist()


def number_column(column: pd.Series) -> Column | None:
    """The column with its unit, if it holds numbers and any other cells look like mistakes."""
    some = _some(column[~column.isin(MISSING)])
    counts = Counter(some)
    texts = Counter({cell: n for cell, n in counts.items() if not (cell in TRUTHS or AMOUNT.fullmatch(cell))})
    if texts and (word := _unit(some, counts, texts)):
        return Column(str(column.name), unit=word)
    if texts and not _are_mistakes(texts, counts):
        return None
    return Column(str(column.name), unit=sign_of(column.tolist()))


def _unit(some: list[str], counts: Counter[str], texts: Counter[str]) -> str:
    """The word after nearly every number, if any. 7 mm among cm is a mistake; 1 year among years is not."""
    word, count = word_of(some)
    others = texts.total() - count
    usual = 10 * others <= len(some) or _all_differ(counts)
    plural = f"1 {word[:-1]}" in counts
    return word if len(counts) > _FEW_GRADES and 2 * count > len(some) and usual and not plural else ""


def _are_mistakes(texts: Counter[str], counts: Counter[str]) -> bool:
    """Whether these texts stray among the numbers of a column that has these cells."""
    words, values = sum(not BOUND.fullmatch(text) for text in texts), len(counts) - len(texts)
    whole = all(cell.isdigit() for cell in counts.keys() - texts.keys())
    most = _MOST_GRADES if whole and all(map(_GRADE.fullmatch, texts)) else _FEW_GRADES
    grades = len(counts) <= most and min(texts.values()) >= _REPEATS
    numbered = whole and all(re.search(r"\d", text) for text in texts)  # 113803 and PC 17599
    codes = words > max(_REPEATS if numbered else _FEW_CATEGORIES, counts.total() // 10)
    measured = values > max(_FEW_GRADES, 2 * words)  # Even if most say "not detected".
    return not (grades or codes) and (measured or 2 * texts.total() <= counts.total())


def _all_differ(counts: Counter[str]) -> bool:
    """Whether the cells repeat too seldom to be categories."""
    return len(counts) > max(_FEW_CATEGORIES, counts.total() // 2)
