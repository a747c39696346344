"""`Sampler`: the calls that users make, on top of the one method that a backend writes."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from qcore import _notebook, checks, gradients, lowering
from qcore.circuits import Circuit, GateCircuit, Parameter, Snapshot
from qcore.cloud.cost import Cost
from qcore.devices.capabilities import Capabilities
from qcore.devices.job import Bits, Density, Expectations, Job, Probabilities, Pullback, Readout, State, bind
from qcore.devices.samples import Samples
from qcore.energy import submission
from qcore.energy.evaluation import energies
from qcore.energy.job import EnergyJob, Reads
from qcore.energy.model import EnergyModel, as_beta
from qcore.errors import InputError, UnsupportedError
from qcore.lowering.step import lacks
from qcore.observables import Diagonal, Observable, PauliSum

if TYPE_CHECKING:
    from qcore.energy.thermostat import Regulator

Values: TypeAlias = Mapping[Any, Any] | None
"""A value for each parameter, by its name or by the `Parameter` itself."""

DEFAULT_SHOTS = 1000


class Sampler(ABC):
    """A device. A backend sets `capabilities` and writes `run`; the core derives the rest.

    Arrays in give arrays out, and tensors in give differentiable tensors out. The leading axes of
    the values broadcast to a batch. Results are exact unless the call or the device has `shots`.
    """

    capabilities: Capabilities
    name: str = ""
    seed: int | None = None
    proposal_qubits: int = 12
    """The widest circuit that is cheap enough to propose moves for an energy model."""
    regulator: Regulator | None = None
    """What holds Boltzmann samples at their β, on a device whose temperature is not known."""

    def __init__(self, *, seed: int | None = None, shots: int | None = None) -> None:
        self.shots = None if shots is None else checks.integer(shots, "shots", minimum=1)
        self.seed = None if seed is None else checks.integer(seed, "The seed")
        self.rng = np.random.default_rng(self.seed)

    @abstractmethod
    def run(self, job: Job) -> np.ndarray:
        """Answer a job that lies within `capabilities`, taking all randomness from `rng`."""

    def anneal(self, job: EnergyJob) -> Reads:
        """Read energy models, by moves that circuits propose. A device with `energy` overrides it."""
        from qcore.energy import metropolis

        return metropolis.anneal(self, job)

    def score(self, job: EnergyJob, bits: np.ndarray) -> np.ndarray:
        """The energy of each read, with shape (rows, shots). A device overrides it only to be faster."""
        return energies(job.h, job.edges, job.couplings, bits)

    def run_all(self, jobs: Sequence[Job | EnergyJob]) -> list[Any]:
        """Answer all the jobs of one request, in order. Every submission passes through here.

        Only a device that declares `energy` is sent an `EnergyJob`, which it answers with `Reads`.
        """
        return [self.anneal(job) if isinstance(job, EnergyJob) else self.run(job) for job in jobs]

    def cost(self, job: Job | EnergyJob) -> Cost:
        """What a budget is charged for a job that `run_all` is sent. A paid device adds its price."""
        return Cost(1, job.rows * (job.shots or 0), usd=None if self.capabilities.paid else 0.0)

    def resumable_state(self) -> dict[str, Any]:
        """What this device, and not one that it wraps, has learnt from its calls, as plain values and arrays.

        A checkpoint saves that beside `rng`, so that a resumed fit repeats the uninterrupted one.
        """
        return {"regulator": (self.regulator.gain, self.regulator.variance)} if self.regulator else {}

    def resume(self, state: Mapping[str, Any]) -> None:
        """Go back to a `resumable_state`."""
        if self.regulator and "regulator" in state:
            self.regulator.gain, self.regulator.variance = state["regulator"]

    def execute(self, job: Job) -> np.ndarray:
        """Answer any job, by lowering it to jobs for `run`."""
        if self.capabilities.energy and not self.capabilities.circuits:
            raise no_circuits(self)
        return lowering.execute(self, job)

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        """Answer a job, along with a function that gives gradients for the parameters `names`."""
        return gradients.by_shifts(self, job, names)

    def expectation(
        self,
        circuit: Circuit,
        observables: Observable | Iterable[Observable],
        values: Values = None,
        *,
        shots: int | None = None,
    ) -> Any:
        """Expectation values with shape (…, observables); one observable, not in a list, adds no axis."""
        snapshot, shots = _snapshot(circuit), self._shots(shots)
        listed: Any = observables if hasattr(observables, "__iter__") else (observables,)
        try:
            readout = _expectations(tuple(listed), snapshot.width)
        except TypeError:
            raise InputError("An observable is a Pauli sum such as qcore.Z(0), or a Diagonal.") from None
        result = self._evaluate(snapshot, readout, values, shots)
        return result if listed is observables else result[..., 0][()]

    def probabilities(
        self,
        circuit: Circuit,
        values: Values = None,
        *,
        qubits: Sequence[int] | None = None,
        shots: int | None = None,
    ) -> Any:
        """The chance of each outcome of `qubits` (default: all), with shape (…, 2^qubits)."""
        snapshot = _snapshot(circuit)
        return self._evaluate(snapshot, Probabilities(_read(snapshot, qubits)), values, self._shots(shots))

    def state(self, circuit: Circuit, values: Values = None) -> Any:
        """The final amplitudes, with shape (…, 2^width), of a circuit that keeps its state pure."""
        snapshot = _snapshot(circuit)
        if mixing := snapshot.features & {"noise", "measurement", "reset"}:
            raise InputError(f"A circuit with {min(mixing)} has no state vector. Ask for its density_matrix.")
        return self._evaluate(snapshot, State(_read(snapshot, None)), values, None)

    def density_matrix(
        self, circuit: Circuit, values: Values = None, *, qubits: Sequence[int] | None = None
    ) -> Any:
        """The final density matrix of `qubits` (default: all), with shape (…, 2^qubits, 2^qubits)."""
        snapshot = _snapshot(circuit)
        return self._evaluate(snapshot, Density(_read(snapshot, qubits)), values, None)

    def sample(
        self,
        circuit: Circuit | EnergyModel,
        values: Values = None,
        *,
        shots: int | None = None,
        qubits: Sequence[int] | None = None,
        beta: float = 1.0,
        initial: Any = None,
        sweeps: int | None = None,
    ) -> Samples:
        """Shots of a circuit or an energy model: as many as the call or the device says, or 1,000.

        A circuit gives `qubits` (default: all) and its recorded measurements. A model gives Boltzmann
        samples at `beta`; with `initial` bits, each shot is a chain that goes on from them for `sweeps`.
        """
        count = self._shots(shots) or DEFAULT_SHOTS
        if isinstance(circuit, EnergyModel):
            if values is not None or qubits is not None:
                raise InputError(
                    "values and qubits apply to circuits. An energy model takes shots= and beta=."
                )
            return submission.read(self, circuit, count, as_beta(beta), sweeps, initial)
        snapshot = _snapshot(circuit)
        if initial is not None or sweeps is not None or as_beta(beta) != 1:
            raise InputError("beta, initial and sweeps apply to energy models, not to circuits.")
        readout = Bits(_read(snapshot, qubits), snapshot.keys)
        plain = {name: _detached(value) for name, value in _mapping(values).items()}
        job, batch = bind(snapshot, readout, plain, count)
        bits = self.execute(job).astype(np.int8, copy=False).reshape(*batch, count, *readout.shape)
        final, recorded = bits[..., : len(readout.qubits)], bits[..., len(readout.qubits) :]
        return Samples(final, records=Samples(recorded, keys=readout.keys))

    def minimize(
        self,
        model: EnergyModel,
        *,
        shots: int | None = None,
        sweeps: int | None = None,
        initial: Any = None,
        reheat: float | None = None,
    ) -> Samples:
        """Low-energy reads, each annealed for `sweeps`: as many as the call or the device says, or 1,000.

        With `initial` bits the anneal is a reverse one. It goes back towards the hot or transverse-field
        end by the fraction `reheat` (default: 0.5), and returns.
        """
        return submission.read(
            self, model, self._shots(shots) or DEFAULT_SHOTS, None, sweeps, initial, reheat
        )

    def _shots(self, shots: int | None) -> int | None:
        return self.shots if shots is None else checks.integer(shots, "shots", minimum=1)

    def _evaluate(self, circuit: Snapshot, readout: Readout, values: Values, shots: int | None) -> Any:
        given = _mapping(values)
        if torch := sys.modules.get("torch"):
            for value in given.values():
                if isinstance(value, torch.Tensor):
                    return gradients.autograd.evaluate(self, circuit, readout, given, shots)
        job, batch = bind(circuit, readout, given, shots)
        return self.execute(job).reshape(batch + readout.shape)

    def __repr__(self) -> str:
        return f"<{self.name or type(self).__name__}: {self.capabilities.summary()}>"

    def _repr_html_(self) -> str:
        return _notebook.device(self)


def no_circuits(device: Sampler) -> UnsupportedError:
    """The refusal of a circuit by an annealer."""
    advice = "It is an annealer, which takes energy models and cannot run circuits."
    return lacks(device, "gates", lambda other: other.circuits, advice)


def _snapshot(circuit: Circuit) -> Snapshot:
    if type(circuit) is not GateCircuit and not isinstance(circuit, Circuit):
        raise InputError(f"Expected a qcore circuit, not a {type(circuit).__name__}.")
    return circuit.snapshot()


def _read(circuit: Circuit, qubits: Sequence[int] | None) -> tuple[int, ...]:
    return tuple(range(circuit.width)) if qubits is None else checks.qubits(qubits, circuit.width)


def _mapping(values: Values) -> Mapping[str, Any]:
    if type(values) is not dict and values is not None and not isinstance(values, Mapping):
        raise InputError(f"values maps parameter names to arrays; a {type(values).__name__} does not.")
    for key in values or ():
        if type(key) is not str:
            return {key.name if isinstance(key, Parameter) else key: v for key, v in (values or {}).items()}
    return values or {}


def _detached(value: Any) -> Any:
    return value.numpy(force=True) if hasattr(value, "requires_grad") else value


@lru_cache(maxsize=64)
def _expectations(observables: tuple[Any, ...], width: int) -> Expectations:
    checked = tuple(item if isinstance(item, Diagonal) else PauliSum.of(item) for item in observables)
    for observable in checked:
        checks.qubits(observable.qubits, width)
        if isinstance(observable, PauliSum) and not observable.is_hermitian:
            raise InputError(f"The observable {observable} is not Hermitian: a coefficient is complex.")
    return Expectations(checked)
