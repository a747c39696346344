"""The report's plots and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import qcore
from qcore.data import Matrix
from qcore.runs import plots

from .factorization import Factorization
from .recommender import Recommender
from .selection import Choice

METHODS = {"hit_rate": "binary factorisation", "hit_rate_popularity": "popularity", "hit_rate_nmf": "NMF"}

_ROWS, _NAMES, _LONGEST_LIST = 8, 6, 30


def recommendations(
    model: Recommender,
    histories: Sequence[qcore.History],
    gains: Mapping[Choice, float],
    places: Sequence[Mapping[str, np.ndarray]],
    metrics: Mapping[str, Any],
    data: Matrix,
    suggestions: Mapping[str, np.ndarray],
) -> list[plots.Block]:
    """The tests, the choice of settings, what was learnt, and the first customers' items."""
    curves = {f"factorisation {number}": history for number, history in enumerate(histories[:8], 1)}
    lists = [
        {"customer": name, "items": ", ".join(suggestions["item"][suggestions["customer"] == name][:10])}
        for name in data.rows[:_ROWS]
    ]
    return [
        *([_hit_rates(places, len(data.columns))] if places else []),
        _validation(gains),
        plots.curves("Training loss", curves, "loss", caption="Squared error and penalties, per customer."),
        _codes(model.members[0], "customer"),
        *([_splits(metrics["splits"], places)] if places else []),
        _parts(model.members[0], data),
        plots.table("Recommendations", lists, caption="Everyone's are in recommendations.csv."),
    ]


def compression(
    model: Factorization, history: qcore.History, metrics: Mapping[str, Any], data: Matrix
) -> list[plots.Block]:
    """The error beside NMF's, the codes and the parts."""
    errors = {"binary codes": history.curve("relative_error"), "NMF": metrics["relative_error_nmf"]}
    caption = "NMF has the same rank, but a real number in place of each bit."
    return [
        plots.lines("Relative error", errors, x="epoch", y="relative error", caption=caption),
        _codes(model, "row"),
        plots.heatmap("Parts", model.parts, x="column", y="bit", caption="They are in parts.csv."),
        _parts(model, data),
    ]


def _hit_rates(places: Sequence[Mapping[str, np.ndarray]], items: int) -> plots.Plot:
    lengths = np.arange(1, min(items, _LONGEST_LIST) + 1)
    series = {
        label: (lengths, (np.concatenate([test[name] for test in places])[:, None] < lengths).mean(axis=0))
        for name, label in METHODS.items()
    }
    caption = (
        "How often a customer's hidden item is among the first that are recommended. Popularity "
        "recommends the bestsellers, and NMF is classical non-negative matrix factorisation."
    )
    return plots.lines("Hit rate", series, x="items recommended", y="hit rate", caption=caption)


def _validation(gains: Mapping[Choice, float]) -> plots.Plot:
    series: dict[str, tuple[list[str], list[float]]] = {}
    for (rank, shrinkage), gain in gains.items():
        ranks, values = series.setdefault(f"shrinkage {shrinkage:g}", ([], []))
        ranks.append(str(rank))
        values.append(gain)
    caption = (
        "NDCG is 1 if every hidden item is ranked first, and falls as they slip down the list. These are "
        "single factorisations, simulated on the numpy device. The best point gives the saved model."
    )
    return plots.lines(
        "Choice of rank", series, x="rank (bits in a code)", y="validation NDCG", caption=caption
    )


def _codes(model: Factorization, row: str) -> plots.Plot:
    caption = f"The bits of the first {row}s in one factorisation; dark is 1."
    return plots.heatmap("Codes", model.codes[:60].numpy().astype(int), x="bit", y=row, caption=caption)


def _splits(splits: Sequence[Mapping[str, Any]], places: Sequence[Mapping[str, np.ndarray]]) -> plots.Table:
    rows = [
        {"split": number} | {METHODS.get(name, name): value for name, value in split.items()}
        for number, split in enumerate(splits, 1)
    ]
    caption = (
        f"Each split hides one item of each of the {len(places[0]['hit_rate']):,} customers with at least "
        "two, and chooses its settings, and NMF's rank, on a second hidden item."
    )
    return plots.table("Hit rate in each test", rows, caption=caption)


def _parts(model: Factorization, data: Matrix) -> plots.Table:
    shares, parts = model.codes.numpy().mean(axis=0), model.parts.numpy()
    rows = [
        {
            "bit": int(bit),
            "share of codes": shares[bit],
            "largest in": ", ".join(
                data.columns[column] for column in np.argsort(-parts[bit])[:_NAMES] if parts[bit, column]
            ),
        }
        for bit in np.argsort(-shares)[:_ROWS]
    ]
    return plots.table("The most used parts", rows, caption="What a bit adds to a row when it is set.")
