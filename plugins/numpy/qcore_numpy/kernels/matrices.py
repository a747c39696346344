"""A constant matrix on several bits: a unitary on a pure state, or any map on a mixed one."""

from qcore_numpy.kernels.frames import gray, odd_in_y, offset, walk
from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import Pointer, Vector, local, lowest_bit, splat
from qcore_numpy.kernels.mixed import twists
from qcore_numpy.kernels.pure import Four
from qcore_numpy.kernels.tables import FRAME_SIZE, NONE, ORIGIN, Record, Task

FORWARD, INVERSE, TRANSPOSE = range(3)
BUNDLE = 4
"""Blocks that are multiplied side by side, so that each coefficient is fetched once for all."""


@inline
def _added(sums: Four, weight: Vector | float, column: Pointer) -> Four:
    (a, b, c, d), factor = sums, splat(column, weight)
    return a + factor * column[0], b + factor * column[1], c + factor * column[2], d + factor * column[3]


@inline
def _switched(new: Four, on: Vector, old: Pointer) -> Four:
    return _added((on * new[0], on * new[1], on * new[2], on * new[3]), 1.0 - on, old)


@inline
def _put(tile: Pointer, corners: Pointer, within: int, row: Four, flip: Pointer) -> None:
    tile[corners[0] ^ within], tile[corners[1] ^ within] = row[0] * flip[0], row[1] * flip[1]
    tile[corners[2] ^ within], tile[corners[3] ^ within] = row[2] * flip[2], row[3] * flip[3]


@kernel
def multiply(
    task: Task, tile: Pointer, operation: Record, form: int, links: Pointer, constants: Pointer
) -> None:
    """MATRIX, in one of its three forms.

    links[first:last] are its bits. For each form, the next two links say where its rows' starts and its
    coefficients begin. The columns follow the starts, as in SciPy's compressed rows, but rows go in
    pairs that share their columns: eight sums then hide the latency of each.
    """
    moves, inner = local(0, FRAME_SIZE), local(0, FRAME_SIZE)
    size = 1 << (operation.last - operation.first)
    for bit in range(operation.first, operation.last):
        inner[bit - operation.first] = task.frame[links[bit]]
    starts, weights = (
        links + links[operation.last + 2 * form],
        constants + links[operation.last + 2 * form + 1],
    )
    columns, signs, held = starts + (size // 2 + 1), twists(task, operation), task.scratch
    on = splat(tile, 1.0) if operation.switch == NONE else task.slots[2 * operation.switch]
    count, index = (
        walk(task.frame, operation.free, moves),
        task.frame[ORIGIN] ^ offset(task.frame, operation.mask),
    )
    corners, flips = local(0, BUNDLE), local(on, 8)
    for first in range(0, count, BUNDLE):
        for block in range(BUNDLE):
            step = min(first + block + 1, count)
            corners[block] = index
            flips[block], flips[BUNDLE + block] = 1.0, signs[odd_in_y(gray(step))]
            if step < count:
                index ^= moves[lowest_bit(step)]
        within = 0
        for step in range(1, size + 1):
            into, flip = held + BUNDLE * gray(step), flips + BUNDLE * odd_in_y(gray(step))
            for block in range(BUNDLE):
                into[block] = tile[corners[block] ^ within] * flip[block]
            within ^= inner[lowest_bit(step)]
        within = 0
        for step in range(1, size // 2 + 1):
            row, zero = gray(step), splat(tile, 0.0)
            even = odd = (zero, zero, zero, zero)
            for entry in range(starts[row], starts[row + 1]):
                column = held + BUNDLE * columns[entry]
                even, odd = (
                    _added(even, weights[2 * entry], column),
                    _added(odd, weights[2 * entry + 1], column),
                )
            if operation.switch != NONE:
                even = _switched(even, on, held + BUNDLE * 2 * row)
                odd = _switched(odd, on, held + BUNDLE * (2 * row + 1))
            _put(tile, corners, within, even, flips + BUNDLE * odd_in_y(2 * row))
            _put(tile, corners, within ^ inner[0], odd, flips + BUNDLE * odd_in_y(2 * row + 1))
            within ^= inner[lowest_bit(step) + 1]
