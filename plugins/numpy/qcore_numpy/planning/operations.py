"""Writing one stage's steps as operations on the bits of its tile."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from qcore.backend import Angle
from qcore_numpy.kernels import tables as t
from qcore_numpy.kernels.matrices import BUNDLE
from qcore_numpy.planning.cones import common_axis
from qcore_numpy.planning.pools import Operation, Pools
from qcore_numpy.planning.schedule import Stage
from qcore_numpy.planning.steps import Map, Step, bits_of

# With fewer bits in its table, a readout would wait on its own last sum.
_LEAST_TABLE_BITS = 3
# A typical first-level cache holds 2^9 vectors.
_NEAREST_CACHE_BITS = 9


class StageWriter:
    """Adds a stage's operations to `pools`.

    `local` and `outer` give each bit's place. `present` holds the bits that the state has at the start, and
    `read` those that a whole readout covers. `marked` holds the ids of the steps after which to checkpoint a
    mixed state, or of a pure state's opening turns.
    """

    def __init__(
        self, pools: Pools, mixed: bool, stage: Stage, outer: Sequence[int], present: Collection[int]
    ) -> None:
        self._pools, self._mixed, self._steps = pools, mixed, stage.steps
        self.local = {} if mixed else {0: 0}
        for qubit, place in stage.places.items():
            self.local.update(zip(bits_of(qubit, mixed), bits_of(place, mixed)))
        self.outer = {bit: place for place, bit in enumerate(outer)}
        self.entering = self.active = self._mask(present)
        self.slots = pools.open_stage(*_values(stage.steps))
        self.scratch_size = self.tape_size = 0

    def write(
        self, marked: Collection[int], read: Mapping[int, int], leaving_lanes: Mapping[int, int]
    ) -> None:
        """`leaving_lanes` gives the lane bit in which each of some local bits arrives."""
        first = len(self._pools.operations)
        for bit, lane_bit in leaving_lanes.items():
            self._emit(t.TRANSPOSE, 1 << self.local[bit], bit=self.local[bit], other=lane_bit)
        self._grow([] if self._mixed else [0])
        for are_phases, run in itertools.groupby(self._steps, key=_is_pair_phase):
            steps = list(run)
            for step in () if are_phases and self._diagonal(steps) else steps:
                self._step(step, read)
                if id(step) in marked and self._mixed:
                    self._emit(t.SAVE, first=self.tape_size)
                    self.tape_size += 1 << self.active.bit_count()
                elif id(step) in marked:
                    self._flag(-1, t.OPENING)
        self._flag_turns(first)

    def _mask(self, bits: Iterable[int]) -> int:
        return sum(1 << self.local[bit] for bit in bits if bit in self.local)

    def _places(self, qubits: Iterable[int]) -> list[int]:
        return [self.local[bit] for qubit in qubits for bit in bits_of(qubit, self._mixed)]

    def _emit(self, kind: int, busy: int = 0, span: tuple[int, int] | None = None, **fields: int) -> None:
        """Add an operation that loops over the active bits, less the `busy` ones."""
        fields.update(zip(("first", "last"), span or ()))
        self._pools.operations.append(Operation(kind, free=self.active & ~busy, **fields))

    def _grow(self, places: Iterable[int]) -> None:
        for place in places:
            if not self.active >> place & 1:
                self._emit(t.GROW, bit=place)
                self.active |= 1 << place

    def _step(self, step: Step, read: Mapping[int, int]) -> None:
        bits, controls = self._places(reversed(step.targets)), self._places(step.controls)
        self._grow(controls + bits)
        pools, kind, bit = self._pools, step.kind, bits[0] if bits else 0
        mask, switch = sum(1 << place for place in controls), pools.slot(step.switch)
        busy = mask | sum(1 << place for place in bits) | (not self._mixed)
        if kind == t.RELABEL:
            self._emit(kind, bit=controls[0] if controls else t.ORIGIN, other=bit, switch=switch)
            if self._mixed:
                self._emit(kind, bit=bits[1], other=controls[1], switch=switch)
        elif kind in (t.TURN, t.PHASE):
            self._emit(
                kind, busy, pools.add_factors(step.factors), bit=bit, mask=mask, variant=common_axis(step)
            )
        elif kind == t.BLOCH:
            unital = all(factor.fixed.is_unital for factor in step.factors if isinstance(factor.fixed, Map))
            variant = step.variant | unital * t.UNITAL
            self._emit(kind, busy, pools.add_factors(step.factors), bit=bit, variant=variant)
        elif kind == t.MATRIX:
            bits = bits if self._mixed else [0, *bits]
            self.scratch_size = max(self.scratch_size, BUNDLE << len(bits))
            span = pools.add_matrix(step.data, bits)
            self._emit(kind, busy, span, mask=mask, switch=switch, variant=step.variant)
        elif kind == t.DROP:
            for place in bits:
                self.active ^= 1 << place
                self._emit(kind, bit=place)
        elif kind == t.JUMP:
            operators, verdict = step.data
            column, slot = pools.column(verdict), pools.slot(verdict)
            self._emit(
                kind, busy, pools.add_kraus(operators), bit=bit, other=column, mask=slot, switch=switch
            )
        elif kind == t.LOGIC:
            plus, left, right, result = map(pools.slot, step.data)
            span = (plus, pools.column(step.data[-1]))
            self._emit(kind, 0, span, bit=left, other=right, mask=result, variant=step.variant)
        elif kind >= t.CORRELATE:
            self._readout(step, bit, busy, read)

    def _diagonal(self, steps: Sequence[Step]) -> bool:
        """Merge two-qubit phases, if one pass and its table cost less than a quarter pass for each."""
        masks = [sum(1 << place for place in self._places(step.controls)) for step in steps]
        places = sorted({place for step in steps for place in self._places(step.controls)})
        touched = sum(1 << place for place in places)
        if len(steps) < 5 + 12 / 2 ** (self.active & ~touched & ~1).bit_count():
            return False
        self._grow(places)
        ordered = sorted(zip((_packed(mask, touched) for mask in masks), steps), key=lambda pair: pair[0])
        span = self._pools.add_factors(
            [step.factors[0] for _, step in ordered], [mask for mask, _ in ordered]
        )
        self.scratch_size = max(self.scratch_size, 3 << len(places))
        self._emit(t.DIAGONAL, 1, span, mask=touched)
        return True

    def _readout(self, step: Step, pivot: int, busy: int, read: Mapping[int, int]) -> None:
        taps = self._pools.taps
        first, is_whole = len(taps), step.data is None
        mask = self._mask(read if is_whole else {bit for tap in step.data for bit in tap.bits})
        if step.kind == t.CORRELATE:
            while mask.bit_count() < _LEAST_TABLE_BITS and (spare := self.active & ~busy & ~mask):
                mask |= spare & -spare
            self.scratch_size = max(self.scratch_size, 1 << mask.bit_count())
        if is_whole:
            unread = sum(1 << place for bit, place in self.outer.items() if bit not in read)
            taps.append((0, 0, unread if step.kind == t.SPILL else 0, 0, 0, 1.0))
        for bits, column, weight in step.data or ():
            index, outer = self._mask(bits), sum(1 << self.outer[bit] for bit in bits if bit in self.outer)
            if step.kind == t.PICK:
                taps.append((index, column, -1, outer, 0, weight))
            else:
                taps.append((_packed(index, mask), column, 0, 0, outer, weight))
        self._emit(step.kind, busy, (first, len(taps)), bit=pivot, mask=mask, variant=step.variant)

    def _flag(self, position: int, flag: int) -> None:
        operation = self._pools.operations[position]
        self._pools.operations[position] = operation._replace(other=operation.other | flag)

    def _flag_turns(self, first: int) -> None:
        """Say which turns may leave their scale pending, and which share a pass."""
        operations = self._pools.operations
        turns = [at for at, op in enumerate(operations[first:], first) if op.kind == t.TURN and not op.mask]
        for at in turns[:-1]:
            self._flag(at, t.SCALED_AFTER)
        for at in [at for at in turns if not operations[at].other & t.OPENING][1:]:
            self._flag(at, t.SCALED_BEFORE)
        for at, following in itertools.pairwise(turns):
            if following == at + 1 and _gains_by_pairing(operations[at], operations[following]):
                self._flag(at, t.PAIRED)
                self._flag(following, t.SECOND)


def _gains_by_pairing(first: Operation, second: Operation) -> bool:
    """A pair goes as two general turns, which only slow memory makes worthwhile for turns about one axis."""
    is_general = first.variant == second.variant == t.FIXED
    is_open = first.bit != second.bit and not first.other & t.SECOND
    return is_open and (is_general or first.free.bit_count() + 2 > _NEAREST_CACHE_BITS)


def _is_pair_phase(step: Step) -> bool:
    return step.kind == t.PHASE and len(step.controls) == 2


def _packed(bits: int, mask: int) -> int:
    """`bits`, with the gaps of `mask` closed."""
    places = [place for place in range(mask.bit_length()) if mask >> place & 1]
    return sum((bits >> place & 1) << number for number, place in enumerate(places))


def _values(steps: Sequence[Step]) -> tuple[list[Angle], list[Angle]]:
    """The angles that steps read, and their plain values."""
    factors = [factor for step in steps for factor in step.factors]
    plain = [factor.switch for factor in factors] + [step.switch for step in steps]
    plain += [step.data[1] for step in steps if step.kind == t.JUMP]
    plain += [value for step in steps if step.kind == t.LOGIC for value in step.data]
    angles = [factor.angle for factor in factors if factor.angle is not None]
    return angles, [value for value in plain if value is not None]
