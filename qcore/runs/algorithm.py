"""What an algorithm declares. Importing this costs nothing, so the command line can list them all."""

import math
import os
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from qcore.errors import InputError, unknown

_RESERVED = {
    "device",
    "device_options",
    "option",
    "shots",
    "data",
    "seed",
    "out",
    "budget",
    "dry_run",
    "help",
}
_SWITCHES = {"true": True, "on": True, "false": False, "off": False}
_EXPECTED = {
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    str: "text",
    Path: "a path",
}


def option(default: Any, help: str, *, min: float | None = None, max: float | None = None) -> Any:
    """A field of an options dataclass, with its help and the inclusive bounds of its numbers."""
    return field(default=default, metadata={"help": help, "min": min, "max": max})


@dataclass(frozen=True)
class Option:
    """One field of an options dataclass: a `kind` of value, or a tuple of them if `many`."""

    name: str
    kind: Any
    many: bool
    optional: bool
    default: Any
    help: str = ""
    min: float | None = None
    max: float | None = None

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def convert(self, value: Any) -> Any:
        """A checked value, from Python or from text such as "0,1,2"."""
        if value is None and self.optional:
            return None
        if not self.many:
            return self._one(value)
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",")] if value.strip() else []
        return tuple(map(self._one, value if hasattr(value, "__iter__") else [value]))

    def _one(self, value: Any) -> Any:
        if self.choices:
            if str(value) not in (choices := {str(choice): choice for choice in self.choices}):
                raise unknown(self.name, value, choices)
            return choices[str(value)]
        if self.kind is bool and isinstance(value, str):
            value = _SWITCHES.get(value.lower(), value)
        accepted = {
            int: Integral | str,
            float: Real | str,
            bool: bool,
            str: str | Real,
            Path: str | os.PathLike,
        }
        try:
            converted = self.kind(value) if isinstance(value, accepted[self.kind]) else None
        except ValueError:
            converted = None
        if converted is None or (self.kind is float and not math.isfinite(converted)):
            raise InputError(f"Option {self.name} takes {_EXPECTED[self.kind]}, not {value!r}.")
        if self.min is not None and converted < self.min:
            raise InputError(f"Option {self.name} must be at least {self.min}, not {converted}.")
        if self.max is not None and converted > self.max:
            raise InputError(f"Option {self.name} must be at most {self.max}, not {converted}.")
        return converted


@dataclass(frozen=True, eq=False)
class Algorithm:
    """A method that `qcore run` can run.

    Attributes:
        name: The command's name.
        summary: One sentence.
        options: A frozen dataclass whose fields are made by `option`. Their types are int, float, bool,
            str, Path or a Literal; a `tuple[X, ...]` of one; or any of these `| None`.
        run: The "module:function" that takes `(options, context)` and returns an `Outcome`.
        model: The "module:callable" that rebuilds a saved model from `device=` and the model's `config`.
        recipes: For each value of the option `recipe`, the defaults that it changes.
        device: The default device.
    """

    name: str
    summary: str
    options: type
    run: str
    model: str | None = None
    recipes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    device: str = "numpy"

    def describe(self) -> dict[str, Option]:
        """The options by name."""
        hints, described = get_type_hints(self.options), {}
        for entry in fields(self.options):
            kind = hints[entry.name]
            if optional := get_origin(kind) in (Union, UnionType) and NoneType in get_args(kind):
                kind, *others = (arg for arg in get_args(kind) if arg is not NoneType)
                kind = None if others else kind
            if many := get_origin(kind) is tuple and get_args(kind)[1:] == (...,):
                kind = get_args(kind)[0]
            if entry.name in _RESERVED:
                raise InputError(f"{self.name} cannot declare {entry.name!r}: every run has that option.")
            if entry.default is MISSING or not (kind in _EXPECTED or get_origin(kind) is Literal):
                raise InputError(f"Option {entry.name} of {self.name} needs a default and a supported type.")
            described[entry.name] = Option(entry.name, kind, many, optional, entry.default, **entry.metadata)
        return described

    def configure(self, **given: Any) -> Any:
        """The options dataclass: given values, then the recipe's, then the declared defaults."""
        described = self.describe()
        recipe = given.get("recipe", described["recipe"].default if "recipe" in described else None)
        values = {**self.recipes.get(str(recipe), {}), **given}
        for name in values:
            if name not in described:
                raise unknown(f"option of {self.name}", name, described)
        return self.options(**{name: described[name].convert(value) for name, value in values.items()})
