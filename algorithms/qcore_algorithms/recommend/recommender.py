"""The recommender: the mean of a few factorisations of who bought what."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

import qcore
from qcore import checks
from qcore.data import Matrix

from .._devices import opened
from .factorization import EPOCHS, Factorization, non_negative
from .ranking import Ranking


class Recommender(torch.nn.Module):
    """Scores items by the mean of `ensemble` factorisations, which differ in their random start.

    Any count above 0 is one purchase.

    Args:
        device: Where the codes are annealed, or its name.
        customers: How many it is fitted on.
        items: Their names.
        ensemble: How many factorisations there are.
        settings: Each `Factorization`'s keywords, such as `rank`.

    Attributes:
        members: The factorisations.
        popularity: Each item's number of buyers, which settles equal scores.
    """

    popularity: torch.Tensor

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        customers: int,
        items: Sequence[str],
        ensemble: int = 4,
        **settings: Any,
    ) -> None:
        super().__init__()
        device = opened(device)
        self.items = tuple(items)
        self.config = {"customers": customers, "items": self.items, "ensemble": ensemble, **settings}
        self.members: Any = torch.nn.ModuleList(
            Factorization(device, shape=(customers, len(items)), **settings)
            for _ in range(checks.integer(ensemble, "ensemble", minimum=1))
        )
        self.register_buffer("popularity", torch.zeros(len(items), dtype=torch.float64))

    def fit(
        self,
        purchases: Any,
        *,
        epochs: int = EPOCHS,
        settings: Callable[[int], Mapping[str, Any]] = lambda number: {},
    ) -> list[qcore.History]:
        """Fit each member on a `Matrix` or an array. `settings(number)` gives its trainer more keywords."""
        bought = self._bought(purchases)
        histories = [
            member.fit(bought, epochs=epochs, **settings(number))
            for number, member in enumerate(self.members, 1)
        ]
        self.popularity.copy_(torch.from_numpy(bought.sum(axis=0)))
        return histories

    def ranking(self, purchases: Any, *, fitted: bool = False) -> Ranking:
        """Scores for these customers, whose codes are annealed unless they are the `fitted` ones."""
        bought = self._bought(purchases)
        if fitted and bought.shape[0] != len(self.members[0].codes):
            raise qcore.InputError(
                f"It was fitted on {self.config['customers']} customers, not {bought.shape[0]}."
            )
        codes = np.hstack([member.codes if fitted else member.encode(bought) for member in self.members])
        parts = np.vstack([member.parts for member in self.members]) / len(self.members)
        return Ranking(bought, codes, parts, self.popularity.numpy())

    def recommend(self, purchases: Matrix, top: int = 10, *, fitted: bool = False) -> dict[str, np.ndarray]:
        """The columns customer, rank, item and score: each customer's best items among those not bought.

        The customers may be new. Their items are matched by name.
        """
        if not isinstance(purchases, Matrix):
            raise qcore.InputError(
                "recommend needs a qcore.data.Matrix. For an array, use ranking(array).top(n)."
            )
        items, scores = self.ranking(purchases, fitted=fitted).top(checks.integer(top, "top", minimum=1))
        rows, places = np.nonzero(np.isfinite(scores))
        return {
            "customer": np.array(purchases.rows, dtype=object)[rows],
            "rank": places + 1,
            "item": np.array(self.items, dtype=object)[items[rows, places]],
            "score": scores[rows, places],
        }

    def _bought(self, purchases: Any) -> sparse.csr_array:
        if isinstance(purchases, Matrix):
            purchases = replace(purchases, notes=()).with_columns(self.items)
            for note in purchases.notes:
                warnings.warn(note, stacklevel=4)
        return bought(purchases)


def bought(purchases: Any) -> sparse.csr_array:
    """1 where a count is above 0."""
    return (non_negative(purchases) > 0).astype(np.float64)
