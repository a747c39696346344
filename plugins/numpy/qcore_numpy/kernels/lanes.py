"""SIMD for Numba: a vector type with + − × ÷, and raw pointers. LLVM lowers both for any processor."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from qcore_numpy.kernels.jit import config, intrinsic

Vector: TypeAlias = Any
"""One number for each lane."""
Pointer: TypeAlias = Any
"""The address of vectors or scalars: `p[i]` loads and stores, unchecked, and `p + i` moves on."""

VECTOR_BYTES = 64 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 32

# These let a product with a constant zero fold away, which specialises general kernels for free.
_FLAGS = ("contract", "nnan", "nsz")


class VectorType(types.Type):
    def __init__(self, scalar: Any) -> None:
        self.scalar, self.count = scalar, 8 * VECTOR_BYTES // scalar.bitwidth
        super().__init__(f"Vector({scalar})")


class PointerType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Pointer({element})")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.scalar].get_value_type(), kind.count))


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: PointerType) -> None:
        super().__init__(manager, kind, manager[kind.element].get_value_type().as_pointer())


def _cast(context: Any, builder: Any, value: Any, source: types.Type, target: types.Type) -> Any:
    """A cast in which a scalar becomes a vector by filling every lane."""
    if not isinstance(target, VectorType) or source == target:
        return context.cast(builder, value, source, target)
    empty = context.get_value_type(target)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, source, target.scalar), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), target.count)(None))


def _operator(
    function: Any, owner: type, result: Callable[..., Any], emit: Callable[..., Any], arity: int
) -> None:
    """Define `function` for calls whose first argument, or either operand of a vector's, is an `owner`."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            operands = arguments if owner is VectorType else arguments[:1]
            kind = next((argument for argument in operands if isinstance(argument, owner)), None)
            return None if kind is None else result(kind)(*map(types.unliteral, arguments))

    rest = [types.Any] * (arity - 1)
    lower_builtin(function, owner, *rest)(emit)
    if owner is VectorType and rest:
        lower_builtin(function, types.Number, owner)(emit)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        operands = [_cast(context, builder, v, kind, call.return_type) for v, kind in zip(values, call.args)]
        return getattr(builder, instruction)(*operands, flags=_FLAGS)

    return emit


def _address(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.gep(values[0], [context.cast(builder, values[1], call.args[1], types.intp)])


def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, call, values))


def _store(context: Any, builder: Any, call: Any, values: Any) -> None:
    value = _cast(context, builder, values[2], call.args[2], call.args[0].element)
    builder.store(value, _address(context, builder, call, values))


for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _operator(_function, VectorType, lambda kind: kind, _arithmetic(f"f{_name[-3:]}"), 2)
_operator(operator.neg, VectorType, lambda kind: kind, _arithmetic("fneg"), 1)
_operator(operator.add, PointerType, lambda kind: kind, _address, 2)
_operator(operator.getitem, PointerType, lambda kind: kind.element, _load, 2)
_operator(operator.setitem, PointerType, lambda kind: types.none, _store, 3)


@intrinsic
def pointer(typing: Any, array: Any) -> Any:
    """The address of an array's first scalar."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return PointerType(array.dtype)(array), emit


def _reinterpret(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(call.return_type))


@intrinsic
def vectors(typing: Any, address: Any) -> Any:
    """Scalars seen as vectors. Only those at a multiple of `VECTOR_BYTES` may be loaded or stored."""
    return PointerType(VectorType(address.element))(address), _reinterpret


@intrinsic
def scalars(typing: Any, address: Any) -> Any:
    """Vectors seen as scalars."""
    return PointerType(address.element.scalar)(address), _reinterpret


@intrinsic
def lane_count(typing: Any, address: Any) -> Any:
    """The number of lanes in the vectors at `address`, as a constant."""
    return types.intp(address), lambda context, *_: context.get_constant(types.intp, address.element.count)


@intrinsic
def splat(typing: Any, address: Any, value: Any) -> Any:
    """`value` in every lane of a vector like those at `address`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return _cast(context, builder, values[1], value, address.element)

    return address.element(address, value), emit


@intrinsic(prefer_literal=True)
def local(typing: Any, example: Any, count: Any) -> Any:
    """Room on the stack for a constant `count` of values like `example`, until the caller returns."""
    element = types.unliteral(example)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            return builder.alloca(context.get_value_type(element), size=count.literal_value)

    return PointerType(element)(element, count), emit


@intrinsic(prefer_literal=True)
def transposed(typing: Any, low: Any, high: Any, bit: Any) -> Any:
    """Two vectors with the choice between them exchanged for a constant `bit` of the lane's number."""
    step, lanes = (1 << bit.literal_value) % low.count, range(low.count)
    first = [low.count + (lane ^ step) if lane & step else lane for lane in lanes]
    second = [low.count + lane if lane & step else lane ^ step for lane in lanes]

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        masks = [ir.VectorType(ir.IntType(32), low.count)(mask) for mask in (first, second)]
        pair = [builder.shuffle_vector(values[0], values[1], mask) for mask in masks]
        return context.make_tuple(builder, call.return_type, pair)

    return types.UniTuple(low, 2)(low, high, bit), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start loading the cache line at `address`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading_data = [cgutils.int32_t(value) for value in (0, 2, 1)]
        builder.call(function, [builder.bitcast(values[0], cgutils.voidptr_t), *reading_data])

    return types.none(address), emit


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])
