"""Markov chains on Ising models, one chain in each lane. Spins are stored as packed ±1."""

from typing import NamedTuple

import numpy as np

from qcore_numpy.kernels.chance import log, rough_log_uniform, uniform, where_less
from qcore_numpy.kernels.graphs import TABLES, Graph
from qcore_numpy.kernels.jit import entry, inline, kernel
from qcore_numpy.kernels.lanes import (
    Pointer,
    Vector,
    bit_count,
    lane_count,
    local,
    pointer,
    scalars,
    splat,
    vectors,
)
from qcore_numpy.kernels.pairs import look_up, pack, packed, toggled, unpack, unpacked
from qcore_numpy.kernels.shifts import Shift, begin, claim, end, finish


class Schedule(NamedTuple):
    """In part p, β moves geometrically from knots[row, p] to knots[row, p + 1] over sweeps[p] sweeps.

    Each chain has a replica for every rung, at ladder[row, rung] times that β. The last rung is the one read.
    """

    knots: np.ndarray
    sweeps: np.ndarray
    ladder: np.ndarray
    is_gibbs: bool
    """Gibbs updates sample exactly in any order. Metropolis updates move more, which suits annealing."""


@inline
def _listed_field(
    spins: Pointer, field: Vector, weights: Pointer, neighbours: Pointer, first: int, last: int
) -> Vector:
    # Four sums, so that no addition waits for the one before.
    a = b = c = 0.0 * field
    while first + 4 <= last:
        field += weights[first] * unpack(spins[neighbours[first]])
        a += weights[first + 1] * unpack(spins[neighbours[first + 1]])
        b += weights[first + 2] * unpack(spins[neighbours[first + 2]])
        c += weights[first + 3] * unpack(spins[neighbours[first + 3]])
        first += 4
    field = (field + a) + (b + c)
    while first < last:
        field += weights[first] * unpack(spins[neighbours[first]])
        first += 1
    return field


@inline
def _tabled_field(codes: Pointer, field: Vector, tables: Pointer, groups: int) -> Vector:
    other = 0.0 * field
    for index in range(groups // 2):
        field += look_up(tables[2 * index], codes[2 * index])
        other += look_up(tables[2 * index + 1], codes[2 * index + 1])
    if groups % 2:
        other += look_up(tables[groups - 1], codes[groups - 1])
    return field + other


@inline
def _update(
    spin: Pointer,
    field: Vector,
    half_temperature: Vector,
    is_gibbs: bool,
    generator: Pointer,
    energy: Pointer,
) -> None:
    """Flip one spin where chance allows. Gibbs updates keep track of the energy, for tempering."""
    old = unpack(spin[0])
    if is_gibbs:
        drawn = uniform(generator)
        new = where_less(half_temperature * log(drawn / (1.0 - drawn)), old * field, -old, old)
        energy[0] += (new - old) * field
    else:
        new = where_less(rough_log_uniform(generator, half_temperature), old * field, -old, old)
    spin[0] = pack(new)


@kernel
def sweep_lists(
    graph: Graph,
    is_gibbs: bool,
    weights: Pointer,
    fields: Pointer,
    spins: Pointer,
    beta: Vector,
    generator: Pointer,
    energy: Pointer,
) -> None:
    """Update each spin once, in order."""
    starts, neighbours, half_temperature = pointer(graph.starts), pointer(graph.neighbours), 0.5 / beta
    state = local(beta, 4)  # A copy of the generator can stay in registers.
    for word in range(4):
        state[word] = generator[word]
    # A loop for each kind of update keeps the registers of the other free.
    for spin in range(graph.fields.shape[1] if is_gibbs else 0):
        field = _listed_field(spins, fields[spin], weights, neighbours, starts[spin], starts[spin + 1])
        _update(spins + spin, field, half_temperature, True, state, energy)
    for spin in range(0 if is_gibbs else graph.fields.shape[1]):
        field = _listed_field(spins, fields[spin], weights, neighbours, starts[spin], starts[spin + 1])
        _update(spins + spin, field, half_temperature, False, state, energy)
    for word in range(4):
        generator[word] = state[word]


@kernel
def sweep_tables(
    graph: Graph,
    is_gibbs: bool,
    codes: Pointer,
    fields: Pointer,
    spins: Pointer,
    beta: Vector,
    generator: Pointer,
    energy: Pointer,
) -> None:
    """The same, with each group of spins read as a number, its code, which picks a lane of its table."""
    count, size, up = graph.fields.shape[1], bit_count(lane_count(spins) - 1), pack(splat(fields, 1.0))
    groups, tables, half_temperature = (count + size - 1) // size, vectors(pointer(graph.weights)), 0.5 / beta
    for group in range(groups):
        code = splat(codes, 0.0)
        for bit in range(min(size, count - group * size)):
            code = toggled(code, up, spins[group * size + bit], bit)
        codes[group] = code
    for group in range(groups):
        for bit in range(min(size, count - group * size)):
            spin = group * size + bit
            old, field = spins[spin], _tabled_field(codes, fields[spin], tables + spin * groups, groups)
            _update(spins + spin, field, half_temperature, is_gibbs, generator, energy)
            codes[group] = toggled(codes[group], old, spins[spin], bit)


@inline
def invert(spins: Pointer, fields: Pointer, count: int, beta: Vector, generator: Pointer) -> Vector:
    """Offer to flip every spin, which leaves the couplings' energy as it is. Returns the change in energy."""
    held, one = splat(fields, 0.0), splat(fields, 1.0)
    for spin in range(count):
        held += fields[spin] * unpack(spins[spin])
    sign = where_less(log(uniform(generator)), 2.0 * beta * held, -one, one)
    for spin in range(count):
        spins[spin] = pack(sign * unpack(spins[spin]))
    return (sign - 1.0) * held


@inline
def _exchange(
    hot: Pointer, cold: Pointer, count: int, energies: Pointer, gap: Vector, generator: Pointer
) -> None:
    """Swap neighbouring replicas, whose βs differ by `gap`, where Metropolis's rule agrees."""
    floor, gain = log(uniform(generator)), gap * (energies[1] - energies[0])
    for spin in range(count):
        a, b = unpack(hot[spin]), unpack(cold[spin])
        hot[spin], cold[spin] = pack(where_less(floor, gain, b, a)), pack(where_less(floor, gain, a, b))
    a, b = energies[0], energies[1]
    energies[0], energies[1] = where_less(floor, gain, b, a), where_less(floor, gain, a, b)


@kernel
def _spread(table: np.ndarray, rows: Pointer, out: Pointer) -> None:
    """Give each lane its row of `table`."""
    for lane in range(lane_count(out)):
        for column in range(table.shape[1]):
            scalars(out + column)[lane] = table[rows[lane], column]


@entry
def run_chains(
    shift: Shift,
    graph: Graph,
    schedule: Schedule,
    seeds: np.ndarray,
    workspace: np.ndarray,
    room: int,
    bits: np.ndarray,
    pairing: bool | None,
) -> None:
    """Take `bits`, of shape (rows, shots, spins), through the schedule. Each worker has `room` vectors.

    A task fills a pair of vectors with chains or, if `pairing` is None, one.
    """
    begin(shift)
    (_, shots, count), rungs = bits.shape, schedule.ladder.shape[1]
    replicas = packed(vectors(pointer(workspace)), pairing) + shift.worker * room
    codes = replicas + count * rungs
    generator = unpacked(codes + count)
    growth, ladder, energies, fields = (
        generator + 4,
        generator + 6,
        generator + 6 + rungs,
        generator + 6 + 2 * rungs,
    )
    own_weights, lanes = fields + count, lane_count(generator)
    tasks, rows, states = (len(seeds) + lanes - 1) // lanes, local(0, 32), pointer(bits)
    for _ in range(tasks):
        first = claim(shift) * lanes
        if first >= len(seeds):
            break
        for lane in range(lanes):
            chain = min(first + lane, len(seeds) - 1)
            rows[lane] = chain // shots
            for word in range(4):
                scalars(generator + word)[lane] = seeds[chain, word]
            for spin in range(count):
                scalars(fields + spin)[lane] = 2 * states[chain * count + spin] - 1
        for spin in range(count):
            replicas[spin] = pack(fields[spin])
        for index in range(count, count * rungs):
            replicas[index] = replicas[index - count]
        for rung in range(rungs):
            energies[rung] = 0.0
        _spread(graph.fields, rows, fields)
        _spread(schedule.ladder, rows, ladder)
        weights = pointer(graph.weights) + min(rows[0], len(graph.weights) - 1) * graph.weights.shape[1]
        lanes_differ = len(graph.weights) > 1 and rows[0] != rows[lanes - 1]
        if lanes_differ:
            _spread(graph.weights, rows, own_weights)
        for part, sweeps in enumerate(schedule.sweeps):
            for lane in range(lanes):
                start, stop = schedule.knots[rows[lane], part], schedule.knots[rows[lane], part + 1]
                scalars(growth)[lane], scalars(growth + 1)[lane] = (
                    start,
                    (stop / start) ** (1 / max(sweeps, 1)),
                )
            for sweep in range(sweeps):
                growth[0] *= growth[1]
                for rung in range(rungs):
                    spins, beta = replicas + rung * count, growth[0] * ladder[rung]
                    replica = fields, spins, beta, generator, energies + rung
                    if graph.form == TABLES:
                        sweep_tables(graph, schedule.is_gibbs, codes, *replica)
                    elif lanes_differ:
                        sweep_lists(graph, schedule.is_gibbs, own_weights, *replica)
                    else:
                        sweep_lists(graph, schedule.is_gibbs, weights, *replica)
                    if rungs > 1:
                        energies[rung] += invert(spins, fields, count, beta, generator)
                for rung in range(sweep & 1, rungs - 1, 2):
                    hot, gap = replicas + rung * count, growth[0] * (ladder[rung + 1] - ladder[rung])
                    _exchange(hot, hot + count, count, energies + rung, gap, generator)
        for spin in range(count):
            fields[spin] = unpack(replicas[(rungs - 1) * count + spin])
        for lane in range(min(lanes, len(seeds) - first)):
            for spin in range(count):
                states[(first + lane) * count + spin] = scalars(fields + spin)[lane] > 0
        finish(shift)
    end(shift, tasks)
