"""Threads that share a kernel's tasks.

A training step takes about a tenth of a millisecond, less than it takes to wake a sleeping thread. So a
helper lingers in machine code, and joins the next call without touching Python. Numba's own pools do not
serve: one aborts when two threads call at once, and the other after a `fork`.
"""

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from qcore import InputError
from qcore_numpy.kernels.jit import compiled, config
from qcore_numpy.kernels.shifts import CORE, ENDS, Shift, linger

_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else lambda: -1


def _thread_count() -> int:
    # Numba's own setting is no guide: importing Braket overwrites it.
    setting = os.environ.get("QCORE_THREADS") or str(config.NUMBA_DEFAULT_NUM_THREADS)
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"QCORE_THREADS must be a whole number of at least 1, not {setting!r}.")
    return int(setting)


def _stay_off(core: int) -> None:
    """Linux tends to wake a thread on its waker's core and leave it there, where the two only take turns."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # There is no other core, or no leave to choose.
            os.sched_setaffinity(0, os.sched_getaffinity(os.getpid()) - {core})


class Crew:
    """The process's helpers, started on first use."""

    def __init__(self) -> None:
        self.size = _thread_count()
        self._board = np.zeros(16, np.int64)
        self._in_use = threading.Lock()
        self._alarms: list[threading.Lock] = []

    def run(self, work: Any, variant: Hashable, workers: int, *arguments: Any, phases: int = 0) -> None:
        """Call the entry point `work` on up to `workers` threads, or alone while another has the helpers."""
        counters = np.zeros(ENDS + 2 * phases, np.int64)
        alone = Shift(0, 1, self._board, counters)
        kernel = compiled(work, variant, alone, *arguments)
        if workers < 2 or not self._in_use.acquire(blocking=False):
            kernel(alone, *arguments)
            return
        try:
            self._wake(workers - 1)
            kernel(Shift(0, workers, self._board, counters), *arguments)
        finally:
            self._in_use.release()

    def _wake(self, helpers: int) -> None:
        self._board[CORE] = _current_core()
        while len(self._alarms) < helpers:
            self._alarms.append(threading.Lock())
            arguments = (compiled(linger, None, self._board, 0, 0), len(self._alarms))
            threading.Thread(target=self._serve, args=arguments, daemon=True).start()
        for alarm in self._alarms[:helpers]:
            if alarm.locked():
                alarm.release()

    def _serve(self, stand_by: Callable[..., None], worker: int) -> None:
        avoided = -1
        while True:
            self._alarms[worker - 1].acquire()
            if avoided != self._board[CORE]:
                _stay_off(avoided := int(self._board[CORE]))
            stand_by(self._board, worker, avoided)


crew = Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=crew.__init__)  # type: ignore[misc]
