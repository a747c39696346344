"""Users' Hamiltonians and graphs, from the files in which they keep them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qcore.errors import InputError
from qcore.files import read_text

from .delimited import separator_of, split_rows
from .notation import Hamiltonian, Term, coefficient, collect, is_operator, is_prose, line_terms

_INDEX = ("", "id", "index", "unnamed: 0")
_PLACES = ("qubits", "wires", "indices", "sites", "targets")
_IMAGINARY = ("im", "imag", "imaginary")
_LABELS = ("label", "labels", "pauli", "paulis", "term", "terms", "operator", "operators", "ops", "string")
_WEIGHTS = ("coeff", "coeffs", "coef", "coefficient", "coefficients", "weight", "weights", "value", "real")
_NUMERIC = re.compile(r"[-+]?[\d.,' ]*\d[.,]?(?:[eE][-+]?\d+)?")

Row = tuple[int, list[str]]


def parse_hamiltonian(text: str, *, reverse: bool = False, origin: str = "The Hamiltonian") -> Hamiltonian:
    """A Pauli sum or a polynomial in bits, from a formula, a table or JSON.

    In a label such as XIZ qubit 0 is leftmost, or with `reverse` rightmost, as in Qiskit.
    """
    if "{" in re.sub("#.*", "", text) or re.match(r"\s*\[\s*\[", text):
        terms = _json_terms(_json(text, origin), origin)
    else:
        terms = _text_terms(*_rows(text, origin), origin)
    return collect(terms, origin, reverse)


def load_hamiltonian(path: str | Path, *, reverse: bool = False) -> Hamiltonian:
    """`parse_hamiltonian` of a file."""
    return parse_hamiltonian(read_text(path), reverse=reverse, origin=str(path))


def load_graph(path: str | Path) -> list[tuple[int, int, float]]:
    """The edges of a file with two node numbers on each line, and perhaps a weight."""
    origin = str(path)
    rows, separator = _rows(read_text(path), origin)
    rows = [(line, row if any(row[1:]) else row[0].split()) for line, row in rows]
    header, rows = _below_header(rows, lambda row: not any(map(_NUMERIC.fullmatch, row[:2])))
    if (at := next((index for index, name in enumerate(header) if name in _WEIGHTS), None)) is not None:
        rows = [(line, row[:at] + row[at + 1 :] + row[at : at + 1]) for line, row in rows]
    rows = [(line, [cell for cell in row if cell]) for line, row in rows]
    if not rows:
        raise InputError(f"{origin} holds no edges.")
    for line, row in rows:
        if len(row) not in (2, 3) or not all(re.fullmatch(r"\d{1,5}(\.0*)?", cell) for cell in row[:2]):
            raise InputError(f"{origin}, line {line}: an edge is two node numbers and perhaps a weight.")
        if len(row) != len(rows[0][1]):
            raise InputError(f"{origin}: of lines {rows[0][0]} and {line}, only one has a weight.")
    weights = _numbers([(line, (*row, "1")[2]) for line, row in rows], separator, origin)
    return [(int(float(row[0])), int(float(row[1])), weight) for (_, row), weight in zip(rows, weights)]


def _rows(text: str, origin: str) -> tuple[list[Row], str]:
    """The cells of each line that is no comment, and their separator. A formula has one cell to a line."""
    lines = (re.split("#|//", line)[0].replace("−", "-").strip(" ") for line in text.splitlines())
    text = re.sub("[\u00a0\u202f]", " ", "\n".join(lines))
    separator = separator_of(text)
    return list(split_rows(text, separator, origin).items()), separator


def _below_header(rows: list[Row], is_heading: Callable[[list[str]], bool]) -> tuple[list[str], list[Row]]:
    """The columns' names, if any, and the rows, without a column that numbers them or only holds remarks."""
    start = next((index for index, (_, row) in enumerate(rows) if not is_heading(row)), len(rows))
    header, body = [cell.casefold() for cell in rows[start - 1][1]] if start else [], rows[start:]
    unused = {0} if sum(map(bool, header[1:])) >= 2 and header[0] in _INDEX else set()
    for index, name in enumerate(header if len(header) > 2 else ()):
        if name not in _LABELS + _WEIGHTS and all(is_prose(row[index]) for _, row in body if row[index:]):
            unused.add(index)

    def used(cells: list[str]) -> list[str]:
        return [cell for index, cell in enumerate(cells) if index not in unused or len(cells) == 1]

    return used(header), [(line, used(row)) for line, row in body]


def _numbers(cells: list[tuple[int, str]], separator: str, origin: str) -> list[float]:
    import pandas as pd

    from .cells import numbers

    column = pd.DataFrame({"weight": [cell for _, cell in cells]}, [line for line, _ in cells], dtype=object)
    column.attrs["separator"] = separator
    return numbers(column, origin)[:, 0].tolist()


def _text_terms(rows: list[Row], separator: str, origin: str) -> Iterator[Term]:
    header, rows = _below_header(rows, lambda row: all(map(is_prose, row)))
    imaginary = next((index for index, name in enumerate(header) if name in _IMAGINARY), None)
    tabled = []
    for line, row in rows:
        place = f"{origin}, line {line}"
        if len(row) == 1:
            yield from line_terms(row[0], place)
            continue
        part = row.pop(imaginary) if imaginary is not None and imaginary < len(row) else ""
        cells = [cell for cell in row if cell]
        weights = [cell for cell in cells if not is_operator(cell)]
        if len(weights) != 1:
            found = f"has {', '.join(map(repr, weights))}" if weights else "lacks its coefficient"
            raise InputError(f"{place}: a row is Paulis such as XIZ and one coefficient, but this {found}.")
        operator = " ".join(filter(is_operator, cells))
        if re.fullmatch(r"\([\d.,]+\)", weights[0]):
            raise InputError(f"{place}: {weights[0]} could be a spreadsheet's negative. Drop the brackets.")
        if part:
            yield Term(operator, 1j * coefficient(part.replace(",", "."), place), place)
        if _NUMERIC.fullmatch(weights[0]):
            tabled.append((line, weights[0], operator))
        elif operator:
            yield Term(operator, coefficient(weights[0], place), place)
        else:
            yield from line_terms(weights[0], place)
    if tabled:
        values = _numbers([(line, cell) for line, cell, _ in tabled], separator, origin)
        yield from (Term(op, value, f"{origin}, line {line}") for (line, _, op), value in zip(tabled, values))


def _json(text: str, origin: str) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"the key {repeated[0]!r} is repeated")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=distinct)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}.") from None


def _json_terms(content: Any, origin: str) -> Iterator[Term]:
    if isinstance(content, dict):
        labels, weights = _field(content, (*_LABELS, "hamiltonian")), _field(content, _WEIGHTS)
        if labels is not None and (constant := _field(content, ("constant", "offset"))) is not None:
            yield Term("", coefficient(constant, origin), origin)
        if labels is None:
            content = list(content.items())
        elif weights is None:
            yield from _json_terms(labels, origin)
            return
        elif isinstance(labels, list) and isinstance(weights, list) and len(labels) == len(weights):
            places = _field(content, _PLACES)
            has_places = isinstance(places, list) and len(places) == len(labels)
            content = list(zip(labels, places, weights) if has_places else zip(labels, weights))
    if not isinstance(content, list):
        raise InputError(f'{origin} must pair each label with one coefficient, as in {{"XIZ": 0.5}}.')
    for number, entry in enumerate(content, 1):
        yield _json_term(entry, f"{origin}, term {number}")


def _json_term(entry: Any, place: str) -> Term:
    if isinstance(entry, dict):
        weight = entry if "real" in entry else _field(entry, _WEIGHTS)
        entry = (_field(entry, _LABELS), _field(entry, _PLACES), weight)
    if not isinstance(entry, list | tuple) or len(entry) not in (2, 3):
        raise InputError(f"{place} must be a label and a coefficient.")
    label, *places, weight = entry if is_operator(str(entry[0]).strip() or "I") else entry[::-1]
    if not isinstance(label, str):
        raise InputError(f"{place} has no label such as XIZ or X0 Z2: {str(entry)[:60]}.")
    label = label.strip()
    if places and places[0] is not None:
        if not isinstance(places[0], list) or len(places[0]) != len(label):
            raise InputError(f"{place} must list one qubit for each letter of {label}.")
        label = " ".join(f"{letter}{qubit}" for letter, qubit in zip(label.upper(), places[0]))
    if isinstance(weight, dict) and "real" in weight:
        weight = coefficient(weight["real"], place) + 1j * coefficient(weight.get("imag", 0), place)
    return Term(label, coefficient(weight, place), place)


def _field(entry: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((value for key, value in entry.items() if key.casefold() in names), None)
