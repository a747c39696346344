"""The pass for noise on devices without it.

A mixture of unitaries becomes switched gates, set anew for each shot or listed in full for an exact
result. Any other channel becomes a unitary on spare qubits.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qcore.circuits import Angle, Channel, Gate, Operation, Parameter, Reset, Snapshot
from qcore.circuits.matrices import pauli
from qcore.devices.job import Job
from qcore.devices.samples import to_bits
from qcore.lowering.gateset import NEGLIGIBLE, dense, fixed
from qcore.lowering.measurement import must_defer
from qcore.lowering.step import (
    Step,
    bounded,
    fresh,
    lacks_feature,
    require_room,
    room,
    usable_features,
    with_circuit,
)

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler
    from qcore.noise import NoiseChannel

# An exact result lists at most this many trajectories; where spare qubits can be reset, fewer.
_MOST_LISTED = 2**16
_MOST_LISTED_WITH_RESET = 2**8


class _Mixture(NamedTuple):
    """Outcome i has the chance `chances[i]`, and sets the channel's switches to `settings[i]`."""

    chances: np.ndarray
    settings: np.ndarray
    switch: Angle | None


class _Unravelled(NamedTuple):
    """A circuit in which the parameter `name` switches the gates of each mixture, in order."""

    circuit: Snapshot
    name: str
    mixtures: list[_Mixture]

    @property
    def switch_count(self) -> int:
        return sum(mixture.settings.shape[1] for mixture in self.mixtures)

    def trajectories(self, job: Job, rows: np.ndarray, outcomes: np.ndarray) -> Job:
        """The job whose row i is row `rows[i]`, with outcome `outcomes[i, c]` of each channel c."""
        part = job.select(rows)
        columns = [
            mixture.settings[picks] * (mixture.switch.evaluate(part.values)[:, None] if mixture.switch else 1)
            for mixture, picks in zip(self.mixtures, outcomes.T)
        ]
        return with_circuit(part, self.circuit, {self.name: np.hstack(columns)})


def replace_noise(device: Sampler, job: Job) -> Step | None:
    """Stand in for each channel that the device cannot apply."""
    capabilities = device.capabilities
    if "noise" not in job.circuit.features:
        return None
    features = usable_features(capabilities, job)
    widest = min(capabilities.max_channel_qubits or math.inf, 2 if capabilities.coupling else math.inf)
    mixtures, others = _channels_to_replace(
        job.circuit, widest if "noise" in features else 0, must_defer(capabilities, job)
    )
    if others:
        return _dilate(device, job, others)
    if not mixtures:
        return None
    unravelled = _unravelled(job.circuit, mixtures)
    if job.shots is not None:
        return _sampled(job, job.shots, unravelled, device.rng)
    count = math.prod(len(mixture.chances) for mixture in unravelled.mixtures)
    if count > _MOST_LISTED_WITH_RESET and "reset" in features and job.circuit.width < room(capabilities):
        return _dilate(device, job, mixtures)
    if count > _MOST_LISTED:
        reason = (
            f"An exact result would sum 2^{math.log2(count):.0f} trajectories, past the limit of "
            f"{_MOST_LISTED:,}. Pass shots= to sample them."
        )
        raise lacks_feature(device, job, "noise", reason)
    return _listed(job, count, unravelled)


@lru_cache(maxsize=64)
def _channels_to_replace(
    circuit: Snapshot, widest: float, conditioned: bool
) -> tuple[frozenset[int], frozenset[int]]:
    """The positions of the channels that must go: the mixtures of unitaries, and the others."""
    channels = {
        position: op.noise
        for position, op in enumerate(circuit)
        if isinstance(op, Channel) and (len(op.targets) > widest or (conditioned and op.condition))
    }
    others = frozenset(position for position, noise in channels.items() if noise.mixture is None)
    return frozenset(channels) - others, others


def _sampled(job: Job, shots: int, unravelled: _Unravelled, rng: np.random.Generator) -> Step:
    """Each shot draws its own trajectory. Equal ones share a row, and rows of equal shots a job."""
    if parts := bounded(job, shots * (1 + unravelled.switch_count)):
        return parts
    draws = np.empty((job.rows * shots, 1 + len(unravelled.mixtures)), dtype=np.uint32)
    draws[:, 0] = np.arange(job.rows).repeat(shots)
    for column, mixture in enumerate(unravelled.mixtures, 1):
        draws[:, column] = rng.choice(len(mixture.chances), len(draws), p=mixture.chances)
    whole_rows = draws.view(f"V{draws[0].nbytes}").ravel()
    _, kinds, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    order = np.lexsort((kinds, counts[kinds]))
    sizes, totals = np.unique(counts[kinds], return_counts=True)
    jobs = []
    for size, places in zip(sizes.tolist(), np.split(order, totals.cumsum())):
        distinct = draws[places[::size]]
        jobs.append(unravelled.trajectories(job, distinct[:, 0], distinct[:, 1:])._replace(shots=size))

    def in_drawn_order(*results: np.ndarray) -> np.ndarray:
        bits = np.empty((len(order), *job.readout.shape), dtype=np.int8)
        bits[order] = np.concatenate([result.reshape(-1, *job.readout.shape) for result in results])
        return bits.reshape(job.rows, shots, -1)

    return Step(jobs, in_drawn_order)


def _listed(job: Job, count: int, unravelled: _Unravelled) -> Step:
    """Every trajectory as a row, weighted by its chance."""
    size = (
        math.prod(job.readout.shape) + unravelled.switch_count + sum(v.shape[1] for v in job.values.values())
    )
    if parts := bounded(job, count * size):
        return parts
    outcomes, weights = np.zeros((1, 0), dtype=int), np.ones(1)
    for mixture in unravelled.mixtures:
        earlier, picks = np.divmod(np.arange(len(weights) * len(mixture.chances)), len(mixture.chances))
        outcomes = np.column_stack([outcomes[earlier], picks])
        weights = weights[earlier] * mixture.chances[picks]
    listed = unravelled.trajectories(job, np.arange(job.rows).repeat(count), np.tile(outcomes, (job.rows, 1)))
    shape = (job.rows, *job.readout.shape)
    return Step([listed], lambda results: (weights @ results.reshape(job.rows, count, -1)).reshape(shape))


@lru_cache(maxsize=64)
def _unravelled(circuit: Snapshot, positions: frozenset[int]) -> _Unravelled:
    channels = {at: op for at, op in enumerate(circuit) if isinstance(op, Channel) and at in positions}
    name = fresh("noise", circuit.parameters)
    switches = iter(Parameter(name, sum(len(_as_gates(op.noise)[0]) for op in channels.values())))
    operations: list[Operation] = []
    mixtures = []
    for position, op in enumerate(circuit):
        if position not in channels:
            operations.append(op)
            continue
        gates, mixture = _as_gates(channels[position].noise)
        operations += [
            replace(g.moved(op.targets), condition=op.condition, switch=next(switches)) for g in gates
        ]
        mixtures.append(mixture._replace(switch=op.switch))
    return _Unravelled(circuit.rewritten(operations), name, mixtures)


@lru_cache(maxsize=256)
def _as_gates(noise: NoiseChannel) -> tuple[list[Gate], _Mixture]:
    """The gates on qubits 0, 1, … of which each outcome switches on some. Pauli errors share X and Z."""
    assert noise.mixture is not None
    chances, unitaries = noise.mixture
    outcomes = [_factors(unitary, noise.width) for unitary in unitaries]
    gates = list(dict.fromkeys(gate for factors in outcomes for gate in factors))
    settings = np.array([[gate in factors for gate in gates] for factors in outcomes], dtype=float)
    return gates, _Mixture(chances / chances.sum(), settings, None)


def _factors(unitary: np.ndarray, width: int) -> list[Gate]:
    """A Pauli string as X and Z gates, in any order and up to a phase; anything else as one gate."""
    mask = int(np.abs(unitary[:, 0]).argmax())
    singles = 1 << np.arange(width)[::-1]
    flips = to_bits(np.array(mask), width)
    signs = (unitary[singles ^ mask, singles] / unitary[mask, 0]).real < 0
    guess = pauli("".join("IXZY"[flip + 2 * sign] for flip, sign in zip(flips, signs)))
    if np.abs(unitary - guess * unitary[mask, 0] / guess[mask, 0]).max() > NEGLIGIBLE:
        return [dense(unitary, *range(width))]
    return [fixed(kind, q) for kind, acts in (("x", flips), ("z", signs)) for q in range(width) if acts[q]]


def _dilate(device: Sampler, job: Job, positions: frozenset[int]) -> Step:
    features = usable_features(device.capabilities, job)
    can_reset = "reset" in features or "noise" in features or {"measurement", "conditions"} <= features
    circuit = _dilated(job.circuit, positions, can_reset)
    require_room(device, job, circuit.width, "noise")
    return Step([job._replace(circuit=circuit)])


@lru_cache(maxsize=64)
def _dilated(circuit: Snapshot, positions: frozenset[int], can_reset: bool) -> Snapshot:
    """Stinespring's dilation: spare qubits note which Kraus operator acted, and are never read."""
    operations: list[Operation] = []
    width = circuit.width
    for position, op in enumerate(circuit):
        if position not in positions or not isinstance(op, Channel):
            operations.append(op)
            continue
        first = circuit.width if can_reset else width
        spares = range(first, first + (len(op.noise.operators) - 1).bit_length())
        operations += [Reset(targets=(spare,)) for spare in spares if spare < width]
        gate = dense(_completed(op.noise.operators, len(spares)), *spares, *op.targets)
        operations.append(replace(gate, condition=op.condition, switch=op.switch))
        width = max(width, spares.stop)
    return Snapshot(width, operations, circuit.keys)


def _completed(operators: np.ndarray, spares: int) -> np.ndarray:
    """A unitary whose first columns are the operators, stacked."""
    count, size, _ = operators.shape
    stacked = np.pad(operators, ((0, 2**spares - count), (0, 0), (0, 0))).reshape(-1, size)
    return np.hstack([stacked, np.linalg.qr(stacked, mode="complete")[0][:, size:]])
