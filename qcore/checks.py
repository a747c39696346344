"""Checks on what users pass in. Each returns the value in its plain form, or names the fault."""

import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import psutil

from qcore.errors import InputError, TooLargeError

# Wide enough for data that was normalised in single precision.
TOLERANCE = 1e-5

_ROOT, _DOUBLE = Path("/"), np.dtype(np.float64)


def integer(value: Any, what: str, minimum: int = 0) -> int:
    """A whole number of at least `minimum`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{what} must be a whole number, not {value!r}.") from None
    if number < minimum:
        raise InputError(f"{what} must be at least {minimum}, not {number}.")
    return number


def array(value: Any, what: str, *, real: bool = True) -> np.ndarray:
    """A finite array in double precision, complex only where `real` is false and the data is."""
    # The usual case, in the quickest way: every call to a device passes here.
    if type(value) is np.ndarray and value.dtype is _DOUBLE and 0 not in np.isfinite(value).tobytes():
        return value
    if getattr(value, "requires_grad", False):
        raise InputError(
            f"{what} is a tensor that needs a gradient, which a constant would lose. "
            "Use a qcore.Parameter here, and pass the tensor as its value."
        )
    if value is None:
        raise InputError(f"{what} must hold numbers, not None.")
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise InputError(f"{what} has masked entries. Fill them or leave them out.")
    if isinstance(value, list | tuple) and value and getattr(value[0], "requires_grad", False):
        raise InputError(f"{what} is a list of tensors that need gradients. Join them with torch.stack.")
    try:
        data = np.asarray(value)
        if data.dtype.kind not in "fc":
            data = data.astype(np.float64, casting="unsafe" if data.dtype.kind == "O" else "safe")
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} must hold numbers in a regular array: {error}") from None
    if data.dtype.kind == "c" and real:
        raise InputError(f"{what} must be real, not complex.")
    if not np.isfinite(data).all():
        raise InputError(f"{what} holds NaN or infinity.")
    return data.astype(np.complex128 if data.dtype.kind == "c" else np.float64, copy=False)


def number(value: Any, what: str) -> float:
    """One finite real number."""
    data = array(value, what)
    if data.ndim:
        raise InputError(f"{what} must be one number, not an array of shape {data.shape}.")
    return float(data)


def probability(value: Any, what: str) -> float:
    """A number from 0 to 1."""
    chance = number(value, what)
    if not 0 <= chance <= 1:
        raise InputError(f"{what} must lie between 0 and 1, not {chance}.")
    return chance


def qubits(listed: Iterable[Any] | int, width: int | None = None) -> tuple[int, ...]:
    """Distinct qubits, all inside a circuit of `width`."""
    chosen = tuple(integer(q, "A qubit") for q in (listed if isinstance(listed, Iterable) else [listed]))
    if len(set(chosen)) != len(chosen):
        raise InputError(f"Qubit {max(chosen, key=chosen.count)} is repeated in {list(chosen)}.")
    if width is not None and chosen and max(chosen) >= width:
        raise InputError(f"Qubit {max(chosen)} is out of range: the circuit has qubits 0 to {width - 1}.")
    return chosen


def unit_vectors(vectors: np.ndarray, what: str) -> np.ndarray:
    """Rows of norm 1, with their rounding error divided out."""
    norms = np.sqrt(np.vecdot(vectors, vectors).real)
    error = np.abs(norms - 1).max(initial=0)
    if error > TOLERANCE:
        worst = norms.flat[np.abs(norms - 1).argmax()]
        raise InputError(f"{what} is not normalised: a vector has norm {worst:.6g}, not 1.")
    return vectors / norms[..., None] if error > 1e-14 else vectors


def complete(operators: np.ndarray, fault: str) -> np.ndarray:
    """Operators with Σ K†K = I, with their rounding error divided out. One alone is a unitary."""
    total = np.einsum("kji,kjl->il", operators.conj(), operators, optimize=operators.shape[1] > 16)
    error = np.abs(total - np.eye(len(total))).max()
    if error > TOLERANCE:
        raise InputError(f"{fault} differs from the identity by {error:.3g}.")
    if error < 1e-14:
        return operators
    scales, axes = np.linalg.eigh(total)
    return operators @ (axes / np.sqrt(scales)) @ axes.conj().T


def memory_limit() -> int:
    """The most bytes that one request may take: three quarters of the machine's or container's memory."""
    return min([psutil.virtual_memory().total, *_cgroup_limits()]) * 3 // 4


def _cgroup_limits() -> Iterator[int]:
    """The limits that Linux sets for a container or a cluster job, on this process's group or one above."""
    try:
        memberships = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # Versions 1 and 2.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # Hidden by the container, or "max".
                yield int((_ROOT / "sys/fs/cgroup" / controllers / folder / file).read_text())


def fits_memory(size: int, what: str) -> None:
    """Refuse `what` if its `size` in bytes is past the memory limit."""
    if size > 2**27 and size > memory_limit():
        needed = f"{size / 2**30:,.1f} GiB" if size < 2**70 else f"2^{size.bit_length() - 1} bytes"
        raise TooLargeError(
            f"{what} needs {needed} of memory; this machine can give {memory_limit() / 2**30:.1f} GiB."
        )
