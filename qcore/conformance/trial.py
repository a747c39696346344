"""What a case works with: the device, its share of the false-alarm rate, and ways to compare answers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from qcore.circuits import Circuit
from qcore.conformance import statistics
from qcore.conformance.questions import Gradient, Question, truth
from qcore.conformance.report import Failure
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits, Density, Expectations, Job, Probabilities, Readout, State
from qcore.devices.sampler import Sampler
from qcore.devices.samples import to_numbers
from qcore.energy.job import EnergyJob, Reads
from qcore.errors import BudgetError, JournalError, TooLargeError, UnsupportedError
from qcore.observables import Diagonal, I, Observable, X, Y, Z

ROUNDING = {"double": 1e-9, "single": 1e-5}
REFUSALS = (UnsupportedError, TooLargeError)
STOPS = (BudgetError, JournalError)
"""These say nothing of the device, and end the whole run."""


class Case(NamedTuple):
    """A named check, which raises `Failure` if the device is wrong."""

    name: str
    check: Callable[[Trial], object]


class Askable(Protocol):
    """A call that can be made on any device, and that prints as a failure's subject."""

    def ask(self, device: Sampler) -> Any: ...


class Refused(Exception):
    """The core refuses the question on any device with these capabilities."""


@dataclass
class Trial:
    """One case's turn with a device."""

    device: Sampler
    reopen: Callable[[int], Sampler]
    """Opens the same device afresh, with the given seed."""
    seed: int
    shots: int
    false_alarm_rate: float
    attempts: Iterator[int]
    """One item for each question that may still be spent on shrinking failures."""
    refusal: str = ""
    answered: int = 0
    _tests: int = 0

    @property
    def capabilities(self) -> Capabilities:
        return self.device.capabilities

    def width(self, wanted: int) -> int:
        """`wanted` qubits or variables, or as many as the device has."""
        return min(wanted, self.capabilities.max_qubits or wanted)

    def risk(self) -> float:
        """The false-alarm rate for the next statistical test. The shares 1/k(k+1) add up to less than 1."""
        self._tests += 1
        return self.false_alarm_rate / (self._tests * (self._tests + 1))

    def question(
        self, circuit: Circuit, readout: Readout, values: Mapping[str, Any] | None = None
    ) -> Question:
        """The question, with shots only where it cannot be answered without."""
        estimates = self.device.shots is not None or not self.capabilities.exact
        sampled = isinstance(readout, Bits) or (estimates and not isinstance(readout, State | Density))
        return Question(circuit.snapshot(), readout, values or {}, self.shots if sampled else None)

    def agree(
        self, circuit: Circuit, values: Mapping[str, Any] | None = None, qubits: Sequence[int] | None = None
    ) -> bool:
        """Compare each declared readout of `circuit` with the reference. False if all were refused."""
        read = tuple(range(circuit.width) if qubits is None else qubits)
        declared = self.capabilities.readouts
        pure = not circuit.snapshot().features & {"noise", "measurement", "reset"}
        readouts: list[Readout] = [
            Probabilities(read),
            *([State(tuple(range(circuit.width)))] if pure else []),
            Density(read),
            Expectations(_observables(read)),
            Bits(read, circuit.keys),
        ]
        native = [readout for readout in readouts if readout.name in declared]
        # Records come only with shots, which the core then draws from an exact readout.
        if (circuit.keys or not native) and "samples" not in declared:
            native.append(readouts[-1])
        return sum(self.verify(self.question(circuit, readout, values)) for readout in native) > 0

    def verify(self, question: Question, expected: Any = None) -> bool:
        """Compare the answer with `expected` (default: the reference's). False if it was rightly refused."""
        try:
            failure = self._judge(question, expected)
        except Refused:
            return False
        if failure is not None:
            raise self._shrunk(question, failure)
        return True

    def ask(self, question: Question, device: Sampler | None = None) -> np.ndarray:
        """The answer as an array, unjudged."""
        return np.asarray(self.answer(question, device))

    def answer(self, question: Askable, device: Sampler | None = None) -> Any:
        """What the call returns. An error is a `Failure`, unless the capabilities explain it."""
        try:
            answer = question.ask(device or self.device)
        except STOPS:
            raise
        except Exception as error:
            if isinstance(error, REFUSALS) and _beyond(self.capabilities, question):
                self.refusal = str(error)
                raise Refused from error
            raise Failure(question, "an answer", error) from error
        self.answered += 1
        return answer

    def _judge(self, question: Question, expected: Any = None) -> Failure | None:
        try:
            actual = self.ask(question)
        except Failure as failure:
            return failure
        right = truth(question) if expected is None else np.asarray(expected)
        return self.compare(question, right, actual)

    def compare(self, question: Question, right: np.ndarray, actual: np.ndarray) -> Failure | None:
        """How `actual` differs from `right`, beyond rounding and the luck of the shots."""
        readout, shots = question.readout, question.shots
        rounding = ROUNDING[self.capabilities.precision]
        shape = (*right.shape[:-1], shots, *readout.shape) if isinstance(readout, Bits) else right.shape
        if actual.shape != shape:
            return Failure(question, f"shape {shape}", f"shape {actual.shape}")
        if isinstance(readout, Bits):
            if not np.isin(actual, (0, 1)).all():
                return Failure(question, "only the bits 0 and 1", np.unique(actual))
            counts = _counts(actual)
            wrong = statistics.implausible(counts, right, self.risk(), rounding)
            return _differing(question, right, counts / shots, wrong, "which chance does not explain")
        if np.iscomplexobj(actual) and not np.iscomplexobj(right):
            return Failure(question, "real numbers", actual)
        # Gradients and sums of many terms gather more rounding error than one amplitude does.
        tolerance = np.asarray(rounding * (10 if isinstance(question, Gradient) else 1))
        tolerance = tolerance * (1 + np.abs(right))
        if shots is not None:
            deviation = question.deviation() / math.sqrt(shots)
            tolerance = tolerance + statistics.margin(deviation, max(1, right.size), self.risk())
        wrong = ~(np.abs(actual - right) <= tolerance)
        limit = np.max(tolerance, where=wrong, initial=0)
        return _differing(question, right, actual, wrong, f"past the tolerance {limit:.2g}")

    def _shrunk(self, question: Question, failure: Failure) -> Failure:
        """The failure of the smallest question found that goes wrong in the same way."""
        for simpler in question.simpler():
            if next(self.attempts, None) is None:
                break
            with suppress(Refused):
                found = self._judge(simpler)
                if found is not None and type(found.__cause__) is type(failure.__cause__):
                    return self._shrunk(simpler, found)
        return failure


def _differing(
    question: Question, right: np.ndarray, actual: np.ndarray, wrong: np.ndarray, why: str
) -> Failure | None:
    if not wrong.any():
        return None
    errors = np.where(wrong, np.abs(actual - right), 0)
    worst = [int(index) for index in np.unravel_index(errors.argmax(), errors.shape)]
    return Failure(question, right, actual, f"Entry {worst} is off by {errors.max():.3g}, {why}.")


def _counts(bits: np.ndarray) -> np.ndarray:
    outcomes = 2 ** bits.shape[-1]
    rows = to_numbers(bits.astype(np.int8)).reshape(-1, bits.shape[-2])
    return np.reshape([np.bincount(row, minlength=outcomes) for row in rows], (*bits.shape[:-2], outcomes))


def _observables(qubits: Sequence[int]) -> tuple[Observable, ...]:
    """Observables of which hardly any change to the state of `qubits` leaves all alone."""
    first, last = qubits[0], qubits[-1]
    singles = [pauli(qubit) for qubit in dict.fromkeys([first, last]) for pauli in (Z, X, Y)]
    cycles = [itertools.cycle(letters) for letters in ((X,), (Y, Z), (Z, X, Y))]
    strings = [math.prod((pauli(q) for q, pauli in zip(qubits, cycle)), start=I()) for cycle in cycles]
    table = Diagonal(np.cos(np.arange(2 ** len(qubits[:3]))), qubits[:3])
    return (*singles, *strings, 0.5 * strings[1] - 0.25 * singles[0] + 0.75, table)


class _Reached(Exception):
    """The core let a job through to the device."""


class _StandIn(Sampler):
    """A device that runs nothing, and only shows whether a job reaches it."""

    def run(self, job: Job) -> np.ndarray:
        raise _Reached

    def anneal(self, job: EnergyJob) -> Reads:
        if self.capabilities.energy:
            raise _Reached
        return super().anneal(job)


def _beyond(capabilities: Capabilities, question: Askable) -> bool:
    """Whether the core itself refuses `question` before it reaches a device with these capabilities."""
    stand_in = _StandIn()
    stand_in.capabilities = capabilities
    try:
        with suppress(_Reached):
            question.ask(stand_in)
    except REFUSALS:
        return True
    return False
