"""Reading a tile into the output and, on the way back, the output's cotangent into the adjoint."""

import numpy as np

from qcore_numpy.kernels.diagonals import walk_table, walsh
from qcore_numpy.kernels.frames import gray, offset, shortest_first, walk
from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import Pointer, bit_count, local, lowest_bit, scalars, splat
from qcore_numpy.kernels.tables import (
    CHANCES,
    FRAME_SIZE,
    ORIGIN,
    PARITIES,
    PICK,
    SPILL,
    Y_PARITIES,
    Record,
    Task,
)


@inline
def _weigh(task: Task, tap: Record, weights: Pointer) -> None:
    for lane in range(task.live):
        weight = -tap.weight if bit_count(task.outer[lane] & tap.signs) & 1 else tap.weight
        weights[lane] = weight if task.outer[lane] & tap.care == tap.match else 0.0


@inline
def _exchange(task: Task, entry: Pointer, weights: Pointer, output: Pointer, backward: bool) -> None:
    """Add a vector to its lanes' outputs or, backward, their cotangents to it."""
    lanes = scalars(entry)
    for lane in range(task.live):
        if backward:
            lanes[lane] += weights[lane] * output[task.places[lane]]
        else:
            output[task.places[lane]] += weights[lane] * lanes[lane]


@inline
def _correlate(task: Task, operation: Record, moves: Pointer, size: int, count: int) -> None:
    """Sum |a|², or the real or imaginary part of a*b across `bit`, into the table."""
    state, index = task.state, task.frame[ORIGIN]
    partner = task.frame[operation.bit] if operation.variant > PARITIES else 0
    for step in range(1, count + 1):
        ar, ai, br, bi = state[index], state[index + 1], state[index ^ partner], state[(index ^ partner) + 1]
        term = ar * bi - ai * br if operation.variant == Y_PARITIES else ar * br + ai * bi
        task.scratch[gray(step) & (size - 1)] += term
        index ^= moves[lowest_bit(step)]


@inline
def _spread(task: Task, operation: Record, moves: Pointer, size: int, count: int) -> None:
    """The transpose of `_correlate`'s derivative."""
    state, adjoint, index = task.state, task.adjoint, task.frame[ORIGIN]
    for step in range(1, count + 1):
        weight, ar, ai = task.scratch[gray(step) & (size - 1)], state[index], state[index + 1]
        if operation.variant <= PARITIES:
            br, bi = ar + ar, ai + ai
        else:
            other = index ^ task.frame[operation.bit]
            br, bi = state[other], state[other + 1]
            if operation.variant == Y_PARITIES:
                ar, ai, br, bi = -ai, ar, bi, -br
            adjoint[other] += weight * ar
            adjoint[other + 1] += weight * ai
        adjoint[index] += weight * br
        adjoint[index + 1] += weight * bi
        index ^= moves[lowest_bit(step)]


@kernel
def _through_taps(
    task: Task, operation: Record, taps: np.ndarray, size: int, output: Pointer, backward: bool
) -> None:
    """Exchange single entries: of the state, or of the table's Walsh transform."""
    weights, table, parity = local(0.0, 16), task.scratch, local(task.state[0], 1)
    transforms = size > 0 and 3 * (operation.last - operation.first) > lowest_bit(size)
    if transforms and not backward:
        walsh(table, size)
    for number in range(operation.first, operation.last):
        tap = taps[number]
        _weigh(task, tap, weights)
        if operation.kind == PICK:
            entry = (task.adjoint if backward else task.state) + (
                task.frame[ORIGIN] ^ offset(task.frame, tap.index)
            )
        elif transforms:
            entry = table + tap.index
        else:
            entry, total = parity, splat(table, 0.0)
            for index in range(0 if backward else size):
                total += table[index] * task.twists[3 + (bit_count(index & tap.index) & 1)]
            parity[0] = total
        _exchange(task, entry, weights, output + tap.column, backward)
        for index in range(size if backward and not transforms else 0):
            table[index] += parity[0] * task.twists[3 + (bit_count(index & tap.index) & 1)]
    if transforms and backward:
        walsh(table, size)


@kernel
def _through_strides(task: Task, operation: Record, tap: Record, output: Pointer, backward: bool) -> None:
    """Exchange every entry: of the state, or of the table."""
    weights, moves, jumps = local(0.0, 16), local(0, FRAME_SIZE), local(0, FRAME_SIZE)
    tile, index, column = task.adjoint if backward else task.state, task.frame[ORIGIN], 0
    _weigh(task, tap, weights)
    walk(task.frame, operation.mask, moves)
    if operation.kind != SPILL:
        tile, index = task.scratch, 0
        for bit in range(bit_count(operation.mask)):
            moves[bit] = 1 << bit
    count = walk(task.strides, operation.mask, jumps)
    shortest_first(jumps, moves, bit_count(operation.mask))
    for step in range(1, count + 1):
        _exchange(task, tile + index, weights, output + column, backward)
        index ^= moves[lowest_bit(step)]
        column ^= jumps[lowest_bit(step)]


@kernel
def read(task: Task, operation: Record, taps: np.ndarray, output: Pointer, backward: bool) -> None:
    """CORRELATE, SPILL and PICK, in either direction."""
    moves, size, count = local(0, FRAME_SIZE), 0, 0
    is_linear = operation.kind in (SPILL, PICK)
    if not is_linear:
        size, count = walk_table(task, operation, moves)
        for entry in range(size):
            task.scratch[entry] = 0.0
        if not backward:
            _correlate(task, operation, moves, size, count)
    if operation.kind == SPILL or (not is_linear and operation.variant == CHANCES):
        _through_strides(task, operation, taps[operation.first], output, backward)
    else:
        _through_taps(task, operation, taps, size, output, backward)
    if backward and not is_linear:
        _spread(task, operation, moves, size, count)
