"""The built-in Hamiltonians, and the choice of one or of the user's."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qcore import InputError, PauliSum
from qcore.data import load_graph, load_hamiltonian
from qcore.polynomials import Polynomial

from .options import Options

HYDROGEN_SOURCE = (
    "H₂ in the STO-3G basis at 0.7414 Å, under the Jordan–Wigner map, in hartree and with the nuclei's "
    "repulsion. The coefficients are those of FermiLib, OpenFermion's forerunner "
    "(github.com/ProjectQ-Framework/FermiLib, src/fermilib/utils/_unitary_cc_test.py), "
    "which gives the ground energy as −1.13727017463."
)
_HYDROGEN = {
    "IIII": -0.0988639735178,
    "ZIII IZII": 0.171197748533,
    "IIZI IIIZ": -0.222785928901,
    "ZZII": 0.168622191433,
    "ZIZI IZIZ": 0.120544821866,
    "ZIIZ IZZI": 0.165867023964,
    "IIZZ": 0.174348441706,
    "XYYX YXXY": 0.0453222020986,
    "XXYY YYXX": -0.0453222020986,
}


@dataclass(frozen=True)
class Problem:
    """A Hamiltonian on `width` qubits, and where it comes from."""

    hamiltonian: PauliSum
    width: int
    source: str

    @property
    def locality(self) -> int | None:
        """For a diagonal Hamiltonian, the degree of its polynomial."""
        strings = self.hamiltonian.terms
        return None if any(p != "Z" for string in strings for _, p in string) else max(map(len, strings))

    def energies(self, bits: np.ndarray) -> np.ndarray:
        """For a diagonal Hamiltonian, the energy of each row of bits."""
        signs, terms = 1 - 2 * bits, self.hamiltonian.terms.items()
        return sum(
            (c.real * signs[:, [q for q, _ in string]].prod(axis=1) for string, c in terms),
            np.zeros(len(bits)),
        )


def hydrogen() -> PauliSum:
    """The hydrogen molecule on four qubits: see `HYDROGEN_SOURCE`."""
    return PauliSum.from_labels({label: c for labels, c in _HYDROGEN.items() for label in labels.split()})


def maxcut(edges: Iterable[Sequence[float]]) -> Polynomial:
    """Minus the weight of the cut, for edges (i, j) or (i, j, weight)."""
    terms: dict[tuple[float, ...], float] = defaultdict(float)
    for first, second, *rest in edges:
        weight = rest[0] if rest else 1.0
        terms[(first,)] -= weight
        terms[(second,)] -= weight
        terms[first, second] += 2 * weight
    return Polynomial(terms)


def spin_chain(size: int, field: float = 1.0) -> PauliSum:
    """The transverse-field Ising chain with open ends: −Σ ZᵢZᵢ₊₁ − field·Σ Xᵢ."""
    bonds = PauliSum({((i, "Z"), (j, "Z")): 1.0 for i, j in itertools.pairwise(range(size))})
    return -bonds - field * PauliSum({((qubit, "X"),): 1.0 for qubit in range(size)})


def choose(options: Options, data: Path | None) -> Problem:
    """The problem that the options and the user's file describe."""
    if data and options.problem not in (None, "maxcut"):
        raise InputError(f"{options.problem} is built in, so it takes no --data.")
    if options.qubits and (data or options.problem in (None, "hydrogen")):
        raise InputError("--qubits sizes the built-in maxcut and spin-chain; this problem has its own width.")
    if options.problem == "maxcut":
        edges = load_graph(data) if data else _ring_with_chords(options.qubits or 10)
        cut, graph = maxcut(edges), data.name if data else "a ring with random chords"
        return Problem(
            cut.paulis(), cut.size, f"MaxCut of {graph}, {len(edges)} edges. The energy is minus the cut."
        )
    if options.problem == "spin-chain":
        size, field = options.qubits or 6, 1.0 if options.field is None else options.field
        return Problem(
            spin_chain(size, field), size, f"An open Ising chain in a transverse field of {field:g}."
        )
    if data:
        return Problem(*load_hamiltonian(data, reverse=options.reverse_labels), f"Read from {data.name}.")
    return Problem(hydrogen(), 4, HYDROGEN_SOURCE)


def _ring_with_chords(size: int) -> list[tuple[int, int, float]]:
    """The same graph whatever the run's seed, so that runs can be compared."""
    order = np.random.default_rng(size).permutation(size).tolist()
    pairs = [*((node, (node + 1) % size) for node in range(size)), *zip(order[::2], order[1::2])]
    return [(i, j, 1.0) for i, j in sorted({(min(pair), max(pair)) for pair in pairs})]
