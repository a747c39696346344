"""What the mitigating wrappers share: each answers a job by a linear combination of other jobs' results."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qcore.devices.job import Expectations, Job, Probabilities, Pullback
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import Wrapper
from qcore.errors import UnsupportedError
from qcore.lowering.native import route_qubits
from qcore.lowering.preparation import prepare_states


def _same(result: np.ndarray) -> np.ndarray:
    return result


class Term(NamedTuple):
    """`weight` × `function` of a job's result. The function is linear, and `transpose` is its transpose."""

    job: Job
    weight: float = 1.0
    function: Callable[[np.ndarray], np.ndarray] = _same
    transpose: Callable[[np.ndarray], np.ndarray] = _same


class Mitigated(Wrapper):
    """A device whose expectations and probabilities are those of `inner`, with less bias."""

    def __init__(self, inner: Sampler) -> None:
        if not inner.capabilities.circuits:
            raise UnsupportedError(f"Mitigation acts on circuits, and the annealer {inner.name!r} runs none.")
        super().__init__(inner)
        self.capabilities = replace(inner.capabilities, energy=False)

    @abstractmethod
    def terms(self, job: Job) -> list[Term]:
        """The terms whose sum answers a job that is already on the device's own qubits."""

    def doubts(self, job: Job) -> list[Expectations]:
        """The first term's readout again, with each number measured beforehand off by its standard error."""
        return []

    def placed(self, job: Job) -> Job:
        """Noise belongs to physical qubits and native gates, so loading and routing come first."""
        if not isinstance(job.readout, Expectations | Probabilities):
            raise UnsupportedError(
                f"Mitigation corrects expectations and probabilities, and cannot give {job.readout.name}. "
                "Ask the wrapper's .inner device for those."
            )
        for each in (prepare_states, route_qubits):
            if (step := each(self.inner, job)) is not None:
                (job,) = step.jobs
        return job

    def run(self, job: Job) -> np.ndarray:
        return self.execute(job)

    def execute(self, job: Job) -> np.ndarray:
        terms = self.terms(self.placed(job))
        total = sum(term.weight * term.function(self.inner.execute(term.job)) for term in terms)
        return _valid(job, np.asarray(total))[0]

    def differentiate(self, job: Job, names: Collection[str]) -> tuple[np.ndarray, Pullback]:
        placed = self.placed(job)
        # Amplitudes that were turned into angles cannot be traced back.
        if (job.circuit.amplitudes - placed.circuit.amplitudes).intersection(names):
            return Sampler.differentiate(self, job, names)
        terms = self.terms(placed)
        results, pullbacks = zip(*(self.inner.differentiate(term.job, names) for term in terms))
        total = sum(term.weight * term.function(result) for term, result in zip(terms, results))
        result, through_validity = _valid(job, np.asarray(total))

        def pullback(cotangent: np.ndarray) -> dict[str, np.ndarray]:
            linear = through_validity(cotangent)
            found = [back(term.weight * term.transpose(linear)) for term, back in zip(terms, pullbacks)]
            return {name: np.sum([part[name] for part in found], axis=0) for name in names}

        return result, pullback


def _valid(job: Job, result: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The nearest distribution with no negative entry (Smolin et al., PRL 108, 070502), and its pullback."""
    if not isinstance(job.readout, Probabilities) or result.min(initial=0) >= 0:
        return result, _same
    surplus = np.cumsum(-np.sort(-result, axis=1), axis=1) - 1
    level = (surplus / np.arange(1, result.shape[1] + 1)).max(axis=1, keepdims=True)
    kept = result > level

    def pullback(cotangent: np.ndarray) -> np.ndarray:
        return kept * (cotangent - cotangent.mean(axis=1, where=kept, keepdims=True))

    return kept * (result - level), pullback
