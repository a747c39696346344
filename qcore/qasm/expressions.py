"""Names, and the values of expressions: numbers, affine angles and registers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from openqasm3 import ast

from qcore.circuits import Angle, Parameter
from qcore.errors import InputError
from qcore.qasm import limits
from qcore.qasm.syntax import Element, Slot

CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e, "ℇ": math.e}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "floor")},
    **{f"{arc}{name}": getattr(math, f"a{name}") for arc in ("a", "arc") for name in ("sin", "cos", "tan")},
    "ln": math.log,
    "ceiling": math.ceil,
    "mod": operator.mod,
    "abs": abs,
    "popcount": int.bit_count,
}


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        limits.check((base.bit_length() - 1) * exponent, limits.INTEGER_BITS, "bits in an integer")
        return base**exponent
    return math.pow(base, exponent)


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": operator.mod},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    "**": _power,
    ">>": operator.rshift,
    "<<": lambda left, right: operator.index(left) * _power(2, operator.index(right)),
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}
_SIGNS: dict[str, Callable[[Any], Any]] = {"~": operator.invert, "!": operator.not_}
_MINUS = ast.UnaryOperator["-"]
_NUMBERS = (float, int)
_ON_ANGLES = ("+", "-", "*", "/")


@dataclass(slots=True)
class Register:
    """Qubits by number, or bits by key. A `single` one is not an array, and so broadcasts."""

    kind: str
    wires: Sequence[Any]
    single: bool = False


@dataclass(slots=True)
class Scope:
    """What one statement sees: its slots, the names of its block, and those of the program."""

    slots: Sequence[Any]
    local: dict[str, Any]
    outer: Mapping[str, Any]
    gates: Mapping[str, Any]

    def lookup(self, name: str) -> Any:
        """What `name` stands for. A program's own `tau` hides the built-in one."""
        if name in self.local:
            return self.local[name]
        if name in CONSTANTS and name not in self.outer:
            return CONSTANTS[name]
        try:
            return self.outer[name]
        except KeyError:
            raise InputError(f"{name!r} is not declared.") from None

    def value(self, node: Any, whole: bool = False) -> Any:
        """The value of an expression. Where a `whole` number is wanted, integers divide to an integer."""
        kind = type(node)
        if kind is Slot:
            text = self.slots[node.index]
            return float(text) if "." in text or "e" in text or "E" in text else int(text)
        if kind is ast.BinaryExpression:
            return self._binary(node, whole)
        if kind is ast.Identifier:
            return self.lookup(node.name)
        if kind is ast.UnaryExpression:
            if node.op is _MINUS:
                return -self.number(node.expression, whole, True)
            return _SIGNS[node.op.name](self.number(node.expression, whole))
        if kind is Element:
            return self._indexed(self.lookup(node.name), node.index)
        match node:
            case ast.IntegerLiteral() | ast.BooleanLiteral() | ast.BitstringLiteral():
                return node.value
            case ast.IndexExpression():
                return self._indexed(self.value(node.collection), node.index)
            case ast.IndexedIdentifier():
                found = self.lookup(node.name.name)
                for index in node.indices:
                    found = self._indexed(found, index)
                return found
            case ast.Concatenation():
                left = self.register(node.lhs)
                wires = [*left.wires, *self.register(node.rhs, left.kind).wires]
                if len(set(wires)) < len(wires):
                    raise InputError("A register cannot be joined to a part of itself.")
                return Register(left.kind, wires)
            case ast.FunctionCall(name=ast.Identifier(name=name)):
                if name not in FUNCTIONS:
                    raise InputError(f"The function {name!r} is not supported.")
                return FUNCTIONS[name](*(self.number(argument) for argument in node.arguments))
            case ast.Cast():
                return self.converted(node.argument, node.type)
        raise InputError(f"An expression of the kind {kind.__name__} is not supported.")

    def number(self, node: Any, whole: bool = False, symbolic: bool = False) -> Any:
        """A number that is known now or, if `symbolic`, an angle that depends on inputs."""
        value = self.value(node, whole)
        if isinstance(value, _NUMBERS) or (symbolic and isinstance(value, Angle)):
            return value
        if isinstance(value, Angle):
            raise InputError(f"The input in '{value}' can only be used in an angle, and that must be affine.")
        raise InputError("A number is needed here, not qubits, measured bits or an array.")

    def integer(self, node: Any) -> int:
        """A whole number that is known now."""
        value = self.number(node, whole=True)
        if value != int(value):
            raise InputError(f"A whole number is needed here, not {value}.")
        return int(value)

    def angle(self, node: Any) -> Angle:
        """A gate's argument."""
        if type(node) is Slot and math.isfinite(value := float(self.slots[node.index])):
            return Angle((), value)
        value = self.number(node, False, True)
        angle = value if type(value) is Angle else Angle((), float(value))
        if not math.isfinite(angle.offset) or (
            angle.terms and not all(math.isfinite(t[2]) for t in angle.terms)
        ):
            raise InputError("An angle is not finite.")
        return angle

    def register(self, node: Any, kind: str | None = None) -> Register:
        """Qubits or bits."""
        found = self.value(node)
        if type(found) is not Register or (kind and found.kind != kind):
            raise InputError(f"A {kind or 'qubit or bit'}, or a register of them, is needed here.")
        return found

    def broadcast(self, operands: list[Any]) -> list[tuple[int, ...]]:
        """The qubits of each application of a gate, which runs along any registers among its operands."""
        registers = [self.register(operand, "qubit") for operand in operands]
        sizes = {len(register.wires) for register in registers if not register.single} or {1}
        if len(sizes) > 1:
            raise InputError(f"A gate cannot run along registers of different sizes: {sorted(sizes)}.")
        size = sizes.pop()
        columns = [[*r.wires] * size if r.single else r.wires for r in registers]
        return list(zip(*columns)) if columns else [()]

    def converted(self, node: Any, to: ast.ClassicalType) -> Any:
        """The value of an expression as the type `to`."""
        size = self.integer(written) if (written := getattr(to, "size", None)) else None
        limits.check(size or 0, limits.INTEGER_BITS, "bits in an integer")
        match to:
            case ast.BoolType():
                return bool(self.number(node))
            case ast.FloatType():
                return self.number(node, symbolic=True) * 1.0
            case ast.AngleType():
                step = math.tau / 2 ** min(size or 64, 64)
                return round(self.number(node) / step) * step % math.tau
            case ast.IntType() | ast.UintType() | ast.BitType():
                value, span = int(self.number(node, whole=True)), 2 ** (size or 64)
                lowest = -span // 2 if isinstance(to, ast.IntType) else 0
                return (value - lowest) % span + lowest
        raise InputError("Complex numbers are not supported.")

    def sequence(self, node: Any, length: int | None = None) -> Sequence[Any]:
        """The members of a set, or of a range with both its ends. As an index, it is within `length`."""
        if isinstance(node, ast.DiscreteSet):
            if length is None:
                return [self.number(member) for member in node.values]
            return [_position(self.integer(member), length) for member in node.values]
        if not isinstance(node, ast.RangeDefinition) or (length is None and not (node.start and node.end)):
            raise InputError("A loop runs over a constant set, or a range with both its ends.")
        step = self.integer(node.step) if node.step else 1
        if not step:
            raise InputError("A range cannot have a step of 0.")
        ends = (0, -1) if step > 0 else (-1, 0)
        first, last = (
            self.integer(end) if end else usual for end, usual in zip((node.start, node.end), ends)
        )
        if length is not None:
            first, last = _position(first, length), _position(last, length)
        limits.check((last - first) // step, limits.OPERATIONS, "operations")
        return range(first, last + (1 if step > 0 else -1), step)

    def _binary(self, node: ast.BinaryExpression, whole: bool) -> Any:
        sign = node.op._name_  # `name` is a property, and costs as much as the arithmetic.
        symbolic = sign in _ON_ANGLES
        left, right = self.number(node.lhs, whole, symbolic), self.number(node.rhs, whole, symbolic)
        if whole and sign == "/" and isinstance(left, int) and isinstance(right, int):
            return abs(left) // abs(right) * (1 if left * right >= 0 else -1)
        value = _OPERATORS[sign](left, right)
        if type(value) is int:
            limits.check(value.bit_length(), limits.INTEGER_BITS, "bits in an integer")
        return value

    def _indexed(self, found: Any, index: Any) -> Any:
        items = index if type(index) is list else [index]
        if type(found) is Register and len(items) == 1 and not found.single:
            wires = found.wires
            if isinstance(items[0], (ast.DiscreteSet, ast.RangeDefinition)):
                return Register(found.kind, [wires[i] for i in self.sequence(items[0], len(wires))])
            return Register(found.kind, (wires[_position(self.integer(items[0]), len(wires))],), True)
        if isinstance(found, Parameter) and len(items) == len(found.shape):
            flat = 0
            for item, length in zip(items, found.shape):
                flat = flat * length + _position(self.integer(item), length)
            return found.element(flat)
        if isinstance(found, int) and len(items) == 1:
            return found >> self.integer(items[0]) & 1
        raise InputError("This cannot be indexed, or not with that many indices.")


def _position(index: int, length: int) -> int:
    if not -length <= index < length:
        raise InputError(f"The index {index} is out of range for a size of {length}.")
    return index % length
