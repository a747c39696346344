"""`Clustered`: any device, with its rows, shifted circuits, trajectories and reads spread over workers."""

import copy
import io
import pickle
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from qcore import checks
from qcore.cluster.connection import connect, reporting
from qcore.cluster.parts import cut, energy_limits, pooled, row_spans, spans
from qcore.devices.job import Job, Pullback
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import Interceptor, Wrapper, layers
from qcore.energy.job import EnergyJob, Reads
from qcore.energy.submission import submit
from qcore.errors import InputError

# More than one, so that a quick worker can take from a slow one.
_TASKS_PER_WORKER = 2


class _Part(NamedTuple):
    """A job, and for its way back the parameters' names and the cotangent."""

    job: Job | EnergyJob
    names: Collection[str] = ()
    cotangent: np.ndarray | None = None


class Clustered(Wrapper):
    """`device` on a Dask cluster: the one at the address `scheduler`, or `workers` local processes.

    Each request is cut into pieces, each with its own seed: `parts` of them or, by default, up to 64 as its
    size warrants. So results depend on `parts`, but not on the number of workers, nor on whether one dies.
    """

    def __init__(
        self,
        device: Sampler,
        scheduler: str | None = None,
        *,
        workers: int | None = None,
        parts: int | None = None,
    ) -> None:
        super().__init__(device)
        if any(isinstance(layer, Interceptor) or layer.capabilities.paid for layer in layers(device)):
            raise InputError(
                "A budget must count in one place, so it goes outside the cluster: "
                "qcore.device(name, cluster=..., budget=...). Cloud devices already submit in parallel."
            )
        self.scheduler, self.workers = scheduler, workers
        self.parts = None if parts is None else checks.integer(parts, "parts", 1)
        connect(scheduler, workers)

    def run(self, job: Job) -> np.ndarray:
        return self.run_all([job])[0]

    def execute(self, job: Job) -> np.ndarray:
        return self.run(job) if job.rows else self.inner.execute(job)

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        cuts = [cut(job, self.parts) if isinstance(job, Job) else [] for job in jobs]
        answers = iter(self._spread([_Part(part) for rows in cuts for row in rows for part in row]))
        return [
            np.concatenate([pooled(row, list(islice(answers, len(row)))) for row in rows])
            if isinstance(job, Job)
            else self.anneal(job)
            for job, rows in zip(jobs, cuts)
        ]

    def anneal(self, job: EnergyJob) -> Reads:
        rows, shots = energy_limits(job, self.parts)
        # The core already cuts energy jobs to a device's limits, and joins their reads.
        cutter: Any = copy.copy(self)
        limits = {
            "max_batch": rows,
            "max_shots": shots,
            "min_shots": 1,
            "max_total_shots": None,
            "max_qubits": None,
        }
        cutter.capabilities = replace(self.capabilities, energy=True, **limits)  # type: ignore[arg-type]
        cutter.run_all = lambda jobs: self._spread([_Part(part) for part in jobs])
        return submit(cutter, job)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        if self.capabilities.gradients == "shift" or job.shots is not None or not job.rows:
            return Sampler.differentiate(self, job, names)

        def pullback(cotangent: np.ndarray) -> dict[str, np.ndarray]:
            found = self._spread(
                [_Part(job.select(at), names, cotangent[at]) for at in row_spans(job, self.parts)]
            )
            stacked = {name: np.concatenate([part[name] for part in found]) for name in names}
            return {
                n: g if len(job.values[n]) > 1 else g.sum(axis=0, keepdims=True) for n, g in stacked.items()
            }

        return self.execute(job), pullback

    def _spread(self, parts: Sequence[_Part]) -> list[Any]:
        import cloudpickle  # Unlike pickle, it carries classes from the user's script or notebook.

        if not parts:
            return []
        seeded = list(zip(self.rng.integers(2**63, size=len(parts)), parts))
        device = _packed(self.inner)
        with reporting(client := connect(self.scheduler, self.workers)):
            tasks = _TASKS_PER_WORKER * max(1, sum(client.nthreads().values()))
            bundles = [cloudpickle.dumps(seeded[span]) for span in spans(len(parts), tasks)]
            futures = client.map(_work, bundles, device=device, pure=False)
            return list(chain.from_iterable(client.gather(futures)))


def _packed(device: Sampler) -> bytes:
    """The device's pickle, with numbers in place of its random streams, however deep they lie."""
    import cloudpickle

    streams: dict[int, int] = {}

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            is_stream = isinstance(value, np.random.Generator)
            return streams.setdefault(id(value), len(streams)) if is_stream else None

    Packer(file := io.BytesIO()).dump(device)
    return file.getvalue()


def _work(bundle: bytes, device: bytes) -> list[Any]:
    """On a worker: answer some parts, each with its own random streams, and nothing learnt from another."""
    streams: list[np.random.Generator] = []

    class Unpacker(pickle.Unpickler):
        @staticmethod
        @cache
        def persistent_load(number: int) -> np.random.Generator:
            streams.append(np.random.default_rng())
            return streams[-1]

    opened, answers = Unpacker(io.BytesIO(device)).load(), []
    states = [(layer, layer.resumable_state()) for layer in layers(opened)]
    for seed, (job, names, cotangent) in pickle.loads(bundle):
        for number, stream in enumerate(streams):
            stream.bit_generator.state = np.random.default_rng([seed, number]).bit_generator.state
        for layer, state in states:
            layer.resume(state)
        if isinstance(job, EnergyJob):
            bits, info = submit(opened, job)
            answers.append(Reads(bits, dict(info)))
        else:
            answers.append(
                opened.execute(job) if cotangent is None else opened.differentiate(job, names)[1](cotangent)
            )
    return answers
