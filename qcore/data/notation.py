"""How people write a term: 0.5 [X0 Z2], (0.5+0j) * XIZ, 0.5 * X(0) @ Z(2), or for bits 0.5 x0 x2."""

import cmath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import matmul
from typing import Any, NamedTuple

from qcore.errors import InputError, TooLargeError
from qcore.observables import PauliString, PauliSum
from qcore.polynomials import Polynomial

MAX_QUBITS = 100_000

_REAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBER = rf"(?:\(\s*[-+]?{_REAL}j?(?:\s*[-+]\s*{_REAL}j)?\s*\)|{_REAL}j?)"
_INDEX = r"(?:_?\d+|\(\d+\)|\[\d+\])"
_FACTOR = rf"(?:(?:Pauli)?[IXYZixyz]{_INDEX}|I\(\))"
_PRODUCT = rf"(?:{_FACTOR}(?:[\s*@]*{_FACTOR})*|[IXYZixyz]+)"
_OPERATOR = rf"(?:{_PRODUCT}|\[\s*{_PRODUCT}?\s*\]|\({_PRODUCT}\))"
_TERM = re.compile(rf"\s*(?P<signs>(?:[-+]\s*)*)(?P<number>{_NUMBER})?[\s*]*(?P<operator>{_OPERATOR})?\s*")
_LABEL_FIRST = re.compile(rf"({_OPERATOR})[\s:]+([-+]?{_NUMBER})")
_WHOLE_OPERATOR = re.compile(_OPERATOR)
_HINT = re.compile(rf"^[-+(\s]*[\d.]+(?![\d.]*-\d)|\b{_FACTOR}|^[IXYZ]+\b")


class Hamiltonian(NamedTuple):
    """A Hermitian Pauli sum, and the qubits that its file speaks of, idle ones included."""

    observable: PauliSum
    width: int


class Term(NamedTuple):
    """An operator as it was written, its coefficient, and its place for error messages."""

    operator: str
    weight: complex
    place: str


def is_operator(text: str) -> bool:
    """Whether it is a product of Paulis or of bits, and nothing more."""
    return bool(_WHOLE_OPERATOR.fullmatch(text))


def is_prose(text: str) -> bool:
    """Whether it can be a title or a column's name, and not a mistyped term."""
    return not (_HINT.search(text) or is_operator(text) or "=" in text)


def coefficient(value: Any, place: str) -> complex:
    """A finite number, from itself or its text."""
    try:
        number = complex(str(value).replace(" ", ""))
    except ValueError:
        raise InputError(f"{place}: {str(value)[:40]!r} is not a number.") from None
    if not cmath.isfinite(number):
        raise InputError(f"{place}: the coefficient {value} is not finite.")
    return number


def line_terms(line: str, place: str) -> Iterator[Term]:
    """The terms of one line: a sum, or an operator and then its coefficient."""
    if match := _LABEL_FIRST.fullmatch(line):
        yield Term(match[1], coefficient(match[2].lstrip("+"), place), place)
        return
    line, position = re.sub(r"^\w+\s*=", "", line).removesuffix("+"), 0
    while position < len(line):
        match = _TERM.match(line, position)
        if not match or not (match["number"] or match["operator"]) or (position and not match["signs"]):
            raise InputError(
                f"{place}: cannot read {line[position : position + 30].strip()!r}. "
                "Write terms such as 0.5 X0 Z2 or 0.5 XIZ, and start a comment with #."
            )
        weight = (-1) ** match["signs"].count("-") * coefficient(match["number"] or 1, place)
        yield Term(match["operator"] or "", weight, place)
        position = match.end()


def collect(terms: Iterable[Term], origin: str, reverse: bool) -> Hamiltonian:
    """The sum of the terms. A small x with a number is a bit, and makes the whole a polynomial."""
    total: dict[PauliString, complex] = defaultdict(complex)
    width, label_width = 0, None
    kinds: dict[bool, str] = {}
    for operator, weight, place in terms:
        if operator and not is_operator(operator):
            raise InputError(f"{place}: {operator[:40]!r} is no product such as XIZ, X0 Z2 or x0 x2.")
        factors = [(int(q), letter) for letter, q in re.findall(r"([IXYZixyz])[_(\[]?0*(\d{1,9})", operator)]
        if not factors and (label := operator.strip("[]() ").upper()) not in ("", "I"):
            if len(label) != (label_width := label_width or len(label)):
                raise InputError(f"{place}: {label} has {len(label)} letters, and others {label_width}.")
            factors = list(enumerate(label[::-1] if reverse else label))
        width = max([width, *(qubit + 1 for qubit, _ in factors)])
        if width > MAX_QUBITS:
            raise TooLargeError(f"{place} is past the limit of {MAX_QUBITS:,} qubits.")
        factors = [(qubit, letter) for qubit, letter in factors if letter not in "Ii"]
        kinds |= {letter == "x": place for _, letter in factors}
        if len(kinds) > 1:
            raise InputError(f"{kinds[True]}: a small x is a bit, and cannot stand among Paulis. Write X.")
        for string, phase in _product(factors).items():
            total[string] += weight * phase
    if not width:
        raise InputError(f"{origin} holds no term on any qubit.")
    if not PauliSum(total).is_hermitian:
        string = max(total, key=lambda string: abs(total[string].imag))
        name = " ".join(f"{letter}{qubit}" for qubit, letter in string) or "the identity"
        raise InputError(f"{origin} is not Hermitian: {name} has the complex coefficient {total[string]:g}.")
    if True in kinds:
        monomials = {tuple(qubit for qubit, _ in string): weight.real for string, weight in total.items()}
        return Hamiltonian(Polynomial(monomials).paulis(), width)
    return Hamiltonian(PauliSum({string: weight.real for string, weight in total.items()}), width)


def _product(factors: list[tuple[int, str]]) -> dict[PauliString, complex]:
    if factors and factors[0][1] == "x":
        return {tuple(sorted(set(factors))): 1}
    paulis = [(qubit, letter.upper()) for qubit, letter in factors]
    if len(dict(paulis)) == len(paulis):
        return {tuple(sorted(paulis)): 1}
    return dict(reduce(matmul, (PauliSum({(pauli,): 1}) for pauli in paulis)).terms)
