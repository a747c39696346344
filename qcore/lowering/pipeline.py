"""The order of the passes, and the one place from which jobs are submitted.

A pass takes a device and a job. It returns None if it has nothing to do, and otherwise a `Step`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from qcore import checks
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits, Density, Job, State
from qcore.errors import TooLargeError
from qcore.lowering import channels, exact, measurement, native, preparation, qubits, readouts, switches
from qcore.lowering.step import Step, lacks

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler

Pass: TypeAlias = Callable[["Sampler", Job], Step | None]
Collect: TypeAlias = Callable[[Iterator[np.ndarray]], np.ndarray]

# One of these can make work for another, so their jobs start again from the top.
REWRITES: tuple[Pass, ...] = (
    readouts.estimate,
    measurement.read_final_measurements,
    qubits.keep_to_cone,
    qubits.drop_idle_qubits,
    measurement.replace_resets,
    measurement.dephase,
    channels.replace_noise,
    switches.replace_switches,
    measurement.defer_measurements,
    preparation.prepare_states,
    readouts.draw_shots,
    exact.derive_exact,
    native.bind_rows,
)
# Each of these runs once.
FINISHES: tuple[Pass, ...] = (
    native.route_qubits,
    native.use_native_gates,
    native.split_shots,
    native.split_rows,
)

# Jobs are submitted together until their results would take this many bytes.
_SUBMISSION_BYTES = 2**28


def execute(device: Sampler, job: Job) -> np.ndarray:
    """Refuse `job` before anything runs, or answer it through `device.run_all`."""
    capabilities = device.capabilities
    # A job that the device takes as it is skips the passes.
    if (
        job.shots is None
        and job.readout.name in capabilities.readouts
        and capabilities.takes_any_gates
        and job.circuit.features.issubset(capabilities.features)
        and job.circuit.width <= (capabilities.max_qubits or math.inf)
        and 0 < _result_bytes(job) < _SUBMISSION_BYTES
    ):
        return device.run_all([job])[0]
    jobs, collect = lower(device, job)
    return collect(_submitted(device, jobs))


def lower(device: Sampler, job: Job) -> tuple[list[Job], Collect]:
    """The jobs that `device.run` would get, and a function from an iterator of results to the answer."""
    capabilities, readout = device.capabilities, job.readout
    if job.circuit.width > (capabilities.max_qubits or math.inf) and not _is_placed(capabilities, job):
        raise TooLargeError(
            f"The circuit has {job.circuit.width} qubits, "
            f"but the device {device.name or type(device).__name__!r} has {capabilities.max_qubits}."
        )
    if isinstance(readout, State) and "state" not in capabilities.readouts:
        raise lacks(device, "the readout 'state'", lambda other: "state" in other.readouts)
    if job.shots is None and not capabilities.exact:
        advice = "" if isinstance(readout, Density) else "Pass shots= to the call, or open it with shots=."
        raise lacks(device, f"the exact readout {readout.name!r}", lambda other: other.exact, advice)
    jobs: list[Job] = []
    return jobs, _lower(device, job, (*REWRITES, *FINISHES), jobs)


def _is_placed(capabilities: Capabilities, job: Job) -> bool:
    """Whether the job is written on physical qubits, whose numbers can pass `max_qubits`."""
    physical = {qubit for pair in capabilities.coupling or () for qubit in pair}
    used = qubits.in_use(job.circuit, job.readout.qubits)
    fits = len(used) <= (capabilities.max_qubits or math.inf)
    return fits and job.circuit.width - 1 in physical and physical.issuperset(used)


def _lower(device: Sampler, job: Job, passes: Sequence[Pass], jobs: list[Job]) -> Collect:
    checks.fits_memory(size := _result_bytes(job), "The result")
    if not size:
        return lambda _: np.zeros(
            _result_shape(job), dtype=np.int8 if isinstance(job.readout, Bits) else float
        )
    for position, each in enumerate(passes):
        if (step := each(device, job)) is not None:
            onward = passes[position + 1 :] if each in FINISHES else passes
            parts, combine = [_lower(device, part, onward, jobs) for part in step.jobs], step.combine
            return lambda results: combine(*[part(results) for part in parts])
    jobs.append(job)
    return next


def _submitted(device: Sampler, jobs: list[Job]) -> Iterator[np.ndarray]:
    """The jobs' results. Large ones are reduced as they come, so that few are held at once."""
    waiting: list[Job] = []
    size = 0
    for job in jobs:
        waiting.append(job)
        size += _result_bytes(job)
        if size >= _SUBMISSION_BYTES:
            yield from device.run_all(waiting)
            waiting, size = [], 0
    if waiting:
        yield from device.run_all(waiting)


def _result_shape(job: Job) -> tuple[int, ...]:
    return (job.rows, *([job.shots or 0] if isinstance(job.readout, Bits) else []), *job.readout.shape)


def _result_bytes(job: Job) -> int:
    return job.rows * math.prod(job.readout.shape) * (job.shots or 0 if type(job.readout) is Bits else 16)
