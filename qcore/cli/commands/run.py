import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, Any

import typer

from qcore import collector
from qcore.cli.algorithms import algorithm_group
from qcore.cli.options import print_bill
from qcore.cli.output import print_rows
from qcore.progress import working

if TYPE_CHECKING:
    from qcore.runs import Algorithm


def _run(algorithm: "Algorithm", /, **keywords: Any) -> None:
    with collector.seldom():
        from qcore.training.team import Team

    if not Team(join=True).rank:
        return _run_and_print(algorithm, keywords)
    # Under torchrun, the first process speaks for all.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return _run_and_print(algorithm, keywords)


def _run_and_print(algorithm: "Algorithm", keywords: dict[str, Any]) -> None:
    from qcore.runs import dry_run, report, run

    if "dry_run" in keywords["device_options"]:
        with working(f"Pricing {algorithm.name}"):
            dry_run(algorithm, **keywords)
        print_bill(keywords["device"], keywords["device_options"])
        return
    with working(f"Running {algorithm.name}"):
        finished = run(algorithm, **keywords)
    for note in (finished.result["data"] or {}).get("notes", ()):
        print(note, file=sys.stderr)
    rows = [(name, report.shown(value)) for name, value in report.single_figures(finished.metrics).items()]
    print_rows([*rows, ("report", str(finished.report))])


command = typer.Typer(cls=algorithm_group(_run), options_metavar="", subcommand_metavar="ALGORITHM [OPTIONS]")


@command.callback(invoke_without_command=True)
def _list(context: typer.Context) -> None:
    """Train and evaluate an algorithm, or list them all."""
    if context.invoked_subcommand is None:
        from qcore import registry

        print_rows((name, algorithm.summary) for name, algorithm in sorted(registry.algorithms().items()))
        for failure in registry.failures():
            print(failure, file=sys.stderr)
