"""From images or a table to amplitudes."""

import math

from qcore.data import Amplitudes, Dataset, MinMax, Principal, Resize, Standardize, Step, Straighten

from .._supervised.data import is_image, prepared, straightening_helps
from .model import outcome_bits
from .options import Encoding

_MOST_QUBITS, _FEWEST_QUBITS = 8, 4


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
    steps: list[Step] = [resize]
    if straightening_helps(data):
        steps.insert(math.prod(data.shape) < 2**qubits, Straighten())  # At the finer of the two sizes.
    return [*steps, Amplitudes(qubits)]
