"""From images or a table to amplitudes."""

import math

import numpy as np

from qcore.data import Amplitudes, Dataset, MinMax, Principal, Resize, Standardize, Step

from .._supervised.data import is_image, normalizing, prepared
from .model import outcome_bits
from .options import Encoding

_MOST_QUBITS, _FEWEST_QUBITS = 8, 4
_PROBED, _RIDGE, _CLEAR_GAIN = 500, 0.1, 0.05


def encode(data: Dataset, qubits: int | None = None, encoding: Encoding = "best") -> Dataset:
    """The data as unit vectors of 2^qubits amplitudes. Its schema does the same to new samples.

    By default images get 8 qubits, and a table as few as hold its columns, from 4 to 8.
    """
    features = math.prod(data.shape)
    if qubits is None:
        for_table = min(max(features.bit_length(), _FEWEST_QUBITS), _MOST_QUBITS)
        qubits = max(_MOST_QUBITS if is_image(data) else for_table, outcome_bits(len(data.classes)))
    steps = _image_steps(data, qubits, encoding) if is_image(data) else _table_steps(features, qubits)
    return prepared(data, *steps)


def _table_steps(features: int, qubits: int) -> list[Step]:
    # A state forgets its vector's sign and length. A constant, twice a typical length, keeps both.
    fewer = [Principal(2**qubits - 1)] if features >= 2**qubits else []
    return [Standardize(), *fewer, Amplitudes(qubits, constant=2 * math.sqrt(features))]


def _image_steps(data: Dataset, qubits: int, encoding: Encoding) -> list[Step]:
    resize = Resize((2 ** math.ceil(qubits / 2), 2 ** (qubits // 2)))
    if encoding == "talk":
        return [resize, MinMax(), Amplitudes(qubits)]
    ink, *straighten = normalizing(data)
    small = math.prod(data.shape) < 2**qubits
    # Straightening is done at the finer of the two sizes.
    shape = [ink, *([resize, *straighten] if small else [*straighten, resize]), Amplitudes(qubits)]
    if (error := _probe(data, shape)) <= _CLEAR_GAIN:
        return shape
    # Unit length loses an image's brightness, and a table's encoding keeps it.
    table = (
        _table_steps(math.prod(data.shape), qubits) if small else [resize, *_table_steps(2**qubits, qubits)]
    )
    return table if _probe(data, table) < error - _CLEAR_GAIN else shape


def _probe(data: Dataset, steps: list[Step]) -> float:
    """How badly these states tell the classes: the leave-one-out error of ridge regression on overlaps."""
    x, y = data.limit(_PROBED).prepare(*steps).train
    targets = np.eye(len(data.classes))[y]
    inverse = np.linalg.inv((x @ x.T) ** 2 + _RIDGE * np.eye(len(x)))
    left_out = targets - inverse @ targets / inverse.diagonal()[:, None]
    return float(np.mean(left_out.argmax(axis=1) != y))
