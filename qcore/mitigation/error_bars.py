"""Standard errors of expectation values, from the same shots that give the values."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from qcore.circuits import Circuit
from qcore.devices.job import Bits, Expectations, Job
from qcore.devices.sampler import Sampler, Values
from qcore.devices.samples import to_numbers
from qcore.devices.wrapper import Wrapper
from qcore.errors import InputError, TooLargeError
from qcore.lowering.readouts import from_outcomes
from qcore.mitigation.base import Mitigated
from qcore.observables import Observable

_BLOCKS = 50


class Estimate(NamedTuple):
    """Expectation values, and their standard errors."""

    value: Any
    error: Any


def estimate(
    device: Sampler,
    circuit: Circuit,
    observables: Observable | Iterable[Observable],
    values: Values = None,
    *,
    shots: int | None = None,
) -> Estimate:
    """`device.expectation` on arrays, with the error that shots leave, those of any calibration included.

    It costs no more circuits. The shots are dealt into 50 blocks, whose spread gives the error.
    """
    if any(hasattr(value, "requires_grad") for value in (values or {}).values()):
        raise InputError("estimate takes arrays, not tensors. For gradients, call expectation.")
    both = _WithErrors(device).expectation(circuit, observables, values, shots=shots)
    return Estimate(both.real, both.imag)


class _WithErrors(Wrapper):
    """Answers with each value's standard error as its imaginary part, so that both take the batch's shape."""

    def execute(self, job: Job) -> np.ndarray:
        if job.shots is None or not job.rows:
            return self.inner.execute(job) + 0j
        if job.shots < 2:
            raise InputError("An error bar needs at least 2 shots.")
        count = min(_BLOCKS, job.shots)
        sizes = job.shots // count + (np.arange(count) < job.shots % count)
        blocks, doubts = _blocks(self.inner, job, sizes)
        mean = np.average(blocks, 1, sizes)
        spread = np.average(np.square(blocks - mean[:, None]), 1, sizes) / (count - 1)
        return mean + 1j * np.sqrt(spread + np.square(doubts).sum(axis=1))


def _blocks(device: Sampler, job: Job, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's estimate, and how each calibration error moves the mean: (rows, _, observables)."""
    (size,) = job.readout.shape
    if not isinstance(device, Mitigated):
        return _plain_blocks(device, job, sizes), np.zeros((job.rows, 0, size))
    job = device.placed(job)
    blocks: Any = 0
    doubts: Any = 0
    others = [observable for readout in device.doubts(job) for observable in readout.observables]
    for term in device.terms(job):
        readout = Expectations((*cast(Expectations, term.job.readout).observables, *others))
        found, inner_doubts = _blocks(device.inner, term.job._replace(readout=readout), sizes)
        means = np.average(found, 1, sizes).reshape(job.rows, -1, size)
        own = np.concatenate([inner_doubts[..., :size], means[:, 1:] - means[:, :1]], axis=1)
        blocks, doubts = blocks + term.weight * found[..., :size], doubts + term.weight * own
    return blocks, doubts


def _plain_blocks(device: Sampler, job: Job, sizes: np.ndarray) -> np.ndarray:
    step = from_outcomes(job._replace(values={}, rows=len(sizes)))
    if any(isinstance(part.readout, Expectations) for part in step.jobs):
        raise TooLargeError("These observables read too many qubits at once for error bars.")
    taken = [
        device.execute(job._replace(circuit=p.circuit, readout=Bits(p.readout.qubits))) for p in step.jobs
    ]
    # The longer blocks come first. Blocks of one size are the rows of one array.
    longer = int((sizes > sizes[-1]).sum())
    edge = int(sizes[:longer].sum())
    groups = [(longer, slice(edge)), (len(sizes) - longer, slice(edge, None))]
    found = [_equal_blocks(job, [bits[:, span] for bits in taken], count) for count, span in groups if count]
    return np.concatenate(found, axis=1)


def _equal_blocks(job: Job, taken: list[np.ndarray], count: int) -> np.ndarray:
    step = from_outcomes(job._replace(values={}, rows=count))

    def outcomes(part: Job, bits: np.ndarray) -> np.ndarray:
        split = bits.reshape(count, -1, bits.shape[-1])
        if isinstance(part.readout, Bits):
            return split
        tables = [np.bincount(numbers, minlength=part.readout.shape[0]) for numbers in to_numbers(split)]
        return np.array(tables) / split.shape[1]

    rows = ([outcomes(part, bits[row]) for part, bits in zip(step.jobs, taken)] for row in range(job.rows))
    return np.array([step.combine(*row) for row in rows])
