"""Shots are fair and independent, and seeds fix them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qcore import noise
from qcore.circuits import GateCircuit, Parameter
from qcore.conformance import statistics
from qcore.conformance.cases.parts import named
from qcore.conformance.cases.requirements import probing_seeds, require_independence, require_seeded
from qcore.conformance.questions import Question
from qcore.conformance.report import Failure
from qcore.conformance.trial import Case, Trial
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits
from qcore.devices.samples import to_numbers

# Two runs of this many fair coins agree with a chance far below any false-alarm rate.
_SEED_SHOTS = 100


def cases(capabilities: Capabilities) -> Iterator[Case]:
    yield from named(fair_order, independent_rows, independent_calls)
    if {"noise", "measurement"} & set(capabilities.features):
        yield from named(independent_histories)
    if capabilities.seeded:
        yield from named(seeds)


def _coins(trial: Trial, rows: int | None = None) -> Question:
    """Some fair coins for each shot, in `rows` equal rows."""
    width = trial.width(4)
    circuit = GateCircuit(width)
    for qubit in range(width):
        circuit.h(qubit)
    if rows is not None:
        circuit.rz(Parameter("x"), 0)
    return trial.question(circuit, Bits(tuple(range(width))), {"x": np.full(rows, 0.5)} if rows else {})


def fair_order(trial: Trial) -> None:
    """Shots are neither sorted, nor grouped, nor dealt out in proportion to their chances."""
    question = _coins(trial)
    bits = trial.ask(question)
    require_independence(trial, question, bits, "shots", "shot")
    counts = np.bincount(to_numbers(bits), minlength=2 ** bits.shape[-1])
    if statistics.too_even(counts, trial.risk()):
        raise Failure(question, f"counts that scatter by about {np.sqrt(counts.mean()):.0f}", counts)


def independent_rows(trial: Trial) -> None:
    """Equal rows of a batch get different shots."""
    question = _coins(trial, rows=2)
    require_independence(trial, question, trial.ask(question), "rows", "shot")


def independent_calls(trial: Trial) -> None:
    """A second call gets different shots."""
    question = _coins(trial)
    require_independence(
        trial, question, np.array([trial.ask(question), trial.ask(question)]), "calls", "shot"
    )


def _histories(trial: Trial) -> Question:
    """Fair coins that come from noise and collapse, which SDKs often draw from a stream of their own."""
    circuit = GateCircuit(1)
    if "measurement" in trial.capabilities.features:
        circuit.h(0).measure(0).h(0)
    if "noise" in trial.capabilities.features:
        circuit.channel(noise.BitFlip(0.5), 0)
    question = trial.question(circuit, Bits((0,), circuit.keys))
    return replace(question, shots=min(trial.shots, 500))


def independent_histories(trial: Trial) -> None:
    """Shots are not grouped by trajectory, and trajectories are new in each call."""
    question = _histories(trial)
    require_independence(
        trial, question, np.array([trial.ask(question), trial.ask(question)]), "shots", "shot"
    )


def seeds(trial: Trial) -> None:
    """A seed, however large, fixes a whole stream, and another seed gives another."""
    questions = [_coins(trial), _coins(trial)]
    if {"noise", "measurement"} & set(trial.capabilities.features):
        questions.append(_histories(trial))
    devices = [trial.reopen(seed) for seed in probing_seeds(trial)]
    for call, question in enumerate((replace(each, shots=_SEED_SHOTS) for each in questions), 1):
        answers = [to_numbers(trial.ask(question, device)) for device in devices]
        require_seeded(
            trial, question, answers, "shots", f"Call {call} differs on two devices with one seed."
        )
