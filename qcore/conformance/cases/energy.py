"""Energy models: signs, offsets, order, temperature and starting states.

The models are small and gentle, so that they fit any chip's ranges and any sampler mixes on them.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qcore.circuits import GateCircuit
from qcore.conformance import statistics
from qcore.conformance.cases.parts import MOST_ROWS, MOST_SHOTS, named
from qcore.conformance.cases.requirements import (
    probing_seeds,
    require_independence,
    require_refusal,
    require_seeded,
)
from qcore.conformance.report import Failure, show
from qcore.conformance.trial import Case, Trial
from qcore.devices.capabilities import Capabilities
from qcore.devices.sampler import Sampler
from qcore.devices.samples import Samples, to_numbers
from qcore.energy.model import EnergyModel
from qcore.errors import UnsupportedError

THERMAL_TOLERANCE = 0.02
"""How far a state's chance may lie from Boltzmann's. A chip with chains is only approximately thermal."""

_FEW_SHOTS = 100
_TRIANGLE = EnergyModel.from_ising([0.5, -0.3, 0.1], {(0, 1): 0.4, (1, 2): -0.5, (0, 2): 0.2}, offset=1.5)
_MAGNET = EnergyModel.from_ising(np.zeros(4), dict.fromkeys(itertools.combinations(range(4), 2), -0.5))


def cases(capabilities: Capabilities) -> Iterator[Case]:
    if not capabilities.energy:
        yield from named(proposed_moves) if capabilities.circuits else ()
        return
    yield from named(sign, offset, column_order, boltzmann, temperature, uncoupled, fair_order)
    yield from named(batches, clamps, persistent_chains, reverse_anneal, read_counts)
    if capabilities.seeded:
        yield from named(seeds)
    if not capabilities.circuits:
        yield from named(circuits_refused)


@dataclass(frozen=True)
class _Call:
    """`sample` at `beta` or, without it, `minimize`."""

    model: EnergyModel
    shots: int
    beta: float | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def ask(self, device: Sampler) -> Samples:
        if self.beta is None:
            return device.minimize(self.model, shots=self.shots, **self.options)
        return device.sample(self.model, shots=self.shots, beta=self.beta, **self.options)

    def __str__(self) -> str:
        model, call = self.model, "minimize(" if self.beta is None else f"sample(beta={self.beta}, "
        options = "".join(
            f", {key}={'…' if np.ndim(value) else value}" for key, value in self.options.items()
        )
        lines = [f"h:        {show(model.h)}", f"edges:    {model.edges.tolist()}"]
        lines += [f"J:        {show(model.couplings)}", f"offset:   {show(model.offset)}"]
        lines += [f"clamped:  {variable} at {show(bits)}" for variable, bits in model.clamped.items()]
        return "\n".join([*lines, f"asked:    {call}shots={self.shots}{options})"])


def _read(trial: Trial, call: _Call, device: Sampler | None = None) -> Samples:
    """The reads, once their shape and energies are found right."""
    samples, model = trial.answer(call, device), call.model
    if samples.bits.shape != (shape := (*model.batch_shape, call.shots, model.size)):
        raise Failure(call, f"bits of shape {shape}", f"shape {samples.bits.shape}")
    if not np.isin(samples.bits, (0, 1)).all():
        raise Failure(call, "only the bits 0 and 1", np.unique(samples.bits))
    right = model.energy(samples.bits)
    if np.shape(samples.energies) != right.shape or not np.allclose(samples.energies, right, 0, 1e-9):
        raise Failure(call, right, samples.energies, "These are not the energies of the bits.")
    return samples


def _require_thermal(trial: Trial, model: EnergyModel, beta: float, **options: Any) -> None:
    call = _Call(model, trial.shots, beta, options)
    chances = model.enumerate(beta).probabilities
    states = to_numbers(_read(trial, call).bits[..., model.free])
    counts = (states[..., None] == np.arange(chances.shape[-1])).sum(axis=-2)
    if statistics.implausible(counts, chances, trial.risk(), THERMAL_TOLERANCE).any():
        note = f"These frequencies are not Boltzmann's, even to within {THERMAL_TOLERANCE}."
        raise Failure(call, chances, counts / trial.shots, note)


def _require_mostly(trial: Trial, call: _Call, right: np.ndarray, share: float, what: str) -> None:
    """In each row and column, at least `share` of the reads have the bit in `right`."""
    bits = _read(trial, call).bits
    agreement = (bits == right).mean(axis=-2)
    luck = statistics.margin(0.5 / np.sqrt(call.shots), agreement.size, trial.risk())
    if (agreement < share - luck).any():
        raise Failure(call, f"each bit to agree with {what} in {share:.0%} of reads", agreement)


def _require_ground(trial: Trial, model: EnergyModel, ground: Any, shots: int | None = None) -> None:
    call, right = _Call(model, shots or min(trial.shots, 500)), np.array(ground)
    _require_mostly(trial, call, right[..., None, :], 0.8, f"the ground state {right.tolist()}")


def proposed_moves(trial: Trial) -> None:
    """The circuits that stand for an energy model run, and the chains that they drive are thermal."""
    _require_thermal(trial, _TRIANGLE, 1.0, sweeps=10)


def sign(trial: Trial) -> None:
    """A positive field favours bit 0, and a positive coupling unequal bits."""
    _require_ground(trial, EnergyModel([1.0, -1.0]), [0, 1])
    _require_ground(trial, EnergyModel.from_ising([1.0, 0, 0], {(0, 1): 1.0, (1, 2): -1.0}), [0, 1, 1])
    _require_thermal(trial, EnergyModel([0.5]), 1.0)


def offset(trial: Trial) -> None:
    """Energies keep their constant, in both forms."""
    for model in (
        EnergyModel([1.0], offset=5.0),
        EnergyModel.from_qubo({(0, 0): 1, (1, 1): -1, (0, 1): 0.5}),
    ):
        for beta in (1.0, None):
            _read(trial, _Call(model, _FEW_SHOTS, beta))


def column_order(trial: Trial) -> None:
    """Past ten variables, labels sorted as text fall out of order. So do those met first in an edge."""
    size = trial.width(12)
    ground = np.array([0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0])[:size]
    spins = 2 * ground - 1
    J = {(i, size - 1): -0.25 * spins[i] * spins[-1] for i in range(1, size - 1, 4)}
    _require_ground(trial, EnergyModel.from_ising(-spins, J), ground)


def boltzmann(trial: Trial) -> None:
    """A frustrated model, with default settings."""
    _require_thermal(trial, _TRIANGLE, 1.0)


def temperature(trial: Trial) -> None:
    """Neither β nor the model's scale is lost. The ground state's chance here is steep in both."""
    model = EnergyModel.from_ising([0.7, -0.7, 0.7, -0.7], {(0, 1): 0.25, (2, 3): 0.25})
    _require_thermal(trial, model.scaled(2), 0.5)
    _require_thermal(trial, model.scaled(0.25), 2.5)


def uncoupled(trial: Trial) -> None:
    """A variable with no field or coupling is a fair coin, and a model with no variables has its offset."""
    _require_thermal(trial, EnergyModel.from_ising([0.3, 0, 0, 0], {(0, 2): -0.5, (1, 2): 0.0}), 1.0)
    _read(trial, _Call(EnergyModel([], offset=2.0), _FEW_SHOTS, 1.0))


def fair_order(trial: Trial) -> None:
    """Reads are neither sorted nor grouped, and differ between rows and between calls."""
    call = _Call(EnergyModel(np.zeros((2, trial.width(4)))), trial.shots // 2 + 1, 1.0)
    bits = np.array([_read(trial, call).bits for _ in range(2)])
    require_independence(trial, call, bits, "reads", "read")


def batches(trial: Trial) -> None:
    """Rows keep their order and their own fields and couplings."""
    h, edges = [[1.0, 0], [-1.0, 0], [-1.0, 0]], [(0, 1)]
    _require_ground(trial, EnergyModel(h, edges, [[1.0], [1.0], [-1.0]]), [[0, 1], [1, 0], [1, 1]])
    _require_ground(trial, EnergyModel(h, edges, [-1.0]), [[0, 0], [1, 1], [1, 1]])
    _require_thermal(trial, _TRIANGLE.scaled([1.0, -0.5]), 1.0)


def clamps(trial: Trial) -> None:
    """The free variables follow their conditional distribution."""
    _require_thermal(trial, _TRIANGLE.clamp({1: [0, 1]}), 1.0)


def _require_memory(trial: Trial, beta: float | None, **options: Any) -> None:
    shots = min(trial.shots, 1000)
    starts = np.random.default_rng(0).integers(2, size=(shots, 1)).repeat(_MAGNET.size, axis=1)
    call = _Call(_MAGNET, shots, beta, {"initial": starts, **options})
    _require_mostly(trial, call, starts, 0.7, "its own starting state")


def persistent_chains(trial: Trial) -> None:
    """After one sweep, each chain in a magnet is still near where it started."""
    _require_memory(trial, 1.0, sweeps=1)


def reverse_anneal(trial: Trial) -> None:
    """A shallow reverse anneal stays in the valley where it started, and a full one leaves a wrong state."""
    _require_memory(trial, None, reheat=0.05)
    call = _Call(EnergyModel([1.0, -1.0]), min(trial.shots, 500), None, {"initial": [1, 0], "reheat": 1.0})
    _require_mostly(trial, call, np.array([0, 1]), 0.8, "the ground state [0, 1]")


def read_counts(trial: Trial) -> None:
    """Equal reads all come back: one, many, and one more read or row than a task may hold."""
    capabilities = trial.capabilities
    most = capabilities.max_shots or capabilities.max_total_shots
    for shots in (1, most + 1 if most and most <= MOST_SHOTS else _FEW_SHOTS):
        _require_ground(trial, EnergyModel([-1.0]), [1], shots)
    if capabilities.max_batch and capabilities.max_batch <= MOST_ROWS:
        ground = np.arange(capabilities.max_batch + 1)[:, None] % 3 == 1
        _require_ground(trial, EnergyModel(1 - 2 * ground), ground.astype(int), _FEW_SHOTS)


def seeds(trial: Trial) -> None:
    """A seed, however large, fixes the reads, and another seed gives others."""
    call = _Call(EnergyModel([0.0]), _FEW_SHOTS, 1.0)
    answers = [_read(trial, call, trial.reopen(seed)).bits.ravel() for seed in probing_seeds(trial)]
    require_seeded(trial, call, answers, "reads", "Two devices with one seed differ.")


def circuits_refused(trial: Trial) -> None:
    """An annealer says why it cannot run a circuit."""
    subject, coin = "A circuit, sent to an annealer", GateCircuit(1).h(0)
    require_refusal(subject, lambda: trial.device.sample(coin, shots=1), (UnsupportedError,))
