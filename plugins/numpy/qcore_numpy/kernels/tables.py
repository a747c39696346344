"""The tables that the planner writes and the kernels walk.

A state is a real vector whose index is made of bits. A pure state has one bit for each qubit and one
for real or imaginary; a mixed state has an x and a z bit for each qubit. A *stage* cuts the state into
*tiles* that fit the cache, and takes each through all of its operations. The bits that vary inside a tile
are *local*; the others are *outer*, and number the lanes and then the tiles. With a batch of narrow
states there are no outer bits: a tile holds whole states, one row of the batch in each lane.

A *frame* maps bits to storage: index i lives at frame[ORIGIN] ^ (frame[b] for each set bit b of i).
So X, CNOT and SWAP change the frame and move no data.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Record: TypeAlias = Any

FRAME_SIZE = 64
OUTER, ORIGIN = 32, FRAME_SIZE - 1
"""In a frame, the local bits come first and the outer ones start at OUTER."""

GAP = 256
"""Vectors left between workers' memory, or one core's prefetcher would keep taking lines from the next."""

NONE = -1
X, Y, Z, FIXED = range(4)
"""A factor's axis. As an operation's variant, FIXED means that its factors have no one axis."""
UNITAL, TWISTED = 1, 2
"""Flags in the variant of a mixed state's operations."""
SCALED_AFTER, SCALED_BEFORE = 1, 2
"""Flags of a TURN: a later one, or an earlier one, in its stage can apply a scale that it leaves pending."""
PAIRED, SECOND = 4, 8
"""Flags of two neighbouring TURNs that go forward in one pass."""
OPENING = 16
"""The flag of a TURN that the way back need not undo, as nothing before it touches its qubit."""
CHANCES, PARITIES, X_PARITIES, Y_PARITIES = range(4)
"""The variants of CORRELATE."""

RELABEL = 0  # frame[bit] ^= frame[other]
TURN = 1  # The product of factors[first:last] on `bit`, where all of `mask` are 1, with flags in `other`
PHASE = 2  # The same for factors about Z, on the amplitudes where all of `mask` are 1
BLOCH = 3  # The product of factors[first:last] on the x bit `bit` and the z bit after it
MATRIX = 4  # A sparse matrix, described from links[first], where all of `mask` are 1
GROW = 5  # `bit` joins the state, as 0
DROP = 6  # `bit` leaves the state, which keeps the half where it is 0
SAVE = 7  # Keep the state at `first` on the tape, for the way back
JUMP = 8  # One of the Kraus operators in constants[first:last], noted in column `other` and slot `mask`
LOGIC = 9  # Slot `mask` and column `last` = slot `first` + slot `bit` × slot `other`, which `variant` negates
DIAGONAL = 10  # A run of phases on the bits in `mask`, in factors[first:last]
TRANSPOSE = 11  # The local `bit` and the lanes' bit `other` change places
CORRELATE = 12  # Quadratic readouts of the bits in `mask`, through taps[first:last]
SPILL = 13  # Every entry over the bits in `mask`, through taps[first]
PICK = 14  # Single entries, through taps[first:last]


def _record(integers: str, reals: str = "") -> np.dtype:
    return np.dtype(
        [(name, np.int64) for name in integers.split()] + [(name, float) for name in reals.split()]
    )


OPERATION = _record("kind bit other free mask first last switch variant")
"""`free` holds the bits that the operation loops over. Where the slot `switch` is 0, it does nothing."""

FACTOR = _record("axis source switch trained mask")
"""A rotation by the angle in slot `source`, or the FIXED matrix at constants[source]."""

SLOT = _record("first first_of_row last is_angle", "offset")
"""offset + terms[first:last], of which the first read shared values and the rest the row's."""

TERM = _record("column", "scale")

TAP = _record("index column care match signs", "weight")
"""Adds weight × entry `index` to an output column, if outer & care == match, negated by outer & signs."""

STAGE = _record(
    "first first_undone last first_slot first_row_slot last_slot first_tile tiles size "
    "lane_bits outer_bits entering leaving aligned settled tape tape_size sums sums_size"
)
"""The way back stops at operation `first_undone`. `tape` and `sums` are offsets within one group.

`aligned` says that the lanes stay as they were; `settled` holds the tile bits that stay outer.
"""

SOURCES, LOADS, STRIDES = range(3)
"""The rows of a stage's map: each bit's place in the frame before, the same as the tile is loaded, before any
TRANSPOSE, and each bit's step in the output."""


class Tables(NamedTuple):
    """A whole program."""

    stages: np.ndarray
    maps: np.ndarray
    operations: np.ndarray
    factors: np.ndarray
    slots: np.ndarray
    terms: np.ndarray
    taps: np.ndarray
    links: np.ndarray
    constants: np.ndarray


class Sizes(NamedTuple):
    """One call's extent, and where its parts lie in the workspace, in vectors.

    A *group* is the rows that go through together: one in each lane, or one across all lanes.
    """

    rows: int
    groups: int
    rows_per_group: int
    copies: int
    """Tiles that add to the same output write to copies of it, so that no sum depends on timing."""
    outputs: int
    source_size: int
    state_size: int
    slots: int
    scratch_size: int
    by_group: int
    """1 if each group has its own state; 0 if each worker has one, which it reuses."""
    keeps: int
    """1 if the way back will follow."""
    streams: int
    """1 if a batch's kept states outgrow the cache."""
    seed: int
    """The column of a trajectory's seed, which its witness follows; NONE if the rows are not trajectories."""
    states: int
    spare_states: int
    adjoints: int
    spare_adjoints: int
    tape: int
    sums: int


class Task(NamedTuple):
    """One worker's memory for one tile."""

    state: Any
    adjoint: Any
    frame: Any
    slots: Any
    """For each slot, the cosine and sine of half its angle, or its plain value twice."""
    gradients: Any
    sums: Any
    """Each slot's gradient, summed over the lanes."""
    tape: Any
    scratch: Any
    twists: Any
    """Each lane's sign for a Y, where the other local qubits hold an even and an odd number of them.

    Then come +1, +1 for operations that are not twisted, and −1.
    """
    scale: Any
    """What the state and its adjoint must still be multiplied by."""
    live: int
    rows: Any
    outer: Any
    """Each lane's outer bits."""
    places: Any
    """Each lane's offset in the output."""
    strides: Any
