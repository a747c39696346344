"""Laying a blueprint out in stages, as the tables that the kernels walk."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from qcore_numpy.kernels import tables as t
from qcore_numpy.planning.blueprint import Blueprint
from qcore_numpy.planning.fusion import gain_after_angles
from qcore_numpy.planning.operations import StageWriter
from qcore_numpy.planning.pools import Pools
from qcore_numpy.planning.schedule import Stage, outer_qubits
from qcore_numpy.planning.steps import Map, Step, bits_of, reads

# A tile of 2^12 vectors and its adjoint take half of a typical second-level cache.
_TILE_BITS = 12


class Assembly:
    """`tables` and `frames`, and how many vectors each part of the workspace takes.

    `source` gives each loaded bit's stride. Outer qubits fill the lanes if it `is_wide`; else rows do.
    The way back stops at the first trained angle, unless it must go the `whole_way` to the source.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        pools: Pools,
        source: Mapping[int, int],
        lanes: int,
        is_wide: bool,
        whole_way: bool,
    ) -> None:
        self._blueprint, self._pools, self._lanes = blueprint, pools, lanes
        self._stages: list[dict[str, int]] = []
        self._maps: list[np.ndarray] = []
        self._lane_bits: list[int] = []
        self._frames = [np.zeros(t.FRAME_SIZE, np.int64)]
        self._frames[0][: len(source)] = list(source.values())
        self.places = {bit: place for place, bit in enumerate(source)}
        """Each bit's place in the last frame."""
        self.copies = self.state_size = self.scratch_size = 1
        self.slots = self.tape_size = self.sums_size = self._tiles = 0
        stages, outers = self._cut() if is_wide else (blueprint.whole.stages, [[]])
        steps = [step for stage in stages for step in stage.steps]
        if blueprint.mixed:
            marked = _checkpoints(steps, pools.trained, blueprint.max_gain)
        else:
            marked = _opening_turns(steps, () if whole_way else blueprint.start)
        outer_bits = [[bit for qubit in outer for bit in bits_of(qubit, blueprint.mixed)] for outer in outers]
        settled: list[set[int]] = list(itertools.accumulate(map(set, reversed(outer_bits)), set.intersection))
        for stage, outer in zip(stages, outer_bits):
            self._add_stage(stage, outer, settled.pop(), marked)
        self.frames = np.array(self._frames)
        self.tables = self._tables(0 if whole_way else pools.first_trained())

    def _tables(self, start: int) -> t.Tables:
        rows = [row | {"first_undone": min(max(start, row["first"]), row["last"])} for row in self._stages]
        stages = np.array([tuple(row[name] for name in t.STAGE.names or ()) for row in rows], t.STAGE)
        return t.Tables(stages, np.array(self._maps), *self._pools.arrays())

    def _cut(self) -> tuple[list[Stage], list[list[int]]]:
        mixed, lane_bits = self._blueprint.mixed, self._lanes.bit_length() - 1
        tile_bits = min(_TILE_BITS, self._blueprint.bits - lane_bits - 1)
        capacity = max(3, tile_bits // 2 if mixed else tile_bits - 1)
        stages = self._blueprint.schedule(capacity).stages
        return stages, outer_qubits(stages, capacity, math.ceil(lane_bits / 2) if mixed else lane_bits)

    def _add_stage(self, stage: Stage, outer: list[int], settled: set[int], marked: Collection[int]) -> None:
        """Of the `outer` bits, the `settled` ones are outer in every later stage too."""
        first = len(self._pools.operations)
        writer = StageWriter(self._pools, self._blueprint.mixed, stage, outer, self.places)
        size, slots = 2 << max(writer.local.values(), default=0), writer.slots[2] - writer.slots[0]
        lane_bits = min(len(outer), self._lanes.bit_length() - 1) if outer else 0
        lanes, before = outer[:lane_bits], self._lane_bits
        leaving = {old: place for place, (old, new) in enumerate(zip(before, lanes)) if old != new}
        is_full = 1 << len(before) == 1 << lane_bits == self._lanes
        aligned = is_full and all(
            old in writer.local and lanes[at] not in before for old, at in leaving.items()
        )
        writer.write(marked, self._blueprint.reading.strides, leaving if aligned else {})
        tiles = 1 << (len(outer) - lane_bits)
        self._stages.append(
            {
                "first": first,
                "last": len(self._pools.operations),
                **dict(zip(("first_slot", "first_row_slot", "last_slot"), writer.slots)),
                "first_tile": self._tiles,
                "tiles": tiles,
                "size": size,
                "lane_bits": lane_bits,
                "outer_bits": len(outer),
                "entering": writer.entering,
                "leaving": writer.active,
                "aligned": aligned,
                "settled": sum(1 << place for place, bit in enumerate(outer[lane_bits:]) if bit in settled),
                "tape": self.tape_size,
                "tape_size": writer.tape_size,
                "sums": self.sums_size,
                "sums_size": (sums := math.ceil(slots / self._lanes)),
            }
        )
        self._add_maps(
            stage,
            {**writer.local, **{bit: t.OUTER + at for bit, at in writer.outer.items()}},
            outer[lane_bits:],
        )
        loads = self._maps[-1][t.LOADS]
        for old, at in leaving.items() if aligned else ():
            loads[[writer.local[old], t.OUTER + at]] = loads[[t.OUTER + at, writer.local[old]]]
        self._lane_bits = lanes
        frame = np.zeros(t.FRAME_SIZE, np.int64)
        for place in range(len(outer)):
            frame[t.OUTER + place] = (
                1 << place if place < lane_bits else size * self._lanes << (place - lane_bits)
            )
        self._frames.append(frame)
        self._tiles += tiles
        self.state_size, self.slots = max(self.state_size, tiles * size), max(self.slots, slots)
        self.scratch_size = max(self.scratch_size, writer.scratch_size, size // 2 * self._blueprint.draws)
        self.tape_size += tiles * writer.tape_size
        self.sums_size += tiles * sums

    def _add_maps(self, stage: Stage, places: dict[int, int], tile_bits: list[int]) -> None:
        """Where each of the stage's bits comes from, and where it goes in the output."""
        reading, maps = self._blueprint.reading, np.zeros((3, t.FRAME_SIZE), np.int64)
        for bit, place in places.items():
            maps[t.SOURCES, place] |= self.places.get(bit, 0)
            maps[t.STRIDES, place] |= reading.strides.get(bit, 0)
        maps[t.LOADS] = maps[t.SOURCES]
        if any(step.kind >= t.CORRELATE for step in stage.steps):
            summed = [places[bit] for bit in tile_bits if bit not in reading.strides]
            maps[t.STRIDES, summed] = [reading.size << number for number in range(len(summed))]
            self.copies = max(self.copies, 1 << len(summed))
        self._maps.append(maps)
        dropped = {
            bit for step in stage.steps if step.kind == t.DROP for bit in bits_of(step.targets[0], True)
        }
        self.places = {bit: place for bit, place in places.items() if bit not in dropped}


def _checkpoints(steps: Sequence[Step], trained: Collection[str], max_gain: float) -> set[int]:
    """The ids of the steps after which to save a mixed state, as undoing the rest would lose digits."""
    saves, gain = set(), 1.0
    for step in reversed(steps) if trained else ():
        is_trained = any(reads(factor.angle, trained) for factor in step.factors)
        if is_trained and gain * gain_after_angles(step) > max_gain:
            saves.add(id(step))
            gain = 1.0
        gain *= math.prod(factor.gain for factor in step.factors)
        gain *= math.inf if step.kind == t.DROP else step.data.gain if isinstance(step.data, Map) else 1
    return saves


def _opening_turns(steps: Sequence[Step], loaded: Collection[int]) -> set[int]:
    """The ids of the turns that are the first steps on `loaded` qubits."""
    firsts = {qubit: step for step in reversed(steps) for qubit in step.qubits}
    return {id(step) for qubit, step in firsts.items() if qubit in loaded and step.is_plain_turn}
