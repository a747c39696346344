"""What a new process waits for, beside ``import numpy``; and the one-off compile."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import OURS, Engine, Step, Suite, Timing, Unsupported
from benchmarks.training import qcore_step
from benchmarks.workloads import STANDARD

_BELL = """import qcore
bits = qcore.device("numpy").sample(qcore.GateCircuit(2).h(0).cx(0, 1)).bits
assert (bits[:, 0] == bits[:, 1]).all() and 0 < bits.mean() < 1"""


@dataclass(frozen=True)
class Start:
    """Python's arguments for a new process. With none, the job is the compile."""

    description: str
    arguments: tuple[str, ...] = ()
    repeats: int = 5

    def __str__(self) -> str:
        return self.description


def python(*arguments: str) -> bytes:
    """What a new Python prints. It keeps bytecode, as pip would have, whatever the environment says."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment.setdefault("PYTHONPYCACHEPREFIX", str(Path.home() / ".cache/qcore-benchmarks/bytecode"))
    return subprocess.check_output([sys.executable, *arguments], env=environment)


def _python(*arguments: str) -> Step:
    def step() -> dict[str, Any]:
        python(*arguments)
        return {}

    return step


def _qcore(job: Start, precision: str) -> Step:
    if job.arguments:
        return _python(*job.arguments)
    cache = tempfile.TemporaryDirectory()
    os.environ["NUMBA_CACHE_DIR"] = cache.name  # Read when Numba is imported, which is still to come.
    train = qcore_step(STANDARD["angle8"](), precision)

    def step() -> Mapping[str, Any]:
        with cache:
            return train()

    return step


def _numpy(job: Start, precision: str) -> Step:
    if not job.arguments:
        raise Unsupported("the compile has no baseline")
    return _python("-c", "import numpy")


def _multiple(timings: Mapping[str, Timing]) -> str:
    if "numpy" not in timings:
        return "–"
    return f"{timings[OURS].median_s / timings['numpy'].median_s:.1f} times `import numpy`"


def _jobs(seed: int) -> dict[str, Callable[[], Start]]:
    return {
        "import": lambda: Start("`import qcore`", ("-c", "import qcore")),
        "help": lambda: Start("`qcore --help`", ("-m", "qcore", "--help")),
        "bell": lambda: Start("a first Bell sample", ("-c", _BELL)),
        "compile": lambda: Start("a first training step, with no kernels on disk", repeats=0),
    }


ENGINES = (Engine(OURS, _qcore), Engine("numpy", _numpy, is_baseline=True))
SUITES = (Suite("startup", "Start-up", _jobs, ENGINES, remark=_multiple),)
