"""From a user's call to jobs within a device's limits, and from their reads back to `Samples`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from qcore import checks
from qcore.devices.samples import Samples
from qcore.energy.job import EnergyJob, Reads
from qcore.energy.model import EnergyModel, as_bits, by_row
from qcore.errors import DeviceError, InputError, TooLargeError

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler

DEFAULT_REHEAT = 0.5


def read(
    device: Sampler,
    model: EnergyModel,
    shots: int,
    beta: float | None,
    sweeps: int | None,
    initial: Any,
    reheat: float | None = None,
) -> Samples:
    """Boltzmann samples at `beta` or, without it, annealed reads."""
    if not isinstance(model, EnergyModel):
        raise InputError(f"Expected a qcore.EnergyModel, not a {type(model).__name__}.")
    batch, free = model.batch_shape, model.reduced()
    checks.fits_memory(math.prod(batch) * shots * (2 * model.size + 8), "The result")
    job = EnergyJob(
        free.edges,
        by_row(free.h, batch, shared=False),
        by_row(free.couplings, batch),
        shots,
        beta,
        None if sweeps is None else checks.integer(sweeps, "sweeps", minimum=1),
        None if initial is None else _starts(model, initial, shots),
        None if beta else _reheat(reheat, initial),
    )
    shape = (job.rows, shots, job.size)
    bits, info = _regulated(device, job) if job.h.size else Reads(np.zeros(shape, dtype=np.int8))
    found = device.score(job, bits) if bits.size else np.zeros(shape[:2])
    found = found.reshape(*batch, shots) + free.offset[..., None]
    info = {
        key: value.reshape(*batch, *value.shape[1:]) if _follows(value, job) else value
        for key, value in info.items()
    }
    return Samples(model.completed(bits.reshape(*batch, *shape[1:])), energies=found, info=info)


def _regulated(device: Sampler, job: EnergyJob) -> Reads:
    """The regulator acts outside all wrappers, so that a budget sees its probes."""
    if device.regulator is None:
        return submit(device, job)
    return device.regulator.hold(job, lambda each: submit(device, each))


def submit(device: Sampler, job: EnergyJob) -> Reads:
    """Answer any job: through `device.run_all` within its limits or, on a gate device, with circuits."""
    capabilities = device.capabilities
    if not capabilities.energy:
        return _checked(device, job, device.anneal(job))
    if job.size > (capabilities.max_qubits or math.inf):
        raise TooLargeError(
            f"The model has {job.size} free variables, "
            f"but the device {device.name or type(device).__name__!r} has {capabilities.max_qubits}."
        )
    total = capabilities.max_total_shots
    shots = min(job.shots, capabilities.max_shots or job.shots, total or job.shots)
    taken = max(shots, capabilities.min_shots)
    rows = min(job.rows, capabilities.max_batch or job.rows, total // taken if total else job.rows)
    if (rows, taken) == (job.rows, job.shots) and shots == taken:
        return _checked(device, job, device.run_all([job])[0])
    cells = [
        (slice(row, row + rows), slice(shot, shot + shots))
        for row in range(0, job.rows, rows)
        for shot in range(0, job.shots, shots)
    ]
    parts = [_padded(job.select(*cell), capabilities.min_shots) for cell in cells]
    answers = [_checked(device, *pair) for pair in zip(parts, device.run_all(parts), strict=True)]

    def joined(values: Sequence[Any]) -> Any:
        if all(map(_follows, values, parts)):
            whole = np.empty((job.rows, job.shots, *values[0].shape[2:]), dtype=values[0].dtype)
            for cell, value in zip(cells, values):
                whole[cell] = value[:, : whole[cell].shape[1]]
            return whole
        is_constant = all(np.isscalar(value) and value == values[0] for value in values)
        return values[0] if is_constant else list(values)

    keys = dict.fromkeys(key for answer in answers for key in answer.info)
    info: Mapping[str, Any] = {key: joined([answer.info.get(key) for answer in answers]) for key in keys}
    return Reads(joined([answer.bits for answer in answers]), info)


def _padded(job: EnergyJob, fewest: int) -> EnergyJob:
    """The job with spare reads, up to the device's minimum."""
    if job.shots >= fewest:
        return job
    starts = None if job.initial is None else job.initial.take(np.arange(fewest), axis=1, mode="wrap")
    return job._replace(shots=fewest, initial=starts)


def _follows(value: Any, job: EnergyJob) -> bool:
    return isinstance(value, np.ndarray) and value.shape[:2] == (job.rows, job.shots)


def _checked(device: Sampler, job: EnergyJob, reads: Reads) -> Reads:
    name, shape = device.name or type(device).__name__, (job.rows, job.shots, job.size)
    if not isinstance(reads, Reads):
        raise DeviceError(f"The device {name!r} answered with a {type(reads).__name__}, not with Reads.")
    bits = np.asarray(reads.bits)
    if bits.shape != shape:
        raise DeviceError(f"The device {name!r} gave reads of shape {bits.shape}, not {shape}.")
    if bits.view(np.uint8).max() > 1 if bits.itemsize == 1 else (bits != bits.astype(bool)).any():
        raise DeviceError(f"The device {name!r} gave reads that hold {np.unique(bits)}, not only 0 and 1.")
    return Reads(bits.astype(np.int8, copy=False), reads.info)


def _starts(model: EnergyModel, initial: Any, shots: int) -> np.ndarray:
    bits, shape = as_bits(initial, "initial", model.size), (*model.batch_shape, shots, model.size)
    if bits.shape != shape:
        try:
            bits = np.broadcast_to(bits, shape).copy()
        except ValueError:
            raise InputError(
                f"initial has shape {bits.shape}, which does not broadcast to (…, shots, n) = {shape}."
            ) from None
    bits = bits[..., model.free] if model.clamped else bits
    return np.ascontiguousarray(bits).reshape(math.prod(model.batch_shape), shots, bits.shape[-1])


def _reheat(reheat: float | None, initial: Any) -> float | None:
    if reheat is None:
        return None if initial is None else DEFAULT_REHEAT
    if initial is None:
        raise InputError("reheat sets the depth of a reverse anneal, which needs initial= to start from.")
    if not 0 < (depth := checks.number(reheat, "reheat")) <= 1:
        raise InputError(f"reheat must be above 0 and at most 1, not {depth:g}.")
    return depth
