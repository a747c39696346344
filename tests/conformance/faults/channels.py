"""Faults of noise."""

from dataclasses import replace

from conformance.backends import ShotsOnly
from conformance.faults.making import broken, refuse, rewriting
from qcore import noise
from qcore.backend import (
    Channel,
    Constant,
    Gate,
)
from qcore_numpy.reference import simulate


def has_noise(op, kind):
    return isinstance(op, Channel) and type(op.noise) is kind


@rewriting("channels/bit-flip", ShotsOnly)
def ignores_noise(op):
    return [] if isinstance(op, Channel) else None


@rewriting("channels/depolarizing", ShotsOnly)
def depolarizes_towards_the_identity(op):
    if has_noise(op, noise.Depolarizing):
        return [replace(op, noise=noise.Depolarizing(op.noise.p * (1 - 4**-op.noise.width), op.noise.width))]


@rewriting("channels/joint", ShotsOnly)
def depolarizes_a_pair_one_by_one(op):
    if has_noise(op, noise.Depolarizing):
        return [replace(op, noise=noise.Depolarizing(op.noise.p), targets=(q,)) for q in op.targets]


@rewriting("channels/bit-flip", ShotsOnly)
def crashes_on_a_likely_flip(op):
    return refuse() if has_noise(op, noise.BitFlip) and op.noise.p > 0.5 else None


@rewriting("channels/phase-damping", ShotsOnly)
def phase_damping_is_a_phase_flip(op):
    if has_noise(op, noise.PhaseDamping):
        return [replace(op, noise=noise.PhaseFlip(op.noise.gamma / 2))]


@rewriting("channels/generalized-damping", ShotsOnly)
def swaps_the_arguments_of_damping(op):
    if has_noise(op, kind := noise.GeneralizedAmplitudeDamping):
        return [replace(op, noise=kind(1 - op.noise.excited, 1 - op.noise.gamma))]


@rewriting("channels/joint", ShotsOnly)
def sorts_the_qubits_of_a_channel(op):
    return [replace(op, targets=tuple(sorted(op.targets)))] if isinstance(op, Channel) else None


@broken("channels/placement", ShotsOnly)
def noise_hits_idle_qubits(job, right, device):
    def spread(op):
        everywhere = isinstance(op, Channel) and op.noise.width == 1
        return [replace(op, targets=(q,)) for q in range(job.circuit.width)] if everywhere else [op]

    return right(job._replace(circuit=job.circuit.rewritten(new for op in job.circuit for new in spread(op))))


def one_trajectory(job, rng):
    def drawn(op):
        if not isinstance(op, Channel) or op.noise.mixture is None:
            return op
        chances, unitaries = op.noise.mixture
        return Gate(kind="unitary", targets=op.targets, unitary=Constant(rng.choice(unitaries, p=chances)))

    return job._replace(circuit=job.circuit.rewritten(map(drawn, job.circuit)))


@broken("channels/mixture")
def one_trajectory_for_an_exact_request(job, right, device):
    return right(job if job.shots else one_trajectory(job, device.rng))


@broken("channels/mixture", ShotsOnly)
def one_trajectory_for_all_shots(job, right, device):
    return right(one_trajectory(job, device.rng))


@broken("dynamics/collapse")
def collapses_at_random_for_an_exact_request(job, right, device):
    if job.shots or "measurement" not in job.circuit.features or job.rows > 1:
        return right(job)
    branches = simulate(next(job.circuits()), job.circuit.keys)
    branch = branches[device.rng.integers(len(branches))]
    return device._read([branch], job.readout, None)[None] / branch.probabilities([])
