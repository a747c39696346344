"""The plan for a noisy batch: evolve a few observables backwards once, not every row forwards."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qcore import blas
from qcore_numpy.plans import Outcome, Plan, add_into
from qcore_numpy.program import Gradients, Program, Values


@dataclass
class Backwards:
    """`body` takes the rows of `observables` to real forms, which meet the states that `head` gives.

    Those are amplitudes or, if the head is mixed, real forms too.
    """

    head: Plan
    head_is_mixed: bool
    trains_head: bool
    body: Program
    observables: Callable[[], np.ndarray]

    def __call__(self, values: Values, rows: int) -> Outcome:
        states, through_head = self.head(values, rows)
        source = self.observables()
        forms, through_body = self.body(source, values, len(source))
        size = rows * (forms.size if self.head_is_mixed else 2 * forms.shape[1])
        with blas.products(size):
            meeting = (_MixedMeeting if self.head_is_mixed else _PureMeeting)(states, forms)
            output = meeting.values()

        def pullback(cotangent: np.ndarray) -> Gradients:
            with blas.products(size):
                of_forms = meeting.of_forms(cotangent) if self.body.trains else None
                of_states = meeting.of_states(cotangent) if self.trains_head else None
            found = {} if of_forms is None else through_body(of_forms)[1]
            return found if of_states is None else add_into(found, through_head(of_states))

        return output, pullback


@dataclass
class _MixedMeeting:
    states: np.ndarray
    forms: np.ndarray

    def values(self) -> np.ndarray:
        return self.states @ self.forms.T

    def of_forms(self, cotangent: np.ndarray) -> np.ndarray:
        return cotangent.T @ self.states

    def of_states(self, cotangent: np.ndarray) -> np.ndarray:
        return cotangent @ self.forms


class _PureMeeting:
    """With ψ = a + ib, the real form of |ψ⟩⟨ψ| is (a + b)aᵀ + (b − a)bᵀ: two halves of left × right."""

    def __init__(self, states: np.ndarray, forms: np.ndarray) -> None:
        a, b = np.ascontiguousarray(states[:, ::2]), states[:, 1::2]
        self.halves = 2 if b.any() else 1
        self.left = np.concatenate([a + b, b - a]) if self.halves == 2 else a
        self.right = np.concatenate([a, b]) if self.halves == 2 else a
        self.forms = forms.reshape(len(forms), a.shape[1], a.shape[1])

    def values(self) -> np.ndarray:
        halves = np.array([np.vecdot(self.left @ form, self.right) for form in self.forms])
        return np.ascontiguousarray(halves.reshape(len(halves), self.halves, -1).sum(axis=1).T)

    def _weights(self, cotangent: np.ndarray) -> np.ndarray:
        return np.concatenate([cotangent] * self.halves).T[..., None]

    def of_forms(self, cotangent: np.ndarray) -> np.ndarray:
        found = np.empty_like(self.forms)
        for weights, form in zip(self._weights(cotangent), found):
            np.matmul((weights * self.left).T, self.right, out=form)
        return found.reshape(len(found), -1)

    def of_states(self, cotangent: np.ndarray) -> np.ndarray:
        of_left, of_right = np.zeros((2, 2 * len(cotangent), self.left.shape[1]))
        for weights, form in zip(self._weights(cotangent), self.forms):
            of_left[: len(weights)] += weights * (self.right @ form.T)
            of_right[: len(weights)] += weights * (self.left @ form)
        (of_sum, of_difference), (of_a, of_b) = np.split(of_left, 2), np.split(of_right, 2)
        if self.halves == 1:
            # With b = 0 the second half is (−a)·0ᵀ, whose derivative in b is not zero.
            of_b = -of_a
        parts = [of_a + of_sum - of_difference, of_b + of_sum + of_difference]
        return np.stack(parts, axis=-1).reshape(len(cotangent), -1)
