"""The data reader that all algorithms share."""

from typing import TYPE_CHECKING

from qcore._lazy import exports

from .dataset import Dataset, Schema, Split
from .loading import from_arrays, load
from .steps import (
    Amplitudes,
    Binarize,
    Center,
    Ink,
    MinMax,
    Principal,
    Resize,
    Standardize,
    Step,
    Straighten,
    resize,
)

if TYPE_CHECKING:
    from .ansatz import load_ansatz
    from .hamiltonians import load_graph, load_hamiltonian, parse_hamiltonian
    from .matrices import Matrix, load_matrix
    from .notation import Hamiltonian
    from .purchases import load_purchases
    from .recordings import load_recordings, read_recording
    from .texts import load_texts
    from .vectors import load_word_vectors
    from .writing import write_table

__all__ = [
    "Amplitudes",
    "Binarize",
    "Center",
    "Dataset",
    "Hamiltonian",
    "Ink",
    "Matrix",
    "MinMax",
    "Principal",
    "Resize",
    "Schema",
    "Split",
    "Standardize",
    "Step",
    "Straighten",
    "from_arrays",
    "load",
    "load_ansatz",
    "load_graph",
    "load_hamiltonian",
    "load_matrix",
    "load_purchases",
    "load_recordings",
    "load_texts",
    "load_word_vectors",
    "parse_hamiltonian",
    "read_recording",
    "resize",
    "write_table",
]

__getattr__ = exports(
    __name__,
    {
        "Hamiltonian": ".notation",
        "Matrix": ".matrices",
        "load_ansatz": ".ansatz",
        "load_graph": ".hamiltonians",
        "load_hamiltonian": ".hamiltonians",
        "load_matrix": ".matrices",
        "load_purchases": ".purchases",
        "load_recordings": ".recordings",
        "load_texts": ".texts",
        "load_word_vectors": ".vectors",
        "parse_hamiltonian": ".hamiltonians",
        "read_recording": ".recordings",
        "write_table": ".writing",
    },
)
