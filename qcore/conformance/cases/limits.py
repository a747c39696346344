"""Declared limits can be reached, and what lies beyond the device is refused."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qcore.circuits import GateCircuit, Parameter
from qcore.conformance.cases.gates import sample_gate
from qcore.conformance.cases.parts import MOST_QUBITS, MOST_ROWS, MOST_SHOTS, certain, named
from qcore.conformance.cases.requirements import require_refusal
from qcore.conformance.questions import Direct, Question
from qcore.conformance.report import Failure
from qcore.conformance.trial import REFUSALS, Case, Trial
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits, Probabilities
from qcore.devices.sampler import Sampler
from qcore.errors import InputError

# Past ten qubits, labels sorted as text fall out of order.
_WIDE = 11


def cases(capabilities: Capabilities) -> Iterator[Case]:
    yield from named(width, shot_counts, refusals)
    if capabilities.seeded and (capabilities.max_batch or np.inf) <= MOST_ROWS:
        yield from named(batch_size)
    if _pairs(capabilities) and {"samples", "probabilities"} & set(capabilities.readouts):
        yield from named(couplings)
    if capabilities.gradients == "adjoint":
        yield from named(own_gradients)


def width(trial: Trial) -> None:
    """A wide circuit keeps its order, up to the declared width where that is cheap."""
    capabilities = trial.capabilities
    limit = capabilities.max_qubits or _WIDE
    if capabilities.coupling is not None:
        limit = min(limit, len({qubit for pair in capabilities.coupling for qubit in pair}))
    may_be_mixed = "noise" in capabilities.features or "density" in capabilities.readouts
    size = limit if limit <= MOST_QUBITS and not may_be_mixed else min(limit, _WIDE)
    circuit, ones = GateCircuit(size), {1 % size, size - 1}
    for qubit in range(size):
        if qubit in ones:
            circuit.x(qubit)
        else:
            circuit.z(qubit)
    qubits, expected = tuple(range(size)), certain("".join(str(int(q in ones)) for q in range(size)))
    if capabilities.exact:
        trial.verify(trial.question(circuit, Probabilities(qubits)), expected)
    trial.verify(trial.question(circuit, Bits(qubits)), expected)


def _pairs(capabilities: Capabilities) -> list[tuple[int, int]]:
    pairs = itertools.permutations(range(_WIDE), 2) if capabilities.coupling else ()
    return [(first, second) for first, second in pairs if capabilities.couples(first, second)]


def couplings(trial: Trial) -> None:
    """Each declared pair of the first qubits takes a gate, whether or not routing would choose it."""
    capabilities, pairs = trial.capabilities, _pairs(trial.capabilities)
    names = sorted(capabilities.gates or ("cx", "ry"))
    gates = [sample_gate(kind := name.lstrip("c"), len(name) - len(kind), size=1) for name in names]
    turns, joins = ([gate for gate in gates if len(gate.qubits) == size] for size in (1, 2))
    qubits = tuple(sorted({qubit for pair in pairs for qubit in pair}))
    circuit = GateCircuit(qubits[-1] + 1)
    for pair, join in zip(pairs, itertools.cycle(joins)):
        circuit.append(*(turn.moved([qubit]) for qubit in pair for turn in turns))
        circuit.append(join.moved(dict(zip(join.qubits, pair))))
    if "probabilities" in capabilities.readouts:
        trial.verify(Direct(circuit.snapshot(), Probabilities(qubits)))
        return
    shots = min(
        trial.shots, capabilities.max_shots or trial.shots, capabilities.max_total_shots or trial.shots
    )
    trial.verify(Direct(circuit.snapshot(), Bits(qubits), {}, max(shots, capabilities.min_shots)))


def shot_counts(trial: Trial) -> None:
    """One shot, and one more than a task may hold, come back in full."""
    most = trial.capabilities.max_shots or trial.capabilities.max_total_shots
    for shots in (1, most + 1) if most and most <= MOST_SHOTS else (1,):
        trial.verify(Question(GateCircuit(1).x(0).snapshot(), Bits((0,)), {}, shots), certain("1"))


def batch_size(trial: Trial) -> None:
    """One row more than a task may hold."""
    flips = np.arange((trial.capabilities.max_batch or 0) + 1) % 3 == 1
    circuit = GateCircuit(1).rx(Parameter("x"), 0)
    question = trial.question(circuit, Probabilities((0,)), {"x": np.pi * flips})
    trial.verify(replace(question, shots=question.shots and 100), np.eye(2)[flips.astype(int)])


def refusals(trial: Trial) -> None:
    """Too many qubits, an exact request to a device that has only shots, and a value that is no number."""
    capabilities, turn = trial.capabilities, GateCircuit(1).rx(Parameter("x"), 0)
    _refused(trial, trial.question(turn, Probabilities((0,)), {"x": np.nan}), (InputError,))
    if not capabilities.exact and trial.device.shots is None:
        _refused(trial, Question(GateCircuit(1).x(0).snapshot(), Probabilities((0,))), REFUSALS)
    if capabilities.max_qubits is not None:
        circuit = GateCircuit(capabilities.max_qubits + 1)
        for qubit in range(circuit.width):
            circuit.x(qubit)
        _refused(trial, trial.question(circuit, Bits(tuple(range(circuit.width)))), REFUSALS)


def _refused(trial: Trial, question: Question, errors: tuple[type[Exception], ...]) -> None:
    require_refusal(question, lambda: question.ask(trial.device), errors)


def own_gradients(trial: Trial) -> None:
    """A device that declares adjoint gradients has a method for them."""
    if type(trial.device).differentiate is Sampler.differentiate:
        raise Failure('gradients="adjoint"', "a `differentiate` of its own", "the core's shift rules")
