"""Faults of gates, phases and angles."""

from dataclasses import replace

import numpy as np

from conformance.backends import ShotsOnly
from conformance.faults.making import broken, refuse, rewriting
from qcore.backend import (
    Angle,
    Expectations,
    Gate,
)


def is_kind(op, *kinds):
    return isinstance(op, Gate) and op.kind in kinds


def with_angles(op, change):
    if isinstance(op, Gate):
        return [replace(op, angles=tuple(Angle.of(float(change(float(angle)))) for angle in op.angles))]
    return None


@rewriting("gates/gphase")
def crashes_on_a_global_phase(op):
    return refuse() if is_kind(op, "gphase") else None


@rewriting("gates/gphase")
def drops_a_global_phase(op):
    return [] if is_kind(op, "gphase") else None


@broken("batches/symbolic-gates")
def crashes_on_a_symbolic_phase(job, right, device):
    return refuse() if any(is_kind(op, "gphase") and op.angles[0].terms for op in job.circuit) else right(job)


@rewriting("gates/rx", ShotsOnly)
def rx_is_a_power_of_x(op):
    if is_kind(op, "rx"):
        return [op, Gate(kind="gphase", targets=(), angles=(op.angles[0] / 2,)).controlled(*op.controls)]


@rewriting("gates/t", ShotsOnly)
def t_is_a_rotation(op):
    return [replace(op, kind="rz", angles=(Angle.of(np.pi / 4),))] if is_kind(op, "t") else None


@rewriting("gates/rz", ShotsOnly)
def crz_is_a_phase_shift(op):
    return [replace(op, kind="p")] if is_kind(op, "rz") else None


@rewriting("gates/ryy", ShotsOnly)
def ryy_turns_backwards(op):
    return [op.inverse()] if is_kind(op, "ryy") else None


@rewriting("gates/unitary", ShotsOnly)
def matrices_are_little_endian(op):
    return [replace(op, targets=op.targets[::-1])] if is_kind(op, "unitary") else None


@rewriting("gates/large-angles", ShotsOnly)
def reduces_angles_modulo_two_pi(op):
    return with_angles(op, lambda angle: np.fmod(angle, 2 * np.pi))


@broken("gates/large-angles", precision="single")
def rounds_large_angles_to_single(job, right, device):
    if job.values or job.circuit.features:
        return right(job)
    rounded = (with_angles(op, np.float32)[0] for op in job.circuit)
    return right(job._replace(circuit=job.circuit.rewritten(rounded)))


@broken("gates/h")
def single_precision_declared_double(job, right, device):
    result = right(job)
    return result.astype({"f": np.float32, "c": np.complex64}.get(result.dtype.kind, np.int8)).astype(
        result.dtype
    )


@broken("channels/placement", ShotsOnly)
def mixed_states_ignore_controls(job, right, device):
    if "noise" not in job.circuit.features:
        return right(job)
    bare = [replace(op, controls=()) if isinstance(op, Gate) else op for op in job.circuit]
    return right(job._replace(circuit=job.circuit.rewritten(bare)))


@broken("batches/parameter-names", ShotsOnly)
def tau_is_a_constant(job, right, device):
    values = {k: np.full_like(v, 2 * np.pi) if k == "tau" else v for k, v in job.values.items()}
    return right(job._replace(values=values))


@broken("batches/rows")
def transposes_batched_outputs(job, right, device):
    result = right(job)
    return result.T if isinstance(job.readout, Expectations) else result
