"""Choosing the cheapest exact plan: pure or mixed, forwards or backwards, whole or by cones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from qcore import Diagonal, PauliSum, TooLargeError
from qcore.backend import (
    Bits,
    Channel,
    Density,
    Expectations,
    Gate,
    Prepare,
    Probabilities,
    Readout,
    Snapshot,
)
from qcore.observables import PauliString, walsh
from qcore_numpy import densities
from qcore_numpy.backwards import Backwards
from qcore_numpy.planning.blueprint import Blueprint, Reading, Terms
from qcore_numpy.planning.cones import before_last_cnots, cones
from qcore_numpy.planning.heisenberg import Split, pauli_rows, split_circuit
from qcore_numpy.planning.mixed import MixedTranslation
from qcore_numpy.planning.pure import PureTranslation, extra_qubits
from qcore_numpy.planning.steps import Step
from qcore_numpy.planning.translation import Translation
from qcore_numpy.plans import Forward, InParts, Mapped, Plan, Summed, Traced
from qcore_numpy.program import Program, Setting

# Calling one more program costs about as much as passing over this many numbers.
_CALL_COST = 400_000
# Observables that are evolved backwards are all held at once, in at most this many numbers.
_LARGEST_FORMS = 2**26
# Cones of up to this many qubits are not worth telling apart.
_SMALL_CONE = 6
# Past this many qubits, a stage that only relabels costs more than reading longer strings.
_WIDE_CONE = 17


class Choice(NamedTuple):
    """A plan's cost, in numbers passed over, and how to build it if it wins."""

    cost: int
    build: Callable[[], Plan]


def cheapest(choices: Iterable[Choice]) -> Choice:
    return min(choices, key=lambda choice: choice.cost)


def mapped(
    choice: Choice, function: Callable[..., np.ndarray], transpose: Callable[..., np.ndarray]
) -> Choice:
    return Choice(choice.cost, lambda: Mapped(choice.build(), function, transpose))


def needed(steps: Sequence[Step], read: Iterable[tuple[int, str]]) -> list[Step]:
    return [step for step, need in zip(steps, cones(steps, [read])) if need]


class Planner:
    """The plans for one circuit. `keys` are the records that will be read."""

    def __init__(
        self, circuit: Snapshot, setting: Setting, is_complex: bool, keys: Sequence[str] = ()
    ) -> None:
        self.circuit, self.setting, self.is_complex, self.keys = circuit, setting, is_complex, keys
        self.per_row = {name for name, _ in setting.by_row} | setting.loaded_by_row

    def choose(self, readout: Readout) -> Choice:
        match readout:
            case Expectations():
                return self._expectations(readout)
            case Probabilities() | Bits():
                return self._probabilities(readout.qubits)
            case Density():
                return self._density(readout.qubits)
        return mapped(self.amplitudes(readout.qubits), lambda real: real.view(complex), _as_real)

    @cached_property
    def pure(self) -> PureTranslation:
        return PureTranslation(self.circuit, self.per_row, self.keys)

    @cached_property
    def mixed(self) -> MixedTranslation:
        return MixedTranslation(self.circuit, self.per_row, self.keys)

    @cached_property
    def translations(self) -> list[Translation]:
        """Those that may be the cheapest. Each channel costs a pure state more qubits."""
        if not self.circuit.features & {"noise", "measurement", "reset"}:
            return [self.pure]
        extra = sum(extra_qubits(op.noise) for op in self.circuit if isinstance(op, Channel))
        try:
            return [self.mixed] if extra > 2 * self.circuit.width else [self.pure, self.mixed]
        except TooLargeError:
            if extra > self.circuit.width:
                raise
            return [self.pure]

    @cached_property
    def split(self) -> Split | None:
        """The circuit as a head that differs between rows and a body that they share, if it has that form."""
        if self.setting.rows == 1 or self.keys or not isinstance(self.translations[-1], MixedTranslation):
            return None
        return split_circuit(self.circuit, self.per_row)

    def forward(
        self, steps: Sequence[Step], reading: Reading, mixed: bool, keep_phase: bool = False
    ) -> Choice:
        blueprint = Blueprint.of(steps, reading, mixed, self.setting.max_gain, keep_phase)

        def build() -> Plan:
            plan = Forward(blueprint, self.setting, self.is_complex)
            return InParts(plan, 4 ** len(blueprint.start)) if mixed and blueprint.start else plan

        return Choice(_CALL_COST + blueprint.cost * max(self.setting.rows, 4), build)

    def amplitudes(self, qubits: Sequence[int], keep_phase: bool = True) -> Choice:
        """Real and imaginary parts in turn."""
        steps = [*self.pure.steps, self.pure.global_phase()] if keep_phase else self.pure.steps
        return self.forward(steps, Reading.of_amplitudes(qubits), False, keep_phase)

    def real_form(self, qubits: Sequence[int]) -> Choice:
        steps = needed(self.mixed.steps, [(qubit, "Y") for qubit in qubits])
        return self.forward(steps, Reading.of_matrix(qubits), mixed=True)

    def _density(self, qubits: Sequence[int]) -> Choice:
        size = 2 ** len(qubits)
        choices = [self._traced(qubits)] if isinstance(self.translations[0], PureTranslation) else []
        if isinstance(self.translations[-1], MixedTranslation):
            choices.append(
                mapped(
                    self.real_form(qubits),
                    lambda real: densities.to_hermitian(real.reshape(-1, size, size)),
                    lambda cotangent: densities.to_real(cotangent).reshape(-1, size * size),
                )
            )
        return cheapest(choices)

    def _traced(self, qubits: Sequence[int]) -> Choice:
        """A density matrix from the amplitudes of its cone."""
        steps = needed(self.pure.steps, [(qubit, "Y") for qubit in qubits])
        order = list(dict.fromkeys([*qubits, *(qubit for step in steps for qubit in step.qubits)]))
        choice = self.forward(steps, Reading.of_amplitudes(order), mixed=False)
        cost = choice.cost + (self.setting.rows << (len(order) + len(qubits)))
        return Choice(cost, lambda: InParts(Traced(choice.build(), 2 ** len(qubits)), 2 << len(order)))

    def _probabilities(self, qubits: Sequence[int]) -> Choice:
        """Over `qubits`, then the records."""
        choices = []
        for translation in self.translations:
            read, mixed = (
                [*qubits, *(translation.records[key] for key in self.keys)],
                isinstance(translation, MixedTranslation),
            )
            steps = needed(translation.steps, [(qubit, "Z") for qubit in read])
            choice = self.forward(steps, Reading.of_chances(read, mixed), mixed)
            choices.append(mapped(choice, _from_parities, _of_parities) if mixed else choice)
        if self.split is not None and 2 ** len(qubits) < self.setting.rows:
            size, places = 2 ** len(qubits), sorted(zip(qubits, range(len(qubits) - 1, -1, -1)))
            terms = {tuple((q, "Z") for q, bit in places if i >> bit & 1): [(i, 1.0)] for i in range(size)}
            choices.append(mapped(self._backwards(terms, size), _from_parities, _of_parities))
        return cheapest(choices)

    def _expectations(self, readout: Expectations) -> Choice:
        terms: dict[PauliString, list[tuple[int, float]]] = {}
        parts: list[tuple[Choice, list[int]]] = []
        tables: dict[tuple[int, ...], dict[int, np.ndarray]] = {}
        for column, observable in enumerate(readout.observables):
            if isinstance(observable, Diagonal) and len(observable.qubits) > _SMALL_CONE:
                tables.setdefault(observable.qubits, {})[column] = observable.values
                continue
            for string, weight in PauliSum.of(observable).terms.items():
                terms.setdefault(string, []).append((column, weight.real))
        offsets = np.zeros(readout.shape)
        for column, weight in terms.pop((), []):
            offsets[column] = weight
        for qubits, columns in tables.items():
            parts.append((self._weighted(qubits, np.array(list(columns.values()))), list(columns)))
        if terms:
            parts += min(map(partial(self._by_cones, terms), self.translations), key=_total_cost)
        if len(parts) == 1 and len(parts[0][1]) == len(offsets) and not offsets.any():
            return parts[0][0]
        return Choice(_total_cost(parts), lambda: Summed([(part.build(), at) for part, at in parts], offsets))

    def _weighted(self, qubits: Sequence[int], table: np.ndarray) -> Choice:
        choice = mapped(self._probabilities(qubits), lambda chances: chances @ table.T, lambda c: c @ table)
        return Choice(choice.cost, lambda: InParts(choice.build(), table.shape[1]))

    def _by_cones(self, terms: Terms, translation: Translation) -> list[tuple[Choice, list[int]]]:
        """One program for all terms, or one for each cluster of their cones where that is cheaper."""
        strings, mixed = list(terms), isinstance(translation, MixedTranslation)
        needs = cones(translation.steps, strings)

        def part(members: int) -> tuple[Choice, list[int]]:
            chosen = {string: terms[string] for number, string in enumerate(strings) if members >> number & 1}
            columns = sorted({column for shares in chosen.values() for column, _ in shares})
            places = {column: place for place, column in enumerate(columns)}
            chosen = {
                string: [(places[at], weight) for at, weight in shares] for string, shares in chosen.items()
            }
            steps = [step for step, need in zip(translation.steps, needs) if need & members]
            if not mixed and len({qubit for step in steps for qubit in step.qubits}) > _WIDE_CONE:
                steps, chosen = before_last_cnots(steps, chosen)
            choices = [self.forward(steps, Reading.of_terms(chosen, len(columns), mixed), mixed)]
            if mixed and self.split is not None and len(columns) < self.setting.rows:
                choices.append(self._backwards(chosen, len(columns)))
            return cheapest(choices), columns

        together = [part((1 << len(strings)) - 1)]
        clusters = (
            _clusters(translation.steps, needs, strings) if _total_cost(together) > 3 * _CALL_COST else []
        )
        return min([together, list(map(part, clusters))], key=_total_cost) if len(clusters) > 1 else together

    def _backwards(self, terms: Terms, count: int) -> Choice:
        assert self.split is not None
        blueprint, opening = self.split.blueprints(terms, self.setting.max_gain)
        head, qubits = Planner(opening, self.setting, self.is_complex), blueprint.reading.qubits
        is_mixed = not all(isinstance(op, Gate | Prepare) and not op.condition for op in opening)
        states = head.real_form(qubits) if is_mixed else head.amplitudes(qubits, keep_phase=False)
        setting = self.setting._replace(by_row=(), rows=count)
        strides, rows = pauli_rows(terms, count, blueprint.start)

        def build() -> Plan:
            trains_head = not self.setting.trained.isdisjoint(opening.parameters)
            plan = Backwards(
                states.build(), is_mixed, trains_head, Program(blueprint, setting, strides, False), rows
            )
            return InParts(plan, 4 ** len(qubits) if is_mixed else 2 << len(qubits))

        held = count * 4 ** max(len(qubits), len(blueprint.start))
        meeting = self.setting.rows * (count * 4 ** len(qubits) // 2 if held <= _LARGEST_FORMS else held**2)
        return Choice(2 * _CALL_COST + states.cost + blueprint.cost * max(count, 2) + meeting, build)


def _total_cost(parts: Iterable[tuple[Choice, list[int]]]) -> int:
    return sum(choice.cost for choice, _ in parts)


def _as_real(cotangent: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(cotangent, complex).view(float)


def _of_parities(parities: np.ndarray) -> np.ndarray:
    return walsh(parities) / parities.shape[1]


def _from_parities(parities: np.ndarray) -> np.ndarray:
    """Rounding must not leave an impossible outcome with a negative chance."""
    return np.maximum(_of_parities(parities), 0)


def _clusters(steps: Sequence[Step], needs: Sequence[int], strings: Sequence[PauliString]) -> list[int]:
    """Sets of strings whose cones together are hardly wider than the widest of them."""
    reach: dict[int, int] = {}
    for step, need in zip(steps, needs):
        for qubit in step.qubits:
            reach[qubit] = reach.get(qubit, 0) | need
    widths = [
        {qubit for qubit, users in reach.items() if users >> number & 1}.union(qubit for qubit, _ in string)
        for number, string in enumerate(strings)
    ]
    clusters: list[tuple[set[int], int, list[int]]] = []
    for number in sorted(range(len(strings)), key=lambda number: -len(widths[number])):
        fitting = (c for c in clusters if len(c[0] | widths[number]) <= c[1])
        if (cluster := next(fitting, None)) is None:
            clusters.append(cluster := (set(), max(len(widths[number]) + 1, _SMALL_CONE), []))
        cluster[0].update(widths[number])
        cluster[2].append(number)
    return [sum(1 << number for number in members) for _, _, members in clusters]
