"""The picture that every classifier's report has."""

import numpy as np
from numpy.typing import ArrayLike

from qcore.data import Dataset
from qcore.runs import plots


def confusion(title: str, data: Dataset, guesses: ArrayLike, *, x: str, y: str) -> plots.Plot:
    """How often the test samples of each class, a row, were taken for each class, a column."""
    counts = np.zeros((len(data.classes), len(data.classes)), dtype=int)
    np.add.at(counts, (data.test.y, np.asarray(guesses)), 1)
    return plots.heatmap(title, counts, labels=data.classes, x=x, y=y)
