"""Gates on a pure state, whose real and imaginary parts lie in neighbouring vectors.

A run of one-qubit gates is one unit quaternion (w, x, y, z), the matrix w − i(xX + yY + zZ). The way
back undoes it on the state ψ and its adjoint λ, and needs only the three sums Im⟨λ|P|ψ⟩: turned
back through the run's factors, they give each angle's derivative.
"""

from typing import TypeAlias

import numpy as np

from qcore_numpy.kernels.frames import offset, walk
from qcore_numpy.kernels.jit import inline, kernel
from qcore_numpy.kernels.lanes import Pointer, Vector, lane_count, local, lowest_bit, scalars, splat
from qcore_numpy.kernels.tables import (
    FIXED,
    FRAME_SIZE,
    NONE,
    OPENING,
    ORIGIN,
    PHASE,
    SCALED_AFTER,
    SCALED_BEFORE,
    Record,
    Task,
    X,
    Y,
    Z,
)

# Squares of numbers this much too large are still far from overflow in single precision.
_LEAST_SCALE = 1e-12

Four: TypeAlias = tuple[Vector, Vector, Vector, Vector]
Three: TypeAlias = tuple[Vector, Vector, Vector]


@inline
def _quaternion(factor: Record, constants: Pointer, slots: Pointer) -> Four:
    x = y = z = splat(slots, 0.0)
    if factor.axis == FIXED:
        fixed = constants + factor.source
        w, x, y, z = splat(slots, fixed[0]), x + fixed[1], y + fixed[2], z + fixed[3]
    else:
        w, sine = slots[2 * factor.source], slots[2 * factor.source + 1]
        x, y, z = (sine, y, z) if factor.axis == X else (x, sine, z) if factor.axis == Y else (x, y, sine)
    if factor.switch != NONE:
        on = slots[2 * factor.switch]
        return on * w + (1.0 - on), on * x, on * y, on * z
    return w, x, y, z


@inline
def _product(operation: Record, factors: np.ndarray, constants: Pointer, slots: Pointer) -> Four:
    w, x, y, z = _quaternion(factors[operation.first], constants, slots)
    for number in range(operation.first + 1, operation.last):
        a, b, c, d = _quaternion(factors[number], constants, slots)
        w, x, y, z = (
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        )
    return w, x, y, z


@inline
def _pair(tile: Pointer, low: int, high: int) -> Four:
    return tile[low], tile[low + 1], tile[high], tile[high + 1]


@inline
def _turned(turn: Four, pair: Four) -> Four:
    (w, x, y, z), (ar, ai, br, bi) = turn, pair
    return (
        w * ar + z * ai - y * br + x * bi,
        w * ai - z * ar - y * bi - x * br,
        w * br - z * bi + y * ar + x * ai,
        w * bi + z * br + y * ai - x * ar,
    )


@inline
def _put_turned(tile: Pointer, low: int, high: int, turn: Four, pair: Four) -> None:
    tile[low], tile[low + 1], tile[high], tile[high + 1] = _turned(turn, pair)


@inline
def _sums(state: Four, adjoint: Four, sums: Three) -> Three:
    (ar, ai, br, bi), (lr, li, mr, mi) = state, adjoint
    return (
        sums[0] + (lr * bi - li * br + mr * ai - mi * ar),
        sums[1] + (mr * ar + mi * ai - lr * br - li * bi),
        sums[2] + (lr * ai - li * ar - mr * bi + mi * br),
    )


@inline
def _turn_all(state: Pointer, index: int, partner: int, moves: Pointer, count: int, turn: Four) -> None:
    for step in range(1, count + 1):
        _put_turned(state, index, index ^ partner, turn, _pair(state, index, index ^ partner))
        index ^= moves[lowest_bit(step)]


@inline
def _undo_all(task: Task, index: int, partner: int, moves: Pointer, count: int, inverse: Four) -> Three:
    zero = splat(task.state, 0.0)
    sums = (zero, zero, zero)
    for step in range(1, count + 1):
        state, adjoint = (
            _pair(task.state, index, index ^ partner),
            _pair(task.adjoint, index, index ^ partner),
        )
        sums = _sums(state, adjoint, sums)
        _put_turned(task.state, index, index ^ partner, inverse, state)
        _put_turned(task.adjoint, index, index ^ partner, inverse, adjoint)
        index ^= moves[lowest_bit(step)]
    return sums


@inline
def put_phased(tile: Pointer, index: int, cosine: Vector, sine: Vector) -> None:
    """Multiply one amplitude by cosine + i·sine."""
    real, imaginary = tile[index], tile[index + 1]
    tile[index], tile[index + 1] = cosine * real - sine * imaginary, cosine * imaginary + sine * real


@inline
def phase_gradient(task: Task, index: int) -> Vector:
    """The derivative in the phase of one amplitude."""
    return task.adjoint[index + 1] * task.state[index] - task.adjoint[index] * task.state[index + 1]


@inline
def _rescale(task: Task, turn: Four, defers: bool) -> tuple[Four, bool]:
    """Divide a general turn by its w, which saves a quarter of the arithmetic, and leave that factor pending.

    Where that is not allowed, or would let the numbers grow too far, the turn takes in all that is pending.
    """
    w, x, y, z = turn
    scale = task.scale[0]
    task.scale[0] = scale * w
    for lane in range(lane_count(task.scale)):
        defers &= abs(scalars(task.scale)[lane]) > _LEAST_SCALE
    if not defers:
        task.scale[0] = 1.0
    factor = 1.0 / w if defers else scale
    return (factor * w, factor * x, factor * y, factor * z), defers


@kernel
def turn(task: Task, operation: Record, factors: np.ndarray, constants: Pointer) -> None:
    """TURN and PHASE."""
    (w, x, y, z), is_unit = _product(operation, factors, constants, task.slots), False
    if operation.kind != PHASE and not operation.mask:
        defers = operation.variant == FIXED and operation.other & SCALED_AFTER != 0
        (w, x, y, z), is_unit = _rescale(task, (w, x, y, z), defers)
    moves, zero, state = local(0, FRAME_SIZE), splat(task.state, 0.0), task.state
    count = walk(task.frame, operation.free, moves)
    index, partner = task.frame[ORIGIN] ^ offset(task.frame, operation.mask), task.frame[operation.bit]
    if operation.kind == PHASE:
        for step in range(1, count + 1):
            put_phased(state, index, w, z)
            index ^= moves[lowest_bit(step)]
    elif operation.variant == X:
        _turn_all(state, index, partner, moves, count, (w, x, zero, zero))
    elif operation.variant == Y:
        _turn_all(state, index, partner, moves, count, (w, zero, y, zero))
    elif operation.variant == Z:
        _turn_all(state, index, partner, moves, count, (w, zero, zero, z))
    elif is_unit:
        _turn_all(state, index, partner, moves, count, (splat(state, 1.0), x, y, z))
    else:
        _turn_all(state, index, partner, moves, count, (w, x, y, z))


@inline
def _turn_both(task: Task, first: Record, second: Record, one: Four, other: Four) -> None:
    state, moves, index = task.state, local(0, FRAME_SIZE), task.frame[ORIGIN]
    across, down = task.frame[first.bit], task.frame[second.bit]
    for step in range(1, walk(task.frame, first.free & second.free, moves) + 1):
        upper = _turned(one, _pair(state, index, index ^ across))
        lower = _turned(one, _pair(state, index ^ down, index ^ down ^ across))
        _put_turned(state, index, index ^ down, other, upper[:2] + lower[:2])
        _put_turned(state, index ^ across, index ^ across ^ down, other, upper[2:] + lower[2:])
        index ^= moves[lowest_bit(step)]


@kernel
def turn_two(task: Task, first: Record, second: Record, factors: np.ndarray, constants: Pointer) -> None:
    """Two PAIRED turns, in half the loads and stores."""
    scale, unit = task.scale[0], splat(task.state, 1.0)
    (_, a, b, c), is_unit = _rescale(task, _product(first, factors, constants, task.slots), True)
    if not is_unit:
        task.scale[0] = scale
        turn(task, first, factors, constants)
        turn(task, second, factors, constants)
        return
    product = _product(second, factors, constants, task.slots)
    (w, x, y, z), is_unit = _rescale(task, product, second.other & SCALED_AFTER != 0)
    if is_unit:
        _turn_both(task, first, second, (unit, a, b, c), (unit, x, y, z))
    else:
        _turn_both(task, first, second, (unit, a, b, c), (w, x, y, z))


@kernel
def undo_turn(task: Task, operation: Record, factors: np.ndarray, constants: Pointer) -> None:
    """TURN and PHASE, on the way back."""
    (w, x, y, z), is_unit = _product(operation, factors, constants, task.slots), False
    weight = 0.5 * task.scale[0] * task.scale[0]
    if operation.kind != PHASE and not operation.mask and not operation.other & OPENING:
        defers = operation.variant == FIXED and operation.other & SCALED_BEFORE != 0
        (w, x, y, z), is_unit = _rescale(task, (w, x, y, z), defers)
    moves, zero = local(0, FRAME_SIZE), splat(task.state, 0.0)
    count = walk(task.frame, operation.free, moves)
    index, partner = task.frame[ORIGIN] ^ offset(task.frame, operation.mask), task.frame[operation.bit]
    a = b = c = zero
    if operation.kind == PHASE:
        for step in range(1, count + 1):
            c += phase_gradient(task, index)
            put_phased(task.state, index, w, -z)
            put_phased(task.adjoint, index, w, -z)
            index ^= moves[lowest_bit(step)]
    elif operation.other & OPENING:
        for step in range(1, count + 1):
            state, adjoint = (
                _pair(task.state, index, index ^ partner),
                _pair(task.adjoint, index, index ^ partner),
            )
            a, b, c = _sums(state, adjoint, (a, b, c))
            index ^= moves[lowest_bit(step)]
    elif operation.variant == X:
        a = _undo_all(task, index, partner, moves, count, (w, -x, zero, zero))[0]
    elif operation.variant == Y:
        b = _undo_all(task, index, partner, moves, count, (w, zero, -y, zero))[1]
    elif operation.variant == Z:
        c = _undo_all(task, index, partner, moves, count, (w, zero, zero, -z))[2]
    elif is_unit:
        a, b, c = _undo_all(task, index, partner, moves, count, (splat(task.state, 1.0), -x, -y, -z))
    else:
        a, b, c = _undo_all(task, index, partner, moves, count, (w, -x, -y, -z))
    for number in range(operation.last - 1, operation.first - 1, -1):
        factor = factors[number]
        if factor.trained:
            add_gradient(task, factor, weight * (a if factor.axis == X else b if factor.axis == Y else c))
        if number > operation.first:
            w, x, y, z = _quaternion(factor, constants, task.slots)
            p, q, r = 2.0 * (b * z - c * y), 2.0 * (c * x - a * z), 2.0 * (a * y - b * x)
            a, b, c = a + w * p + q * z - r * y, b + w * q + r * x - p * z, c + w * r + p * y - q * x


@inline
def add_gradient(task: Task, factor: Record, gradient: Vector) -> None:
    """Credit a factor's angle, in the lanes where it is switched on."""
    task.gradients[factor.source] += (
        gradient if factor.switch == NONE else gradient * task.slots[2 * factor.switch]
    )
