"""What makes a restart the same command.

A session is one command's share of a journal, from its first start until it finishes. While it runs it
holds a file lock, which the system drops however it ends. A later start of the same command takes over
a session that is neither finished nor locked.
"""

from __future__ import annotations

import atexit
import json
import multiprocessing
import os
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from qcore.cloud.remote import fingerprint
from qcore.cloud.secrets import public
from qcore.errors import QcoreError

if TYPE_CHECKING:
    from qcore.cloud.journal import Journal

_current: ContextVar[Command | None] = ContextVar("command", default=None)
_held: dict[str, Session] = {}


class Session:
    """A session that this process holds."""

    def __init__(self, journal: Journal, name: str) -> None:
        import filelock

        self.journal, self.id, self.pid = journal, name, os.getpid()
        self.failed = False
        """Whether its latest request failed."""
        self.streams: defaultdict[str, Iterator[int]] = defaultdict(count)
        """Numbers each device's openings and copies, which come in the same order after a restart."""
        self._lock = filelock.FileLock(f"{journal.path}.locks/{name}", timeout=0, thread_local=False)

    def hold(self) -> bool:
        """Take the session, unless it is running."""
        with self.journal.reporting(), suppress(TimeoutError):
            self._lock.acquire()
            _held[self.id] = self
        return self._lock.is_locked

    def end(self, finished: bool) -> None:
        """Let go. A finished session is never replayed."""
        try:
            if finished:
                with self.journal.transaction() as db:
                    db.execute("UPDATE sessions SET finished = 1 WHERE id = ?", [self.id])
                    unsent = "SELECT number FROM jobs WHERE session = ? AND state = 'reserved'"
                    for (number,) in db.execute(unsent, [self.id]).fetchall():
                        db.release(number)
        finally:
            self._lock.release()
            del _held[self.id]
        if finished:
            Path(self._lock.lock_file).unlink(missing_ok=True)


class Command:
    """A piece of work that can be started again, with its session in each journal that it uses."""

    def __init__(self, *identity: Any) -> None:
        self.digest = fingerprint(json.dumps(identity, sort_keys=True, default=str), rank())
        self.pid = os.getpid()
        self.sessions: dict[Path, Session] = {}
        self._opening = Lock()

    def session(self, journal: Journal) -> Session:
        """Its session: the oldest that it left unfinished, or a new one."""
        with self._opening:
            if journal.path not in self.sessions:
                self.sessions[journal.path] = self._claim(journal)
        return self.sessions[journal.path]

    def _claim(self, journal: Journal) -> Session:
        with journal.transaction() as db:
            left = "SELECT id FROM sessions WHERE command = ? AND NOT finished ORDER BY rowid"
            for (name,) in db.execute(left, [self.digest]).fetchall():
                if name not in _held and (session := Session(journal, name)).hold():
                    return session
            (session := Session(journal, uuid.uuid4().hex)).hold()
            db.execute("INSERT INTO sessions (id, command) VALUES (?, ?)", [session.id, self.digest])
            return session


@contextmanager
def command(*identity: Any) -> Iterator[None]:
    """Make the block one command, for the devices that it opens.

    If it raises or is killed, the next block of the same `identity`, which is plain values, goes on with
    its budgets and jobs. If it ends, the next starts afresh. Outside any block the program is the command.
    """
    scope, finished = Command(*identity), False
    token = _current.set(scope)
    try:
        yield
        finished = True
    finally:
        _current.reset(token)
        for session in scope.sessions.values():
            session.end(finished)


def settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The device options that tell one command from another: not its budget, journal or credentials."""
    return public(
        {key: value for key, value in options.items() if key not in ("budget", "journal", "dry_run")}
    )


def rank() -> str | None:
    """This process's number, if `torchrun` started it as one of several with the same arguments."""
    return os.environ.get("RANK") if os.environ.get("WORLD_SIZE", "1") != "1" else None


def has_peers() -> bool:
    """Whether other processes may be doing this same work, each as a command of its own."""
    is_own_command = (block := declared()) is not None and block.pid == os.getpid()
    return rank() is not None or (multiprocessing.parent_process() is not None and not is_own_command)


def declared() -> Command | None:
    """The innermost `command` block."""
    return _current.get()


def held(name: str) -> Session | None:
    """The session of this id, if this very process holds it."""
    session = _held.get(name)
    return session if session and session.pid == os.getpid() else None


@cache
def program() -> Command:
    """The whole program as a command: its arguments and its folder."""
    # A notebook's arguments change with each kernel, and its past errors are not crashes.
    interactive = "ipykernel" in sys.modules or hasattr(sys, "ps1")
    # A pool's workers share their arguments and are never told to finish, so none may replay another.
    worker = multiprocessing.parent_process() and uuid.uuid4().hex
    scope = Command(Path.cwd(), None if interactive else sys.orig_argv[1:], worker)

    @atexit.register
    def end() -> None:
        crashed = not interactive and hasattr(sys, "last_value")
        for session in scope.sessions.values():
            if held(session.id) and session.journal.path.exists():
                try:
                    session.end(finished=not (crashed or session.failed))
                except QcoreError as error:
                    print(error, file=sys.stderr)

    return scope
