"""Passes that leave out what a readout cannot see, and readouts that follow qubits to new places."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from qcore.circuits import Measure, Reset, Snapshot
from qcore.devices.job import Bits, Expectations, Job, Readout, State
from qcore.lowering.step import MIXING, Step, usable_features, with_circuit
from qcore.observables import Diagonal, Observable, PauliSum

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler


@lru_cache(maxsize=64)
def causal_cone(circuit: Snapshot, readout: Readout) -> frozenset[int]:
    """The positions of the operations that can change what is read."""
    if isinstance(readout, State):
        return frozenset(range(len(circuit)))
    live: set[int | str] = {*readout.qubits, *(readout.keys if isinstance(readout, Bits) else ())}
    cone = set()
    for position, op in reversed(list(enumerate(circuit))):
        if live.isdisjoint(op.qubits) and not (isinstance(op, Measure) and op.key in live):
            continue
        cone.add(position)
        live.update(op.qubits, (key for key, _ in op.condition))
        if not op.condition and op.switch is None and isinstance(op, Measure | Reset):
            live.discard(op.key if isinstance(op, Measure) else op.targets[0])
    return frozenset(cone)


def keep_to_cone(device: Sampler, job: Job) -> Step | None:
    """Noise and measurement are costly to stand in for, so first drop all that cannot matter."""
    if job.circuit.features & MIXING <= usable_features(device.capabilities, job):
        return None
    circuit = _cone_only(job.circuit, job.readout)
    return Step([with_circuit(job, circuit)]) if len(circuit) < len(job.circuit) else None


@lru_cache(maxsize=64)
def _cone_only(circuit: Snapshot, readout: Readout) -> Snapshot:
    return circuit.rewritten(
        circuit.operations[position] for position in sorted(causal_cone(circuit, readout))
    )


def drop_idle_qubits(device: Sampler, job: Job) -> Step | None:
    """Close the gaps that unread idle qubits leave. On a coupling map, routing does so."""
    if (
        device.capabilities.coupling is not None
        or (closed := _without_gaps(job.circuit, job.readout)) is None
    ):
        return None
    return Step([job._replace(circuit=closed[0], readout=closed[1])])


@lru_cache(maxsize=128)
def _without_gaps(circuit: Snapshot, readout: Readout) -> tuple[Snapshot, Readout] | None:
    narrow, places = compact(circuit, readout.qubits)
    return None if narrow.width == circuit.width else (narrow, _moved(readout, places))


@lru_cache(maxsize=64)
def compact(circuit: Snapshot, read: tuple[int, ...]) -> tuple[Snapshot, dict[int, int]]:
    """The circuit on just the qubits that are touched or read, and the new place of each."""
    places = {qubit: place for place, qubit in enumerate(in_use(circuit, read) or [circuit.width - 1])}
    if len(places) == circuit.width:
        return circuit, places
    return Snapshot(len(places), [op.moved(places) for op in circuit], circuit.keys), places


def in_use(circuit: Snapshot, read: tuple[int, ...]) -> tuple[int, ...]:
    """The qubits that are touched or read, in order."""
    return tuple(sorted({*read, *(qubit for op in circuit for qubit in op.qubits)}))


def following(job: Job, circuit: Snapshot, places: Mapping[int, int]) -> Step:
    """`job` on a circuit that leaves each qubit q at `places[q]`, and any other in |0⟩."""
    if not isinstance(job.readout, State):
        return Step([job._replace(circuit=circuit, readout=_moved(job.readout, places))])

    def own_part(states: np.ndarray) -> np.ndarray:
        indices = np.zeros(1, dtype=int)
        for qubit in job.readout.qubits:
            indices = np.add.outer(indices, [0, 1 << circuit.width - 1 - places[qubit]]).ravel()
        return states[:, indices]

    return Step([job._replace(circuit=circuit, readout=State(tuple(range(circuit.width))))], own_part)


def _moved(readout: Readout, places: Mapping[int, int]) -> Readout:
    if isinstance(readout, Expectations):
        return Expectations(tuple(_moved_observable(each, places) for each in readout.observables))
    qubits = tuple(places[qubit] for qubit in readout.qubits)
    return Bits(qubits, readout.keys) if isinstance(readout, Bits) else type(readout)(qubits)


def _moved_observable(observable: Observable, places: Mapping[int, int]) -> Observable:
    if isinstance(observable, Diagonal):
        return Diagonal(observable.values, [places[qubit] for qubit in observable.qubits])
    terms = observable.terms.items()
    return PauliSum({tuple(sorted((places[q], letter) for q, letter in s)): weight for s, weight in terms})
