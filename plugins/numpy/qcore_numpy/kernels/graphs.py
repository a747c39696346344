"""Ising models in the forms that chains read, written into zeroed weights, and their energies."""

from typing import NamedTuple

import numpy as np

from qcore_numpy.kernels.jit import entry
from qcore_numpy.kernels.lanes import bit_count, lane_count, local, pointer, scalars, vectors
from qcore_numpy.kernels.pairs import packed, unpacked

LISTS, BUNDLES, MATRIX, TABLES = range(4)
BUNDLE, SPARE_SPINS = 8, 32


class Graph(NamedTuple):
    """A batch of models. Spin i's `weights` lie from starts[i] to starts[i + 1], in one of four forms.

    - `LISTS`: a coupling for each of its `neighbours`.
    - `BUNDLES`: the same, padded to a multiple of `BUNDLE` with zero couplings to spare spins past the last.
      The processor then foresees where a row ends, whichever row comes next.
    - `MATRIX`: a coupling for every spin, padded to whole vectors.
    - `TABLES`: a vector for each group of log₂(lanes) spins. Lane k has the field that the group exerts when
      the spins that k's bits name are −1, and the rest +1.
    """

    form: int
    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    """One row, or one for each model."""
    fields: np.ndarray
    """(rows, spins)."""


@entry
def compress(edges: np.ndarray, couplings: np.ndarray, graph: Graph) -> None:
    """Write `edges` in lists or bundles. `graph.starts` comes zeroed and twice as long, for cursors."""
    count, step = graph.fields.shape[1], BUNDLE if graph.form == BUNDLES else 1
    starts, cursors = pointer(graph.starts), pointer(graph.starts) + count + 1
    for index in range(edges.size):
        starts[pointer(edges)[index] + 1] += 1
    for spin in range(count):
        cursors[spin], last = starts[spin], starts[spin] + starts[spin + 1]
        starts[spin + 1] = last + -last % step
        for place in range(last, starts[spin + 1]):
            graph.neighbours[place] = count + place % SPARE_SPINS
    for edge in range(len(edges)):
        for side in range(2):
            place = cursors[edges[edge, side]]
            cursors[edges[edge, side]] += 1
            graph.neighbours[place] = edges[edge, 1 - side]
            for row in range(len(couplings)):
                graph.weights[row, place] = couplings[row, edge]


@entry
def expand(edges: np.ndarray, couplings: np.ndarray, graph: Graph) -> None:
    """Write `edges` in full matrices."""
    for row in range(len(couplings)):
        for edge in range(len(edges)):
            for side in range(2):
                graph.weights[row, graph.starts[edges[edge, side]] + edges[edge, 1 - side]] = couplings[
                    row, edge
                ]


@entry
def tabulate(edges: np.ndarray, couplings: np.ndarray, graph: Graph) -> None:
    """Write one model's `edges` in tables."""
    weights = pointer(graph.weights)
    lanes = lane_count(vectors(weights))
    group, signs = bit_count(lanes - 1), local(vectors(weights)[0], 4)
    for bit in range(group):
        for lane in range(lanes):
            scalars(signs + bit)[lane] = 1 - 2 * (lane >> bit & 1)
    for edge in range(len(edges)):
        for side in range(2):
            tables, other = vectors(weights + graph.starts[edges[edge, side]]), edges[edge, 1 - side]
            tables[other // group] += couplings[0, edge] * signs[other % group]


@entry
def strengths(edges: np.ndarray, couplings: np.ndarray, totals: np.ndarray) -> None:
    """Add up J, |J| and J² at each spin, in `totals` of shape (3, rows, spins)."""
    for row in range(len(couplings)):
        for edge in range(len(edges)):
            for side in range(2):
                spin, coupling = edges[edge, side], couplings[row, edge]
                totals[0, row, spin] += coupling
                totals[1, row, spin] += abs(coupling)
                totals[2, row, spin] += coupling**2


@entry
def evaluate(
    edges: np.ndarray,
    couplings: np.ndarray,
    fields: np.ndarray,
    bits: np.ndarray,
    workspace: np.ndarray,
    energies: np.ndarray,
) -> None:
    """The `energies` of `bits`, of shape (rows, shots, spins). `workspace` holds spins + 2 pairs."""
    (rows, shots, count), total = bits.shape, unpacked(packed(vectors(pointer(workspace)), True))
    spins, lanes, states, found = total + 1, lane_count(total), pointer(bits), pointer(energies)
    own_fields, sharing = local(pointer(fields), 16), rows * shots // len(couplings)
    for model in range(len(couplings)):
        for first in range(model * sharing, (model + 1) * sharing, lanes):
            chains, total[0] = min(lanes, (model + 1) * sharing - first), 0.0
            for lane in range(chains):
                own_fields[lane] = pointer(fields) + (first + lane) // shots * count
            for spin in range(count):
                spins[spin] = 0.0
                for lane in range(chains):
                    sign = 2.0 * states[(first + lane) * count + spin] - 1
                    scalars(spins + spin)[lane] = sign
                    scalars(total)[lane] += own_fields[lane][spin] * sign
            energy, ends, weights = total[0], pointer(edges), pointer(couplings) + model * len(edges)
            for edge in range(len(edges)):
                energy += weights[edge] * (spins[ends[2 * edge]] * spins[ends[2 * edge + 1]])
            total[0] = energy
            for lane in range(chains):
                found[first + lane] = scalars(total)[lane]
