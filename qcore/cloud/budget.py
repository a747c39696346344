"""`Budget`: caps on what a device may spend."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from qcore.cloud.cost import Cost, amount
from qcore.errors import BudgetError, InputError, unknown

_SYNONYMS = {"task": "tasks", "shot": "shots", "reads": "shots", "second": "seconds", "s": "seconds"}
_SYNONYMS |= {"money": "usd", "dollars": "usd", "cost": "usd", "$": "usd"}
# A comma inside 10,000 separates thousands; any other, as in 0,500, separates caps.
_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d*)?|\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_CAP = re.compile(
    rf"""(?: name \s*[=:]\s* (?P<name>[^,;\s]+)
           | (?P<unit>[a-z]+) \s*[=:]\s* (?P<value>\$?{_NUMBER})
           | \$ (?P<dollars>{_NUMBER})
           | (?P<count>{_NUMBER}) \s* (?P<of>[a-z]+|\$)
         ) (?:[,;\s]+|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_FORM = "A budget caps tasks, shots, seconds or usd, as in 'shots=10000,usd=5'"
# Sums of prices are rounded, and three tasks at $0.10 must fit $0.30.
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The most that may be spent, in one or more units.

    Without a `name` it covers one command on one device, through any restarts, until that command
    finishes. With a name it is shared by every command and device that gives that name, for good.
    """

    tasks: int | None = None
    shots: int | None = None
    seconds: float | None = None
    usd: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not self.caps:
            raise InputError(f"{_FORM}. This one caps nothing.")
        for unit, cap in self.caps.items():
            object.__setattr__(self, unit, _checked(unit, cap))
        if self.name is not None and not (isinstance(self.name, str) and self.name):
            raise InputError(f"A budget's name is text, not {self.name!r}.")

    @classmethod
    def of(cls, given: BudgetLike) -> Budget:
        """A budget from itself, from a dict of its fields, or from text such as "shots=10000,usd=5"."""
        if isinstance(given, Budget):
            return given
        if not isinstance(given, str | Mapping):
            raise InputError(f"{_FORM}; {given!r} names no unit.")
        fields: dict[str, Any] = {}
        for key, value in _pairs(given) if isinstance(given, str) else given.items():
            unit = _SYNONYMS.get(key := str(key).lower(), key)
            if unit not in (*Cost._fields, "name"):
                raise unknown("budget unit", key, Cost._fields)
            if unit in fields:
                raise InputError(f"The budget gives {unit} twice.")
            fields[unit] = value
        return cls(**fields)

    @property
    def caps(self) -> dict[str, float]:
        """Each unit that is capped, with its cap."""
        return {unit: cap for unit in Cost._fields if (cap := getattr(self, unit)) is not None}

    def check(self, spent: Cost, asked: Cost) -> None:
        """Raise `BudgetError` unless `asked` fits on top of `spent`."""
        for unit, cap in self.caps.items():
            used, more = getattr(spent, unit), getattr(asked, unit)
            if more is None:
                known = " or ".join(name for name, value in asked._asdict().items() if value is not None)
                raise BudgetError(
                    f"This device cannot tell a task's cost in {unit}, so that cap would not hold. "
                    f"Cap {known} instead."
                )
            if used + more > cap + _ROUNDING:
                needs = f", and this request needs {amount(unit, more)} more" if more else ""
                named = f" {self.name!r}" if self.name else ""
                raise BudgetError(
                    f"The budget{named} of {amount(unit, cap)} would be passed: "
                    f"{amount(unit, used)} spent{needs}. "
                    "Raise the cap to go on from here, or start a new budget by adding name=NEW to it."
                )

    def has_room(self, spent: Cost, asked: Cost) -> bool:
        """Whether `check` would let `asked` through."""
        try:
            self.check(spent, asked)
        except BudgetError:
            return False
        return True

    def __str__(self) -> str:
        caps = [f"{unit}={cap:.15g}" for unit, cap in self.caps.items()]
        return ",".join(caps + ([f"name={self.name}"] if self.name else []))


BudgetLike: TypeAlias = Budget | Mapping[str, Any] | str


def missing(device: str) -> BudgetError:
    """The refusal of a paid device that has no budget."""
    return BudgetError(
        f"{device} is a paid device, so it opens only with a budget. Cap tasks, shots, seconds or usd: "
        f'--budget tasks=10,shots=10000 on the command line, or qcore.device("{device}", '
        'budget="tasks=10,shots=10000") in Python. --dry-run shows what a command would cost.'
    )


def _pairs(text: str) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    rest = text.strip()
    while rest:
        if not (found := _CAP.match(rest)):
            raise InputError(f"{_FORM}. Cannot read {rest!r} in {text!r}.")
        if found["name"]:
            pairs.append(("name", found["name"]))
        else:
            number = found["value"] or found["dollars"] or found["count"]
            pairs.append((found["unit"] or found["of"] or "usd", re.sub("[$,_]", "", number)))
        rest = rest[found.end() :]
    return pairs


def _checked(unit: str, cap: Any) -> float:
    whole = unit in ("tasks", "shots")
    try:
        number = math.nan if isinstance(cap, bool) else float(cap)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf or (whole and not number.is_integer()):
        kind = "a whole number" if whole else "a finite number"
        raise InputError(f"A budget's {unit} must be {kind} of at least 0, not {cap!r}.")
    return int(number) if whole else number
