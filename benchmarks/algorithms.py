"""Each algorithm's default run through the command line, once, beside the imports that no run avoids."""

import importlib
import json
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.harness import OURS, Engine, Step, Suite, Timing

_LIBRARIES = ("torch", "numba", "matplotlib.figure")
# A moment belongs to the first part that has a module on the stack.
_PARTS = {"imports": "importlib._bootstrap", "device": "qcore_numpy", "report": "qcore.runs.report"}
_SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Command:
    """One ``qcore run``."""

    algorithm: str
    seed: int
    repeats: int = 0

    def __str__(self) -> str:
        return f"`qcore run {self.algorithm}`"


@contextmanager
def _seconds_by_part() -> Iterator[dict[str, float]]:
    """Where this thread's time goes, by samples of its stack, since a tracer would slow it down."""
    seconds, watched, done = dict.fromkeys(_PARTS, 0.0), threading.get_ident(), threading.Event()

    def watch() -> None:
        last = time.perf_counter()
        while not done.wait(_SAMPLE_SECONDS):
            stack = traceback.walk_stack(sys._current_frames()[watched])
            modules = " ".join(frame.f_globals.get("__name__", "") for frame, _ in stack)
            before, last = last, time.perf_counter()
            if part := next((part for part, module in _PARTS.items() if module in modules), None):
                seconds[part] += last - before

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seconds
    finally:
        done.set()
        watcher.join()


def _qcore(job: Command, precision: str) -> Step:
    def step() -> dict[str, Any]:
        with _seconds_by_part() as seconds, tempfile.TemporaryDirectory() as folder:
            from qcore.cli import main

            try:
                main(["run", job.algorithm, "--seed", str(job.seed), "--out", folder])
            except SystemExit as end:
                if end.code:
                    raise
            metrics = json.loads(Path(folder, "result.json").read_text())["metrics"]
        numbers = {name: value for name, value in metrics.items() if isinstance(value, int | float)}
        return numbers | {f"{part}_s": spent for part, spent in seconds.items()}

    return step


def _imports(job: Command, precision: str) -> Step:
    def step() -> dict[str, Any]:
        for library in _LIBRARIES:
            importlib.import_module(library)
        return {}

    return step


def _remark(timings: Mapping[str, Timing]) -> str:
    run = timings[OURS]
    shares = ", ".join(f"{part} {run.results[f'{part}_s'] / run.median_s:.0%}" for part in _PARTS)
    metrics = ", ".join(f"{name} {value:.3g}" for name, value in islice(run.results.items(), 2))
    return f"{shares}; {metrics}"


def _jobs(seed: int) -> dict[str, Callable[[], Command]]:
    from qcore import registry

    return {f"run-{name}": partial(Command, name, seed) for name in registry.algorithms()}


ENGINES = (Engine(OURS, _qcore), Engine("imports", _imports, is_baseline=True))
SUITES = (Suite("algorithms", "Default runs", _jobs, ENGINES, remark=_remark),)
