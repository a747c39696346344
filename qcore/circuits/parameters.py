"""Symbolic angles: named arrays of parameters, and affine expressions in their elements."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsFloat, SupportsInt, TypeAlias

import numpy as np

from qcore import checks
from qcore.errors import InputError

_NOT_AFFINE = "An angle must be affine in parameters. Compute anything else in NumPy or torch, as a value."
_PLAIN_NUMBERS = (float, int, np.float32)


class _Affine:
    """The arithmetic of anything that can stand for one angle."""

    __slots__ = ()

    def __add__(self, other: AngleLike) -> Angle:
        if isinstance(other, np.ndarray) and other.ndim:
            return NotImplemented
        left, right = Angle.of(self), Angle.of(other)
        scales: dict[tuple[Parameter, int], float] = {}
        for parameter, index, scale in left.terms + right.terms:
            scales[parameter, index] = scales.get((parameter, index), 0.0) + scale
        return Angle(
            tuple((*element, scale) for element, scale in scales.items()), left.offset + right.offset
        )

    def __mul__(self, other: SupportsFloat) -> Angle:
        if isinstance(other, np.ndarray) and other.ndim:
            return NotImplemented
        angle, factor = Angle.of(self), _factor(other)
        return Angle(tuple((p, i, scale * factor) for p, i, scale in angle.terms), angle.offset * factor)

    def __truediv__(self, other: SupportsFloat) -> Angle:
        if not (divisor := _factor(other)):
            raise InputError("An angle cannot be divided by zero.")
        return self * (1 / divisor)

    def __neg__(self) -> Angle:
        return self * -1.0

    def __sub__(self, other: AngleLike) -> Angle:
        return self + -Angle.of(other)

    def __rsub__(self, other: AngleLike) -> Angle:
        return -self + other

    def __pow__(self, other: object = None) -> Angle:
        raise InputError(_NOT_AFFINE)

    __radd__ = __add__
    __rmul__ = __mul__
    __rtruediv__ = __rpow__ = __abs__ = __pow__
    # NumPy's functions call an object's methods of the same name.
    sin = cos = tan = arcsin = arccos = arctan = tanh = exp = log = sqrt = __pow__
    __array_priority__ = 1.0


def _factor(value: object) -> float:
    if isinstance(value, _PLAIN_NUMBERS) and math.isfinite(value):
        return float(value)
    if isinstance(value, _Affine):
        raise InputError(_NOT_AFFINE)
    return checks.number(value, "An angle")


@dataclass(frozen=True, init=False)
class Parameter(_Affine):
    """A named array whose values are given at call time. `Parameter("t")` is a single angle."""

    name: str
    shape: tuple[int, ...]
    size: int

    def __init__(self, name: str, shape: int | Sequence[int] = ()) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A parameter's name must be text, not {name!r}.")
        lengths = shape if isinstance(shape, Sequence) else [shape]
        checked = tuple(checks.integer(length, f"The size of {name!r}") for length in lengths)
        vars(self).update(name=name, shape=checked, size=math.prod(checked))

    def __getitem__(self, key: Any) -> Any:
        """One element as an `Angle`, or several as an array of them."""
        try:
            indices = self._indices[key]
        except IndexError:
            raise InputError(f"{self.name}[{key}] is out of range for its shape {self.shape}.") from None
        return np.frompyfunc(self.element, 1, 1)(indices) if indices.ndim else self.element(indices)

    @cached_property
    def _indices(self) -> np.ndarray:
        return np.arange(self.size).reshape(self.shape)

    def element(self, index: SupportsInt) -> Angle:
        """The element at `index` of the flattened array."""
        return Angle(((self, int(index), 1.0),))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.name!r} is a single angle, and has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (self.name, self.shape)

    def __repr__(self) -> str:
        return f"Parameter({self.name!r}, {self.shape})"


@dataclass(frozen=True, slots=True)
class Angle(_Affine):
    """`offset` plus a sum of terms (parameter, flat index, scale). With no terms, a constant."""

    terms: tuple[tuple[Parameter, int, float], ...] = ()
    offset: float = 0.0

    @staticmethod
    def of(value: Any) -> Angle:
        """A number, a single parameter or an angle, as an angle."""
        if isinstance(value, float) and math.isfinite(value):
            return Angle((), float(value))
        if isinstance(value, Angle):
            return value
        if not isinstance(value, Parameter):
            return Angle((), _factor(value))
        if value.size != 1:
            raise InputError(f"{value.name!r} has shape {value.shape}: index it to get one angle.")
        return value.element(0)

    def evaluate(self, values: Mapping[str, np.ndarray]) -> Any:
        """The angle under `values`, whose last axes are flattened parameters."""
        return sum((scale * values[p.name][..., index] for p, index, scale in self.terms), self.offset)

    def bind(self, values: Mapping[str, np.ndarray]) -> Angle:
        """The angle with those parameters replaced that `values` holds, each as one flat array."""
        known = sum(scale * values[p.name][index] for p, index, scale in self.terms if p.name in values)
        return Angle(
            tuple(term for term in self.terms if term[0].name not in values), float(self.offset + known)
        )

    def __float__(self) -> float:
        if self.terms:
            raise InputError(f"The angle {self} is symbolic, and has no value yet. {_NOT_AFFINE}")
        return self.offset

    def __repr__(self) -> str:
        parts = []
        for parameter, index, scale in self.terms:
            position = ",".join(map(str, np.unravel_index(index, parameter.shape)))
            factor = {1.0: "", -1.0: "-"}.get(scale, f"{scale:.4g}*")
            parts.append(f"{factor}{parameter.name}" + (f"[{position}]" if position else ""))
        if self.offset or not parts:
            parts.append(f"{self.offset:.4g}")
        return "+".join(parts).replace("+-", "-")


AngleLike: TypeAlias = Angle | Parameter | SupportsFloat
