"""Causal cones: which steps can change which readouts.

One sweep backwards follows all readouts at once, as bits of a Python integer. For each qubit it notes
which of them may hold an X there, and which a Z; a step that commutes with all of that is not needed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from qcore.observables import PauliString
from qcore_numpy.kernels.tables import BLOCH, FIXED, JUMP, LOGIC, PHASE, RELABEL, TURN, X, Z
from qcore_numpy.planning.steps import Map, Step

T = TypeVar("T")


def common_axis(step: Step) -> int:
    """The axis about which all of a step's factors turn, or FIXED if there is none."""
    axes: set[int] = set()
    for factor in step.factors:
        if isinstance(factor.fixed, tuple):
            axes.update(axis for axis, part in enumerate(factor.fixed[1:]) if part)
        else:
            axes.add(factor.axis)
    return axes.pop() if len(axes) == 1 else FIXED


def cones(steps: Sequence[Step], readouts: Sequence[Iterable[tuple[int, str]]]) -> list[int]:
    """For each step, the set of readouts that need it. A readout lists (qubit, letter) pairs."""
    has_x: defaultdict[int, int] = defaultdict(int)
    has_z: defaultdict[int, int] = defaultdict(int)
    for number, readout in enumerate(readouts):
        for qubit, letter in readout:
            has_x[qubit] |= (letter != "Z") << number
            has_z[qubit] |= (letter != "X") << number
    needs = []
    for step in reversed(steps):
        if step.kind == RELABEL:
            (control,), (target,) = step.controls, step.targets
            needs.append(has_x[control] | has_z[target])
            has_x[target] |= has_x[control]
            has_z[control] |= has_z[target]
            continue
        axis = common_axis(step) if step.kind in (TURN, PHASE, BLOCH) else FIXED
        as_z = step.controls + (step.targets if axis != X else ())
        as_x = step.targets if axis != Z else ()
        need = (1 << len(readouts)) - 1 if step.kind in (JUMP, LOGIC) else 0
        for qubit in as_z:
            need |= has_x[qubit]
        for qubit in as_x:
            need |= has_z[qubit]
        needs.append(need)
        if step.kind == BLOCH and all(isinstance(f.fixed, Map) and f.fixed.keeps_axes for f in step.factors):
            continue
        for qubit in as_z:
            has_z[qubit] |= need
        for qubit in as_x:
            has_x[qubit] |= need
    return needs[::-1]


def before_last_cnots(
    steps: list[Step], terms: dict[PauliString, T]
) -> tuple[list[Step], dict[PauliString, T]]:
    """The steps without their closing CNOTs, and the Z strings that read the same there."""
    if any(letter != "Z" for string in terms for _, letter in string):
        return steps, terms
    supports, end = [{qubit for qubit, _ in string} for string in terms], len(steps)
    while end and (last := steps[end - 1]).kind == RELABEL and last.switch is None:
        end -= 1
        for support in supports:
            if last.targets[0] in support:
                support.symmetric_difference_update(last.controls)
    strings = [tuple((qubit, "Z") for qubit in sorted(support)) for support in supports]
    return steps[:end], dict(zip(strings, terms.values()))
