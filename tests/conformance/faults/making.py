"""Ways to make a right backend wrong."""

from dataclasses import replace

import numpy as np

from conformance.backends import Exact, ShotsOnly

BROKEN = {}
"""By name: the class, and the case that must catch it."""


def broken(case, base=Exact, **declared):
    """Register `run(job, right, device)`, in which `right` answers a job correctly."""

    def register(fault):
        class Broken(base):
            capabilities = replace(base.capabilities, **declared)

            def run(self, job):
                return fault(job, super().run, self)

        BROKEN[fault.__name__] = Broken, case
        return fault

    return register


def rewriting(case, base=Exact):
    """Register a fault that turns each operation into a list of others, or returns None to keep it."""

    def register(change):
        def run(job, right, device):
            def answer(circuit):
                changed = [new for op in circuit for new in ([op] if change(op) is None else change(op))]
                return right(job._replace(circuit=circuit.rewritten(changed), values={}, rows=1))

            return np.concatenate([answer(circuit) for circuit in job.circuits()])

        run.__name__ = change.__name__
        return broken(case, base)(run)

    return register


def shots_fault(case):
    """Register a fault that changes a device's right shots."""

    def register(change):
        def run(job, right, device):
            return change(right(job), device)

        run.__name__ = change.__name__
        return broken(case, ShotsOnly)(run)

    return register


def refuse():
    raise ValueError("The SDK cannot do this.")
