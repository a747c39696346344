"""Walking a tile through its frame, and the operations that only move, clear or copy data.

Every loop visits a subspace in Gray-code order, so that one XOR leads from each entry to the next:

    for step in range(1, count + 1):
        ...
        index ^= moves[lowest_bit(step)]
"""

from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import (
    Pointer,
    bit_count,
    lane_count,
    local,
    lowest_bit,
    prefetch,
    scalars,
    transposed,
    vectors,
)
from qcore_numpy.kernels.tables import FRAME_SIZE, NONE, ORIGIN, Record, Task

_AHEAD = 64


@inline
def walk(frame: Pointer, bits: int, moves: Pointer) -> int:
    """Fill `moves` for a loop over `bits`, and return its length."""
    count = 0
    while bits:
        moves[count] = frame[lowest_bit(bits)]
        bits &= bits - 1
        count += 1
    return 1 << count


@inline
def shortest_first(far: Pointer, near: Pointer, count: int) -> None:
    """Order two walks' moves by the first's, so that each of its cache lines is used up while at hand."""
    for last in range(1, count):
        for place in range(last, 0, -1):
            if far[place] < far[place - 1]:
                far[place - 1], far[place] = far[place], far[place - 1]
                near[place - 1], near[place] = near[place], near[place - 1]


@inline
def offset(frame: Pointer, bits: int) -> int:
    """How far setting `bits` moves an entry."""
    index = 0
    while bits:
        index ^= frame[lowest_bit(bits)]
        bits &= bits - 1
    return index


@inline
def gray(step: int) -> int:
    """The loop's bits on its turn `step`, packed together."""
    return (step - 1) ^ ((step - 1) >> 1)


@inline
def odd_in_y(bits: int) -> int:
    """1 if an odd number of the (x, z) pairs in `bits` are both set."""
    return bit_count(bits & (bits >> 1) & 0x5555555555555555) & 1


@inline
def relabel(task: Task, operation: Record) -> None:
    """X or CNOT, which is its own inverse. All rows share its switch."""
    if operation.switch == NONE or scalars(task.slots + 2 * operation.switch)[0] != 0:
        task.frame[operation.bit] ^= task.frame[operation.other]


@inline
def fetch(tile: Pointer, size: int) -> None:
    """Bring a tile into the cache in order, as the processor cannot foresee a walk through its frame."""
    for entry in range(size):
        prefetch(tile + entry)


@inline
def fetch_next(tile: Pointer, size: int, worker: int, operation: int, operations: int) -> None:
    """One operation's share of the tile that this worker will probably take next, which then comes free."""
    share = size // operations + 1
    fetch(tile + ((-size if worker % 2 else size) + operation * share), share)


@kernel
def clear(tile: Pointer, frame: Pointer, bits: int, ones: int) -> None:
    """Zero the entries over `bits` in which all of `ones` are set."""
    moves, index = local(0, FRAME_SIZE), frame[ORIGIN] ^ offset(frame, ones)
    for step in range(1, walk(frame, bits, moves) + 1):
        tile[index] = 0.0
        index ^= moves[lowest_bit(step)]


@kernel
def save(task: Task, operation: Record, restore: bool) -> None:
    """SAVE: copy the state to the tape, or back."""
    moves, index, tape = local(0, FRAME_SIZE), task.frame[ORIGIN], task.tape + operation.first
    for step in range(1, walk(task.frame, operation.free, moves) + 1):
        if restore:
            task.state[index] = tape[step - 1]
        else:
            tape[step - 1] = task.state[index]
        index ^= moves[lowest_bit(step)]


@kernel
def transpose(tile: Pointer, frame: Pointer, operation: Record) -> None:
    """TRANSPOSE, which is its own inverse."""
    moves, index, partner = local(0, FRAME_SIZE), frame[ORIGIN], frame[operation.bit]
    for step in range(1, walk(frame, operation.free, moves) + 1):
        low, high = tile[index], tile[index ^ partner]
        if operation.other < 2:
            low, high = transposed(low, high, 1) if operation.other else transposed(low, high, 0)
        else:
            low, high = transposed(low, high, 3) if operation.other & 1 else transposed(low, high, 2)
        tile[index], tile[index ^ partner] = low, high
        index ^= moves[lowest_bit(step)]


@inline
def _transfer_vectors(
    tile: Pointer, near: Pointer, whole: Pointer, far: Pointer, start: int, count: int, outward: bool
) -> None:
    """The addresses jump too far for the processor to foresee them, so a second walk runs ahead."""
    here = next_here = 0
    there = next_there = start
    for step in range(1 - _AHEAD, count + 1):
        if step + _AHEAD <= count:
            prefetch(tile + next_here)
            prefetch(whole + next_there)
            next_here ^= near[lowest_bit(step + _AHEAD)]
            next_there ^= far[lowest_bit(step + _AHEAD)]
        if step > 0:
            entry = vectors(whole + there)
            if outward:
                entry[0] = tile[here]
            else:
                tile[here] = entry[0]
            here ^= near[lowest_bit(step)]
            there ^= far[lowest_bit(step)]


@kernel
def transfer(
    tile: Pointer, stage: Record, columns: Pointer, whole: Pointer, starts: Pointer, live: int, outward: bool
) -> None:
    """Fill a tile from the state as the stage before left it, or put it back there.

    There, the local bit b moves an entry by `columns[b]`, and each lane begins at `starts[lane]`.
    """
    near, far, bits = local(0, FRAME_SIZE), local(0, FRAME_SIZE), stage.entering
    for place in range(bit_count(stage.entering)):
        near[place], bits = bits & -bits, bits & (bits - 1)
    count = walk(columns, stage.entering, far)
    shortest_first(far, near, bit_count(stage.entering))
    here, there, lanes = 0, 0, lane_count(tile)
    if stage.aligned:
        _transfer_vectors(tile, near, whole, far, starts[0], count, outward)
        return
    for step in range(1, count + 1):
        entry = scalars(tile + here)
        if outward:
            for lane in range(lanes):
                if lane < live:
                    whole[starts[lane] ^ there] = entry[lane]
        else:
            for lane in range(lanes):
                entry[lane] = whole[starts[lane] ^ there]
        here ^= near[lowest_bit(step)]
        there ^= far[lowest_bit(step)]
