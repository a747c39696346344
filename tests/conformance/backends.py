"""Right backends."""

from dataclasses import replace

import numpy as np

from qcore.backend import (
    Bits,
    draw,
    to_numbers,
)
from qcore_numpy import REFERENCE
from qcore_numpy.reference import Reference, simulate


class Exact(Reference):
    """Right, and quick on a second run because it remembers what is not random."""

    known = {}  # noqa: RUF012

    def run(self, job):
        keys = job.readout.keys if isinstance(job.readout, Bits) else ()
        key = (job.circuit, job.readout, job.rows, *((k, v.tobytes()) for k, v in job.values.items()))
        if key not in self.known:
            rows = [simulate(circuit, keys) for circuit in job.circuits()]
            self.known[key] = np.array([self._exactly(branches, job.readout) for branches in rows])
        found = self.known[key]
        return draw(found, job.shots, self.rng) if isinstance(job.readout, Bits) else found.copy()

    def _exactly(self, branches, readout):
        if not isinstance(readout, Bits):
            return self._read(branches, readout, None)
        joint = np.zeros((2 ** len(readout.qubits), 2 ** len(readout.keys)))
        for branch in branches:
            record = np.array([branch.record.get(key, 0) for key in readout.keys], dtype=int)
            joint[:, to_numbers(record)] += branch.probabilities(readout.qubits)
        return joint.ravel()


class ShotsOnly(Exact):
    capabilities = replace(REFERENCE, readouts={"samples"})
