"""A short way for the statements that fill most files: a gate or a measurement on single qubits.

These need no syntax tree, and each operand and angle is worked out once. Whatever is unusual or
wrong is declined, and left to the interpreter to run or to explain.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from qcore.circuits import Angle, Measure, Operation
from qcore.qasm.expressions import Register, Scope
from qcore.qasm.interpreter import Interpreter
from qcore.qasm.library import Definition
from qcore.qasm.syntax import Source

_OPERAND = re.compile(r"\s*+(\$?\w++)\s*+(?:\[\s*+([0-9]{1,9}+)\s*+\]\s*+)?", re.ASCII)
_MEASURE = re.compile(r"\s*+measure\s([^-]++)->(.+)|([^=]++)=\s*+measure\s(.+)", re.ASCII | re.DOTALL)
# Of these characters, `float` takes just what OpenQASM takes as a number. Cirq and TKET write half turns.
_NUMBER = r"[-.0-9e]++"
_DECIMAL = re.compile(rf" *+{_NUMBER}")
_HALF_TURNS = re.compile(rf" *+(?:pi\*({_NUMBER})|({_NUMBER})\*pi)")


class _Declined(Exception):
    """The statement is not a plain one."""


class _Wires(dict[str, Any]):
    """The number of a qubit or the key of a bit, by the text of its operand."""

    def __init__(self, kind: str, declared: Mapping[str, Any]) -> None:
        self._kind, self._declared = kind, declared

    def __missing__(self, text: str) -> Any:
        if not (operand := _OPERAND.fullmatch(text)):
            raise _Declined
        name, index = operand.groups()
        found: Any = self._declared.get(name)
        place = int(index or 0)
        is_register = type(found) is Register and found.kind == self._kind
        if not (is_register and found.single == (index is None) and place < len(found.wires)):
            raise _Declined
        self[text] = wire = found.wires[place]
        return wire


class PlainReader:
    """Reads plain statements at the top level of a program."""

    def __init__(self, source: Source, program: Interpreter) -> None:
        self._source, self._program = source, program
        self._qubits, self._bits = _Wires("qubit", program.declared), _Wires("bit", program.declared)
        self._calls: dict[tuple[str, str], tuple[Definition, tuple[int, ...]]] = {}
        self._scope = Scope((), {}, program.declared, program.gates)
        self._formulas: dict[str, Angle] = {}

    def forget(self) -> None:
        """Call this after a declaration, which may hide a built-in gate or constant."""
        self._calls.clear()
        self._formulas.clear()

    def read(self, text: str) -> Sequence[Operation] | None:
        """The operations of a statement without its semicolon, or None if it is not plain."""
        head, bracket, rest = text.partition("(")
        try:
            if bracket:
                arguments, _, operands = rest.rpartition(")")
                if (call := self._calls.get((head, operands))) is None:
                    call = self._calls[head, operands] = self._call(head.strip(), operands)
                gate, qubits = call
                if gate.angles == 1:
                    angles: tuple[Angle, ...] = (self._angle(arguments),)
                elif gate.angles == len(listed := arguments.split(",")):
                    angles = tuple(map(self._angle, listed))
                else:
                    return None
            elif "measure" in text:
                return self._measure(text)
            else:
                name, _, operands = text.lstrip().partition(" ")
                angles, (gate, qubits) = (), self._call(name, operands)
                if gate.angles:
                    return None
        except _Declined:
            return None
        return self._program.expand(gate, angles, qubits) if gate.depth else gate.expand(angles, qubits)

    def _call(self, name: str, operands: str) -> tuple[Definition, tuple[int, ...]]:
        if (gate := self._program.gates.get(name)) is None:
            raise _Declined
        qubits = tuple(map(self._qubits.__getitem__, operands.split(",")))
        if not gate.qubits == len(qubits) == len(set(qubits)):
            raise _Declined
        return gate, qubits

    def _measure(self, text: str) -> Sequence[Operation]:
        if not (found := _MEASURE.fullmatch(text)):
            raise _Declined
        qubit, bit = found[1] or found[4], found[2] or found[3]
        return (Measure(targets=(self._qubits[qubit],), key=self._bits[bit]),)

    def _angle(self, text: str) -> Angle:
        value = math.nan
        try:
            if _DECIMAL.fullmatch(text):
                value = float(text)
            elif (turns := _HALF_TURNS.fullmatch(text)) and "pi" not in self._program.declared:
                value = math.pi * float(turns[1] or turns[2])
        except ValueError:
            pass  # It is a formula, such as "1-2".
        return Angle((), value) if math.isfinite(value) else self._formulas.get(text) or self._formula(text)

    def _formula(self, text: str) -> Angle:
        expression, self._scope.slots = self._source.argument(text)
        if expression is None:
            raise _Declined
        self._formulas[text] = angle = self._scope.angle(expression)
        return angle
