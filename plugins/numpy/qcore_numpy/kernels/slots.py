"""From parameter values to the cosines and sines that a stage reads, and from their gradients back."""

import math

import numpy as np

from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import Pointer, lane_count, local, prefetch, scalars
from qcore_numpy.kernels.tables import Record, Sizes, Tables, Task

# π/2 in three parts. The first two are short, so that their multiples up to `_REDUCIBLE` are exact.
_QUARTER_TURN = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
_REDUCIBLE = 1e6
_PREFETCHED = 8192
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


@inline
def cos_sin(angle: float) -> tuple[float, float]:
    """Both to double precision for |angle| < `_REDUCIBLE`, with no branch, so that loops vectorise."""
    quarters = np.rint(angle * (2 / math.pi))
    rest = angle - quarters * _QUARTER_TURN[0] - quarters * _QUARTER_TURN[1] - quarters * _QUARTER_TURN[2]
    square, cosine, sine = rest * rest, 0.0, 0.0
    for power in range(len(_SINE)):
        cosine, sine = cosine * square + _COSINE[power], sine * square + _SINE[power]
    sine *= rest
    turns = np.int32(quarters)
    across, up = (sine, cosine) if turns & 1 else (cosine, sine)
    return -across if (turns + 1) & 2 else across, -up if turns & 2 else up


@inline
def _within_reach(angle: float) -> float:
    return angle if abs(angle) < _REDUCIBLE else math.atan2(math.sin(angle), math.cos(angle))


@kernel
def fill_slots(
    tables: Tables, stage: Record, again: bool, shared: Pointer, by_row: np.ndarray, task: Task
) -> None:
    """Compute each lane's slots. Those that rows share still stand if it is the same stage `again`."""
    out, rows, totals = task.slots, task.rows, local(0.0, 16)
    lanes = lane_count(out)
    for number in range(stage.first_row_slot if again else stage.first_slot, stage.last_slot):
        slot, place = tables.slots[number], out + 2 * (number - stage.first_slot)
        common = slot.offset
        for term in range(slot.first, slot.first_of_row):
            common += tables.terms[term].scale * shared[tables.terms[term].column]
        if slot.first_of_row == slot.last:
            place[0], place[1] = cos_sin(_within_reach(common / 2)) if slot.is_angle else (common, common)
            continue
        for lane in range(lanes):
            total = common
            for term in range(slot.first_of_row, slot.last):
                total += tables.terms[term].scale * by_row[rows[lane], tables.terms[term].column]
            totals[lane] = _within_reach(total / 2) if slot.is_angle else total
        cosines, sines = scalars(place), scalars(place + 1)
        if slot.is_angle:
            for lane in range(lanes):
                cosines[lane], sines[lane] = cos_sin(totals[lane])
        else:
            for lane in range(lanes):
                cosines[lane] = sines[lane] = totals[lane]


@kernel
def deposit_gradients(tables: Tables, stage: Record, task: Task, is_wide: bool, by_row: np.ndarray) -> None:
    """Leave one sum for each slot, as little must cross between cores. Whole rows credit their own values."""
    lanes = lane_count(task.gradients)
    for number in range(stage.last_slot - stage.first_slot):
        slot, found, total = tables.slots[stage.first_slot + number], scalars(task.gradients + number), 0.0
        for lane in range(lanes):
            total += found[lane] if lane < task.live else 0.0
        task.sums[number] = total
        for term in range(slot.first_of_row, slot.first_of_row if is_wide or not by_row.size else slot.last):
            for lane in range(task.live):
                by_row[task.rows[lane], tables.terms[term].column] += tables.terms[term].scale * found[lane]


@kernel
def collect_gradients(
    tables: Tables, sizes: Sizes, sums: Pointer, shared: Pointer, by_row: np.ndarray
) -> None:
    """Add up what the tiles found for each slot, in a fixed order, and pass it on to the parameters."""
    for stage in tables.stages:
        count, length = stage.last_slot - stage.first_slot, stage.sums_size * lane_count(sums)
        found = scalars(sums + sizes.groups * stage.sums)
        # Other cores wrote much of this, and the sums below would wait for each vector in turn.
        for entry in range(min(stage.sums_size * sizes.groups * stage.tiles, _PREFETCHED)):
            prefetch(sums + (sizes.groups * stage.sums + entry))
        for number in range(count if stage.first_undone < stage.last else 0):
            slot, overall = tables.slots[stage.first_slot + number], 0.0
            last_of_row = slot.last if sizes.rows_per_group == 1 and by_row.size else slot.first_of_row
            for group in range(sizes.groups):
                total = 0.0
                for tile in range(group * stage.tiles, (group + 1) * stage.tiles):
                    total += found[tile * length + number]
                overall += total
                for term in range(slot.first_of_row, last_of_row):
                    by_row[group, tables.terms[term].column] += tables.terms[term].scale * total
            for term in range(slot.first, slot.first_of_row):
                shared[tables.terms[term].column] += tables.terms[term].scale * overall
