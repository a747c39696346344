"""How a kernel shares its tasks with the crew's threads.

A kernel takes a `Shift` first, and has the form

    begin(shift)
    for _ in range(tasks):
        task = claim(shift)
        if task >= tasks:
            break
        ...
        finish(shift)
    end(shift, tasks)
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from qcore_numpy.kernels.jit import entry, inline, intrinsic
from qcore_numpy.kernels.lanes import pointer

# How many times a helper offers its core to others before it sleeps: about half a millisecond.
_LINGER = 3000
_CLAIMED, _FINISHED, ENDS = range(3)
_TICKET, _INSIDE, _FUNCTION, _ARGUMENTS, _WORKERS, CORE = range(6)

_WORD = ir.IntType(64)
_HELP = ir.FunctionType(ir.VoidType(), [_WORD, _WORD])

_yield_core = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.intc()
)


class Shift(NamedTuple):
    """One thread's part in one call."""

    worker: int
    """0 for the caller, and from 1 for the helpers."""
    workers: int
    board: np.ndarray
    """Where a call is posted for the helpers. Its ticket is odd while they may join."""
    counters: np.ndarray


@intrinsic
def _add(typing: Any, counter: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", *values, "seq_cst")

    return types.int64(counter, types.int64), emit


@intrinsic
def _read(typing: Any, counter: Any) -> Any:
    return types.int64(counter), lambda _, builder, __, values: builder.load_atomic(values[0], "seq_cst", 8)


def _post(shift: Shift, function: int, arguments: int) -> None:
    if shift.worker == 0 and shift.workers > 1:
        board = pointer(shift.board)
        board[_FUNCTION], board[_ARGUMENTS], board[_WORKERS] = function, arguments, shift.workers
        _add(board + _TICKET, 1)


@intrinsic
def begin(typing: Any, shift: Any) -> Any:
    """Post the enclosing kernel and its arguments, so that helpers can call it as other workers."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        kernel = builder.function
        saved = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, kernel.args))
        again = ir.Function(builder.module, _HELP, f"{kernel.name}.again")
        body = ir.IRBuilder(again.append_basic_block())
        arguments = cgutils.unpack_tuple(body, body.load(body.inttoptr(again.args[0], saved.type)))
        arguments[kernel.args.index(context.call_conv.get_arguments(kernel)[0])] = again.args[1]
        body.call(kernel, arguments)
        body.ret_void()
        addresses = [builder.ptrtoint(address, _WORD) for address in (again, saved)]
        signature = types.none(shift, types.int64, types.int64)
        context.compile_internal(builder, _post, signature, [*values, *addresses])

    return types.none(shift), emit


@intrinsic
def _help(typing: Any, function: Any, arguments: Any, worker: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], _HELP.as_pointer()), values[1:])

    return types.none(types.int64, types.int64, types.int64), emit


@inline
def claim(shift: Shift) -> int:
    """The next task that nobody has taken."""
    return _add(pointer(shift.counters) + _CLAIMED, 1)


@inline
def from_own_end(shift: Shift, phase: int, count: int) -> int:
    """One of a phase's `count` items, for a task that is claimed.

    Workers take them from opposite ends, so that each meets the memory that it used before.
    Fetching it from another core's cache can cost as much as the arithmetic.
    """
    taken = _add(pointer(shift.counters) + (ENDS + 2 * phase + shift.worker % 2), 1)
    return count - 1 - taken if shift.worker % 2 else taken


@inline
def finish(shift: Shift) -> None:
    """Count one task as done."""
    _add(pointer(shift.counters) + _FINISHED, 1)


@inline
def wait_for(shift: Shift, tasks: int) -> None:
    """Wait until that many tasks are done."""
    while _read(pointer(shift.counters) + _FINISHED) < tasks:
        _yield_core()


@inline
def end(shift: Shift, tasks: int) -> None:
    """The caller waits for the last task, and for the helpers to let go of its arguments."""
    if shift.worker == 0 and shift.workers > 1:
        wait_for(shift, tasks)
        _add(pointer(shift.board) + _TICKET, 1)
        while _read(pointer(shift.board) + _INSIDE):
            _yield_core()


@entry
def linger(notices: np.ndarray, worker: int, callers_core: int) -> None:
    """Help with each call that is posted, until none has come for a while or the caller has moved."""
    board, served, waited = pointer(notices), 0, 0
    while waited < _LINGER and _read(board + CORE) == callers_core:
        ticket = _read(board + _TICKET)
        if ticket % 2 and ticket != served:
            _add(board + _INSIDE, 1)
            if _read(board + _TICKET) == ticket and worker < board[_WORKERS]:
                _help(board[_FUNCTION], board[_ARGUMENTS], worker)
                waited = 0
            _add(board + _INSIDE, -1)
            served = ticket
        waited += 1
        _yield_core()
