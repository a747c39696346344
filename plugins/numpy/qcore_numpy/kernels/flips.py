"""Simulated annealing, one chain at a time, with its spins across the lanes.

Each spin's local field is kept up to date, so a vector of spins that stay as they are costs one comparison,
and only a flip reads couplings. That suits few chains, and large dense models.
"""

import numpy as np

from qcore_numpy.kernels.chance import lanes_less, rough_log_uniform
from qcore_numpy.kernels.graphs import BUNDLE, BUNDLES, SPARE_SPINS, Graph
from qcore_numpy.kernels.jit import entry, inline, kernel
from qcore_numpy.kernels.lanes import Pointer, lane_count, local, lowest_bit, pointer, scalars, splat, vectors
from qcore_numpy.kernels.shifts import Shift, begin, claim, end, finish
from qcore_numpy.kernels.spins import Schedule

# Fields are summed afresh after this many sweeps, before their rounding errors add up.
_REFRESH = 1024


@inline
def _push(graph: Graph, weights: Pointer, fields: Pointer, spin: int, move: float) -> None:
    """Add what a change of `move` in one spin does to the others' fields."""
    first, last = pointer(graph.starts)[spin], pointer(graph.starts)[spin + 1]
    if graph.form == BUNDLES:
        neighbours = pointer(graph.neighbours)
        while first < last:
            for place in range(BUNDLE):
                scalars(fields)[neighbours[first + place]] += move * weights[first + place]
            first += BUNDLE
    else:
        row = vectors(weights + first)
        for block in range((last - first) // lane_count(fields)):
            fields[block] += move * row[block]


@kernel
def _refresh(graph: Graph, row: int, weights: Pointer, spins: Pointer, fields: Pointer) -> None:
    for spin in range(graph.fields.shape[1]):
        scalars(fields)[spin] = graph.fields[row, spin]
    for spin in range(graph.fields.shape[1]):
        _push(graph, weights, fields, spin, scalars(spins)[spin])


@kernel
def _find_near(graph: Graph, weights: Pointer, near: Pointer) -> None:
    """Give each spin a vector of its couplings to the spins of its own block."""
    lanes = lane_count(near)
    for spin in range(graph.fields.shape[1]):
        if graph.form == BUNDLES:
            near[spin] = 0.0
            for place in range(graph.starts[spin], graph.starts[spin + 1]):
                if graph.neighbours[place] // lanes == spin // lanes:
                    scalars(near + spin)[graph.neighbours[place] % lanes] = weights[place]
        else:
            near[spin] = vectors(weights + graph.starts[spin])[spin // lanes]


@inline
def _sweep(
    graph: Graph,
    weights: Pointer,
    near: Pointer,
    spins: Pointer,
    fields: Pointer,
    beta: float,
    state: Pointer,
) -> None:
    """A Metropolis update of each spin, in order."""
    lanes, half_temperature = lane_count(spins), splat(spins, 0.5 / beta)
    for block in range((graph.fields.shape[1] + lanes - 1) // lanes):
        old = spins[block]
        floor, gain = rough_log_uniform(state, half_temperature), old * fields[block]
        willing = lanes_less(floor, gain)
        while willing:
            spin = block * lanes + lowest_bit(willing)
            sign = scalars(spins)[spin]
            scalars(spins)[spin] = -sign
            # The block's later spins learn of the flip in registers, without waiting for memory.
            gain -= (sign + sign) * (old * near[spin])
            willing = lanes_less(floor, gain) & (willing ^ -willing)
            _push(graph, weights, fields, spin, -sign - sign)


@entry
def run_singly(
    shift: Shift,
    graph: Graph,
    schedule: Schedule,
    seeds: np.ndarray,
    workspace: np.ndarray,
    room: int,
    bits: np.ndarray,
) -> None:
    """Anneal `bits`, of shape (rows, shots, spins). A chain has two vectors of `seeds`; a worker, `room`."""
    begin(shift)
    (_, shots, count), near = bits.shape, vectors(pointer(workspace)) + shift.worker * room
    lanes, state, states, prepared = lane_count(near), local(near[0], 2), pointer(bits), -1
    blocks = (count + lanes - 1) // lanes
    spins, fields = near + count, near + count + blocks
    for _ in range(len(seeds)):
        chain = claim(shift)
        if chain >= len(seeds):
            break
        row = chain // shots
        model = min(row, len(graph.weights) - 1)
        weights = pointer(graph.weights) + model * graph.weights.shape[1]
        if model != prepared:
            _find_near(graph, weights, near)
            prepared = model
        # The spare spins are held by an infinite field.
        spins[blocks - 1] = 1.0
        for spin in range(count, count + SPARE_SPINS):
            scalars(fields)[spin] = -np.inf
        for spin in range(count):
            scalars(spins)[spin] = 2 * states[chain * count + spin] - 1
        for word in range(2 * lanes):
            scalars(state)[word] = seeds[chain, word]
        for part, sweeps in enumerate(schedule.sweeps):
            beta = schedule.knots[row, part]
            growth = (schedule.knots[row, part + 1] / beta) ** (1 / max(sweeps, 1))
            for sweep in range(sweeps):
                if sweep % _REFRESH == 0:
                    _refresh(graph, row, weights, spins, fields)
                beta *= growth
                _sweep(graph, weights, near, spins, fields, beta, state)
        for spin in range(count):
            states[chain * count + spin] = scalars(spins)[spin] > 0
        finish(shift)
    end(shift, len(seeds))
