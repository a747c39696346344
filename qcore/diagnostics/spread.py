"""How a circuit's random states compare with Haar-random ones: expressibility and entanglement."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qcore import checks
from qcore.circuits import Circuit
from qcore.errors import InputError

from .states import Device, Seed, chunks, random_states

_FOURIER = np.exp(2j * np.pi / 3 * np.outer(range(3), range(3)))
# Back to coefficients, where |01⟩ + |10⟩ has the norm √2.
_INVERSE = _FOURIER.conj() / 3 / np.sqrt([1, 2, 1])


def fidelities(
    circuit: Circuit,
    device: Device = "numpy",
    *,
    data: Mapping[str, Any] | None = None,
    pairs: int = 5000,
    seed: Seed = None,
) -> np.ndarray:
    """|⟨ψ|φ⟩|² for pairs of the circuit's states at `random_values`."""
    count = checks.integer(pairs, "pairs", minimum=1)
    groups = random_states(circuit, device, count, 2, data, seed, "Expressibility")
    return np.concatenate([abs(np.vecdot(states[:, 0], states[:, 1])) ** 2 for states in groups])


def haar_log_masses(qubits: int, bins: int | None = None) -> np.ndarray:
    """The log of the chance that two Haar-random states have a fidelity in each of `bins` equal bins.

    The default is the literature's 75 up to 8 qubits. Past that it is 2ⁿ, or one bin would hold them all.
    """
    states = 2 ** checks.integer(qubits, "qubits", minimum=1)
    bins = (75 if qubits <= 8 else states) if bins is None else checks.integer(bins, "bins", minimum=2)
    checks.fits_memory(32 * bins, "The histogram of fidelities")
    power, left = states - 1.0, np.arange(bins, 0, -1)
    return power * np.log(left / bins) + np.log1p(-((1 - 1 / left) ** power))


def haar_divergence(fidelities: ArrayLike, qubits: int, bins: int | None = None) -> float:
    """KL(the histogram of `fidelities` ‖ that of Haar-random states), in nats."""
    haar, values = haar_log_masses(qubits, bins), checks.array(fidelities, "The fidelities")
    if not values.size or values.min() < 0 or values.max() > 1 + checks.TOLERANCE:
        raise InputError("Fidelities are one or more numbers from 0 to 1.")
    shares = np.histogram(values.clip(max=1), len(haar), (0, 1))[0] / values.size
    seen = shares > 0
    return float(shares[seen] @ (np.log(shares[seen]) - haar[seen]))


def expressibility(
    circuit: Circuit, device: Device = "numpy", *, bins: int | None = None, **settings: Any
) -> float:
    """The `haar_divergence` of the circuit's `fidelities` (Sim et al., 2019). Less is more expressive."""
    return haar_divergence(fidelities(circuit, device, **settings), circuit.width, bins)


def concentratable_entanglement(states: ArrayLike) -> Any:
    """1 − 2⁻ⁿ Σ Tr ρₛ² over all subsets s of the qubits (Beckey et al., 2021), for vectors (…, 2ⁿ).

    The mean purity is the squared norm of the part of ψ⊗ψ that is symmetric in each qubit's two copies.
    That part is the square of ψ read as a polynomial, so a Fourier transform gives it in n·3ⁿ steps.
    """
    vectors = checks.array(states, "The states", real=False)
    size = vectors.shape[-1] if vectors.ndim else 0
    if size < 2 or size & (size - 1):
        raise InputError(f"A state has 2, 4, 8, … amplitudes along its last axis, not shape {vectors.shape}.")
    qubits, flat = size.bit_length() - 1, checks.unit_vectors(vectors, "A state").reshape(-1, size)
    checks.fits_memory(64 * 3**qubits, f"The concentratable entanglement of {qubits} qubits")

    def on_each_qubit(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        def turned(table: np.ndarray, _: int) -> np.ndarray:
            return table.reshape(len(matrix), -1).T @ matrix

        return reduce(turned, range(qubits), rows.T).reshape(len(rows), -1)

    purities = np.empty(len(flat))
    for span in chunks(len(flat), 16 * 3**qubits):  # Small enough to stay in cache.
        symmetric = on_each_qubit(_INVERSE, on_each_qubit(_FOURIER[:2], flat[span]) ** 2)
        purities[span] = np.vecdot(symmetric, symmetric).real
    return np.maximum(1 - purities, 0).reshape(vectors.shape[:-1])[()]


def entanglements(
    circuit: Circuit,
    device: Device = "numpy",
    *,
    data: Mapping[str, Any] | None = None,
    draws: int = 1000,
    seed: Seed = None,
) -> np.ndarray:
    """The `concentratable_entanglement` of each of `draws` states at `random_values`."""
    count = checks.integer(draws, "draws", minimum=1)
    groups = random_states(circuit, device, count, 1, data, seed, "Concentratable entanglement")
    return np.concatenate([concentratable_entanglement(states[:, 0]) for states in groups])


def haar_entanglement(qubits: int) -> float:
    """The mean concentratable entanglement of Haar-random states."""
    return 1 - 2 * 3**qubits / (2**qubits * (2**qubits + 1))
