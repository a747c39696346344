"""The two entry points: all tiles through all stages, forward and back."""

import numpy as np

from qcore_numpy.kernels import tables as t
from qcore_numpy.kernels.diagonals import diagonal, undo_diagonal
from qcore_numpy.kernels.frames import clear, fetch, fetch_next, relabel, save, transpose
from qcore_numpy.kernels.jit import entry
from qcore_numpy.kernels.jumps import draw_witness, follow_witness, jump, logic
from qcore_numpy.kernels.lanes import lane_count, local, pointer, scalars, vectors
from qcore_numpy.kernels.matrices import FORWARD, INVERSE, TRANSPOSE, multiply
from qcore_numpy.kernels.mixed import bloch, undo_bloch
from qcore_numpy.kernels.pure import turn, turn_two, undo_turn
from qcore_numpy.kernels.readouts import read
from qcore_numpy.kernels.shifts import Shift, begin, claim, end, finish, from_own_end, wait_for
from qcore_numpy.kernels.slots import collect_gradients, deposit_gradients, fill_slots
from qcore_numpy.kernels.tables import NONE, ORIGIN, OUTER, Sizes, Tables
from qcore_numpy.kernels.tasks import OWN_VECTORS, WHOLE_NUMBERS, exchange, in_turn, open_task


@entry
def forward(
    shift: Shift,
    tables: Tables,
    sizes: Sizes,
    frames: np.ndarray,
    workspace: np.ndarray,
    source: np.ndarray,
    shared: np.ndarray,
    by_row: np.ndarray,
    output: np.ndarray,
) -> None:
    """Add the readout to `output`, and leave in `frames` how each stage stored the state."""
    begin(shift)
    memory, constants, links = vectors(pointer(workspace)), pointer(tables.constants), pointer(tables.links)
    own, lanes = (local(0, WHOLE_NUMBERS), local(memory[0], OWN_VECTORS)), lane_count(memory)
    tasks = sizes.groups * (tables.stages[-1].first_tile + tables.stages[-1].tiles)
    number, filled, no = 0, NONE, np.bool_(False)
    for _ in range(tasks):
        claimed = claim(shift)
        if claimed >= tasks:
            break
        while claimed >= sizes.groups * (tables.stages[number].first_tile + tables.stages[number].tiles):
            number += 1
        stage = tables.stages[number]
        start = sizes.groups * stage.first_tile
        within, first_judge, last_judge = claimed - start, 0, 0
        wait_for(shift, start + (sizes.groups if sizes.seed != NONE and within >= sizes.groups else 0))
        if sizes.seed != NONE:
            within, first_judge, last_judge = follow_witness(tables, sizes, number, within, by_row)
        else:
            within = from_own_end(shift, number, sizes.groups * stage.tiles)
        if within == NONE:
            finish(shift)
            continue
        task = open_task(tables, sizes, (number, within, shift.worker), frames, memory, own, sizes.copies)
        fill_slots(tables, stage, filled == number, pointer(shared), by_row, task)
        filled = number
        if number == 0:
            fetch(task.state, stage.size * sizes.by_group)
            exchange(task, task.state, stage, pointer(source), sizes.source_size * (len(source) > 1), no)
        else:
            before = scalars(in_turn(memory, sizes.states, sizes.spare_states, number - 1))
            exchange(task, task.state, stage, before, sizes.state_size * lanes, no)
        for bit in range(OUTER):
            task.frame[bit] = 1 << bit
        task.frame[ORIGIN] = 0
        for position in range(stage.first, stage.last):
            operation = tables.operations[position]
            if sizes.streams:
                fetch_next(task.state, stage.size, shift.worker, position, stage.last)
            if operation.kind == t.RELABEL:
                relabel(task, operation)
            elif operation.kind <= t.PHASE:
                if operation.other & t.PAIRED:
                    turn_two(task, operation, tables.operations[position + 1], tables.factors, constants)
                elif not operation.other & t.SECOND:
                    turn(task, operation, tables.factors, constants)
            elif operation.kind == t.BLOCH:
                bloch(task, operation, tables.factors, constants)
            elif operation.kind == t.DIAGONAL:
                diagonal(task, operation, tables.factors)
            elif operation.kind == t.MATRIX:
                multiply(task, task.state, operation, np.int64(FORWARD), links, constants)
            elif operation.kind == t.TRANSPOSE:
                transpose(task.state, task.frame, operation)
            elif operation.kind == t.GROW:
                clear(task.state, task.frame, operation.free, 1 << operation.bit)
            elif operation.kind == t.SAVE and sizes.keeps:
                save(task, operation, no)
            elif operation.kind == t.JUMP:
                jump(task, operation, constants, by_row, sizes.seed, first_judge, last_judge)
            elif operation.kind == t.LOGIC:
                logic(task, operation, by_row)
            elif operation.kind >= t.CORRELATE:
                read(task, operation, tables.taps, pointer(output), no)
        if first_judge < last_judge:
            draw_witness(task, stage.leaving, number, by_row, sizes.seed, first_judge, last_judge)
        if claimed == start:
            for bit in range(OUTER):
                frames[number + 1, bit] = task.frame[bit] * lanes
            frames[number + 1, ORIGIN] = task.frame[ORIGIN] * lanes
        finish(shift)
    end(shift, tasks)


@entry
def backward(
    shift: Shift,
    tables: Tables,
    sizes: Sizes,
    frames: np.ndarray,
    workspace: np.ndarray,
    source_gradient: np.ndarray,
    shared: np.ndarray,
    by_row: np.ndarray,
    cotangent: np.ndarray,
    shared_gradient: np.ndarray,
    row_gradient: np.ndarray,
) -> None:
    """Undo what `forward` left in the workspace, and add up the gradients on the way."""
    begin(shift)
    memory, constants, links = vectors(pointer(workspace)), pointer(tables.constants), pointer(tables.links)
    own, lanes = (local(0, WHOLE_NUMBERS), local(memory[0], OWN_VECTORS)), lane_count(memory)
    tasks = sizes.groups * (tables.stages[-1].first_tile + tables.stages[-1].tiles)
    number, filled, yes = len(tables.stages) - 1, NONE, np.bool_(True)
    for _ in range(tasks):
        claimed = tasks - 1 - claim(shift)
        if claimed < 0:
            break
        while claimed < sizes.groups * tables.stages[number].first_tile:
            number -= 1
        stage = tables.stages[number]
        wait_for(shift, tasks - sizes.groups * (stage.first_tile + stage.tiles))
        if stage.first_undone == stage.last and source_gradient.size == 0:
            finish(shift)
            continue
        place = (number, from_own_end(shift, number, sizes.groups * stage.tiles), shift.worker)
        task = open_task(tables, sizes, place, frames, memory, own, np.int64(1))
        fetch(task.state, stage.size)
        fill_slots(tables, stage, filled == number, pointer(shared), by_row, task)
        filled = number
        for slot in range(stage.last_slot - stage.first_slot):
            task.gradients[slot] = 0.0
        for bit in range(OUTER):
            task.frame[bit] = frames[number + 1, bit] // lanes
        task.frame[ORIGIN] = frames[number + 1, ORIGIN] // lanes
        if number == len(tables.stages) - 1:
            clear(task.adjoint, task.frame, stage.leaving, np.int64(0))
        else:
            fetch(task.adjoint, stage.size)
        for position in range(stage.last - 1, stage.first_undone - 1, -1):
            operation = tables.operations[position]
            if sizes.streams:
                undone = stage.last - stage.first_undone
                fetch_next(task.state, stage.size, shift.worker, position - stage.first_undone, undone)
            if operation.kind == t.RELABEL:
                relabel(task, operation)
            elif operation.kind <= t.PHASE:
                undo_turn(task, operation, tables.factors, constants)
            elif operation.kind == t.BLOCH:
                undo_bloch(task, operation, tables.factors, constants)
            elif operation.kind == t.DIAGONAL:
                undo_diagonal(task, operation, tables.factors)
            elif operation.kind == t.MATRIX:
                multiply(task, task.state, operation, np.int64(INVERSE), links, constants)
                multiply(task, task.adjoint, operation, np.int64(TRANSPOSE), links, constants)
            elif operation.kind == t.TRANSPOSE:
                transpose(task.state, task.frame, operation)
                transpose(task.adjoint, task.frame, operation)
            elif operation.kind == t.DROP:
                clear(task.adjoint, task.frame, operation.free, 1 << operation.bit)
            elif operation.kind == t.SAVE:
                save(task, operation, yes)
            elif operation.kind >= t.CORRELATE:
                read(task, operation, tables.taps, pointer(cotangent), yes)
        deposit_gradients(tables, stage, task, sizes.rows_per_group == 1, row_gradient)
        if number > 0 and stage.first_undone == stage.first:
            states = in_turn(memory, sizes.states, sizes.spare_states, number - 1)
            adjoints = in_turn(memory, sizes.adjoints, sizes.spare_adjoints, number - 1)
            exchange(task, task.state, stage, scalars(states), sizes.state_size * lanes, yes)
            exchange(task, task.adjoint, stage, scalars(adjoints), sizes.state_size * lanes, yes)
        elif source_gradient.size:
            exchange(task, task.adjoint, stage, pointer(source_gradient), sizes.source_size, yes)
        finish(shift)
    end(shift, tasks)
    if shift.worker == 0:
        collect_gradients(tables, sizes, memory + sizes.sums, pointer(shared_gradient), row_gradient)
