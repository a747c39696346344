"""Vectors of twice the processor's width, and signs packed two to a lane.

A sweep is bound by its loads. ±1 needs only the upper half of a float's bits, so one load can bring the
spins of two vectors of chains, and a mask and a shift make floats of them again.

Everything here also takes plain vectors, which it leaves unpacked, so one kernel serves both widths.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_model

from qcore_numpy.kernels.chance import filled, integers
from qcore_numpy.kernels.jit import config, intrinsic
from qcore_numpy.kernels.lanes import VECTOR_BYTES, PointerType, VectorModel, VectorType

PAIR_BYTES = 2 * VECTOR_BYTES

HAS_PERMUTATIONS = "+avx2" in (config.CPU_FEATURES or get_host_cpu_features())
"""Whether `look_up` is fast in single precision. It is right everywhere."""


class _PairType(VectorType):
    def __init__(self, scalar: Any) -> None:
        super().__init__(scalar)
        self.count, self.name = 2 * self.count, f"Pair({scalar})"


class _PackedType(VectorType):
    def __init__(self, scalar: Any) -> None:
        super().__init__(scalar)
        self.name = f"Packed({scalar})"


for _kind in (_PairType, _PackedType):
    register_model(_kind)(VectorModel)


def _unpacked(kind: Any) -> Any:
    return _PairType(kind.scalar) if isinstance(kind, _PackedType) else kind


def _share(kind: Any) -> int:
    """How many of a lane's bits belong to each chain."""
    return kind.scalar.bitwidth * kind.count // _unpacked(kind).count


def _shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _unchanged(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return values[0]


@intrinsic
def packed(typing: Any, address: Any, pairing: Any) -> Any:
    """Vectors seen as packed signs. If `pairing` is None, they stay plain."""
    kind = address if pairing is types.none else PointerType(_PackedType(address.element.scalar))
    return kind(address, pairing), _unchanged


@intrinsic
def unpacked(typing: Any, address: Any) -> Any:
    """The memory from the next multiple of `PAIR_BYTES` on, seen as what the signs at `address` unpack to."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        word = ir.IntType(64)
        past = builder.add(builder.ptrtoint(values[0], word), word(PAIR_BYTES - 1))
        aligned = builder.and_(past, word(-PAIR_BYTES))
        return builder.inttoptr(aligned, context.get_value_type(call.return_type))

    return PointerType(_unpacked(address.element))(address), emit


@intrinsic
def pack(typing: Any, signs: Any) -> Any:
    """A pair that holds only ±1, in one vector."""
    kind = _PackedType(signs.scalar)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        bits, lanes = builder.bitcast(values[0], integers(signs)), range(signs.count)
        upper, lower = (
            _shuffle(builder, bits, bits, half) for half in (lanes[: kind.count], lanes[kind.count :])
        )
        both = builder.or_(upper, builder.lshr(lower, filled(lower.type, _share(kind))))
        return builder.bitcast(both, context.get_value_type(kind))

    return (kind(signs), emit) if isinstance(signs, _PairType) else (signs(signs), _unchanged)


@intrinsic
def unpack(typing: Any, signs: Any) -> Any:
    """What `pack` was given."""
    kind = _unpacked(signs)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        both = builder.bitcast(values[0], integers(signs))
        upper = builder.and_(both, filled(both.type, -1 << _share(signs)))
        lower = builder.shl(both, filled(both.type, _share(signs)))
        return builder.bitcast(
            _shuffle(builder, upper, lower, range(kind.count)), context.get_value_type(kind)
        )

    return kind(signs), _unchanged if kind == signs else emit


@intrinsic
def toggled(typing: Any, code: Any, old: Any, new: Any, bit: Any) -> Any:
    """`code`, which holds a small integer for each chain, with `bit` inverted where packed signs differ."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        whole = integers(code)
        before, first, second = (builder.bitcast(value, whole) for value in values[:3])
        distance = builder.sub(whole.element(_share(code) - 1), builder.trunc(values[3], whole.element))
        one_lane = builder.insert_element(whole(None), distance, ir.IntType(32)(0))
        changes = builder.lshr(
            builder.xor(first, second), _shuffle(builder, one_lane, one_lane, [0] * code.count)
        )
        return builder.bitcast(builder.xor(before, changes), values[0].type)

    return code(code, old, new, types.int64), emit


@intrinsic
def look_up(typing: Any, table: Any, code: Any) -> Any:
    """For each chain, the lane of `table` that its integer in `code` names."""
    kind = _unpacked(code)

    def permuted(builder: Any, entries: Any, places: Any) -> Any:
        places, found = builder.and_(places, filled(places.type, table.count - 1)), entries
        for lane in map(ir.IntType(32), range(table.count)):
            entry = builder.extract_element(entries, builder.extract_element(places, lane))
            found = builder.insert_element(found, entry, lane)
        return found

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        places = builder.bitcast(values[1], integers(code))
        lower = permuted(builder, values[0], places)
        if kind == code:
            return lower
        upper = permuted(builder, values[0], builder.lshr(places, filled(places.type, _share(code))))
        return _shuffle(builder, upper, lower, range(kind.count))

    return kind(table, code), emit
