"""Where each operation stands in a diagram, and what it is called there. Nothing here draws."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple, TypeVar

from qcore.circuits.circuit import Circuit
from qcore.circuits.operations import Channel, Gate, Measure, Operation, Prepare
from qcore.circuits.parameters import Angle, Parameter

T = TypeVar("T")

_NAMES = {"id": "I", "sdg": "S†", "tdg": "T†", "sx": "√X", "sxdg": "√X†", "swap": "×", "gphase": "Phase"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Mark(NamedTuple):
    """One operation: a label on each target, a dot on each control, and a line that joins them."""

    labels: dict[int, str]
    controls: tuple[int, ...]

    @property
    def span(self) -> range:
        """The wires that it touches or crosses."""
        qubits = [*self.labels, *self.controls]
        return range(min(qubits), max(qubits) + 1)


def layout(circuit: Circuit) -> list[list[Mark]]:
    """Columns of marks that do not overlap, each as far left as its qubits and records allow."""
    columns: list[list[Mark]] = []
    first_free: dict[int | str, int] = defaultdict(int)
    for operation in circuit:
        mark = Mark(_labels(operation), operation.controls if isinstance(operation, Gate) else ())
        held: list[int | str] = [*mark.span, *(key for key, _ in operation.condition)]
        if isinstance(operation, Measure):
            held.append(operation.key)
        place = max(first_free[line] for line in held)
        first_free.update(dict.fromkeys(held, place + 1))
        if place == len(columns):
            columns.append([])
        columns[place].append(mark)
    return columns


def wrap(columns: Iterable[T], size: Callable[[T], int], room: int) -> list[list[T]]:
    """The columns in bands that fit in `room`. One that is too wide by itself has a band of its own."""
    bands: list[list[T]] = [[]]
    used = 0
    for column in columns:
        if bands[-1] and used + size(column) > room:
            bands.append([])
            used = 0
        bands[-1].append(column)
        used += size(column)
    return bands


def text_width(text: str) -> int:
    """How many letters of a monospace font the text is wide."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.combining(letter) > 0 for letter in text)


def _labels(operation: Operation) -> dict[int, str]:
    # A global phase has no qubit, and borrows the top wire.
    targets, name = operation.targets or (0,), _name(operation)
    symmetric = isinstance(operation, Gate) and (operation.kind == "swap" or len(set(operation.axis)) == 1)
    numbered = len(targets) > 1 and not symmetric
    labels = {q: name + (str(i).translate(_SUBSCRIPTS) if numbered else "") for i, q in enumerate(targets)}
    guards = [f"{key}={bit}" for key, bit in operation.condition]
    if operation.switch is not None:
        guards.append(str(operation.switch))
    if guards:
        labels[min(targets)] += f" if {' & '.join(guards)}"
    return {qubit: _printable(label) for qubit, label in labels.items()}


def _printable(text: str) -> str:
    """A terminal would obey a control character, and XML has no way to write one."""
    return "".join(letter if letter.isprintable() else "�" for letter in text)


def _name(operation: Operation) -> str:
    match operation:
        case Gate(kind="unitary"):
            return "Unitary"
        case Gate(kind=kind, angles=angles):
            return _NAMES.get(kind, kind.upper()) + (f"({', '.join(map(_angle, angles))})" if angles else "")
        case Channel(noise=noise):
            return f"≈{noise}".removesuffix("()")
        case Measure(key=key):
            return f"M→{key}"
        case Prepare(amplitudes=source):
            return f"|{source.name if isinstance(source, Parameter) else 'ψ'}⟩"
    return "|0⟩"


def _angle(angle: Angle) -> str:
    """A simple multiple of π as such, and anything else as it prints."""
    turns = Fraction(angle.offset / math.pi).limit_denominator(64)
    if angle.terms or not turns or abs(turns) > 8 or abs(turns * math.pi - angle.offset) > 1e-12:
        return str(angle)
    factor = {1: "", -1: "-"}.get(turns.numerator, str(turns.numerator))
    return f"{factor}π" + (f"/{turns.denominator}" if turns.denominator > 1 else "")
