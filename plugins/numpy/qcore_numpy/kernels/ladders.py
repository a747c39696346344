"""Parallel tempering, one chain at a time, with its replicas across the lanes. That suits few chains.

Replicas stay in their lanes, and exchange temperatures.
"""

import numpy as np

from qcore_numpy.kernels.chance import log, uniform
from qcore_numpy.kernels.graphs import TABLES, Graph
from qcore_numpy.kernels.jit import entry, inline
from qcore_numpy.kernels.lanes import Pointer, lane_count, local, pointer, scalars, splat, vectors
from qcore_numpy.kernels.pairs import pack, packed, unpack, unpacked
from qcore_numpy.kernels.shifts import Shift, begin, claim, end, finish
from qcore_numpy.kernels.spins import Schedule, invert, sweep_lists, sweep_tables


@inline
def _exchange(holders: Pointer, factors: Pointer, energies: Pointer, floors: Pointer, beta: float) -> None:
    """Swap the temperatures of two lanes, `holders` of neighbouring rungs, where Metropolis's rule agrees."""
    hot, cold = holders[0], holders[1]
    if floors[hot] < beta * (factors[cold] - factors[hot]) * (energies[cold] - energies[hot]):
        factors[hot], factors[cold] = factors[cold], factors[hot]
        holders[0], holders[1] = cold, hot


@entry
def run_ladders(
    shift: Shift,
    graph: Graph,
    schedule: Schedule,
    seeds: np.ndarray,
    workspace: np.ndarray,
    room: int,
    bits: np.ndarray,
    pairing: bool | None,
) -> None:
    """As `run_chains`, for no more rungs than lanes. A chain's `seeds` fill a generator for every lane."""
    begin(shift)
    (_, shots, count), rungs = bits.shape, schedule.ladder.shape[1]
    spins = packed(vectors(pointer(workspace)), pairing) + shift.worker * room
    codes, generator = spins + count, unpacked(spins + 2 * count)
    factors, energies, floors, fields = generator + 4, generator + 5, generator + 6, generator + 7
    holders, states = local(0, 32), pointer(bits)
    for _ in range(len(seeds)):
        chain = claim(shift)
        if chain >= len(seeds):
            break
        row = chain // shots
        weights = pointer(graph.weights) + min(row, len(graph.weights) - 1) * graph.weights.shape[1]
        for word in range(4 * lane_count(generator)):
            scalars(generator)[word] = seeds[chain, word]
        for spin in range(count):
            spins[spin] = pack(splat(fields, 2 * states[chain * count + spin] - 1))
            fields[spin] = graph.fields[row, spin]
        factors[0], energies[0] = 1.0, 0.0
        for rung in range(rungs):
            holders[rung], scalars(factors)[rung] = rung, schedule.ladder[row, rung]
        for part, sweeps in enumerate(schedule.sweeps):
            beta = schedule.knots[row, part]
            growth = (schedule.knots[row, part + 1] / beta) ** (1 / max(sweeps, 1))
            for sweep in range(sweeps):
                beta *= growth
                replicas = fields, spins, beta * factors[0], generator, energies
                if graph.form == TABLES:
                    sweep_tables(graph, schedule.is_gibbs, codes, *replicas)
                else:
                    sweep_lists(graph, schedule.is_gibbs, weights, *replicas)
                energies[0] += invert(spins, fields, count, beta * factors[0], generator)
                floors[0] = log(uniform(generator))
                for rung in range(sweep & 1, rungs - 1, 2):
                    _exchange(holders + rung, scalars(factors), scalars(energies), scalars(floors), beta)
        for spin in range(count):
            fields[spin] = unpack(spins[spin])
            states[chain * count + spin] = scalars(fields + spin)[holders[rungs - 1]] > 0
        finish(shift)
    end(shift, len(seeds))
