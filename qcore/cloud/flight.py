"""One request's tasks, from the journal to the service and back."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from sqlite3 import Row
from threading import Event
from typing import Any, TypeVar

from qcore.cloud import retries
from qcore.cloud.books import Books
from qcore.cloud.remote import RefusedError, Remote, Result, Status, Task, TransientError, UncertainError
from qcore.cloud.secrets import scrub
from qcore.errors import DeviceError, QcoreError
from qcore.progress import Progress

T = TypeVar("T")

# A task is polled after a fifth of the time that it has taken so far, within these bounds in seconds.
_SOONEST, _LATEST = 0.002, 10.0
_QUIET_SECONDS, _REFRESH_SECONDS = 1.0, 0.25
_CANCEL_PATIENCE = 3.0

_log = logging.getLogger("qcore")


class _Halted(Exception):
    """The request is over, so this task goes no further."""


class Flight:
    """Sees each task through in a thread of its own, recording every step before it is taken.

    After a failure no more tasks start, but those in flight are awaited and kept. Ctrl-C cancels them.
    """

    def __init__(self, device: Remote, books: Books, tasks: Sequence[Task], jobs: list[Row]) -> None:
        self._device, self._books, self._tasks, self._jobs = device, books, tasks, jobs
        self._name = device.name or type(device).__name__
        self._statuses: dict[int, Status] = {}
        self._errors: list[Exception] = []
        self._interrupted = Event()

    def land(self) -> list[Result]:
        """Every task's result, or the first error."""
        with ThreadPoolExecutor(self._device.concurrency, "qcore-task") as pool:
            try:
                # Those already in flight go first, as they count towards the service's quota.
                order = sorted(range(len(self._jobs)), key=lambda i: self._jobs[i]["state"] == "reserved")
                self._watch({pool.submit(self._fly, i) for i in order if self._jobs[i]["state"] != "done"})
            except BaseException as error:
                self._interrupted.set()
                pool.shutdown()
                states = Counter(job["state"] for job in self._jobs)
                left = states["submitted"] + states["sending"]
                error.add_note(
                    f"Tasks cancelled on {self._name}: {states['cancelling']}."
                    + (f" Perhaps still running: {left}; see `qcore jobs`." if left else "")
                )
                raise
        if self._errors:
            raise self._errors[0]
        with self._books.journal.transaction() as db:
            return [db.result(job["number"]) for job in self._jobs]

    def _watch(self, waiting: set[Any]) -> None:
        waiting = wait(waiting, _QUIET_SECONDS).not_done
        with ExitStack() as stack:
            if waiting:
                progress = stack.enter_context(Progress(self._name, len(self._jobs)))
            while waiting:
                statuses = list(self._statuses.values())
                states = Counter(status.state for status in statuses)
                figures = {"queued": states["queued"], "running": states["running"]}
                if places := [s.position for s in statuses if s.state == "queued" and s.position is not None]:
                    figures["place in queue"] = min(places)
                progress.update(len(self._jobs) - len(waiting), figures)
                waiting = wait(waiting, _REFRESH_SECONDS).not_done

    def _fly(self, index: int) -> None:
        try:
            with self._books.slot(self._jobs[index]):
                while self._jobs[index]["state"] != "done":
                    self._advance(index)
        except _Halted:
            pass
        except Exception as error:
            self._errors.append(error)
        if self._interrupted.is_set():
            with suppress(Exception):  # The interruption's note counts what is left.
                self._cancel(index)

    def _advance(self, index: int) -> None:
        match self._jobs[index]["state"]:
            case "reserved":
                if self._errors or self._interrupted.is_set():
                    raise _Halted
                self._jobs[index] = self._books.clear(self._jobs[index])
                self._submit(index, unsent=True)
            case "sending" if self._device.idempotent:
                self._submit(index, unsent=False)
            case "sending":
                self._find(index)
            case "lost" | "cancelled":
                self._jobs[index] = self._books.again(self._jobs[index])
            case _:
                self._await(index)

    def _submit(self, index: int, unsent: bool) -> None:
        """`unsent` holds while it is certain that the service has no such task."""

        def attempt() -> str | None:
            nonlocal unsent
            before, unsent = unsent, False
            try:
                return self._device.submit(self._tasks[index], self._jobs[index]["token"])
            except UncertainError as error:
                if self._device.idempotent:
                    raise
                self._statuses[index] = Status("queued", scrub(str(error)))
                return None
            except (TransientError, RefusedError):
                unsent = before
                raise

        try:
            task_id = self._patiently(attempt)
        finally:
            if unsent:
                self._record(index, state="reserved")
        if task_id is not None:
            self._record(index, state="submitted", task_id=task_id)

    def _find(self, index: int) -> None:
        job = self._jobs[index]
        # The service may need a moment to list what it has just been sent.
        for failures in range(3):
            self._pause(retries.pause(2 * failures))
            if (task_id := self._patiently(lambda: self._device.find(job["token"]))) is not None:
                self._record(index, state="submitted", task_id=task_id)
                return
        reason = self._statuses[index].reason if index in self._statuses else "the program was stopped"
        self._record(index, state="lost", reason=reason)
        _log.warning(
            "%s cannot tell whether job %d arrived (%s). It counts against the budget, and is sent again.",
            *(self._name, job["number"], reason),
        )

    def _await(self, index: int) -> None:
        job, task, start = self._jobs[index], self._tasks[index], time.monotonic()
        while True:
            status = self._statuses[index] = self._patiently(lambda: self._device.poll(job["task_id"]))
            if status.state not in ("queued", "running"):
                break
            self._pause(min(max((time.monotonic() - start) / 5, _SOONEST), _LATEST))
        if status.state == "done":
            result = self._patiently(lambda: self._device.fetch(job["task_id"]))
            billed = self._device.billed(task, result)
            with self._books.journal.transaction() as db:
                done = db.store(job["number"], result, billed)
            self._jobs[index] = done
            if rest := self._device.remainder(task, result):
                self._record(index, reason=scrub(rest.reason))
                raise self._failure(index, "failed in part")
            return
        self._record(index, state=status.state, reason=scrub(status.reason))
        # What an earlier start cancelled is still wanted now.
        if (job["state"], status.state) != ("cancelling", "cancelled"):
            raise self._failure(index, "failed" if status.state == "failed" else "was cancelled")

    def _failure(self, index: int, verb: str) -> DeviceError:
        job = self._jobs[index]
        why = job["reason"].rstrip(".") or "no reason was given"
        return DeviceError(
            f"The task {job['task_id']} {verb} on {self._name}: {why}. "
            "Finished results are kept, and the same command asks only for the rest."
        )

    def _cancel(self, index: int) -> None:
        if (job := self._jobs[index])["state"] == "submitted":
            retries.retrying(lambda: self._device.cancel(job["task_id"]), _CANCEL_PATIENCE)
            self._record(index, state="cancelling")

    def _record(self, index: int, **columns: Any) -> None:
        with self._books.journal.transaction() as db:
            job = db.update(self._jobs[index]["number"], **columns)
        self._jobs[index] = job

    def _patiently(self, call: Callable[[], T]) -> T:
        try:
            return retries.retrying(call, retries.PATIENCE, self._pause)
        except (QcoreError, _Halted):
            raise
        except Exception as error:
            raise DeviceError(f"{self._name} failed: {type(error).__name__}: {error}") from error

    def _pause(self, seconds: float) -> None:
        if self._interrupted.wait(seconds):
            raise _Halted
