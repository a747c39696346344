"""``python -m benchmarks.merge FILES...``: several ``--json`` files as one Markdown table."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import report
from benchmarks.harness import Absence, Row, Timing, suites


def main(files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Join the engines that ran one job with one seed and precision, and compare their results anew.

    Where an engine ran a job twice, the later file stands. Exits with 1 if a row is not sound.
    """
    runs = [json.loads(file.read_text()) for file in files]
    outcomes: dict[tuple[str, str, str, str, int], dict[str, Timing | Absence]] = defaultdict(dict)
    for run in runs:
        for name, table in run["suites"].items():
            for saved in table["rows"]:
                found = outcomes[name, saved["job"], saved["description"], saved["precision"], run["seed"]]
                found |= {engine: Absence(**fields) for engine, fields in saved["absences"].items()}
                found |= {engine: Timing(**fields) for engine, fields in saved["timings"].items()}
    known, tables = suites(), defaultdict(list)
    for (name, job, description, precision, _), found in outcomes.items():
        tables[name].append(row := Row(job, description, precision=precision))
        for engine, outcome in found.items():
            row.record(known[name], engine, outcome)
    settings = (
        f"{run['precision'].capitalize()} precision, seed {run['seed']}, {run['machine']}." for run in runs
    )
    typer.echo(" ".join(dict.fromkeys(settings)) + "\n")
    typer.echo(report.to_summary([(known[name], rows) for name, rows in tables.items()]))
    raise typer.Exit(0 if all(row.sound for rows in tables.values() for row in rows) else 1)


if __name__ == "__main__":
    typer.run(main)
