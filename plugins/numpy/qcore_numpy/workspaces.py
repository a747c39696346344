"""Memory for states: how one call divides it, and its reuse, as fresh pages cost more than a small call."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from qcore_numpy.kernels.lanes import VECTOR_BYTES
from qcore_numpy.kernels.tables import GAP
from qcore_numpy.planning.assembly import Assembly

# Each size keeps at most this many bytes for later calls, in at most this many blocks.
_KEPT_BYTES, _KEPT_BLOCKS = 2**30, 8

_spare: defaultdict[tuple[np.dtype, int], list[np.ndarray]] = defaultdict(list)


class Parts(NamedTuple):
    """Where each part of a workspace starts, in vectors. The workers' own memory comes before them."""

    states: int
    spare_states: int
    adjoints: int
    spare_adjoints: int
    tape: int
    sums: int
    end: int


def divide(assembly: Assembly, workers: int, states: int, adjoints: int, kept_groups: int) -> Parts:
    """Room for that many states and adjoints, twice if stages take turns, and for the groups' way back."""
    in_turn = len(assembly.frames) > 2
    # The odd numbers keep an entry and its adjoint in different sets of the cache.
    state_room = states * assembly.state_size + workers * GAP + 9
    adjoint_room = adjoints * assembly.state_size + workers * GAP + 1
    sizes = [workers * (3 * assembly.slots + assembly.scratch_size + GAP), state_room, in_turn * state_room]
    sizes += [adjoint_room, in_turn * adjoint_room, kept_groups * assembly.tape_size]
    return Parts(*itertools.accumulate([*sizes, kept_groups * assembly.sums_size]))


def borrow(size: int, dtype: np.dtype) -> np.ndarray:
    """At least `size` bytes, aligned for vectors."""
    if size <= _KEPT_BYTES:
        size = 1 << (size - 1).bit_length()
        try:
            return _spare[dtype, size].pop()
        except IndexError:
            pass
    block = np.empty(size + VECTOR_BYTES, np.uint8)
    start = -block.ctypes.data % VECTOR_BYTES
    return block[start : start + size].view(dtype)


def give_back(block: np.ndarray) -> None:
    """Let a later call use `block`."""
    spare = _spare[block.dtype, block.nbytes]
    if len(spare) < min(_KEPT_BLOCKS, _KEPT_BYTES // block.nbytes):
        spare.append(block)
