"""Two local Dask workers beside one process: gradients, and requests that are all overhead."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from benchmarks.circuits import qcore_circuit
from benchmarks.harness import OURS, Engine, Step, Suite, Timing
from benchmarks.training import qcore_step
from benchmarks.workloads import Workload, layered


@dataclass(frozen=True)
class Request:
    """A workload's gradient, or only its probabilities, on a device."""

    device: str
    circuit: Workload
    is_gradient: bool
    tasks: int | None = None
    """Send this many tasks, as a cluster of half as many workers would be sent."""
    precision: str = "double"

    def __str__(self) -> str:
        kind = "gradient" if self.is_gradient else f"{self.tasks} tasks" if self.tasks else "one request"
        return f"`{self.device}`, {self.circuit}, {kind}"


def _build(job: Request, precision: str, workers: int) -> Step:
    import qcore
    import qcore.cluster.device

    if job.is_gradient:
        return qcore_step(job.circuit, precision, job.device, cluster=workers)
    device, circuit = qcore.device(job.device, cluster=workers), qcore_circuit(job.circuit)
    if job.tasks and workers:
        qcore.cluster.device._TASKS_PER_WORKER = job.tasks // workers
        device = qcore.cluster.Clustered(qcore.device(job.device), workers=workers, parts=job.tasks)
    values = {"w": job.circuit.weights, "x": job.circuit.inputs}
    return lambda: {"probabilities": device.probabilities(circuit, values)}


def _gain(timings: Mapping[str, Timing]) -> str:
    if "one-process" not in timings:
        return "–"
    spread, alone = timings[OURS].median_s, timings["one-process"].median_s
    return (
        f"{alone / spread:.2f} times as fast" if spread < alone else f"{1e3 * (spread - alone):.1f} ms more"
    )


def _jobs(seed: int) -> dict[str, Callable[[], Request]]:
    jobs = {
        "cluster-request": lambda: Request("numpy", layered(seed, 2, 1, 4), False),
        "cluster-tasks": lambda: Request("numpy", layered(seed, 2, 1, 200), False, tasks=200),
    }
    if find_spec("qcore_cirq"):
        jobs |= {
            "cluster-gradient": lambda: Request("cirq", layered(seed, 10, 3, 4), True),
            "cluster-narrow": lambda: Request("cirq", layered(seed, 5, 2, 15, any_gates=True), True),
            "cluster-wide": lambda: Request("cirq", layered(seed, 15, 2, 1), True),
            "cluster-noisy": lambda: Request("cirq", layered(seed, 4, 2, 5, between="Depolarizing"), True),
        }
    return jobs


ENGINES = (
    Engine(OURS, partial(_build, workers=2), ("distributed",)),
    Engine("one-process", partial(_build, workers=0), is_baseline=True),
)
SUITES = (Suite("cluster", "Two Dask workers", _jobs, ENGINES, remark=_gain),)
