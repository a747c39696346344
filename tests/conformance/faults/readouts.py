"""Faults of order, idle qubits, measurement and observables."""

from dataclasses import replace

import numpy as np

from conformance.backends import ShotsOnly
from conformance.faults.making import broken, refuse, rewriting, shots_fault
from qcore import Diagonal, PauliSum
from qcore.backend import (
    Bits,
    Constant,
    Density,
    Expectations,
    Gate,
    Measure,
    Prepare,
    Probabilities,
    Reset,
    State,
    draw,
    to_bits,
    to_numbers,
)


def reading(job, qubits):
    return job._replace(readout=replace(job.readout, qubits=tuple(qubits)))


@broken("readouts/subsets", ShotsOnly)
def returns_unmeasured_qubits(job, right, device):
    return right(reading(job, range(job.circuit.width)))


@broken("batches/rows", ShotsOnly)
def reverses_bits_in_batches(job, right, device):
    return right(job)[..., :: -1 if job.rows > 1 else 1]


@shots_fault("readouts/bit-order")
def little_endian_shots(bits, device):
    return bits[..., ::-1]


@broken("readouts/bit-order")
def little_endian_state(job, right, device):
    order = to_numbers(to_bits(np.arange(2**job.circuit.width), job.circuit.width)[:, ::-1])
    return right(job)[:, order] if isinstance(job.readout, State) else right(job)


@broken("readouts/idle-qubits", ShotsOnly)
def renumbers_around_idle_qubits(job, right, device):
    places = {q: i for i, q in enumerate(sorted({q for op in job.circuit for q in op.qubits}))}
    return right(job._replace(circuit=job.circuit.rewritten(op.moved(places) for op in job.circuit)))


@broken("readouts/idle-qubits")
def state_omits_idle_qubits(job, right, device):
    if not isinstance(job.readout, State):
        return right(job)
    used = {q for op in job.circuit for q in op.qubits}
    state = right(job).reshape(job.rows, *[2] * job.circuit.width)
    return state[:, *(slice(None) if q in used else 0 for q in job.readout.qubits)].reshape(job.rows, -1)


@broken("readouts/idle-qubits", ShotsOnly)
def crashes_on_empty_circuit(job, right, device):
    return right(job) if len(job.circuit) else refuse()


@broken("dynamics/records", ShotsOnly)
def sorts_records_by_name(job, right, device):
    return right(job._replace(readout=replace(job.readout, keys=tuple(sorted(job.readout.keys)))))


@broken("dynamics/records", ShotsOnly)
def inverts_records(job, right, device):
    bits = right(job)
    bits[..., len(job.readout.qubits) :] ^= 1
    return bits


@shots_fault("readouts/bit-order")
def as_wide_as_the_chip(bits, device):
    return np.pad(bits, [(0, 0), (0, 0), (0, max(0, 8 - bits.shape[-1]))])


@broken("readouts/subsets", ShotsOnly)
def sorts_columns(job, right, device):
    return right(reading(job, sorted(job.readout.qubits)))


@broken("limits/width", ShotsOnly)
def sorts_qubits_as_text(job, right, device):
    labels = sorted(range(job.circuit.width), key=str)
    return right(reading(job, [labels[q] for q in job.readout.qubits]))


@broken("readouts/subsets")
def cache_ignores_qubit_order(job, right, device):
    if not isinstance(job.readout, Probabilities) or job.values:
        return right(job)
    first = vars(device).setdefault("orders", {})
    return right(first.setdefault((job.circuit, frozenset(job.readout.qubits)), job))


@broken("batches/new-values", ShotsOnly)
def cache_ignores_values(job, right, device):
    first = vars(device).setdefault("values", {}).setdefault((job.circuit, job.rows), job.values)
    return right(job._replace(values=first))


@broken("readouts/one-qubit", ShotsOnly)
def crashes_on_one_qubit(job, right, device):
    return right(job) if job.circuit.width > 1 else refuse()


@shots_fault("readouts/bit-order")
def spins_for_bits(bits, device):
    return 1 - 2 * bits


@rewriting("dynamics/collapse")
def measurement_does_not_collapse(op):
    return [] if isinstance(op, Measure) else None


@rewriting("dynamics/reset", ShotsOnly)
def resets_by_summing_amplitudes(op):
    if isinstance(op, Reset):
        return [Gate(kind="unitary", targets=op.targets, unitary=Constant(np.array([[1, 1], [0, 0j]])))]


@rewriting("dynamics/conditions", ShotsOnly)
def conditions_always_wait_for_one(op):
    return [replace(op, condition=tuple((key, 1) for key, _ in op.condition))]


@rewriting("dynamics/guarded-operations")
def conditions_hold_only_gates(op):
    return None if isinstance(op, Gate) else [replace(op, condition=())]


@broken("dynamics/switches")
def ignores_switches(job, right, device):
    return right(job._replace(circuit=job.circuit.rewritten(replace(op, switch=None) for op in job.circuit)))


@rewriting("dynamics/preparation", ShotsOnly)
def prepares_the_conjugate(op):
    if isinstance(op, Prepare):
        return [replace(op, amplitudes=Constant(op.amplitudes.array.conj()))]


# Observables


def with_terms(job, change):
    if not isinstance(job.readout, Expectations):
        return job
    changed = [o if isinstance(o, Diagonal) else PauliSum(change(o.terms)) for o in job.readout.observables]
    return job._replace(readout=Expectations(tuple(changed)))


@broken("readouts/observables")
def skips_the_change_of_basis(job, right, device):
    return right(with_terms(job, lambda terms: {tuple((q, "Z") for q, _ in s): w for s, w in terms.items()}))


@broken("readouts/observables")
def crashes_on_the_identity(job, right, device):
    return right(with_terms(job, lambda terms: refuse() if set(terms) == {()} else terms))


@broken("readouts/observables")
def identity_terms_give_zero(job, right, device):
    return right(with_terms(job, lambda terms: {s: w for s, w in terms.items() if s}))


@broken("readouts/observables")
def drops_coefficients(job, right, device):
    return right(with_terms(job, lambda terms: dict.fromkeys(terms, 1.0)))


@broken("readouts/observables")
def complex_expectations(job, right, device):
    return right(job) + 0j if isinstance(job.readout, Expectations) else right(job)


@broken("gates/s")
def transposes_the_density_matrix(job, right, device):
    return right(job).conj() if isinstance(job.readout, Density) else right(job)


@broken("readouts/born-rule")
def samples_by_magnitude(job, right, device):
    if not isinstance(job.readout, Bits) or job.readout.keys:
        return right(job)
    chances = right(job._replace(readout=Probabilities(job.readout.qubits), shots=None))
    return draw(np.sqrt(chances), job.shots, device.rng)
