"""The experiments: recommendations tested on hidden purchases, and a table compressed into codes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import qcore
from qcore.data import Matrix, load_matrix, load_purchases, write_table
from qcore.runs import Context, Outcome

from . import report
from .factorization import EPOCHS, Factorization, squared_errors
from .options import Options
from .ranking import Holdout, Ranking
from .recommender import Recommender, bought
from .selection import Choice, averaged, best, nmf, nmf_ranking, search
from .shop import shop


class _Effort(NamedTuple):
    """The defaults that depend on how quickly a device anneals."""

    most_bits: int
    customers: int
    splits: int
    ensemble: int
    epochs: int


_FULL, _ON_ANNEALERS = _Effort(64, 240, 5, 4, EPOCHS), _Effort(16, 60, 1, 1, 5)
_ON_GATES = _Effort(4, 30, 1, 1, 3)
_RANKS, _SHRINKAGES = (1, 2, 4, 8, 16, 32, 64), (0.3, 1.0)


def run(options: Options, context: Context) -> Outcome:
    """Do the task that the options name."""
    return (_compress if options.task == "compress" else _recommend)(options, context)


def rebuild(device: qcore.Sampler, **config: Any) -> Recommender | Factorization:
    """A saved model of either task."""
    return Recommender(device, **config) if "items" in config else Factorization(device, **config)


def _recommend(options: Options, context: Context) -> Outcome:
    """Test on each split with the settings that its own validation picks, then fit on all purchases."""
    effort = _effort(context)
    columns = {name: getattr(options, name) for name in ("customer", "item", "count", "layout")}
    if not (context.data or options.new) and any(columns.values()):
        raise qcore.InputError("--customer, --item, --count and --layout describe a file: give --data.")
    data = load_purchases(context.data, **columns) if context.data else shop(effort.customers)
    new = load_purchases(options.new, **columns).with_columns(data.columns) if options.new else None
    if not data.values.nnz:
        raise qcore.InputError(f"{data.name} lists no purchases.")

    ranks = _ranks(data, effort.most_bits)
    options = replace(
        options,
        rank=options.rank or ranks,
        shrinkage=options.shrinkage or _SHRINKAGES,
        splits=effort.splits if options.splits is None else options.splits,
        ensemble=options.ensemble or effort.ensemble,
        epochs=options.epochs or effort.epochs,
    )
    study = _Study(data, options, context, np.random.default_rng(context.seed))
    tests = [study.test(f"split {number + 1}") for number in range(options.splits or 0)]
    gains = averaged([test.gains for test in tests] or [study.search(study.hide(bought(data)))])
    model, histories = study.fit(bought(data), best(gains), "all purchases")

    suggestions = model.recommend(data, options.top, fitted=True)
    write_table(context.folder / "recommendations.csv", suggestions)
    if new is not None:
        write_table(context.folder / "new-customers.csv", model.recommend(new, options.top))
        data = replace(data, notes=tuple(dict.fromkeys((*data.notes, *new.notes))))

    rates = {name: [np.mean(test.places[name] < options.top) for test in tests] for name in report.METHODS}
    metrics: dict[str, Any] = {name: np.mean(values) for name, values in rates.items() if tests}
    metrics |= {
        **best(gains)._asdict(),
        "relative_error": np.mean([history["relative_error"][-1] for history in histories]),
        "splits": [
            {**best(test.gains)._asdict(), **{name: values[index] for name, values in rates.items()}}
            for index, test in enumerate(tests)
        ],
    }
    places = [test.places for test in tests]
    blocks = report.recommendations(model, histories, gains, places, metrics, data, suggestions)
    return Outcome(metrics, model, blocks, data, options)


class _Test(NamedTuple):
    gains: dict[Choice, float]
    places: dict[str, np.ndarray]


@dataclass(frozen=True)
class _Study:
    data: Matrix
    options: Any
    context: Context
    rng: np.random.Generator

    def hide(self, purchases: sparse.csr_array) -> Holdout:
        return Holdout.draw(purchases, self.rng)

    def test(self, name: str) -> _Test:
        """Nothing that is fitted or chosen here sees the test's purchases."""
        test = self.hide(bought(self.data))
        if not len(test.customers):
            raise qcore.InputError(
                f"No customer in {self.data.name} has two items, so none can be hidden for a test. "
                "Are the columns right? --splits 0 skips the tests."
            )
        validation = self.hide(test.visible)
        gains = self.search(validation)
        model, _ = self.fit(test.visible, best(gains), name)
        rival = best(search(nmf_ranking, validation, _ranks(self.data)))
        rankings = {
            "hit_rate": model.ranking(test.visible, fitted=True),
            "hit_rate_popularity": Ranking.of_popularity(test.visible),
            "hit_rate_nmf": nmf_ranking(test.visible, rival),
        }
        return _Test(gains, {name: test.places(ranking) for name, ranking in rankings.items()})

    def search(self, validation: Holdout) -> dict[Choice, float]:
        """Try single factorisations. They are simulated, so that hardware charges nothing."""
        device = qcore.device("numpy", seed=int(self.rng.integers(2**32)))

        def ranking(purchases: sparse.csr_array, choice: Choice) -> Ranking:
            model = self._model(device, choice, ensemble=1)
            label = f"trying rank {choice.rank}"
            model.fit(purchases, epochs=self.options.epochs, settings=lambda _: {"label": label})
            return model.ranking(purchases, fitted=True)

        return search(ranking, validation, self.options.rank, self.options.shrinkage)

    def fit(
        self, purchases: sparse.csr_array, choice: Choice, name: str
    ) -> tuple[Recommender, list[qcore.History]]:
        model = self._model(self.context.device, choice, self.options.ensemble)
        histories = model.fit(
            purchases,
            epochs=self.options.epochs,
            settings=lambda number: self.context.training(f"{name}, factorisation {number}"),
        )
        return model, histories

    def _model(self, device: qcore.Sampler, choice: Choice, ensemble: int) -> Recommender:
        settings = _settings(self.options) | choice._asdict()
        return Recommender(
            device, customers=len(self.data.rows), items=self.data.columns, ensemble=ensemble, **settings
        )


def _compress(options: Options, context: Context) -> Outcome:
    """Factorise the whole table, and write each row's code and each part."""
    effort, data = _effort(context), load_matrix(context.data or "digits")
    if not data.values.nnz:
        raise qcore.InputError(f"{data.name} holds only zeros.")
    (rank,) = options.rank or _ranks(data, min(effort.most_bits, 32))[-1:]
    (shrinkage,) = options.shrinkage or (0.0,)
    epochs = options.epochs or 2 * effort.epochs
    model = Factorization(
        context.device, shape=data.values.shape, rank=rank, shrinkage=shrinkage, **_settings(options)
    )
    history = model.fit(data, epochs=epochs, **context.training("factorisation"))

    bits = [f"bit {number}" for number in range(rank)]
    codes, parts = dict(zip(bits, model.codes.numpy().T.astype(int))), dict(zip(bits, model.parts.numpy()))
    write_table(context.folder / "codes.csv", {"row": data.rows, **codes})
    write_table(context.folder / "parts.csv", {"column": data.columns, **parts})
    rival_error = squared_errors(data.values, *nmf(data.values, rank)).sum()
    metrics = {
        "relative_error": history["relative_error"][-1],
        "relative_error_nmf": np.sqrt(rival_error / data.values.power(2).sum()),
        "rank": rank,
        "distinct_codes": len(np.unique(model.codes.numpy(), axis=0)),
    }
    options = replace(options, rank=(rank,), shrinkage=(shrinkage,), epochs=epochs)
    return Outcome(metrics, model, report.compression(model, history, metrics, data), data, options)


def _effort(context: Context) -> _Effort:
    if not context.device.capabilities.energy:  # Under noise, not even `numpy` anneals by itself.
        return _ON_GATES
    return _FULL if context.device_name == "numpy" else _ON_ANNEALERS


def _ranks(data: Matrix, most: int = _RANKS[-1]) -> tuple[int, ...]:
    """A rank near the table's own would only copy it."""
    return tuple(rank for rank in _RANKS if rank <= max(min(most, min(data.values.shape) // 2), 1))


def _settings(options: Options) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("ridge", "annealing", "reads", "sweeps", "reheat")}
