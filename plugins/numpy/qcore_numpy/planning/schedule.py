"""Ordering steps into stages that fit one tile, with each qubit in the state as briefly as possible."""

import bisect
import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from qcore_numpy.kernels.tables import DROP, LOGIC, MATRIX, RELABEL
from qcore_numpy.planning.steps import Step


@dataclass
class Stage:
    """Steps that run on each tile in turn."""

    before: frozenset[int]
    """The qubits in the state when it starts."""
    places: dict[int, int] = field(default_factory=dict)
    """Each local qubit's place in a tile. One that joins may take the place of one that has left."""
    width: int = 0
    vacant: list[int] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def width_with(self, qubits: Iterable[int]) -> int:
        new = [qubit for qubit in qubits if qubit not in self.places]
        joining = sum(qubit not in self.before for qubit in new)
        return self.width + len(new) - min(joining, len(self.vacant))

    def admit(self, qubit: int) -> None:
        if self.vacant and qubit not in self.before:
            self.places[qubit] = self.vacant.pop()
        else:
            self.places[qubit] = self.width
            self.width += 1

    def put_first(self, qubits: Collection[int]) -> None:
        """Give these qubits the lowest places, so that their entries lie side by side."""
        early = {place for qubit, place in self.places.items() if qubit in qubits}
        order = sorted(range(self.width), key=lambda place: place not in early)
        self.places = {qubit: order.index(place) for qubit, place in self.places.items()}


class Schedule:
    """`phases` run one after another; within one, steps on different qubits may change order.

    `cost` counts the entries that the steps pass over, with `base` entries to a qubit. Of that,
    `matrix_cost` goes to matrices, which count as several passes.
    """

    def __init__(
        self, phases: Sequence[Sequence[Step]], start: Collection[int], capacity: float, base: int
    ) -> None:
        self._active, self._capacity, self._base = set(start), capacity, base
        self.stages = [Stage(frozenset(start))]
        self.cost, self.matrix_cost, self.peak = base ** len(start), 0, len(start)
        for qubit in reversed(list(start)) if capacity == math.inf else ():
            self.stages[0].admit(qubit)
        for steps in phases:
            self._arrange(steps)

    def _arrange(self, steps: Sequence[Step]) -> None:
        qubits = [frozenset(step.qubits) for step in steps]
        queues: defaultdict[int, deque[int]] = defaultdict(deque)
        for number, used in enumerate(qubits):
            for qubit in used:
                queues[qubit].append(number)
        waiting = [sum(queues[qubit][0] != number for qubit in used) for number, used in enumerate(qubits)]
        ready = [number for number, count in enumerate(waiting) if not count]
        turns, relabels = [step.is_plain_turn for step in steps], [step.kind == RELABEL for step in steps]
        is_lone = False
        while ready:
            # Two turns in a row share one pass, and relabelling first makes more of them ready together.
            wanted = turns if is_lone else relabels
            first = self._fitting([n for n in ready if wanted[n] and qubits[n] <= self._active], qubits)
            number = self._choose(ready, qubits) if first is None else first
            is_lone = not is_lone and turns[number]
            ready.remove(number)
            self._take(steps[number])
            for qubit in qubits[number]:
                queues[qubit].popleft()
                if queues[qubit]:
                    waiting[following := queues[qubit][0]] -= 1
                    if not waiting[following]:
                        bisect.insort(ready, following)

    def _fitting(self, ready: list[int], qubits: list[frozenset[int]]) -> int | None:
        """The earliest step that needs no new qubit, or else that fits the stage."""
        stage = self.stages[-1]
        local = stage.places.keys()
        for number in ready:
            if local >= qubits[number]:
                return number
        for number in ready:
            if stage.width_with(qubits[number]) <= self._capacity:
                return number
        return None

    def _choose(self, ready: list[int], qubits: list[frozenset[int]]) -> int:
        if (number := self._fitting(ready, qubits)) is not None:
            return number
        if self.stages[-1].steps:
            self.stages.append(Stage(frozenset(self._active)))
        return ready[0]

    def _take(self, step: Step) -> None:
        stage = self.stages[-1]
        for qubit in step.qubits:
            if qubit not in stage.places:
                stage.admit(qubit)
        self._active.update(step.qubits)
        self.peak = max(self.peak, len(self._active))
        stage.steps.append(step)
        if step.kind == DROP:
            self._active.remove(step.targets[0])
            stage.vacant.append(stage.places[step.targets[0]])
        elif step.kind not in (RELABEL, LOGIC):
            cost = self._base ** (len(self._active) - len(step.controls))
            if step.kind == MATRIX:
                cost *= step.data.passes
                self.matrix_cost += cost
            self.cost += cost


def with_drops(steps: Sequence[Step], start: Collection[int], kept: Collection[int]) -> list[Step]:
    """The steps, with each qubit that is not `kept` traced out of a mixed state after its last use."""
    seen, backwards = set(kept), []
    for step in reversed(steps):
        backwards += [Step(DROP, (qubit,)) for qubit in step.qubits if qubit not in seen]
        seen.update(step.qubits)
        backwards.append(step)
    return [Step(DROP, (qubit,)) for qubit in start if qubit not in seen] + backwards[::-1]


def outer_qubits(stages: Sequence[Stage], capacity: int, lane_qubits: int) -> list[list[int]]:
    """Each stage's outer qubits, those for the lanes first. Spare room in its tile goes to the others.

    Changing a lane's qubit costs a pass, so lanes take those that are needed last, and keep their positions.
    """
    needed = [set(stage.places) for stage in stages]
    found: list[list[int]] = []
    lanes: list[int] = []
    for number, stage in enumerate(stages):

        def wait(qubit: int, number: int = number) -> int:
            return next((i for i in range(number, len(stages)) if qubit in needed[i]), len(stages))

        outer = sorted(stage.before - needed[number], key=lambda qubit: (-wait(qubit), qubit))
        others = [qubit for qubit in outer if qubit not in lanes]
        outer = [
            qubit if qubit in outer else others.pop(0) for qubit in lanes if others or qubit in outer
        ] + others
        while stage.width < capacity and len(outer) > lane_qubits + 1:
            stage.admit(outer.pop())
        lanes = outer[:lane_qubits]
        found.append(outer)
        if number:
            stages[number - 1].put_first({*stage.places, *lanes})
    return found
