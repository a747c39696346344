"""Zero-noise extrapolation (Temme, Bravyi and Gambetta, PRL 119, 180509, 2017), by folding each gate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from qcore import checks
from qcore.circuits import Channel, Circuit, Gate, Operation, Snapshot, matrices
from qcore.devices.job import Job
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import layers
from qcore.errors import InputError
from qcore.mitigation.base import Mitigated, Term
from qcore.noise import Noisy


def fold(circuit: Circuit, scale: int) -> Snapshot:
    """The same computation with an odd `scale` times the noise: G becomes G G† G …, and channels repeat."""
    return _folded(circuit.snapshot(), _odd(scale))


def _odd(scale: int) -> int:
    if checks.integer(scale, "A noise scale", minimum=1) % 2 == 0:
        raise InputError(f"A noise scale must be odd, as gates are folded in pairs, not {scale}.")
    return int(scale)


@lru_cache(maxsize=64)
def _folded(circuit: Snapshot, scale: int) -> Snapshot:
    operations: list[Operation] = []
    for operation in circuit:
        if isinstance(operation, Gate):
            operations += [operation, *[operation.inverse(), operation] * (scale // 2)]
        else:
            operations += [operation] * (scale if isinstance(operation, Channel) else 1)
    return circuit.rewritten(operations)


def _require_even_noise(device: Noisy, circuit: Snapshot) -> None:
    """Folding multiplies a gate's noise by the scale only if its inverse is as noisy."""
    for gate in {op for op in circuit if isinstance(op, Gate) and op.kind in matrices.INVERSES}:
        if len(device.channels(gate)) != len(device.channels(inverse := gate.inverse())):
            raise InputError(
                f"The noise model treats {gate.name!r} unlike its inverse {inverse.name!r}, "
                "so folding would not scale its noise. Name both gates in the model's rules."
            )


class Extrapolated(Mitigated):
    """Runs each circuit at several `scales` of its noise, and reads a fitted polynomial at zero.

    By default the polynomial passes through all of them. A lower `degree` has more bias and less variance.
    """

    def __init__(self, device: Sampler, scales: Sequence[int] = (1, 3, 5), degree: int | None = None) -> None:
        super().__init__(device)
        self.scales = sorted(set(map(_odd, scales)))
        degree = len(self.scales) - 1 if degree is None else checks.integer(degree, "The degree")
        if not 0 < degree < len(self.scales):
            raise InputError(
                f"The degree must be at least 1, and below the number of scales in {self.scales}."
            )
        # In powers of the scale, the fit loses all its digits by about ten scales.
        low, high = self.scales[0], self.scales[-1]
        basis = chebvander((2 * np.array([0, *self.scales]) - low - high) / (high - low), degree)
        self.weights = basis[0] @ np.linalg.pinv(basis[1:])

    def terms(self, job: Job) -> list[Term]:
        for layer in layers(self.inner):
            if isinstance(layer, Noisy):
                _require_even_noise(layer, job.circuit)
        circuits = (_folded(job.circuit, scale) for scale in self.scales)
        return [
            Term(job._replace(circuit=circuit), weight) for circuit, weight in zip(circuits, self.weights)
        ]
