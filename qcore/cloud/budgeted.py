"""`Budgeted`: any device behind a budget, and a remote one behind the journal too."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from qcore.cloud import sessions
from qcore.cloud.books import Books
from qcore.cloud.budget import Budget, BudgetLike
from qcore.cloud.cost import NOTHING, Cost
from qcore.cloud.flight import Flight
from qcore.cloud.journal import Journal, location
from qcore.cloud.metered import Metered
from qcore.cloud.remote import Remote, Result, Task, fingerprint
from qcore.cloud.secrets import scrubbed
from qcore.devices.job import Job
from qcore.devices.sampler import Sampler
from qcore.energy.job import EnergyJob
from qcore.errors import BudgetError, InputError

# The least that a request on the clock is charged, so that none starts once the time is up.
_TICK = 1e-6


class Budgeted(Metered):
    """`device`, refusing any request that would pass `budget`.

    Args:
        journal: The journal's file, where it is not the usual one. False keeps none past this program.
    """

    def __init__(
        self, device: Sampler, budget: BudgetLike, journal: str | os.PathLike[str] | bool | None = None
    ) -> None:
        super().__init__(device)
        self.budget = Budget.of(budget)
        if not isinstance(journal, str | os.PathLike | bool | None):
            raise InputError(f"journal is a file's path, or False for none; not {journal!r}.")
        if journal is False and self.budget.name:
            raise InputError("A named budget is kept in the journal, so it cannot have journal=False.")
        if device.capabilities.paid and not self.budget.name and sessions.has_peers():
            raise BudgetError(
                f"Each process of this launch or pool would spend {self.budget} by itself. "
                f"Name the budget, so that they share it: {self.budget},name=NAME."
            )
        file = Journal(_scratch() if journal is False else location(None if journal is True else journal))
        command = sessions.declared()
        if command is None and (device.capabilities.paid or isinstance(device, Remote) or journal):
            command = sessions.program()
        self._books = Books(
            device, self.budget, file, command.session(file).id if command else uuid.uuid4().hex
        )
        if isinstance(device, Remote) and device.seed is None:
            # A restart must draw what the first start drew, to find its jobs.
            seed = int(fingerprint(self._books.session, self._books.stream), 16)
            self.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    @property
    def spent(self) -> Cost:
        """What has been charged to the budget so far, by this device and all that share it."""
        with self._books.journal.transaction() as db:
            return db.spent(self._books.account)

    def charge(self, cost: Cost) -> None:
        self._books.spend(cost)

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        if self.capabilities.paid and list(self.budget.caps) == ["shots"] and not all(j.shots for j in jobs):
            raise BudgetError(
                "Exact results take no shots, so this budget would not cap them. Cap tasks or usd too."
            )
        failed = True
        try:
            with scrubbed():
                answers = (
                    self._remote(self.inner, jobs) if isinstance(self.inner, Remote) else self._local(jobs)
                )
            failed = False
            return answers
        finally:
            if session := sessions.held(self._books.session):
                session.failed = failed

    def _remote(self, device: Remote, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        """A request is named by a draw from `rng`, which checkpoints save.

        So a resumed fit names its requests as the first start did, and a repeated request gets a new name.
        """
        stream = self.rng.bit_generator
        before = stream.state
        request, plan = self.rng.bytes(16).hex(), device.plan(jobs)
        after = stream.state
        try:
            results = self._results(device, request, plan.tasks)
        except BaseException:
            # Asking again then plans the same tasks, unless another thread has drawn since.
            with stream.lock:
                if stream.state == after:
                    stream.state = before
            raise
        return plan.assemble(results)

    def _results(self, device: Remote, request: str, tasks: Sequence[Task]) -> list[Result]:
        """Each task's whole result. Of one that failed in part at an earlier start, only the rest is sent."""
        with self._books.booked(request, tasks) as records:
            results = Flight(device, self._books, tasks, records).land()
            for index, task in enumerate(tasks):
                if rest := device.remainder(task, results[index]):
                    results[index] = rest.join(self._results(device, f"{request}:{index}", rest.tasks))
            self._books.deliver(records)
        return results

    def _local(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        """A free device that gives no estimate of its time is charged by the clock afterwards."""
        cost = Cost.total(map(self.inner.cost, jobs))
        if cost.seconds is not None or self.capabilities.paid:
            self.charge(cost)
            return self.inner.run_all(jobs)
        self.charge(cost._replace(seconds=_TICK))
        start = time.perf_counter()
        try:
            return self.inner.run_all(jobs)
        finally:
            seconds = time.perf_counter() - start
            with self._books.journal.transaction() as db:
                db.charge(self._books.account, NOTHING._replace(seconds=seconds))


@cache
def _scratch() -> Path:
    """A journal that goes when this program ends."""
    folder, owner = tempfile.mkdtemp(prefix="qcore-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return location(folder)
