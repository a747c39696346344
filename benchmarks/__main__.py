"""The command: ``python -m benchmarks [NAMES...]``."""

import secrets
from collections.abc import Collection, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import report
from benchmarks.harness import Absence, Engine, Row, Settings, Suite, Timing, race, suites


class Precision(StrEnum):
    double = "double"
    single = "single"


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise typer.BadParameter(f"there is no {kind} {name!r}; choose from {', '.join(known)}")


def _choose_engines(suite: Suite, asked: list[str]) -> list[Engine]:
    wanted = [engine for engine in suite.engines if (engine.name in asked if asked else engine.by_default)]
    if missing := ", ".join(engine.name for engine in wanted if not engine.installed):
        if asked:
            raise typer.BadParameter(f"not installed: {missing}; see docs/benchmarks.md")
        typer.echo(f"Not installed, so left out of {suite.name}: {missing}", err=True)
    return [engine for engine in wanted if engine.installed]


def _progress(job: str, engine: str, outcome: Timing | Absence) -> None:
    typer.echo(f"{job}, {engine}: {report.describe(outcome)}", err=True)


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Suites or jobs; all of them by default.")] = None,
    engines: Annotated[str, typer.Option(help="As in qcore,qulacs; all that are installed by default.")] = "",
    contenders: Annotated[
        bool, typer.Option("--contenders", help="Run only the peers that could be fastest on each job.")
    ] = False,
    precision: Precision = Precision.double,
    seconds: Annotated[float, typer.Option(min=0, help="How long to repeat each step.")] = Settings.seconds,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds for one engine's job.")] = Settings.timeout,
    seed: Annotated[int | None, typer.Option(min=0, help="Draws the jobs' inputs; fresh by default.")] = None,
    json: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write everything here.")] = None,
    list_jobs: Annotated[bool, typer.Option("--list", help="List the jobs, and run nothing.")] = False,
) -> None:
    """Time qcore beside its peers. Exits with 1 if results disagree or qcore does not finish."""
    settings = Settings(precision.value, seconds, timeout, secrets.randbelow(10**6) if seed is None else seed)
    known = suites()
    jobs = {name: suite.jobs(settings.seed) for name, suite in known.items()}
    names, asked = names or list(known), engines.split(",") if engines else []
    _require_known("suite or job", names, [*known, *(job for group in jobs.values() for job in group)])
    _require_known("engine", asked, sorted({e.name for suite in known.values() for e in suite.engines}))
    if json and not json.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {json.parent}")

    tables: list[tuple[Suite, list[Row]]] = []
    for suite in known.values():
        chosen = (
            list(jobs[suite.name]) if suite.name in names else [n for n in names if n in jobs[suite.name]]
        )
        if list_jobs:
            for name in chosen:
                typer.echo(f"{suite.name:10} {name:20} {jobs[suite.name][name]()}")
        elif chosen:
            field = _choose_engines(suite, asked)
            rows: list[Row] = []
            tables.append((suite, rows))
            for name in chosen:
                rows.append(
                    race(suite, name, field, settings, contenders_only=contenders, progress=_progress)
                )
                if json:  # After every row, so that a long run which is stopped keeps what it has.
                    json.write_text(report.to_json(tables, settings))
    if tables:
        typer.echo(report.to_markdown(tables, settings))
    raise typer.Exit(0 if all(row.sound for _, rows in tables for row in rows) else 1)


if __name__ == "__main__":
    typer.run(main)
