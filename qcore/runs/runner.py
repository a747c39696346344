"""Runs an algorithm into a folder."""

import pkgutil
import platform
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib import metadata
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import torch

import qcore
from qcore import cloud, collector, registry
from qcore.cloud.budget import BudgetLike
from qcore.data.sources import is_named
from qcore.devices.wrapper import layers
from qcore.errors import BudgetError, InputError
from qcore.files import write_atomically
from qcore.training import storage
from qcore.training.team import Team

from . import report
from .algorithm import Algorithm
from .claiming import claim
from .context import Context, Outcome
from .folder import REPORT, RESULT, Run, plain, save_model, write_json

_LIBRARIES = {"numpy", "numba", "scipy", "torch", "scikit-learn"}


def run(
    algorithm: str | Algorithm,
    /,
    *,
    device: str | None = None,
    device_options: Mapping[str, Any] | None = None,
    shots: int | None = None,
    budget: BudgetLike | None = None,
    data: str | Path | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    **options: Any,
) -> Run:
    """Train and evaluate an algorithm, as `qcore run` does; `options` are the algorithm's own.

    `out` is a new or empty folder, by default `runs/ALGORITHM-N`. If the same call was interrupted
    there, it resumes. Under `torchrun` every process makes this call, and the first writes the folder.
    """
    if isinstance(algorithm, str):
        algorithm = registry.algorithm(algorithm)
    name = device or algorithm.device
    keywords = {**(device_options or {}), **({} if shots is None else {"shots": shots})}
    if budget is not None and keywords.setdefault("budget", budget) != budget:
        raise InputError("The device's budget is given twice.")
    registry.require_budget(name, keywords)
    if keywords.get("dry_run") and not isinstance(keywords["dry_run"], cloud.Bill):
        raise InputError("A dry run has no results to keep. Call qcore.runs.dry_run for its cost.")
    settings = algorithm.configure(**options)
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    path = None if data is None else Path(data) if is_named(data) else Path(data).expanduser().absolute()
    request = {
        "algorithm": algorithm.name,
        "device": name,
        "seed": seed,
        "config": {**asdict(settings), "data": path, "shots": keywords.get("shots")},
        "device_options": cloud.settings(keywords),
    }
    place = None if out is None else Path(out).expanduser()
    team = _team(request, keywords)
    with cloud.command((place or Path()).resolve(), plain(request)), _folder(team, place, request) as folder:
        keywords = {"seed": seed, **keywords}
        with collector.seldom():  # Both import whole libraries.
            context = Context(qcore.device(name, **keywords), seed, folder, name, keywords, path)
            function = pkgutil.resolve_name(algorithm.run)
        start = time.monotonic()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(seed))
            outcome: Outcome = function(settings, context)
        context.check_data_was_read(algorithm.name)
        result = {
            "format": storage.FORMAT,
            **request,
            "config": request["config"] | asdict(outcome.options or settings),
            "data": outcome.data and outcome.data.summary(),
            "versions": _versions(),
            "seconds": round(time.monotonic() - start, 2),
            "metrics": outcome.metrics,
        }
        team.everyones(None)  # A shared budget is now fully charged, and no process has failed.
        if keywords.get("budget") is not None and (spent := _spent(context.device)):
            result |= {"budget": str(cloud.Budget.of(keywords["budget"])), "spent": spent._asdict()}
        if not team.rank:
            if outcome.model is not None:
                save_model(folder, outcome.model, outcome.data.schema if outcome.data else None)
            page = report.render(plain(result), algorithm.summary, outcome.report)
            write_atomically(folder / REPORT, page.encode())
            write_json(folder / RESULT, result)  # Last, because it marks the run as finished.
    return cast(Run, team.leaders(None if team.rank else Run(folder)))


def dry_run(
    algorithm: str | Algorithm, /, *, device_options: Mapping[str, Any] | None = None, **keywords: Any
) -> cloud.Bill:
    """What `run` with these arguments would submit, from its start. It sends nothing and leaves no folder."""
    options = dict(device_options or {})
    if not isinstance(options.get("dry_run"), cloud.Bill):
        options["dry_run"] = cloud.Bill()
    with tempfile.TemporaryDirectory() as folder:
        run(algorithm, device_options=options, **{**keywords, "out": folder})
    bill, team = options["dry_run"], Team(join=True)
    for rank, other in enumerate(team.everyones(bill)):
        if rank != team.rank:
            bill.add(other.cost, other.requests)
    return bill


def _team(request: dict[str, Any], keywords: Mapping[str, Any]) -> Team:
    """The processes that make this run together: this one alone, except under `torchrun`."""
    team = Team(join=True)
    if any(other != plain(request) for other in team.everyones(plain(request))):
        raise InputError("The processes of a launch make one run together, but their settings differ.")
    is_spending = keywords.get("budget") is not None and not keywords.get("dry_run")
    if team.size > 1 and is_spending and not (budget := cloud.Budget.of(keywords["budget"])).name:
        raise BudgetError(f"The processes of a launch share a budget only by name: {budget},name=NAME.")
    return team


@contextmanager
def _folder(team: Team, out: Path | None, request: dict[str, Any]) -> Iterator[Path]:
    """The first process claims the run's folder. The others work in copies, so that all resume alike."""
    with ExitStack() as stack:
        if team.rank:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            files: dict[Path, bytes] | InputError = team.leaders({})
            if isinstance(files, InputError):
                raise files
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        else:
            try:
                folder = stack.enter_context(claim(out, request))
            except InputError as refusal:
                team.leaders(refusal)
                raise
            if team.size > 1:
                kept = filter(Path.is_file, folder.rglob("[!.]*"))
                team.leaders({file.relative_to(folder): file.read_bytes() for file in kept})
        yield folder


def _spent(device: Any) -> cloud.Cost | None:
    """What the budget behind any other wrappers has been charged."""
    return next((layer.spent for layer in layers(device) if isinstance(layer, cloud.Budgeted)), None)


def _versions() -> dict[str, str]:
    """Python's, the numerical libraries' and every installed plugin's."""
    plugins = {entry.dist.name for entry in metadata.entry_points(group="qcore") if entry.dist}
    versions = {name: metadata.version(name) for name in sorted(_LIBRARIES | plugins - {"qcore-hal"})}
    return {"qcore": qcore.__version__, "python": platform.python_version(), **versions}
