"""Opening a task: finding one tile's memory, its lanes' rows, and its place in the state before."""

import numpy as np

from qcore_numpy.kernels.frames import odd_in_y, offset, transfer
from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import Pointer, lane_count, local, lowest_bit, pointer, scalars
from qcore_numpy.kernels.tables import (
    FRAME_SIZE,
    GAP,
    LOADS,
    ORIGIN,
    OUTER,
    STRIDES,
    Record,
    Sizes,
    Tables,
    Task,
)

# A worker's whole numbers: its frame, the frame before, and four tables with an entry for each lane.
_COLUMNS, _ROWS, _OUTER, _PLACES, _STARTS, WHOLE_NUMBERS = 64, 128, 144, 160, 176, 192
OWN_VECTORS = 6


@inline
def in_turn(memory: Pointer, even: int, odd: int, stage: int) -> Pointer:
    """Stages write to two buffers in turn."""
    return memory + (odd if stage & 1 else even)


@kernel
def open_task(
    tables: Tables,
    sizes: Sizes,
    place: tuple[int, int, int],
    frames: np.ndarray,
    memory: Pointer,
    own: tuple[Pointer, Pointer],
    copies: int,
) -> Task:
    """`place` is the stage, the tile among all of its groups' tiles, and the worker, whose stack is `own`."""
    (number, within, worker), (numbers, signs) = place, own
    stage, strides = tables.stages[number], pointer(tables.maps) + (3 * number + STRIDES) * FRAME_SIZE
    group, tile = divmod(within, stage.tiles)
    columns, first_row = numbers + _COLUMNS, group * sizes.rows_per_group
    for bit in range(OUTER + stage.outer_bits):
        columns[bit] = frames[number, tables.maps[number, LOADS, bit]]
    live = max(1 << stage.lane_bits, min(sizes.rows_per_group, sizes.rows - first_row))
    for lane in range(lane_count(memory)):
        row = first_row + min(lane, live - 1, sizes.rows_per_group - 1)
        outer = (tile << stage.lane_bits) | (lane & ((1 << stage.lane_bits) - 1))
        output, bits = row * copies * sizes.outputs, outer
        while bits:
            stride = strides[OUTER + lowest_bit(bits)]
            output += stride if stride < copies * sizes.outputs else 0
            bits &= bits - 1
        numbers[_ROWS + lane], numbers[_OUTER + lane], numbers[_PLACES + lane] = row, outer, output
        numbers[_STARTS + lane] = frames[number, ORIGIN] ^ offset(columns + OUTER, outer)
        scalars(signs)[lane] = 1 - 2 * odd_in_y(outer)
    signs[1], signs[2], signs[3], signs[4], signs[5] = -signs[0], 1.0, 1.0, -1.0, 1.0
    of_group, of_worker = group * sizes.state_size + tile * stage.size, worker * (sizes.state_size + GAP)
    state = of_group if sizes.by_group else of_worker
    adjoint = of_group if sizes.rows_per_group == 1 else of_worker
    slots = memory + worker * (3 * sizes.slots + sizes.scratch_size + GAP)
    return Task(
        state=in_turn(memory, sizes.states, sizes.spare_states, number) + state,
        adjoint=in_turn(memory, sizes.adjoints, sizes.spare_adjoints, number) + adjoint,
        frame=numbers,
        slots=slots,
        gradients=slots + 2 * sizes.slots,
        sums=scalars(memory + (sizes.sums + sizes.groups * stage.sums + within * stage.sums_size)),
        tape=memory + (sizes.tape + sizes.groups * stage.tape + within * stage.tape_size),
        scratch=slots + 3 * sizes.slots,
        twists=signs,
        scale=signs + 5,
        live=live,
        rows=numbers + _ROWS,
        outer=numbers + _OUTER,
        places=numbers + _PLACES,
        strides=strides,
    )


@kernel
def exchange(task: Task, tile: Pointer, stage: Record, whole: Pointer, row_size: int, outward: bool) -> None:
    """Fill a tile from the rows of `whole`, as the stage before left them, or put it back there."""
    starts = local(0, 16)
    for lane in range(lane_count(tile)):
        starts[lane] = task.frame[_STARTS + lane] + task.rows[lane] * row_size
    transfer(tile, stage, task.frame + _COLUMNS, whole, starts, task.live, outward)
