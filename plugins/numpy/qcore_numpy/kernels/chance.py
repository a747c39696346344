"""Random numbers and the few functions that go with them, a vector at a time."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from qcore_numpy.kernels.jit import inline, intrinsic
from qcore_numpy.kernels.lanes import Vector

# The shift and rotation of xoshiro128+ and xoshiro256+ (Blackman and Vigna, ACM TOMS 47, 36, 2021).
_XOSHIRO = {32: (9, 11), 64: (17, 45)}
# Multipliers of congruential generators modulo 2³² and 2⁶⁴.
_MULTIPLIER = {32: 747796405, 64: 6364136223846793005}
_FRACTION_BITS = {32: 23, 64: 52}

# log(1 + x) / x for 1 + x between √½ and √2, to 1e-7, with the highest power first.
_FIT = np.polynomial.Chebyshev.interpolate(lambda x: np.log1p(x) / x, 7, [0.5**0.5 - 1, 2**0.5 - 1])
_LOG = tuple(_FIT.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


def filled(kind: Any, value: float) -> Any:
    """LLVM's constant with `value` in every lane."""
    return kind([value] * kind.count)


def integers(vector: Any) -> Any:
    """LLVM's type for a vector's bits."""
    return ir.VectorType(ir.IntType(vector.scalar.bitwidth), vector.count)


@intrinsic
def uniform(typing: Any, state: Any) -> Any:
    """A number in (0, 1] for each lane, from the generator whose bits fill the four vectors at `state`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        whole, real = integers(state.element), context.get_value_type(state.element)
        width = whole.element.width
        shift, rotation = _XOSHIRO[width]
        places = [builder.gep(values[0], [ir.IntType(32)(word)]) for word in range(4)]
        a, b, c, d = (builder.bitcast(builder.load(place), whole) for place in places)
        drawn = builder.sitofp(builder.lshr(builder.add(a, d), filled(whole, 1)), real)
        c, d = builder.xor(c, a), builder.xor(d, b)
        left, right = (
            builder.shl(d, filled(whole, rotation)),
            builder.lshr(d, filled(whole, width - rotation)),
        )
        words = builder.xor(a, d), builder.xor(b, c), builder.xor(c, builder.shl(b, filled(whole, shift)))
        for place, word in zip(places, (*words, builder.or_(left, right))):
            builder.store(builder.bitcast(word, real), place)
        scaled = builder.fmul(drawn, filled(real, 2.0 ** (1 - width)), flags=["contract"])
        return builder.fadd(scaled, filled(real, 2.0**-width), flags=["contract"])

    return state.element(state), emit


@intrinsic
def rough_log_uniform(typing: Any, state: Any, scale: Any) -> Any:
    """`scale` × the logarithm of a uniform number, to 0.06, at a quarter of the cost. Not for sampling.

    The number comes from a congruential generator in the two vectors at `state`. A float's bits, read as an
    integer, are its logarithm at powers of two, and linear between them.
    """

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        whole, real = integers(scale), values[1].type
        width, second = whole.element.width, builder.gep(values[0], [ir.IntType(32)(1)])
        word, step = (builder.bitcast(builder.load(place), whole) for place in (values[0], second))
        word = builder.mul(word, filled(whole, _MULTIPLIER[width]))
        word = builder.add(word, builder.or_(step, filled(whole, 1)))
        builder.store(builder.bitcast(word, real), values[0])
        drawn = builder.sitofp(builder.lshr(word, filled(whole, 1)), real)
        most = builder.bitcast(filled(real, 2.0 ** (width - 1)), whole)
        steps = builder.sitofp(builder.sub(builder.bitcast(drawn, whole), most), real)
        return builder.fmul(
            steps, builder.fmul(values[1], filled(real, math.log(2) / 2 ** _FRACTION_BITS[width]))
        )

    return scale(state, scale), emit


@intrinsic
def _split(typing: Any, vector: Any) -> Any:
    """(m, e) with vector = m × 2^e and m between √½ and √2."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        whole, real = integers(vector), values[0].type
        fraction = filled(whole, _FRACTION_BITS[whole.element.width])
        bits, least = builder.bitcast(values[0], whole), builder.bitcast(filled(real, math.sqrt(0.5)), whole)
        exponent = builder.ashr(builder.sub(bits, least), fraction)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, fraction)), real)
        return context.make_tuple(builder, call.return_type, [mantissa, builder.sitofp(exponent, real)])

    return types.UniTuple(vector, 2)(vector), emit


@intrinsic
def where_less(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where left < right, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", values[0], values[1]), values[2], values[3])

    return left(left, right, chosen, otherwise), emit


@intrinsic
def lanes_less(typing: Any, left: Any, right: Any) -> Any:
    """An integer with a bit set for each lane where left < right."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        flags = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(left.count))
        return builder.zext(flags, ir.IntType(64))

    return types.int64(left, right), emit


@inline
def log(vector: Vector) -> Vector:
    """The natural logarithm of positive numbers, to 1e-7; of zero, a large negative number."""
    mantissa, exponent = _split(vector)
    x = mantissa - 1.0
    total = _LOG[0] * x + _LOG[1]
    for power in range(2, len(_LOG)):
        total = total * x + _LOG[power]
    return total * x + math.log(2) * exponent
