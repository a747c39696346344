"""A sweep: one run for each cell of a grid of options and seeds, and one table and plot for all."""

import hashlib
import itertools
import json
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from qcore import cloud, registry, runs
from qcore.cloud.budget import BudgetLike
from qcore.cluster.cells import one_budget, run_all
from qcore.data import write_table
from qcore.data.sources import is_named
from qcore.errors import InputError, TooLargeError, unknown
from qcore.runs import plots, report
from qcore.runs.algorithm import Option
from qcore.runs.folder import REPORT, RESULT, plain
from qcore.training.storage import write_atomically

MOST_CELLS = 100_000
TABLE, _CELLS = "sweep.csv", "cells"
_OF_EVERY_RUN = ("device", "shots", "data")
_UNSHARED = "Its worker wrote the results to another disk. Every worker must share the sweep's folder."


def sweep(
    algorithm: str, grid: Mapping[str, Sequence[Any]], /, *, metric: str | None = None, **settings: Any
) -> pd.DataFrame:
    """Run `algorithm` for each combination of the `grid`'s values and each seed, and plot `metric`.

    A cell that fails has its reason under "error". The same call again runs only what is unfinished.

    Keyword Args:
        seeds: Each combination runs with each of these: by default, 0 alone.
        out: The sweep's folder: by default `runs/ALGORITHM-sweep`.
        scheduler: A Dask scheduler's address, in place of local workers.
        workers: The number of local workers: by default, one for each core.
        budget: One budget for all the cells.
        **fixed: Any other goes to every `qcore.runs.run`.
    """
    began = time.monotonic()
    declared, folder, options, fixed, cells, run_waiting = _lay_out(algorithm, grid, **settings)
    if options.get("dry_run"):
        raise InputError("A dry run has no results to keep. Call qcore.cluster.dry_sweep for its cost.")
    with one_budget(options, f"sweep-{_digest(folder)}") as (shared, mark):
        ended = run_waiting(runs.run, options=shared, mark=mark)
    # A cell whose worker died after writing its result is run again, and refused as finished.
    errors = {
        place: outcome if isinstance(outcome, str) else _UNSHARED
        for place, outcome in ended.items()
        if not (place / RESULT).exists()
    }
    rows = [
        {
            name: report.shown(value) if isinstance(value, tuple | Path) else value
            for name, value in cell.items()
        }
        | ({} if place in errors else _figures(runs.Run(place).metrics, cell))
        | {"error": errors.get(place, ""), "folder": str(place.relative_to(folder))}
        for place, cell in cells
    ]
    table = pd.DataFrame(rows)
    table = table[[*table.columns.drop(["error", "folder"]), "error", "folder"]]
    (folder / _CELLS).mkdir(parents=True, exist_ok=True)
    write_table(folder / TABLE, table.to_dict("list"))
    summary = {
        "algorithm": f"{algorithm} sweep",
        "device": fixed.get("device", declared.device),
        "config": fixed,
    }
    summary |= {
        "seed": table["seed"].unique().tolist(),
        "seconds": round(time.monotonic() - began, 2),
        "data": None,
    }
    summary |= {"metrics": {"cells": len(cells), "failed": len(errors)}, "versions": {}, "device_options": {}}
    page = report.render(plain(summary), declared.summary, _blocks(table, list(grid), metric))
    write_atomically(folder / REPORT, page.encode())
    return table


def dry_sweep(algorithm: str, grid: Mapping[str, Sequence[Any]], /, **settings: Any) -> cloud.Bill:
    """What `sweep` would submit for its unfinished cells, each from its start. It sends and keeps nothing."""
    settings.pop("metric", None)
    settings["device_options"] = {**(settings.get("device_options") or {}), "dry_run": True}
    layout, total = _lay_out(algorithm, grid, **settings), cloud.Bill()
    for bill in layout.run_waiting(runs.dry_run, options=layout.options).values():
        if isinstance(bill, str):
            raise InputError(f"The sweep cannot be priced, as one of its cells fails: {bill}")
        total.add(bill.cost, bill.requests)
    return total


class _Layout(NamedTuple):
    algorithm: runs.Algorithm
    folder: Path
    options: dict[str, Any]
    """The device's."""
    fixed: dict[str, Any]
    cells: list[tuple[Path, dict[str, Any]]]
    """Each cell's folder, and what it varies."""
    run_waiting: Callable[..., dict[Path, Any]]
    """`run_all`, for the unfinished cells."""


def _lay_out(
    algorithm: str,
    grid: Mapping[str, Sequence[Any]],
    /,
    *,
    seeds: Iterable[int] = (0,),
    out: str | Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    budget: BudgetLike | None = None,
    device_options: Mapping[str, Any] | None = None,
    **fixed: Any,
) -> _Layout:
    declared, options = registry.algorithm(algorithm), dict(device_options or {})
    if options.get("cluster"):
        raise InputError("A sweep's cells already run on a cluster. Give it workers or a scheduler instead.")
    if budget is not None and options.setdefault("budget", budget) != budget:
        raise InputError("The device's budget is given twice.")
    for device in grid.get("device", [fixed.get("device") or declared.device]):
        registry.require_budget(device, options)
    folder = Path(out or Path("runs", f"{algorithm}-sweep")).expanduser().absolute()
    axes = {name: [_checked(declared, name, value) for value in values] for name, values in grid.items()}
    axes["seed"] = list(seeds)
    if both := axes.keys() & fixed.keys():
        raise InputError(f"{min(both)} is both fixed and varied.")
    if not 0 < (size := math.prod(map(len, axes.values()))) <= MOST_CELLS:
        raise (TooLargeError if size else InputError)(f"A sweep has 1 to {MOST_CELLS:,} cells, not {size:,}.")
    if folder.exists() and not (folder / _CELLS).is_dir() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds something other than a sweep. Choose a new or empty folder.")
    fixed = {name: _checked(declared, name, value) for name, value in fixed.items() if value is not None}
    varied = [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
    contents = cache(partial(_contents, besides=folder))
    cells = [(folder / _CELLS / _name(algorithm, fixed | cell, options, contents), cell) for cell in varied]
    waiting = {place: fixed | cell for place, cell in cells if not (place / RESULT).exists()}
    run_waiting = partial(run_all, algorithm=algorithm, cells=waiting, scheduler=scheduler, workers=workers)
    return _Layout(declared, folder, options, fixed, cells, run_waiting)


def _checked(algorithm: runs.Algorithm, name: str, value: Any) -> Any:
    if name == "shots":
        return Option(name, int, False, True, None, min=1).convert(value)
    if name in _OF_EVERY_RUN:
        return Path(value).expanduser().absolute() if name == "data" and not is_named(value) else value
    if name not in (described := algorithm.describe()):
        raise unknown(f"option of {algorithm.name}", name, [*described, *_OF_EVERY_RUN])
    return described[name].convert(value)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:12]


def _name(
    algorithm: str, settings: Mapping[str, Any], options: Mapping[str, Any], contents: Callable[[Path], str]
) -> str:
    """A cell is known by its settings and what its files hold, so a grid can grow, and no result is stale."""
    known = {name: contents(value) if isinstance(value, Path) else value for name, value in settings.items()}
    return _digest([algorithm, known, cloud.settings(options)])


def _contents(path: Path, besides: Path) -> str:
    """A digest of a file, or of a folder's files, of which the sweep's own may be some."""
    path, digests = path.expanduser().absolute(), {}
    for file in [path, *path.rglob("*")]:
        if file.is_file() and not file.name.startswith(".") and not file.is_relative_to(besides):
            with file.open("rb") as stream:
                digests[str(file.relative_to(path))] = hashlib.file_digest(stream, "sha256").hexdigest()
    return _digest([path, digests])


def _figures(metrics: Mapping[str, Any], cell: Mapping[str, Any]) -> dict[str, Any]:
    numbers = {name: value for name, value in metrics.items() if not isinstance(value, list | dict)}
    return {f"metric_{name}" if name in cell else name: value for name, value in numbers.items()}


def _blocks(table: pd.DataFrame, varied: list[str], metric: str | None) -> list[Any]:
    """The metric against the first varied option, with a line for each setting of the rest, and the table."""
    listing = plots.table("Cells", table.astype(object).where(table.notna(), None).to_dict("records"))
    finished = table[table["error"] == ""]
    figures = [name for name in finished.select_dtypes("number") if name not in (*varied, "seed")]
    if finished.empty or not figures:
        return [listing]
    if (metric := metric or figures[0]) not in figures:
        raise unknown("metric", metric, figures)
    across, *others = varied or ["seed"]
    labels = [", ".join(f"{name}={row[name]}" for name in others) or metric for _, row in finished.iterrows()]
    groups = {
        label: part.groupby(across)[metric].agg(["mean", "sem"])
        for label, part in finished.groupby(pd.Series(labels, finished.index))
    }
    if pd.api.types.is_numeric_dtype(finished[across]):
        series = {label: (part.index, part["mean"], part["sem"].fillna(0)) for label, part in groups.items()}
        plot = plots.lines(
            metric, series, x=across, y=metric, caption="Means over seeds, with standard errors."
        )
    else:
        means = {label: part["mean"].to_dict() for label, part in groups.items()}
        plot = plots.bars(f"{metric} by {across}", means, y=metric, caption="Means over seeds.")
    return [plot, listing]
