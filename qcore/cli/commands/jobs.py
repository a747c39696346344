import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcore.cli.options import DeviceOptions, Json, device_keywords
from qcore.cli.output import print_rows
from qcore.errors import InputError

if TYPE_CHECKING:
    from qcore.cloud.records import Records

File = Annotated[
    Path | None, typer.Option("--journal", metavar="PATH", help="The journal, if it is not the usual one.")
]
Job = Annotated[str, typer.Argument(metavar="JOB", help="A job's number, or the service's id for it.")]
Last = Annotated[int, typer.Option(min=1, metavar="N", help="How many to list, besides all in flight.")]

command = typer.Typer()


def _records(context: typer.Context, file: Path | None) -> "Records":
    from qcore.cloud.records import Records

    return Records(file or context.obj)


def _cost(job: dict[str, Any]) -> str:
    from qcore.cloud import Cost

    return str(Cost(**job["cost"]))


@command.callback(invoke_without_command=True)
def _jobs(context: typer.Context, last: Last = 20, journal: File = None, as_json: Json = False) -> None:
    """List, show and cancel the jobs that were sent to paid devices."""
    context.obj = journal
    if context.invoked_subcommand is None:
        _list(context, last, journal, as_json)


@command.command("list")
def _list(context: typer.Context, last: Last = 20, journal: File = None, as_json: Json = False) -> None:
    """List the latest jobs, as they stood when they were last seen."""
    records = _records(context, journal)
    jobs, total = records.latest(last)
    if as_json:
        print(json.dumps(jobs, indent=2))
        return
    print_rows(
        (str(job["number"]), job["created"], job["device"], job["state"], _cost(job), job["task_id"] or "")
        for job in jobs
    )
    listed = f"{len(jobs):,} of {total:,}" if total else "No"
    print(f"{listed} jobs in {records.path}.", file=sys.stderr)
    for name, spent in records.named_budgets().items():
        print(f"The budget {name!r} has spent {spent}.", file=sys.stderr)


@command.command("show")
def _show(context: typer.Context, job: Job, journal: File = None, as_json: Json = False) -> None:
    """Show one job. With --json, its result comes in full."""
    records = _records(context, journal)
    found = records.find(job)
    result = records.result(found)
    if as_json:
        print(json.dumps({**found, "result": {name: array.tolist() for name, array in result.items()}}))
        return
    shapes = ", ".join(f"{name} {array.shape}" for name, array in result.items())
    shown = {**found, "cost": _cost(found), "result": shapes}
    print_rows((name, str(value)) for name, value in shown.items() if value)


@command.command("cancel")
def _cancel(
    context: typer.Context,
    jobs: Annotated[list[str] | None, typer.Argument(metavar="JOB...", help="Numbers or ids.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every job that is in flight.")] = False,
    option: DeviceOptions = None,
    journal: File = None,
) -> None:
    """Ask the service to cancel jobs."""
    if every == bool(jobs):
        raise InputError("Name the jobs to cancel, or give --all.")
    records = _records(context, journal)
    chosen = [records.find(job) for job in jobs] if jobs else records.latest(0)[0]
    if not chosen:
        print("No job is in flight.")
    problems = records.cancel(chosen, device_keywords(option))
    for job in chosen:
        print(f"Job {job['number']}: {problems.get(job['number'], 'cancelled.')}")
    if problems:
        raise typer.Exit(1)


@command.command("abandon")
def _abandon(context: typer.Context, job: Job, journal: File = None) -> None:
    """Give up the unfinished command that sent a job, so that its next start is a fresh one."""
    records = _records(context, journal)
    records.abandon(records.find(job))
    print("That command will start afresh, with new shots.")


@command.command("prune")
def _prune(context: typer.Context, journal: File = None) -> None:
    """Delete the jobs and results of finished commands. Budgets keep their totals."""
    print(f"Jobs deleted: {_records(context, journal).prune():,}.")
