"""Capabilities that are declared, but not there."""

from dataclasses import replace

import numpy as np

from conformance.backends import Exact, ShotsOnly
from conformance.faults.making import BROKEN, broken, refuse
from qcore import UnsupportedError
from qcore.backend import (
    Capabilities,
    Channel,
    Snapshot,
)
from qcore_numpy import REFERENCE


@broken("limits/width", ShotsOnly, max_qubits=14, features=())
def narrower_than_declared(job, right, device):
    return right(job) if job.circuit.width < 14 else refuse()


@broken("limits/shot-counts", ShotsOnly, max_shots=5000)
def clips_shots_below_its_limit(job, right, device):
    return right(job._replace(shots=min(job.shots, 4096)))


@broken("gates/unitary", ShotsOnly, max_matrix_qubits=4)
def matrices_narrower_than_declared(job, right, device):
    return refuse() if any(len(op.targets) > 3 for op in job.circuit) else right(job)


@broken("limits/couplings", ShotsOnly, coupling=[(q, q + 1) for q in range(7)])
def lacks_a_declared_coupling(job, right, device):
    return refuse() if any(op.qubits == (7, 6) for op in job.circuit) else right(job)


@broken("readouts/run-itself", ShotsOnly)
def omits_the_axis_of_rows(job, right, device):
    return np.concatenate(right(job))


@broken("gates/swap", ShotsOnly)
def refuses_a_declared_gate(job, right, device):
    if any(op.name == "cswap" for op in job.circuit):
        raise UnsupportedError("No cswap here.")
    return right(job)


@broken("readouts/bit-order")
def declares_samples_but_has_none(job, right, device):
    return refuse() if job.shots else right(job)


@broken("dynamics/records", ShotsOnly)
def measures_only_at_the_end(job, right, device):
    return refuse() if "measurement" in job.circuit.features else right(job)


@broken("limits/own-gradients", gradients="adjoint")
def declares_gradients_but_has_none(job, right, device):
    return right(job)


def gradient_fault(case):
    """Register a fault that changes a device's right gradients."""

    def register(change):
        class Broken(Exact):
            capabilities = replace(REFERENCE, gradients="adjoint")

            def differentiate(self, job, names):
                return change(job, lambda job: Exact.differentiate(self, job, names))

        BROKEN[change.__name__] = Broken, case

    return register


@gradient_fault("gradients/rotation")
def zero_gradients(job, right):
    result, pullback = right(job)
    return result, lambda cotangent: pullback(0 * cotangent)


@gradient_fault("gradients/every-feature")
def gradients_ignore_noise(job, right):
    return right(
        job._replace(circuit=job.circuit.rewritten(o for o in job.circuit if not isinstance(o, Channel)))
    )


class DropsUndeclaredNoise(ShotsOnly):
    capabilities = Capabilities(max_qubits=4)

    def execute(self, job):
        kept = [op for op in job.circuit if not isinstance(op, Channel)]
        return super().execute(job._replace(circuit=Snapshot(job.circuit.width, kept, job.circuit.keys)))


BROKEN["drops_undeclared_noise"] = DropsUndeclaredNoise, "channels/mixture"
