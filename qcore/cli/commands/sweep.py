import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from qcore import registry
from qcore.cli.options import Budget, DeviceOptions, DryRun, Shots, guarded_keywords, print_bill
from qcore.cli.output import print_rows
from qcore.errors import InputError
from qcore.progress import working

_SHOWN_METRICS = 4


def command(
    algorithm: Annotated[str, typer.Argument(metavar="ALGORITHM", help="`qcore run` lists them.")],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="An option's values. For one that takes a list, repeat the flag."
        ),
    ] = None,
    fix: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An option of every run, as in target=diagnosis."),
    ] = None,
    seeds: Annotated[str, typer.Option(metavar="0,1,2", help="Each cell runs with each of these.")] = "0",
    device: Annotated[str | None, typer.Option(metavar="NAME", help="The device of every run.")] = None,
    option: DeviceOptions = None,
    shots: Shots = None,
    budget: Budget = None,
    dry_run: DryRun = False,
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="The data of every run.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to plot; by default the first.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default runs/ALGORITHM-sweep.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local workers; one a core.")
    ] = None,
) -> None:
    """Run a grid of options and seeds on a cluster, and write one table and plot. Repeat it to resume."""
    declared = registry.algorithm(algorithm)
    named = [pair for pair in (*(vary or ()), *(fix or ())) if pair.partition("=")[0].strip(" -") == "device"]
    devices = [name.strip() for pair in named for name in _pair(pair)[1].split(",")] or [
        device or declared.device
    ]
    keywords = guarded_keywords(devices, option, budget, dry_run)
    takes_lists = {name for name, each in declared.describe().items() if each.many}
    grid: dict[str, list[Any]] = {}
    for name, text in map(_pair, vary or ()):
        grid.setdefault(name, []).extend([text] if name in takes_lists else map(str.strip, text.split(",")))
    if not all(seed.strip().isdecimal() for seed in seeds.split(",")):
        raise InputError(f"--seeds takes whole numbers, as in 0,1,2, not {seeds!r}.")
    fixed: dict[str, Any] = {}
    flags = [(name, value) for name, value in (("device", device), ("shots", shots), ("data", data)) if value]
    for name, value in (*flags, *map(_pair, fix or ())):
        if name in fixed:
            raise InputError(f"Option {name} is given twice. To try several values, use --vary.")
        fixed[name] = value
    fixed["device_options"] = keywords
    out = out or Path("runs", f"{algorithm}-sweep")

    from qcore.cluster import dry_sweep, sweep
    from qcore.runs.report import shown

    fixed |= {"seeds": map(int, seeds.split(",")), "out": out, "scheduler": scheduler, "workers": workers}
    if "dry_run" in keywords:
        print_bill(" and ".join(devices), keywords | {"dry_run": dry_sweep(algorithm, grid, **fixed)})
        return
    with working("Running the cluster"):
        table = sweep(algorithm, grid, metric=metric, **fixed)
    columns = [*table.columns[:-2][: len(grid) + 1 + _SHOWN_METRICS], "error"]
    print_rows(
        [columns, *([shown(value) for value in row] for row in table[columns].itertuples(index=False))]
    )
    failed = int((table["error"] != "").sum())
    print(
        f"{len(table) - failed} of {len(table)} cells finished. The table and plot are in {out}.",
        file=sys.stderr,
    )
    if failed:
        raise typer.Exit(1)


def _pair(pair: str) -> tuple[str, str]:
    name, equals, text = (part.strip() for part in pair.partition("="))
    if not (name and equals):
        raise InputError(f"--vary and --set take NAME=VALUE, not {pair!r}.")
    return name.lstrip("-").replace("-", "_"), text
