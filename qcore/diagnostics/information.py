"""The quantum Fisher information matrix, and what its rank says of a circuit's depth."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qcore import blas, checks
from qcore.circuits import Circuit, Gate, Snapshot
from qcore.devices.job import Density, Job, State, bind
from qcore.devices.sampler import Sampler
from qcore.errors import InputError
from qcore.gradients.shifts import shift_rule
from qcore.lowering.step import with_circuit

from .states import Device, Seed, chunks, is_pure, opened, random_values
from .structure import Inputs, input_names, layers

_WHAT = "The Fisher matrix"
_MOST_DEPTHS = 24
# By the device's precision: the least eigenvalue of a Fisher matrix, and of a state, that is not rounding.
_CUTOFFS = {"double": 1e-10, "single": 1e-8}
_POPULATED = {"double": 1e-12, "single": 1e-5}


def fisher(
    circuit: Circuit, values: Mapping[str, Any], device: Device = "numpy", *, inputs: Inputs = None
) -> np.ndarray:
    """F = 4 Re(⟨∂ᵢψ|∂ⱼψ⟩ − ⟨∂ᵢψ|ψ⟩⟨ψ|∂ⱼψ⟩), with shape (…, weights, weights).

    The weights are the elements of all parameters but `inputs` (default: "x"), flattened in the order of
    `circuit.parameters`. The leading axes of the values broadcast to a batch. A mixed state gets the
    general form, from symmetric logarithmic derivatives.
    """
    names = _weights(circuit, input_names(circuit, inputs))
    size = sum(circuit.parameters[name].size for name in names)
    job, batch = _job(circuit.snapshot(), values)
    checks.fits_memory(16 * job.rows * size**2, _WHAT)
    parts = [_gram(root) for root in _roots(job, names, opened(device, _WHAT))]
    return np.concatenate([np.empty((0, size, size)), *parts]).reshape(*batch, size, size)


def mean_fisher(circuit: Snapshot, values: Mapping[str, Any], names: list[str], device: Device) -> np.ndarray:
    """The mean over a batch of the matrix for the weights `names`, in memory that does not grow with it."""
    job, _ = _job(circuit, values)
    roots = (np.hstack(list(root)) for root in _roots(job, names, opened(device, _WHAT)))
    return np.divide(sum(map(_gram, roots)), job.rows)


def fisher_rank(
    circuit: Circuit, values: Mapping[str, Any], device: Device = "numpy", *, inputs: Inputs = None
) -> Any:
    """How many eigenvalues of `fisher` exceed 10⁻¹⁰, or 10⁻⁸ in single precision, for each row of a batch."""
    names, device = _weights(circuit, input_names(circuit, inputs)), opened(device, _WHAT)
    job, batch = _job(circuit.snapshot(), values)
    ranks = []
    for root in _roots(job, names, device):
        smaller = _gram(root if root.shape[1] < root.shape[2] else root.mT)
        ranks += (np.linalg.eigvalsh(smaller) > _CUTOFFS[device.capabilities.precision]).sum(axis=1).tolist()
    return np.reshape(ranks, batch)[()]


@dataclass(frozen=True)
class Capacity:
    """The Fisher matrix's mean rank against depth.

    Attributes:
        depths: The numbers of layers that were tried, up to the whole circuit.
        weights: How many weights the circuit has up to each.
        ranks: The mean rank there.
        ceiling: The most that any rank can be: the dimension of the space of states.
        overparameterized_at: The depth from which further weights add no rank; None if it may still rise.
    """

    depths: tuple[int, ...]
    weights: tuple[int, ...]
    ranks: tuple[float, ...]
    ceiling: int
    overparameterized_at: int | None

    @property
    def safe_drop_rate(self) -> float:
        """The share of the weights that an over-parameterised circuit has to spare; otherwise 0."""
        return 0.0 if self.overparameterized_at is None else 1 - self.ranks[-1] / self.weights[-1]


def capacity(
    circuit: Circuit,
    device: Device = "numpy",
    *,
    data: Mapping[str, Any] | None = None,
    inputs: Inputs = None,
    starts: Iterable[int] | None = None,
    draws: int = 5,
    seed: Seed = None,
) -> Capacity:
    """The rank at `draws` random values, for the circuit cut off after each of its `layers`.

    The parameters in `data` are inputs too. Past 24 layers, 24 depths are tried, and the point of
    over-parameterisation is found between them by bisection.
    """
    fixed, device = input_names(circuit, inputs).union(data or ()), opened(device, _WHAT)
    values = random_values(circuit, checks.integer(draws, "draws", minimum=1), data, seed)
    _weights(circuit, fixed)
    spans, tried = layers(circuit, fixed, starts), dict[int, tuple[int, float]]()

    def rank(depth: int) -> float:
        if depth not in tried:
            part = circuit.snapshot().rewritten(circuit.operations[: spans[depth - 1].stop])
            angles = (angle for gate in part if isinstance(gate, Gate) for angle in gate.angles)
            used = {term[:2] for angle in angles for term in angle.terms if term[0].name not in fixed}
            ranks = fisher_rank(part, values, device, inputs=fixed & part.parameters.keys()) if used else 0
            tried[depth] = len(used), float(np.mean(ranks))
        return tried[depth][1]

    full = rank(len(spans)) - 0.5  # An eigenvalue at the cutoff moves a mean by less than this.
    for depth in np.linspace(1, len(spans), min(len(spans), _MOST_DEPTHS)).round():
        rank(int(depth))
    reached = bisect_left(range(len(spans) + 1), True, lo=1, key=lambda depth: rank(depth) > full)
    ceiling = 2 ** (circuit.width + 1) - 2 if is_pure(circuit, device) else 4**circuit.width - 1
    saturated = full + 1 > ceiling or tried[reached][0] < tried[len(spans)][0]
    weights, ranks = zip(*map(tried.__getitem__, sorted(tried)))
    return Capacity(tuple(sorted(tried)), weights, ranks, ceiling, reached if saturated else None)


def _gram(root: np.ndarray) -> np.ndarray:
    with blas.products(root.shape[-1] * root.shape[-2] ** 2):
        return root @ root.mT


def _weights(circuit: Circuit, inputs: Collection[str]) -> list[str]:
    if not (names := [name for name in circuit.parameters if name not in inputs]):
        raise InputError(
            "The circuit has no weights. diagnostics.parameterize makes some of constant angles."
        )
    return names


def _job(circuit: Snapshot, values: Mapping[Any, Any]) -> tuple[Job, tuple[int, ...]]:
    plain = {
        getattr(k, "name", k): v.numpy(force=True) if hasattr(v, "grad") else v for k, v in values.items()
    }
    return bind(circuit, State(tuple(range(circuit.width))), plain, None)


def _roots(job: Job, names: list[str], device: Sampler) -> Iterator[np.ndarray]:
    """For a few rows at a time, real matrices R with F = R Rᵀ.

    Shift rules give ∂ρ. For a pure state, ∂ρ|ψ⟩ is the part of ∂ψ across ψ, whatever phases a device adds.
    """
    from scipy.sparse import hstack

    pure = is_pure(job.circuit, device) and "state" in device.capabilities.readouts
    job = job if pure else job._replace(readout=Density(job.readout.qubits))
    rule = shift_rule(job.circuit, frozenset(names), False)
    terms = hstack([rule.terms[name] for name in names], format="csr")
    (probes, weights), size = terms.shape, 2 ** (job.circuit.width * (1 if pure else 2))
    checks.fits_memory(64 * weights * size, f"{_WHAT} of {weights} weights on {job.circuit.width} qubits")
    per_probe = size + rule.size + sum(value.shape[1] for value in job.values.values())

    for rows in chunks(job.rows, 8 * max(probes, weights) * per_probe):  # Small enough to stay in cache.
        part = job.select(rows)
        states = device.execute(part).astype(complex, copy=False)
        slopes = np.zeros((weights, part.rows * size), complex)
        for span in chunks(probes, part.rows * per_probe):
            probe, row = np.indices((span.stop - span.start, part.rows)).reshape(2, -1)
            shifted = with_circuit(
                part.select(row), rule.circuit, {rule.name: rule.offsets(probe + span.start)}
            )
            moved = device.execute(shifted).reshape(-1, *states.shape)
            if pure:
                moved = moved * np.vecdot(moved, states)[..., None]
            slopes += terms[span].T @ moved.reshape(len(moved), -1)
        slopes = slopes.reshape(weights, *states.shape)
        root = 2 * slopes if pure else _whitened(slopes, states, _POPULATED[device.capabilities.precision])
        yield np.ascontiguousarray(root.reshape(weights, part.rows, size).swapaxes(0, 1)).view(float)


def _whitened(slopes: np.ndarray, states: np.ndarray, least: float) -> np.ndarray:
    """⟨a|∂ρ|b⟩ √(2 / (λₐ + λᵦ)) in the eigenbasis of ρ."""
    populations, basis = np.linalg.eigh(states)
    sums = populations[:, :, None] + populations[:, None, :]
    return basis.conj().mT @ slopes @ basis * np.sqrt(2 / np.where(sums > least, sums, np.inf))
