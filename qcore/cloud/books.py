"""One opened device's place in the journal: its account, and the jobs that it may take up again."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from sqlite3 import Row
from threading import Condition
from typing import Any

from qcore.cloud import sessions
from qcore.cloud.budget import Budget
from qcore.cloud.cost import NOTHING, Cost
from qcore.cloud.journal import Journal, Transaction, cost_of
from qcore.cloud.remote import Remote, Task, fingerprint
from qcore.cloud.secrets import public
from qcore.devices.sampler import Sampler
from qcore.errors import JournalError

_USABLE = (
    "SELECT * FROM jobs WHERE session = ? AND stream = ? AND state NOT IN ('failed', 'cancelled', 'lost')"
)


class Books:
    """Copies share the account, but each has a `stream` of jobs to itself, so none gets another's shots."""

    def __init__(self, device: Sampler, budget: Budget, journal: Journal, session: str) -> None:
        self.budget, self.journal, self.session = budget, journal, session
        self._device = device.name or type(device).__name__
        self.account = f"name:{budget.name}" if budget.name else f"{session}:{self._device}"
        self._address = json.dumps(public(getattr(device, "address", {})), sort_keys=True, default=str)
        remote = device if isinstance(device, Remote) else Remote
        self._concurrency, self._overrun = remote.concurrency, remote.overrun
        self._open()

    def _open(self) -> None:
        machine, session = fingerprint(self._device, self._address), sessions.held(self.session)
        self.stream = f"{machine}:{next(session.streams[machine])}" if session else uuid.uuid4().hex
        self._pid = os.getpid()
        self._taken: set[str] = set()
        self._flying: list[Cost] = []
        self._landed = Condition()

    def __getstate__(self) -> dict[str, Any]:
        own = "_taken", "_flying", "_landed"
        return {name: value for name, value in vars(self).items() if name not in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    @contextmanager
    def booked(self, request: str, tasks: Sequence[Task]) -> Iterator[list[Row]]:
        """A job for each task: the one that the journal has or, if the budget allows them all, a new one.

        Those that the block leaves unsent are refunded.
        """
        if self._pid != os.getpid():
            self._open()
        keys = [f"{request}:{index}:{task.fingerprint}" for index, task in enumerate(tasks)]
        jobs: list[Row] = []
        self._taken.update(keys)
        try:
            with self.journal.transaction() as db:
                known = [self._known(db, key, task) for key, task in zip(keys, tasks)]
                if new := [task.cost for task, job in zip(tasks, known) if job is None]:
                    db.spend(self.account, self.budget, Cost.total(new))
                added = [
                    job or self._add(db, key, task.fingerprint, task.cost)
                    for job, key, task in zip(known, keys, tasks)
                ]
            jobs += added
            yield jobs
        finally:
            if unsent := [job["number"] for job in jobs if job["state"] == "reserved"]:
                # On a full disk they stay reserved, for the next start to use.
                with suppress(JournalError), self.journal.transaction() as db:
                    for number in unsent:
                        db.release(number)
            self._taken.difference_update(keys)

    @contextmanager
    def slot(self, job: Row) -> Iterator[None]:
        """Wait until the job may be in flight, and count it as such inside the block."""
        with self._landed:
            self._landed.wait_for(lambda: not self._flying or self._may_join(job))
            self._flying.append(cost := cost_of(job))
        try:
            yield
        finally:
            with self._landed:
                self._flying.remove(cost)
                self._landed.notify_all()

    def _may_join(self, job: Row) -> bool:
        """Tasks fly together only while the budget could bear an overrun by them all."""
        if len(self._flying) >= self._concurrency:
            return False
        if (
            job["state"] != "reserved"
            or self._overrun == 1
            or not self.budget.caps.keys() & {"seconds", "usd"}
        ):
            return True
        *_, seconds, usd = Cost.total([*self._flying, cost_of(job)])
        excess = Cost(seconds=(self._overrun - 1) * (seconds or 0), usd=(self._overrun - 1) * (usd or 0))
        with self.journal.transaction() as db:
            return self.budget.has_room(db.spent(self.account), excess)

    def spend(self, cost: Cost) -> None:
        """Charge work that has no job, or raise `BudgetError`."""
        with self.journal.transaction() as db:
            db.spend(self.account, self.budget, cost)

    def clear(self, job: Row) -> Row:
        """Mark a job as about to be sent, unless earlier ones have cost so much more than expected."""
        with self.journal.transaction() as db:
            self.budget.check(db.spent(self.account), NOTHING)
            return db.update(job["number"], state="sending")

    def again(self, job: Row) -> Row:
        """A new job, newly charged, in place of one that was lost or cancelled."""
        with self.journal.transaction() as db:
            db.spend(self.account, self.budget, cost_of(job))
            return self._add(db, job["request"], job["fingerprint"], cost_of(job))

    def deliver(self, jobs: Sequence[Row]) -> None:
        """Mark results as seen, so that no other request gets them."""
        with self.journal.transaction() as db:
            for job in jobs:
                db.update(job["number"], delivered=1)

    def _known(self, db: Transaction, key: str, task: Task) -> Row | None:
        """This very job from before a restart or else a like one, whose result nobody has seen or awaits."""
        scope = [self.session, self.stream]
        if job := db.execute(f"{_USABLE} AND request = ?", [*scope, key]).fetchone():
            return job
        for job in db.execute(f"{_USABLE} AND fingerprint = ? AND NOT delivered", [*scope, task.fingerprint]):
            if job["request"] not in self._taken:
                return db.update(job["number"], request=key)
        return None

    def _add(self, db: Transaction, key: str, content: str, cost: Cost) -> Row:
        return db.add(
            session=self.session,
            stream=self.stream,
            request=key,
            fingerprint=content,
            account=self.account,
            device=self._device,
            address=self._address,
            token=uuid.uuid4().hex,
            **cost._asdict(),
        )
