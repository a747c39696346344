"""The device `qsim`. Gates go to qsim's compiled module as matrices, with no Cirq circuit in between."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from qsimcirq import QSimOptions, qsim

from qcore import PauliSum, checks, lowering
from qcore.backend import (
    Bits,
    Channel,
    Constant,
    Expectations,
    Gate,
    Job,
    Measure,
    Operation,
    Snapshot,
    to_bits,
)
from qcore.lowering.simulators import Simulators, initial_state
from qcore.noise import AmplitudeDamping, NoiseChannel
from qcore_cirq import QSIM
from qcore_cirq.tables import Table, flat, places

_MOST_TARGETS = 4
# From this width on, a pass over the state costs more than the fusing of wider gates.
_WIDE = 15
# Tables of signs for more strings than this could outgrow the state.
_MOST_SIGNS = 512
_RESET = AmplitudeDamping(1.0)
_PAULIS = {"X": qsim.kX, "Y": qsim.kY, "Z": qsim.kZ}


class Qsim(Simulators):
    """qsim, in single precision, on so many `threads`."""

    capabilities = QSIM
    trajectory_features = frozenset({"noise", "measurement", "reset"})
    # On a density matrix a channel is a matrix of twice its width, and qsim's widest has six qubits.
    widest_channel = 3

    def __init__(self, *, seed: int | None = None, shots: int | None = None, threads: int = 1) -> None:
        super().__init__(seed=seed, shots=shots)
        self._threads = checks.integer(threads, "threads", minimum=1)

    def pure_readouts(self, job: Job) -> Collection[str]:
        if isinstance(job.readout, Expectations) and job.shots is None:
            is_pauli = all(isinstance(each, PauliSum) for each in job.readout.observables)
            return {"expectations" if is_pauli else "state"}
        # qsim's sampler takes no first state, and is the quicker only for a wide one.
        is_native = job.circuit.width >= _WIDE and "preparation" not in job.circuit.features
        return {"state", "samples"} if is_native else {"state"}

    def pure(self, job: Job) -> np.ndarray:
        width, readout = job.circuit.width, job.readout
        calls = self._calls(job, is_mixed=False)
        starts = (_start(initial_state(job, row)) for row in range(job.rows))
        if isinstance(readout, Expectations):
            if width >= _WIDE and (signs := _signs(readout, width)):
                finals = map(qsim.qsim_simulate_fullstate, calls, starts)
                return np.array([_diagonal_means(state, *signs) for state in finals])
            sums = [_pauli_sum(PauliSum.of(each), width) for each in readout.observables]
            return np.real([qsim.qsim_simulate_expectation_values(c, sums, s) for c, s in zip(calls, starts)])
        if isinstance(readout, Bits):
            checks.fits_memory(16 * 2**width, f"A state of {width} qubits")
            drawn = np.array([qsim.qsim_sample_final(call | self._seed(), job.shots) for call in calls])
            # qsim sorts its shots.
            return to_bits(self.rng.permuted(drawn, axis=1), width)[..., readout.qubits]
        states = [qsim.qsim_simulate_fullstate(call, start) for call, start in zip(calls, starts)]
        return np.array([state.view(np.complex64) for state in states], dtype=complex)

    def mixed(self, job: Job) -> Iterator[np.ndarray]:
        """qsim has only state vectors, so ρ is one of twice the width: its rows, then its columns."""
        for row, call in enumerate(self._calls(job, is_mixed=True)):
            vector = initial_state(job, row)
            start = _start(None if vector is None else np.outer(vector, vector.conj()))
            yield qsim.qsim_simulate_fullstate(call, start).view(np.complex64)

    def trajectories(self, job: Job) -> np.ndarray:
        assert isinstance(job.readout, Bits)
        assert job.shots is not None
        width, circuit = job.circuit.width, _narrowed(job.circuit)
        finals = [Measure(targets=(qubit,), key="") for qubit in job.readout.qubits]
        keys = [op.key for op in circuit if isinstance(op, Measure)]
        last = {key: column for column, key in enumerate(keys)}
        # A last column of zeros stands for the records that are never written.
        columns = [*range(len(keys), len(keys) + len(finals)), *(last.get(k, -1) for k in job.readout.keys)]
        calls = (
            self._options(width) | {"c": _noisy([*row, *finals], width)}
            for row in job._replace(circuit=circuit).circuits()
        )
        shots = [[[*qsim.qtrajectory_sample(c | self._seed()), 0] for _ in range(job.shots)] for c in calls]
        return np.array(shots, dtype=np.int8)[..., columns]

    def _calls(self, job: Job, is_mixed: bool) -> Iterator[dict[str, Any]]:
        """The options that run each row."""
        width = job.circuit.width * (2 if is_mixed else 1)
        varying = frozenset(name for name, data in job.values.items() if len(data) > 1)
        table, options = _table(job.circuit, varying, is_mixed), self._options(width)
        for matrices in table.matrices(job.values, job.rows):
            circuit = qsim.Circuit()
            circuit.num_qubits = width
            for time, (slot, targets, controls) in enumerate(table.entries):
                qsim.add_matrix_gate(time, targets, matrices[slot], circuit)
                if controls:
                    qsim.control_last_gate(controls, [1] * len(controls), circuit)
            yield options | {"c": circuit}

    def _options(self, width: int) -> dict[str, Any]:
        options = QSimOptions(max_fused_gate_size=3 if width >= _WIDE else 2, cpu_threads=self._threads)
        return options.as_dict() | {"s": 0}

    def _seed(self) -> dict[str, int]:
        return {"s": int(self.rng.integers(2**31))}


@lru_cache(maxsize=64)
def _narrowed(circuit: Snapshot) -> Snapshot:
    """The circuit with any gate decomposed that has more targets than qsim takes."""
    narrow = {op.name for op in circuit if len(op.targets) <= _MOST_TARGETS}
    basis = {"gphase", "unitary", "cx", "rx", "ry", "rz", "p"}
    return lowering.decompose(circuit, narrow | basis, max_matrix_qubits=_MOST_TARGETS)


@lru_cache(maxsize=64)
def _table(circuit: Snapshot, varying: frozenset[str], is_mixed: bool) -> Table:
    width, operations = circuit.width, _narrowed(circuit)
    if not is_mixed:
        return Table([op for op in operations if isinstance(op, Gate)], width, varying)
    gates: list[Gate] = []
    conjugated, columns = set(), range(width, 2 * width)
    for op in operations:
        if isinstance(op, Gate):
            conjugated.add(len(gates) + 1)
            gates += [op, op.moved(columns)]
        elif isinstance(op, Channel):
            both = np.sum([np.kron(operator, operator.conj()) for operator in op.noise.operators], axis=0)
            gates.append(Gate("unitary", op.targets + op.moved(columns).targets, unitary=Constant(both)))
    return Table(gates, 2 * width, varying, conjugated)


def _start(state: np.ndarray | None) -> Any:
    return 0 if state is None else flat(state[None])[0]


@lru_cache(maxsize=16)
def _signs(readout: Expectations, width: int) -> tuple[np.ndarray, ...]:
    """Each string's signs over the high and the low half of the qubits, and its weight in each observable.

    There are none unless all strings are of Zs, which qsim would read with one pass over the state each.
    """
    sums = [PauliSum.of(each).terms for each in readout.observables]
    strings = list(dict.fromkeys(string for terms in sums for string in terms))
    if not 1 < len(strings) <= _MOST_SIGNS or any(
        letter != "Z" for string in strings for _, letter in string
    ):
        return ()
    # The last bit of an index tells a real part from an imaginary one.
    masks = np.array([sum(1 << (width - qubit) for qubit, _ in string) for string in strings])
    split = width // 2
    high = np.bitwise_count(np.arange(2 ** (width + 1 - split))[:, None] & (masks >> split))
    low = np.bitwise_count(np.arange(2**split)[:, None] & masks)
    weights = np.real([[terms.get(string, 0) for terms in sums] for string in strings])
    return 1 - 2 * (high & 1).astype(np.float32), 1 - 2 * (low & 1).astype(np.float32), weights


def _diagonal_means(state: np.ndarray, high: np.ndarray, low: np.ndarray, weights: np.ndarray) -> np.ndarray:
    squares = np.square(state, out=state).reshape(len(high), len(low))
    return (high * (squares @ low)).sum(axis=0, dtype=np.float64) @ weights


def _pauli_sum(observable: PauliSum, width: int) -> tuple[list[Any], int]:
    strings = []
    for factors, weight in observable.terms.items():
        strings.append(string := qsim.OpString())
        string.weight = weight
        for qubit, letter in factors:
            qsim.add_gate_to_opstring(_PAULIS[letter], places([qubit], width), string)
    return strings, len(observable.qubits)


def _noisy(operations: Sequence[Operation], width: int) -> Any:
    table = Table([op for op in operations if isinstance(op, Gate)], width)
    circuit, entries, matrices = qsim.NoisyCircuit(), iter(table.entries), next(table.matrices({}, 1))
    circuit.num_qubits = width
    for time, op in enumerate(operations):
        if isinstance(op, Gate):
            slot, targets, controls = next(entries)
            qsim.add_matrix_gate_channel(time, targets, np.array(matrices[slot], np.float32), circuit)
            if controls:
                qsim.control_last_gate_channel(controls, [1] * len(controls), circuit)
        elif isinstance(op, Measure):
            qsim.add_gate_channel(qsim.kMeasurement, time, places(op.targets, width), {}, circuit)
        else:
            noise = op.noise if isinstance(op, Channel) else _RESET
            qsim.add_channel(time, places(op.targets, width), _branches(noise), circuit)
    return circuit


def _branches(noise: NoiseChannel) -> list[tuple[float, np.ndarray, bool]]:
    """Each operator with the least chance that it can have, and whether it is given as a unitary."""
    if noise.mixture is not None:
        return [(chance, matrix, True) for chance, matrix in zip(noise.mixture[0], flat(noise.mixture[1]))]
    floors = np.linalg.svdvals(noise.operators)[:, -1] ** 2
    return [(floor, matrix, False) for floor, matrix in zip(floors, flat(noise.operators))]
