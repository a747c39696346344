"""Faults of shots and seeds."""

import numpy as np

from conformance.backends import ShotsOnly
from conformance.faults.making import broken, refuse, shots_fault
from qcore.backend import (
    Bits,
    Probabilities,
    to_bits,
    to_numbers,
)

GLOBAL_STREAM = np.random.default_rng(0)


@shots_fault("shots/fair-order")
def sorts_shots(bits, device):
    return np.take_along_axis(bits, to_numbers(bits).argsort(axis=1)[..., None], axis=1)


@shots_fault("shots/fair-order")
def repeats_a_block_of_shots(bits, device):
    return bits[:, np.arange(bits.shape[1]) % 3000]


@shots_fault("gates/x")
def shuffles_each_column_apart(bits, device):
    return device.rng.permuted(bits, axis=1)


@shots_fault("limits/shot-counts")
def squeezes_one_shot_away(bits, device):
    return bits[:, 1:] if bits.shape[1] == 1 else bits


@broken("shots/fair-order")
def deals_shots_in_proportion(job, right, device):
    if not isinstance(job.readout, Bits) or job.readout.keys:
        return right(job)
    totals = right(job._replace(readout=Probabilities(job.readout.qubits), shots=None)).cumsum(axis=1)
    dealt = [
        device.rng.permutation(row.searchsorted((np.arange(job.shots) + 0.5) / job.shots)) for row in totals
    ]
    return to_bits(np.array(dealt), len(job.readout.qubits))


@broken("shots/independent-rows", ShotsOnly)
def reseeds_for_each_row(job, right, device):
    seed, rows = device.rng.integers(2**32), []
    for row in range(job.rows):
        device.rng = np.random.default_rng(seed)
        rows.append(right(job.select(slice(row, row + 1))))
    return np.concatenate(rows)


@broken("shots/independent-calls", ShotsOnly)
def reseeds_for_each_call(job, right, device):
    device.rng = np.random.default_rng(vars(device).setdefault("seed", device.rng.integers(2**32)))
    return right(job)


@broken("shots/seeds", ShotsOnly)
def ignores_the_seed(job, right, device):
    device.rng = GLOBAL_STREAM
    return right(job)


@broken("shots/seeds", ShotsOnly)
def always_the_same_seed(job, right, device):
    device.rng = vars(device).setdefault("fixed", np.random.default_rng(7))
    return right(job)


@broken("shots/seeds", ShotsOnly)
def crashes_on_a_large_seed(job, right, device):
    return right(job) if device.rng.bit_generator.seed_seq.entropy < 2**32 else refuse()
