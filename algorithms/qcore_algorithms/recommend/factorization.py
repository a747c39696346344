"""Non-negative binary matrix factorisation: table ≈ codes @ parts.

The paper writes V ≈ WH with samples in columns, so `table`, `parts` and `codes` are Vᵀ, Wᵀ and Hᵀ.
"""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

import qcore
from qcore import checks
from qcore.errors import unknown
from qcore.training import AlternatingTrainer

from .._devices import opened
from .options import Annealing, Options

EPOCHS = 12

_FIRST_DENSITY = 0.2
_PASSES = 8


class Factorization(torch.nn.Module):
    """Writes each row of a non-negative table as a sum of some of `rank` non-negative parts.

    It minimises ‖table − codes @ parts‖² + Σⱼ (ridge + shrinkage · usesⱼ) ‖partⱼ‖², where usesⱼ counts
    the codes that have bit j set.

    Args:
        device: Where the codes are annealed, or its name.
        shape: The table's rows and columns.
        rank: The bits in a code.
        ridge: The penalty on the parts' squares.
        shrinkage: A further one for each use of a part, which is what dropout on the bits would add.
        annealing: With "reverse", each round after the first starts from the last codes.
        reads: Anneals of each code in a round, of which the best is kept.
        sweeps: The length of an anneal.
        reheat: How far back a reverse anneal goes.

    Attributes:
        codes: The fitted table's, with shape (rows, rank). They start at random, from torch's generator.
        parts: With shape (rank, columns).
    """

    codes: Tensor
    parts: Tensor
    rounds: Tensor

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        shape: tuple[int, int],
        rank: int,
        ridge: float = Options.ridge,
        shrinkage: float = 0.0,
        annealing: Annealing = Options.annealing,
        reads: int = Options.reads,
        sweeps: int = Options.sweeps,
        reheat: float = Options.reheat,
    ) -> None:
        super().__init__()
        rows, columns = (checks.integer(size, "Each size in shape", minimum=1) for size in shape)
        rank = checks.integer(rank, "rank", minimum=1)
        if min(checks.number(ridge, "ridge"), checks.number(shrinkage, "shrinkage")) < 0:
            raise qcore.InputError(f"ridge and shrinkage cannot be negative, as in {ridge} and {shrinkage}.")
        if annealing not in get_args(Annealing):
            raise unknown("kind of annealing", annealing, get_args(Annealing))
        self.device = opened(device)
        self.ridge, self.shrinkage = ridge, shrinkage
        self.annealing, self.reads, self.sweeps, self.reheat = annealing, reads, sweeps, reheat
        names = ("ridge", "shrinkage", "annealing", "reads", "sweeps", "reheat")
        self.config = {"shape": (rows, columns), "rank": rank} | {name: getattr(self, name) for name in names}
        self.register_buffer("codes", torch.rand(rows, rank) < max(_FIRST_DENSITY, 1 / rank))
        self.register_buffer("parts", torch.zeros(rank, columns, dtype=torch.float64))
        self.register_buffer("rounds", torch.tensor(0))

    def fit(self, table: Any, *, epochs: int = EPOCHS, **settings: Any) -> qcore.History:
        """Factorise a dense or sparse table. `settings` go to the `AlternatingTrainer`."""
        entries = self._checked(table, len(self.codes)).tocoo()
        # The trainer takes arrays that have rows, so a table of zeros must still list an entry.
        listed = (*entries.coords, entries.data) if entries.nnz else ([0], [0], [0.0])
        return AlternatingTrainer(epochs=epochs, **settings).fit(self, listed)

    def encode(self, table: Any) -> np.ndarray:
        """Codes for new rows, from a forward anneal and a reverse one. The parts stay as they are."""
        table = self._checked(table)
        codes = self._annealed(table, np.zeros((table.shape[0], len(self.parts)), bool), reverse=False)
        return self._annealed(table, codes, reverse=self.annealing == "reverse")

    def decode(self, codes: Any = None) -> np.ndarray:
        """The rows that these codes stand for; by default those of the fitted table."""
        return np.asarray(self.codes if codes is None else codes, dtype=np.float64) @ self.parts.numpy()

    def energy_model(self, table: Any) -> qcore.EnergyModel:
        """One QUBO for each row, whose energy at a code is the row's squared error plus its shrinkage.

        They differ in their fields alone, so in Ising form the batch shares one set of couplings.
        """
        table, parts = self._checked(table), self.parts.numpy()
        overlaps = parts @ parts.T
        linear = self.shrinkage * overlaps.diagonal() - 2 * (table @ parts.T)
        offsets = (
            table.power(2).sum(axis=1) + linear.sum(axis=1) / 2 + (overlaps.sum() + overlaps.trace()) / 4
        )
        pairs = np.triu_indices(len(parts), 1)
        fields = (linear + overlaps.sum(axis=1)) / 2
        return qcore.EnergyModel(fields, np.transpose(pairs), overlaps[pairs] / 2, offsets)

    def loss(self, *entries: Tensor) -> dict[str, Tensor]:
        """The objective per row, and the relative error ‖table − codes @ parts‖ / ‖table‖."""
        table, codes = self._table(*entries), self.codes.numpy()
        error, total = squared_errors(table, codes, self.parts.numpy()).sum(), table.data @ table.data
        penalty = self._penalties(codes) @ self.parts.square().sum(1).numpy()
        figures = {"loss": (error + penalty) / len(codes), "relative_error": np.sqrt(error / (total or 1))}
        return {name: torch.tensor(value) for name, value in figures.items()}

    def updates(self) -> list[Callable[..., None]]:
        """A round's steps, each of which takes the table or its entries' rows, columns and values."""
        return [*([] if self.rounds else [self._solve_parts]), self._solve_codes, self._solve_parts]

    def _solve_parts(self, *entries: Tensor) -> None:
        """Non-negative least squares for all columns at once, by coordinate descent from the last parts."""
        codes, parts = self.codes.numpy().astype(np.float64), self.parts.numpy()
        normal, targets = codes.T @ codes + np.diag(self._penalties(codes)), codes.T @ self._table(*entries)
        used = codes.any(axis=0)
        parts[~used] = 0
        for bit in np.tile(np.flatnonzero(used), _PASSES):
            parts[bit] += (targets[bit] - normal[bit] @ parts) / normal[bit, bit]
            np.maximum(parts[bit], 0, out=parts[bit])

    def _solve_codes(self, *entries: Tensor) -> None:
        table, codes = self._table(*entries), self.codes.numpy()
        self._reseed(table)
        codes[:] = self._annealed(table, codes, reverse=bool(self.rounds) and self.annealing == "reverse")
        self.rounds += 1

    def _reseed(self, table: sparse.csr_array) -> None:
        """Give each empty part what one of the worst-fitted rows lacks, scaled so that the loss falls."""
        codes, parts = self.codes.numpy(), self.parts.numpy()
        if len(empty := np.flatnonzero(~parts.any(axis=1))):
            codes[:, empty] = False
            for bit, row in zip(empty, np.argsort(-squared_errors(table, codes, parts))):
                lacking = np.maximum(table[[row]].toarray()[0] - codes[row] @ parts, 0)
                parts[bit], codes[row, bit] = lacking / (1 + self.ridge + self.shrinkage), True

    def _annealed(self, table: sparse.csr_array, codes: np.ndarray, *, reverse: bool) -> np.ndarray:
        """Each row's best read, or its old code where that is no worse. A row of zeros needs no anneal."""
        rows, improved = np.flatnonzero(np.diff(table.indptr)), np.zeros_like(codes)
        if len(rows):
            model, old = self.energy_model(table[rows]), codes[rows]
            start: dict[str, Any] = {"initial": old[:, None], "reheat": self.reheat} if reverse else {}
            best = self.device.minimize(model, shots=self.reads, sweeps=self.sweeps, **start).best().bits
            improved[rows] = np.where((model.energy(best) < model.energy(old))[:, None], best, old)
        return improved

    def _penalties(self, codes: np.ndarray) -> np.ndarray:
        return self.ridge + self.shrinkage * codes.sum(axis=0)

    def _table(self, *entries: Tensor) -> sparse.csr_array:
        *places, values = (tensor.numpy() for tensor in entries)
        shape = len(self.codes), self.parts.shape[1]
        return self._checked(sparse.csr_array((values, places), shape) if places else values, shape[0])

    def _checked(self, table: Any, rows: int | None = None) -> sparse.csr_array:
        table, columns = non_negative(table), self.parts.shape[1]
        if table.shape != (table.shape[0] if rows is None else rows, columns):
            raise qcore.InputError(
                f"Expected a table of shape ({rows or 'rows'}, {columns}), not {table.shape}."
            )
        return table


def squared_errors(table: sparse.csr_array, codes: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each row's squared distance from `codes @ parts`, without building that dense product."""
    gains = np.vecdot(codes, 2 * (table @ parts.T) - codes @ (parts @ parts.T))
    return np.maximum(table.power(2).sum(axis=1) - gains, 0)  # Rounding can leave an exact fit below 0.


def non_negative(table: Any) -> sparse.csr_array:
    """A dense or sparse table of finite numbers from 0 up, or a `qcore.data.Matrix`, as sparse doubles."""
    if isinstance(table, qcore.data.Matrix):
        table = table.values
    if not sparse.issparse(table):
        table = checks.array(table, "The table")
    if table.ndim != 2:
        raise qcore.InputError(f"The table must have rows and columns, not the shape {table.shape}.")
    table = sparse.csr_array(table, dtype=np.float64)
    if (least := checks.array(table.data, "The table").min(initial=0)) < 0:
        raise qcore.InputError(f"The table must be non-negative, but holds {least:g}.")
    return table
