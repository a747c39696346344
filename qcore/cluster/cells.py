"""Running a sweep's cells on workers, under one budget."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from qcore.cloud import Budget, scrub
from qcore.cloud.journal import Journal, location
from qcore.cloud.secrets import HIDDEN, public
from qcore.cluster.connection import KILLED, connect, reporting
from qcore.errors import InputError, JournalError, QcoreError
from qcore.progress import Progress
from qcore.training.team import is_launched

T = TypeVar("T")


@contextmanager
def one_budget(options: Mapping[str, Any], name: str) -> Iterator[tuple[dict[str, Any], Path | None]]:
    """Device options under which all cells know the budget by one name, in one journal.

    With them comes a file beside the journal. A worker that cannot see it would count alone.
    """
    if options.get("budget") is None:
        yield dict(options), None
        return
    if (given := options.get("journal")) is False:
        raise InputError("A sweep's budget is kept in the journal, so it cannot have journal=False.")
    budget, journal = Budget.of(options["budget"]), Journal(location(None if given is True else given))
    shared = {"budget": replace(budget, name=budget.name or name), "journal": str(journal.path)}
    with tempfile.NamedTemporaryFile(prefix=f"{journal.path.name}.sweep-", dir=journal.path.parent) as mark:
        yield {**options, **shared}, Path(mark.name)


def run_all(
    function: Callable[..., T],
    algorithm: str,
    cells: Mapping[Path, Mapping[str, Any]],
    options: Mapping[str, Any],
    *,
    scheduler: str | None,
    workers: int | None,
    mark: Path | None = None,
) -> dict[Path, T | str]:
    """By folder, what `function` gave for the arguments of `qcore.runs.run`, or why the cell failed."""
    if not cells:
        return {}
    if is_launched():
        raise InputError("A sweep starts its own workers. Run it once, without torchrun.")
    if scheduler and HIDDEN in str(public(options)):
        raise InputError(
            "A credential among the device's options would be sent to the scheduler. "
            "Leave it out, and give the workers their usual credentials."
        )
    client = connect(scheduler, workers)
    from distributed import KilledWorker, as_completed

    outcomes: dict[Path, T | str] = {}
    work = partial(_run, function, algorithm, options, mark)
    with reporting(client), Progress(f"Sweeping {algorithm}", len(cells)) as progress:
        calls = [{**cell, "out": folder} for folder, cell in cells.items()]
        futures = dict(zip(client.map(work, calls, pure=False), cells))
        try:
            for future in as_completed(futures, loop=client.loop):
                try:
                    outcomes[futures[future]] = future.result()
                except KilledWorker:
                    outcomes[futures[future]] = KILLED
                progress.update(len(outcomes))
        finally:
            if client.status == "running":
                client.cancel(list(futures))
    return outcomes


def _run(
    function: Callable[..., T],
    algorithm: str,
    options: Mapping[str, Any],
    mark: Path | None,
    cell: Mapping[str, Any],
) -> T | str:
    try:
        if mark and not mark.exists():
            raise JournalError(
                f"This worker does not share the journal in {mark.parent}, so the budget would not hold. "
                "Put the journal on a shared disk, with --option journal=PATH."
            )
        return function(algorithm, device_options=options, **cell)
    except Exception as error:
        return scrub(str(error) if isinstance(error, QcoreError) else f"{type(error).__name__}: {error}")
