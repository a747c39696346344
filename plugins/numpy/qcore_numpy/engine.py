"""The device `numpy`: it finds a job's plan, making it on first use, and runs it."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from qcore import collector
from qcore.backend import Bits, EnergyJob, Job, Prepare, Pullback, Readout, Reads, Sampler, Snapshot
from qcore.errors import unknown
from qcore_numpy import ENGINE, annealing
from qcore_numpy.planner import Planner
from qcore_numpy.program import Setting
from qcore_numpy.shots import choose_shots

_DTYPES: dict[str, np.dtype] = {"double": np.dtype(np.float64), "single": np.dtype(np.float32)}


class Engine(Sampler):
    """Pure and mixed states, whole batches, and adjoint gradients through noise and measurement."""

    def __init__(self, *, precision: Literal["double", "single"] = "double", **options: Any) -> None:
        super().__init__(**options)
        if precision not in _DTYPES:
            raise unknown("precision", precision, _DTYPES)
        self.capabilities = replace(ENGINE, precision=precision)

    def run(self, job: Job) -> np.ndarray:
        if isinstance(job.readout, Bits):
            return self._plan(job, ())(job, job.shots, self.rng)
        return self._plan(job, ())(job.values, job.rows)[0]

    def anneal(self, job: EnergyJob) -> Reads:
        return Reads(annealing.anneal(job, self.rng))

    def score(self, job: EnergyJob, bits: np.ndarray) -> np.ndarray:
        return annealing.energies(job.h, job.edges, job.couplings, bits)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        if job.shots is not None or not job.rows:
            # Estimates from shots have gradients from shots, as they would on hardware.
            return super().differentiate(job, names)
        result, pullback = self._plan(job, tuple(names))(job.values, job.rows)

        def complete(cotangent: np.ndarray) -> dict[str, np.ndarray]:
            found = pullback(cotangent)
            for name in names:
                if name not in found:
                    found[name] = np.zeros_like(job.values[name])
            return found

        return result, complete

    def _plan(self, job: Job, trained: tuple[str, ...]) -> Any:
        forms = tuple([(name, len(data) > 1, data.dtype.kind) for name, data in job.values.items()])
        scale = (job.rows - 1).bit_length(), (job.shots or 0).bit_length()
        return _plan(job.circuit, job.readout, forms, trained, scale, self.capabilities.precision)


@lru_cache(maxsize=128)
@collector.seldom()
def _plan(
    circuit: Snapshot,
    readout: Readout,
    forms: tuple[tuple[str, bool, Hashable], ...],
    trained: tuple[str, ...],
    scale: tuple[int, int],
    precision: str,
) -> Any:
    """`forms` says if each value differs by row, and its kind; `scale` is log₂ of rows and shots."""
    by_row = {name for name, differs, _ in forms if differs}
    angles = [(name, p.size) for name, p in circuit.parameters.items() if name not in circuit.amplitudes]
    setting = Setting(
        shared=tuple(angle for angle in angles if angle[0] not in by_row),
        by_row=tuple(angle for angle in angles if angle[0] in by_row),
        loaded_by_row=circuit.amplitudes & by_row,
        trained=frozenset(trained),
        rows=1 << scale[0],
        dtype=_DTYPES[precision],
    )
    constants = [op.vectors({}) for op in circuit if isinstance(op, Prepare) and not any(op.parameters())]
    is_complex = any(kind == "c" for _, _, kind in forms) or any(map(np.iscomplexobj, constants))
    if isinstance(readout, Bits):
        return choose_shots(Planner(circuit, setting, is_complex, readout.keys), readout, 1 << scale[1])
    return Planner(circuit, setting, is_complex).choose(readout).build()
