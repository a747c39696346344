"""Identifiers for users' names.

Where an identifier cannot say what it stands for, a note in a comment after its declaration does:
a parameter's name, shape and flat index, or the keys of a register's bits.
"""

import json
import re
from typing import Any

from qcore.circuits import Angle, Parameter
from qcore.errors import InputError
from qcore.qasm.expressions import CONSTANTS, FUNCTIONS
from qcore.qasm.library import GATES
from qcore.qasm.syntax import KEYWORDS

_MARK = "; // qcore: "
_RESERVED = frozenset([*KEYWORDS[2], *KEYWORDS[3], *CONSTANTS, *FUNCTIONS, *GATES[3]])
_RESERVED |= {"sizeof", "real", "imag", "rotl", "rotr"}


class Identifiers:
    """Hands out identifiers that are distinct, valid in both versions, and close to what is asked for."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)
        self._clashes: dict[str, int] = {}

    def claim(self, name: str) -> str:
        """An identifier like `name` that has not been handed out."""
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", name.removesuffix("]"))
        identifier = stem = stem if re.match("[a-z]", stem) else f"v{stem}"
        while identifier in self._taken:
            self._clashes[stem] = self._clashes.get(stem, 0) + 1
            identifier = f"{stem}_v{self._clashes[stem]}"
        self._taken.add(identifier)
        return identifier


def noted(declaration: str, note: list[Any] | None) -> str:
    """The declaration as a line, with its note if it needs one."""
    return f"{declaration};" if note is None else f"{declaration}{_MARK}{json.dumps(note)}"


def note_at(text: str, offset: int) -> Any:
    """The note of the declaration that starts at `offset`, or None."""
    end = text.index(";", offset)
    if not text.startswith(_MARK, end):
        return None
    try:
        return json.JSONDecoder().raw_decode(text, end + len(_MARK))[0]
    except ValueError:
        raise InputError("The 'qcore:' comment is not valid JSON.") from None


def element(note: Any) -> Angle:
    """The element of a parameter that an input's note names."""
    match note:
        case [str(name), list(shape), int(index)] if 0 <= index < Parameter(name, shape).size:
            return Parameter(name, shape).element(index)
    raise InputError("The 'qcore:' comment must hold a parameter's name, shape and index.")


def keys(note: Any, count: int) -> list[str]:
    """The keys that a register's note names."""
    if not isinstance(note, list) or len(note) != count or not all(isinstance(key, str) for key in note):
        raise InputError(f"The 'qcore:' comment must hold {count} names, one for each bit.")
    return note
