"""Quadratic forms as users write them, read into one form: a diagonal, edges and a value for each edge."""

import contextlib
import math
import struct
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from qcore import checks
from qcore.errors import InputError


class Terms(NamedTuple):
    """Σᵢⱼ Mᵢⱼxᵢxⱼ. `values` has Mᵢⱼ + Mⱼᵢ for each of the `edges`, which are sorted and have i < j."""

    diagonal: np.ndarray
    edges: np.ndarray
    values: np.ndarray


def read(matrix: Any, what: str, size: int | None = None) -> Terms:
    """The terms of a dict of pairs, a SciPy sparse matrix, or dense matrices along leading axes."""
    if isinstance(matrix, Mapping):
        listed = pairs(_keys(matrix), f"The keys of {what}", size)
        values = checks.array(list(matrix.values()), what)
        values = values.transpose(*range(1, values.ndim), 0)
        return _merged(listed, values, int(listed.max(initial=-1)) + 1 if size is None else size)
    if hasattr(matrix, "tocoo"):
        size, entries = _side(matrix.shape, what, size), matrix.tocoo()
        listed = np.column_stack([entries.row, entries.col]).astype(np.int64)
        return _merged(listed, checks.array(entries.data, what), size)
    dense = checks.array(matrix, what)
    _side(dense.shape, what, size)
    present = dense.any(axis=tuple(range(dense.ndim - 2)))
    first, second = np.nonzero(np.triu(present | present.T, 1))
    values = dense[..., first, second] + dense[..., second, first]
    return Terms(dense.diagonal(axis1=-2, axis2=-1), np.column_stack([first, second]), values)


def pairs(listed: Any, what: str, size: int | None) -> np.ndarray:
    """Pairs of variables, with shape (pairs, 2), all among the first `size`."""
    fault = f"{what} must be pairs of variable numbers, such as (0, 1)."
    try:
        found = np.asarray(listed)
    except ValueError:
        raise InputError(fault) from None
    if found.shape in ((0,), (0, 2)):
        return np.empty((0, 2), dtype=np.int64)
    if found.dtype.kind not in "iu" or found.shape[1:] != (2,):
        raise InputError(fault)
    if found.min() < 0:
        raise InputError(f"{what} name the variable {found.min()}, but variables are numbered from 0.")
    if size is not None and found.max() >= size:
        raise InputError(f"{what} name the variable {found.max()}, but h has {size} entries, one for each.")
    return found.astype(np.int64, order="C")


def totals(values: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` places, the sum of the entries along the last axis that belong to it."""
    *batch, _ = values.shape
    rows = math.prod(batch)
    checks.fits_memory(8 * rows * size, f"A model of {size:,} variables")
    cells = places if rows == 1 else places + size * np.arange(rows)[:, None]
    sums = np.bincount(cells.ravel(), values.ravel(), minlength=rows * size)
    return sums.astype(np.float64, copy=False).reshape(*batch, size)


def upper(size: int, edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Dense matrices with `values` above the diagonal."""
    shape = (*values.shape[:-1], size, size)
    checks.fits_memory(8 * size**2 * int(np.prod(shape[:-2])), f"A dense matrix of {size:,} variables")
    matrix = np.zeros(shape)
    matrix[..., edges[:, 0], edges[:, 1]] = values
    return matrix


def _keys(matrix: Mapping[Any, Any]) -> Any:
    """A dict's keys, as an array if they are pairs of integers. NumPy takes twice as long over this."""
    with contextlib.suppress(TypeError, struct.error):
        if set(map(len, matrix)) == {2}:
            packed = struct.pack(f"{2 * len(matrix)}q", *chain.from_iterable(matrix))
            return np.frombuffer(packed, np.int64).reshape(-1, 2)
    return list(matrix)


def _side(shape: tuple[int, ...], what: str, size: int | None) -> int:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise InputError(f"{what} must be a square matrix or a dict of pairs; its shape is {shape}.")
    if size not in (None, shape[-1]):
        raise InputError(f"{what} is {shape[-1]} by {shape[-1]}, but h has {size} entries.")
    return shape[-1]


def _merged(listed: np.ndarray, values: np.ndarray, size: int) -> Terms:
    low, high = np.minimum(*listed.T), np.maximum(*listed.T)
    loop = low == high
    diagonal = totals(values.compress(loop, axis=-1), low[loop], size)
    keys, values = (low * size + high)[~loop], values.compress(~loop, axis=-1)
    if not (keys[:-1] < keys[1:]).all():
        keys, places = np.unique(keys, return_inverse=True)
        values = totals(values, places, len(keys))
    return Terms(diagonal, np.column_stack(divmod(keys, size)), values)
