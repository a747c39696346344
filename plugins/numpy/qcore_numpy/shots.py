"""Shots: drawn from exact probabilities, or each from its own trajectory, whichever costs less."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from qcore import TooLargeError
from qcore.backend import Bits, Job, Measure, Operation, Snapshot, draw, to_bits
from qcore_numpy.kernels.tables import JUMP
from qcore_numpy.planner import Planner, needed
from qcore_numpy.planning.blueprint import Blueprint, Reading
from qcore_numpy.planning.steps import bits_of
from qcore_numpy.planning.trajectories import NOTES, TrajectoryTranslation
from qcore_numpy.plans import Forward, Plan

# Probabilities and random numbers are held for this many entries at a time.
_HELD_AT_ONCE = 2**22
# An exact distribution that costs more than this is past about 13 mixed qubits, and gigabytes.
_LARGEST_EXACT = 2**33
# A trajectory's whole distribution costs about as much as running it this many times.
_WORTH_A_DISTRIBUTION = 3
# This many qubits are sampled together whether or not anything joins them.
_SMALL_PART = 8

Sampling = Callable[[Job, int, np.random.Generator], np.ndarray]


class FromProbabilities:
    """Each row's exact distribution, sampled."""

    def __init__(self, planner: Planner, readout: Bits) -> None:
        self._choice = planner.choose(readout)
        self._outcomes = 2 ** readout.shape[0]
        self.cost = self._choice.cost

    @cached_property
    def _plan(self) -> Plan:
        return self._choice.build()

    def __call__(self, job: Job, shots: int, rng: np.random.Generator) -> np.ndarray:
        size = max(1, _HELD_AT_ONCE // (self._outcomes + shots))
        parts = (job.select(slice(start, start + size)) for start in range(0, job.rows, size))
        return np.concatenate([draw(self._plan(part.values, part.rows)[0], shots, rng) for part in parts])


class FromTrajectories:
    """One pure state for each shot. Where nothing jumps, shots that drew the same errors share one."""

    def __init__(self, planner: Planner, readout: Bits, shots: int) -> None:
        self._translation = translation = TrajectoryTranslation(
            planner.circuit, planner.per_row, readout.keys
        )
        by_row = (*planner.setting.by_row, (NOTES.name, translation.notes))
        self._setting = planner.setting._replace(by_row=by_row, rows=planner.setting.rows * shots)
        self._steps = needed(translation.steps, [(qubit, "Z") for qubit in readout.qubits])
        self._readout, self._is_complex = readout, planner.is_complex
        self._jumps = any(step.kind == JUMP for step in self._steps)
        self._records = [translation.records[key] for key in readout.keys]
        self._blueprint = self._blueprint_for(Reading(readout.qubits, 0, []))
        self.cost = self._setting.rows * (self._blueprint.cost + 100 * translation.notes + 1000)

    def _blueprint_for(self, reading: Reading) -> Blueprint:
        return Blueprint.of(self._steps, reading, False, self._setting.max_gain)

    @cached_property
    def _singly(self) -> Forward:
        return Forward(self._blueprint, self._setting, self._is_complex)

    @cached_property
    def _distributions(self) -> Forward:
        blueprint = self._blueprint_for(Reading.of_chances(self._readout.qubits, mixed=False))
        return Forward(blueprint, self._setting, self._is_complex)

    def __call__(self, job: Job, shots: int, rng: np.random.Generator) -> np.ndarray:
        bits = np.zeros((job.rows * shots, *self._readout.shape), np.int8)
        size = max(
            1, _HELD_AT_ONCE // (self._translation.notes + sum(v.shape[1] for v in job.values.values()))
        )
        for start in range(0, len(bits), size):
            rows = np.arange(start, min(start + size, len(bits))) // shots
            notes, part = self._draw_notes(len(rows), rng), bits[start : start + size]
            alone = np.arange(len(rows)) if self._jumps else self._fill_shared(part, job, rows, notes, rng)
            if len(alone):
                part[alone] = self._run_singly(job.select(rows[alone]), notes[alone], rng)
        return bits.reshape(job.rows, shots, -1)

    def _draw_notes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        notes = np.zeros((count, self._translation.notes))
        if self._translation.windows:
            columns, sources, low, high = map(np.array, zip(*self._translation.windows))
            uniform = rng.random((count, self._translation.sources))[:, sources]
            notes[:, columns] = (low <= uniform) & (uniform < high)
        return notes

    def _run_singly(self, job: Job, notes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        source, width = self._singly.source(job.values), len(self._readout.qubits)
        notes[:, 0] = rng.integers(2**53, size=job.rows)
        notes[:, 1] = _outcomes(source**2, np.arange(job.rows) % len(source), rng)
        notes, places = self._singly.program.draw(source, {**job.values, NOTES.name: notes}, job.rows)
        shifts = np.array(
            [places[bits_of(qubit, mixed=False)[0]] for qubit in self._readout.qubits], np.int64
        )
        bits = np.empty((job.rows, *self._readout.shape), np.int8)
        bits[:, :width], bits[:, width:] = (
            notes[:, 1:2].astype(np.int64) >> shifts & 1,
            notes[:, self._records],
        )
        return bits

    def _fill_shared(
        self, bits: np.ndarray, job: Job, rows: np.ndarray, notes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Fill the shots whose errors are common, and return the others. With no jumps, all records are 0."""
        keys = np.hstack([rows[:, None].view(np.uint8), np.packbits(notes != 0, axis=1)])
        keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, firsts, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        common, width = np.flatnonzero(counts >= _WORTH_A_DISTRIBUTION), len(self._readout.qubits)
        size = max(1, _HELD_AT_ONCE >> width)
        for start in range(0, len(common), size):
            chosen = common[start : start + size]
            values = {**job.select(rows[firsts[chosen]]).values, NOTES.name: notes[firsts[chosen]]}
            served = np.flatnonzero(np.isin(which, chosen))
            chances = self._distributions(values, len(chosen))[0]
            bits[served, :width] = to_bits(_outcomes(chances, chosen.searchsorted(which[served]), rng), width)
        return np.flatnonzero(counts[which] < _WORTH_A_DISTRIBUTION)


def _outcomes(chances: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One outcome from the distribution of each of `rows`, by bisecting all of them at once."""
    totals, step = np.cumsum(chances, axis=1, dtype=np.float64), chances.shape[1]
    targets, outcomes = rng.random(len(rows)) * totals[rows, -1], np.zeros(len(rows), np.int64)
    while step := step // 2:
        outcomes += step * (totals[rows, outcomes + step - 1] <= targets)
    return outcomes


class FromParts:
    """Groups of qubits that nothing joins, each sampled alone."""

    def __init__(self, parts: Sequence[tuple[Sampling, list[int]]], columns: int) -> None:
        self._parts, self._columns = parts, columns

    def __call__(self, job: Job, shots: int, rng: np.random.Generator) -> np.ndarray:
        bits = np.zeros((job.rows, shots, self._columns), np.int8)
        for sample, columns in self._parts:
            bits[..., columns] = sample(job, shots, rng)
        return bits


def choose_shots(planner: Planner, readout: Bits, shots: int) -> Sampling:
    """The cheapest way to take about that many shots."""
    circuit = planner.circuit
    wires: list[int | str] = [*readout.qubits, *readout.keys]
    groups = _independent(circuit, wires) if circuit.width > _SMALL_PART else []
    if len(groups) < 2:
        return _choose_whole(planner, readout, shots)
    owners = {wire: number for number, group in enumerate(groups) for wire in group}
    operations, columns = defaultdict[int | None, list[Operation]](list), defaultdict[int, list[int]](list)
    for operation in circuit:
        operations[owners.get(operation.qubits[0]) if operation.qubits else None].append(operation)
    for column, wire in enumerate(wires):
        columns[owners[wire]].append(column)
    parts = []
    for number, own in columns.items():
        qubits = tuple(readout.qubits[column] for column in own if column < len(readout.qubits))
        keys = tuple(readout.keys[column - len(readout.qubits)] for column in own[len(qubits) :])
        part = Planner(circuit.rewritten(operations[number]), planner.setting, planner.is_complex, keys)
        parts.append((_choose_whole(part, Bits(qubits, keys), shots), own))
    return FromParts(parts, len(wires))


def _independent(circuit: Snapshot, read: Sequence[int | str]) -> list[set[int | str]]:
    """The sets of qubits and records that operations tie together, of which any is read. Small ones share."""
    ties: dict[int | str, set[int | str]] = {}
    for operation in circuit:
        keys = [key for key, _ in operation.condition] + (
            [operation.key] if isinstance(operation, Measure) else []
        )
        wires: list[int | str] = [*operation.qubits, *keys]
        if wires and not ties.get(wires[0], set()).issuperset(wires):
            joined, *others = sorted((ties.setdefault(wire, {wire}) for wire in wires), key=len, reverse=True)
            for newcomers in [other - joined for other in others if other is not joined]:
                joined |= newcomers
                ties.update(dict.fromkeys(newcomers, joined))
    groups: list[set[int | str]] = []
    for tied in {id(tied): tied for tied in (ties.setdefault(wire, {wire}) for wire in read)}.values():
        if groups and len(groups[-1]) + len(tied) <= _SMALL_PART:
            groups[-1] |= tied
        else:
            groups.append(set(tied))
    return groups


def _choose_whole(planner: Planner, readout: Bits, shots: int) -> Sampling:
    if not planner.circuit.features & {"noise", "measurement", "reset"}:
        return FromProbabilities(planner, readout)
    trajectories = FromTrajectories(planner, readout, shots)
    try:
        exact = FromProbabilities(planner, readout)
    except TooLargeError:
        return trajectories
    return (
        exact if exact.cost < min(trajectories.cost, _LARGEST_EXACT * planner.setting.rows) else trajectories
    )
