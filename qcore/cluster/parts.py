"""How a request is cut. It depends on the request alone, so that no result depends on the workers."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qcore.circuits import Channel, Measure, Reset, Snapshot
from qcore.devices.job import Bits, Job
from qcore.energy.job import EnergyJob

_USUAL_MOST = 64
# Beside this many amplitudes, it costs little to set a circuit up once more.
_WORTH_A_PART = 2**18
# Fewer than these would leave a worker's vector lanes empty.
_LEAST_SHOTS, _LEAST_READS = 16, 32


def spans(length: int, most: int) -> list[slice]:
    """At most `most` slices that cover `length` as evenly as they can."""
    count = min(length, most)
    return [slice(*ends) for ends in pairwise(length * number // count for number in range(count + 1))]


def row_spans(job: Job, most: int | None) -> list[slice]:
    """The rows of each part: of `most` parts if there are so many rows, or else of as many as pay."""
    if most is None:
        # Setting a part up costs about one narrow row, so √rows parts balance that against idle workers.
        amplitudes = job.rows * 2**job.circuit.width * _branches(job.circuit)
        most = _dividing_evenly(max(math.isqrt(job.rows), amplitudes // _WORTH_A_PART))
    return spans(job.rows, most)


def cut(job: Job, most: int | None) -> list[list[Job]]:
    """By rows and then, where each shot is a simulation of its own, by shots."""
    branches = _branches(job.circuit)
    # With fewer branches than shots, one simulation gives all the shots, and every part would repeat it.
    if job.shots is None or branches == 1 or (most is None and branches < job.shots):
        return [[job.select(rows)] for rows in row_spans(job, most)]
    by_rows = [job.select(rows) for rows in spans(job.rows, most or _USUAL_MOST)]
    shares = spans(job.shots, min((most or _USUAL_MOST) // len(by_rows), max(1, job.shots // _LEAST_SHOTS)))
    return [[part._replace(shots=share.stop - share.start) for share in shares] for part in by_rows]


def pooled(parts: Sequence[Job], answers: Sequence[np.ndarray]) -> np.ndarray:
    """One answer from those for shares of the shots."""
    if len(parts) == 1:
        return answers[0]
    if isinstance(parts[0].readout, Bits):
        return np.concatenate(answers, axis=1)
    return np.average(answers, axis=0, weights=[part.shots or 0 for part in parts])


def energy_limits(job: EnergyJob, most: int | None) -> tuple[int, int]:
    """The most rows and reads of a part."""
    # A part sets its model up again, at the cost of about one full set of lanes.
    lane_sets = math.ceil(job.shots / _LEAST_READS)
    most = most or _dividing_evenly(max(job.rows, math.isqrt(4 * job.rows * lane_sets)))
    return math.ceil(job.rows / most), _LEAST_READS * math.ceil(lane_sets / max(1, most // job.rows))


def _dividing_evenly(count: int) -> int:
    """A power of two, as the number of workers tends to be."""
    return min(_USUAL_MOST, 1 << max(0, count.bit_length() - 1))


@lru_cache(maxsize=64)
def _branches(circuit: Snapshot) -> int:
    """The state vectors that an exact simulation holds: one for each outcome, or a density matrix's."""
    count, used_later = 1, set[int | str]()
    for operation in reversed(circuit.operations):
        is_measurement = isinstance(operation, Measure)
        if isinstance(operation, Channel):
            count *= len(operation.noise.operators)
        elif isinstance(operation, Reset) or (
            isinstance(operation, Measure) and used_later & {operation.key, *operation.qubits}
        ):
            count *= 2
        used_later.update(() if is_measurement else operation.qubits, dict(operation.condition))
        count = min(count, 2**circuit.width)
    return count
