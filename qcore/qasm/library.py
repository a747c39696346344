"""The gates that need no definition: those of qelib1.inc, stdgates.inc and Braket, with their phases."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qcore.circuits import Angle, Gate, GateCircuit
from qcore.circuits.matrices import FIXED

_QUARTER = math.pi / 2


@dataclass(frozen=True, slots=True)
class Definition:
    """A gate that a program can call. `size` and `depth` say how far a call expands."""

    angles: int
    qubits: int
    expand: Callable[[tuple[Angle, ...], tuple[int, ...]], Sequence[Any]]
    size: int = 1
    depth: int = 0


def _native(kind: str, controls: int = 0) -> Definition:
    """One of qcore's own gates, under that many controls."""

    def expand(angles: tuple[Angle, ...], qubits: tuple[int, ...]) -> Sequence[Gate]:
        return (Gate(kind, qubits[controls:], angles, qubits[:controls]),)

    targets = len(kind) - 1 if kind[0] == "r" else {"swap": 2, "gphase": 0}.get(kind, 1)
    return Definition(0 if kind in FIXED else 3 if kind == "u" else 1, controls + targets, expand)


def _composite(qubits: int, build: Callable[..., GateCircuit]) -> Definition:
    def expand(angles: tuple[Angle, ...], places: tuple[int, ...]) -> Sequence[Any]:
        return [operation.moved(places) for operation in build(GateCircuit(qubits), *angles)]

    return Definition(build.__code__.co_argcount - 1, qubits, expand)


def _controlled(circuit: GateCircuit, kind: str, *qubits: int) -> GateCircuit:
    return circuit.append(*_native(kind, len(qubits) - 1).expand((), qubits))


def _rccx(c: GateCircuit) -> GateCircuit:
    """Z on the target where the controls read 10, and Y where they read 11."""
    return c.cz(0, 2).ccx(0, 1, 2).cp(_QUARTER, 0, 1)


def _rc3x(c: GateCircuit) -> GateCircuit:
    """iZ on the target where the controls read 110, and iY where they read 111."""
    _controlled(_controlled(c, "z", 0, 1, 3), "x", 0, 1, 2, 3)
    return _controlled(c, "s", 0, 1, 2).cp(_QUARTER, 0, 1)


def _ms(c: GateCircuit, first: Angle, second: Angle, theta: Angle) -> GateCircuit:
    return c.rz(-first, 0).rz(-second, 1).rxx(theta, 0, 1).rz(first, 0).rz(second, 1)


_PLAIN = [*FIXED, "rx", "ry", "rz", "p", "u", "gphase", "rxx", "ryy", "rzz", "rzx"]
_CONTROLLED = ["x", "y", "z", "h", "sx", "swap", "rx", "ry", "rz", "p"]
_GATES = {
    **{kind: _native(kind) for kind in _PLAIN},
    **{f"c{kind}": _native(kind, 1) for kind in _CONTROLLED},
    "cu3": _native("u", 1),
    "ccx": _native("x", 2),
    "c3x": _native("x", 3),
    "c4x": _native("x", 4),
    "c3sqrtx": _native("sx", 3),
    "u0": _composite(1, lambda c, _: c.id(0)),
    "u2": Definition(2, 1, lambda angles, qubits: (Gate("u", qubits, (Angle((), _QUARTER), *angles)),)),
    "cu": _composite(
        2,
        lambda c, theta, phi, lam, gamma: (c if gamma == Angle() else c.p(gamma, 0)).append(
            Gate(kind="u", angles=(theta, phi, lam), controls=(0,), targets=(1,))
        ),
    ),
    "rccx": _composite(3, _rccx),
    "rc3x": _composite(4, _rc3x),
    # Braket's.
    "iswap": _composite(2, lambda c: c.swap(0, 1).s(0).s(1).cz(0, 1)),
    "pswap": _composite(2, lambda c, phi: c.swap(0, 1).rzz(phi, 0, 1).gphase(phi / 2)),
    "xy": _composite(2, lambda c, theta: c.rxx(theta / -2, 0, 1).ryy(theta / -2, 0, 1)),
    "ecr": _composite(2, lambda c: c.pauli_rotation(_QUARTER, "ZX", 0, 1).x(0)),
    "cphaseshift00": _composite(2, lambda c, phi: c.x(0).x(1).cp(phi, 0, 1).x(0).x(1)),
    "cphaseshift01": _composite(2, lambda c, phi: c.x(0).cp(phi, 0, 1).x(0)),
    "cphaseshift10": _composite(2, lambda c, phi: c.x(1).cp(phi, 0, 1).x(1)),
    "gpi": _composite(1, lambda c, phi: c.x(0).rz(2 * phi, 0)),
    "gpi2": _composite(1, lambda c, phi: c.u(_QUARTER, phi - _QUARTER, _QUARTER - phi, 0)),
    "prx": _composite(1, lambda c, theta, phi: c.u(theta, phi - _QUARTER, _QUARTER - phi, 0)),
    "ms": _composite(2, _ms),
}
_ALIASES = {"U": "u", "CX": "cx", "u3": "u", "u1": "p", "cu1": "cp", "phase": "p", "cphase": "cp"}
_ALIASES |= {"i": "id", "si": "sdg", "ti": "tdg", "v": "sx", "vi": "sxdg", "cv": "csx"}
_ALIASES |= {"cnot": "cx", "ccnot": "ccx", "phaseshift": "p", "cphaseshift": "cp"}
_ALIASES |= {"xx": "rxx", "yy": "ryy", "zz": "rzz"}
_GATES |= {alias: _GATES[name] for alias, name in _ALIASES.items()}


def _with_unit_determinant(gate: Definition) -> Definition:
    def expand(angles: tuple[Angle, ...], qubits: tuple[int, ...]) -> Sequence[Gate]:
        phase = Gate(kind="gphase", angles=((angles[-2] + angles[-1]) * -0.5,), targets=())
        return (*gate.expand(angles, qubits), phase)

    return replace(gate, expand=expand)


# stdgates.inc gives u2 and u3 a phase that U lacks.
GATES = {2: _GATES, 3: _GATES | {name: _with_unit_determinant(_GATES[name]) for name in ("u2", "u3")}}

_BODIES = {
    "sx": "a { h a; s a; h a; }",
    "sxdg": "a { h a; sdg a; h a; }",
    "swap": "a, b { cx a, b; cx b, a; cx a, b; }",
    "cswap": "a, b, c { cx c, b; ccx a, b, c; cx c, b; }",
    "crx": "(theta) a, b { h b; crz(theta) a, b; h b; }",
    "cry": "(theta) a, b { ry(theta / 2) b; cx a, b; ry(-theta / 2) b; cx a, b; }",
    "rzz": "(theta) a, b { cx a, b; rz(theta) b; cx a, b; }",
    "rxx": "(theta) a, b { cx a, b; rx(theta) a; cx a, b; }",
    "ryy": "(theta) a, b { sdg a; sdg b; cx a, b; rx(theta) a; cx a, b; s a; s b; }",
}
SPELLED_OUT = {name: f"gate {name}{' ' * (body[0] != '(')}{body}" for name, body in _BODIES.items()}
"""Exact definitions of gates that an include file lacks. The reader keeps each of them whole."""
