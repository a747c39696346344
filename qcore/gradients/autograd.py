"""The bridge to torch: tensors in, differentiable tensors out, to any order and under `torch.func`.

First derivatives come from the device. Higher and forward-mode ones come from `_tangent`, a shift
rule written in torch, which is differentiable because it only calls `evaluate` again.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from qcore import checks
from qcore.circuits import Snapshot
from qcore.devices.job import Density, Job, Pullback, Readout, State, bind
from qcore.errors import UnsupportedError
from qcore.gradients.shifts import require_quadratic, shift_rule

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler

_CPU = torch.device("cpu")
_needs_gradient = attrgetter("requires_grad")
_under_torch_func = torch._C._are_functorch_transforms_active


def evaluate(
    device: Sampler, circuit: Snapshot, readout: Readout, values: Mapping[str, Any], shots: int | None
) -> Tensor:
    """The result as a tensor of the given tensors' precision, on their torch device."""
    tensors = [value for value in values.values() if isinstance(value, Tensor)]
    if len(tensors) < len(values):
        values = {
            name: value if isinstance(value, Tensor) else _numbers(name, value)
            for name, value in values.items()
            if isinstance(value, Tensor) or name in circuit.parameters
        }
    dtype = _result_type(readout.name, *[tensor.dtype for tensor in tensors])
    call = _Call(device, circuit, readout, shots, tuple(values), dtype, tensors[0].device)
    if _under_torch_func():
        return _Evaluate.apply(call, *map(_tensor, values.values()))
    if forward_ad._current_level >= 0 or (torch.is_grad_enabled() and any(map(_needs_gradient, tensors))):
        return _EvaluateEagerly.apply(call, *values.values())
    return call.result(tuple(values.values()))


@cache
def _result_type(readout: str, *given: torch.dtype) -> torch.dtype:
    dtype = reduce(torch.promote_types, given)
    dtype = dtype.to_real() if dtype.is_floating_point or dtype.is_complex else torch.float64
    return torch.promote_types(dtype, torch.complex64) if readout in (State.name, Density.name) else dtype


def _numbers(name: str, value: Any) -> np.ndarray:
    """A value that torch can hold. Binding checks the rest."""
    ready = type(value) is np.ndarray and value.dtype == np.float64
    return value if ready else checks.array(value, f"The value of {name!r}", real=False)


def _tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else torch.from_numpy(np.array(value))


def _array(value: Any) -> Any:
    try:
        return value.numpy() if isinstance(value, Tensor) else value
    except (TypeError, RuntimeError):  # Not on the CPU, or in a form that NumPy lacks.
        if torch._C._functorch.is_legacy_batchedtensor(value):
            raise UnsupportedError(
                "vectorize=True and is_grads_batched=True cannot pass through a device. "
                "Use torch.func.jacrev, torch.func.hessian or torch.func.vmap instead."
            ) from None
        return (value.float() if value.dtype is torch.bfloat16 else value).numpy(force=True)


@contextmanager
def _primals(ctx: Any) -> Iterator[list[Tensor]]:
    """The saved tensors, for a `jvp` that an outer forward-mode derivative can see through.

    torch switches forward mode off inside `jvp`, which would make that derivative silently zero.
    """
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]


class _Call(NamedTuple):
    """All of a call but its values, which travel beside it in the order of `names`."""

    device: Sampler
    circuit: Snapshot
    readout: Readout
    shots: int | None
    names: tuple[str, ...]
    dtype: torch.dtype
    place: torch.device

    def bind(self, values: Sequence[Any]) -> tuple[Job, tuple[int, ...]]:
        return bind(self.circuit, self.readout, dict(zip(self.names, map(_array, values))), self.shots)

    def tensor(self, result: np.ndarray, batch: tuple[int, ...]) -> Tensor:
        tensor = torch.from_numpy(result.reshape(batch + self.readout.shape))
        return (
            tensor if tensor.dtype is self.dtype and self.place == _CPU else tensor.to(self.place, self.dtype)
        )

    def result(self, values: Sequence[Any]) -> Tensor:
        job, batch = self.bind(values)
        return self.tensor(self.device.execute(job), batch)

    def used(self, wanted: Sequence[bool]) -> list[str]:
        return [name for name, want in zip(self.names, wanted) if want and name in self.circuit.parameters]

    def rank(self, name: str, value: Tensor) -> int:
        """How many trailing axes of `value` are not the batch's."""
        return len(self.circuit.parameters[name].shape) if name in self.circuit.parameters else value.ndim

    def gradients(self, pullback: Pullback, cotangent: Tensor, values: Sequence[Any]) -> dict[str, Tensor]:
        array, shape, found = _array(cotangent), self.readout.shape, {}
        batch = array.shape[: array.ndim - len(shape)]
        given = dict(zip(self.names, values))
        for name, rows in pullback(
            array if len(batch) == 1 else array.reshape(math.prod(batch), *shape)
        ).items():
            value = given[name]
            if rows.size == value.numel():
                gradient = torch.from_numpy(rows.reshape(tuple(value.shape)))
            else:
                spread = rows.reshape(batch + self.circuit.parameters[name].shape)
                gradient = torch.from_numpy(spread).sum_to_size(value.shape)
            if gradient.dtype is not value.dtype or not value.is_cpu:
                gradient = gradient.to(value)
            # The device saw amplitudes divided by their norm.
            is_state = name in self.circuit.amplitudes
            found[name] = gradient / value.detach().norm(dim=-1, keepdim=True) if is_state else gradient
        return found


class _Evaluate(torch.autograd.Function):
    """The device's result, in the form that `torch.func` needs."""

    @staticmethod
    def forward(call: _Call, *values: Tensor) -> Tensor:
        return call.result(values)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        names = tuple(ctx.call.used(ctx.needs_input_grad[1:]))
        found = dict(
            zip(names, _Pullback.apply(ctx.call, names, cotangent, *ctx.saved_tensors) if names else ())
        )
        return None, *map(found.get, ctx.call.names)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Tensor:
        with _primals(ctx) as values:
            return _tangent(ctx.call, values, dict(zip(ctx.call.names, tangents)))

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], call: _Call, *values: Tensor) -> tuple[Tensor, int]:
        if all(
            axis is None or name not in call.circuit.parameters for name, axis in zip(call.names, axes[1:])
        ):
            result = _Evaluate.apply(call, *values)
            return result.expand(info.batch_size, *result.shape), 0
        return _Evaluate.apply(call, *_mapped_first(values, axes[1:], _ranks(call, values, axes[1:]))), 0


class _EvaluateEagerly(torch.autograd.Function):
    """The same for plain autograd, where the device keeps its forward pass and a call costs far less."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *values: Any) -> Tensor:
        ctx.call, tensors = call, tuple(map(_tensor, values))
        ctx.save_for_backward(*tensors)
        if forward_ad._current_level >= 0:
            ctx.save_for_forward(*tensors)
        if not (names := call.used(ctx.needs_input_grad[1:])):
            ctx.pullback = lambda cotangent: {}
            return call.result(values)
        job, batch = call.bind(tensors)
        result, ctx.pullback = call.device.differentiate(job, names)
        return call.tensor(result, batch)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled() or _under_torch_func():
            return _Evaluate.backward(ctx, cotangent)
        return None, *map(ctx.call.gradients(ctx.pullback, cotangent, ctx.saved_tensors).get, ctx.call.names)

    jvp = staticmethod(_Evaluate.jvp)


class _Pullback(torch.autograd.Function):
    """The gradients for `names` as a function of the cotangent and the values, itself differentiable."""

    @staticmethod
    def forward(
        call: _Call, names: tuple[str, ...], cotangent: Tensor, *values: Tensor
    ) -> tuple[Tensor, ...]:
        _, pullback = call.device.differentiate(call.bind(values)[0], names)
        found = call.gradients(pullback, cotangent, values)
        return tuple(found[name] for name in names)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, ctx.names = inputs[:2]
        ctx.save_for_backward(*inputs[2:])
        ctx.save_for_forward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, *directions: Tensor) -> tuple[Tensor | None, ...]:
        cotangent, *values = ctx.saved_tensors
        names = ctx.call.used(ctx.needs_input_grad[3:])
        tangent, found = _curvature(ctx.call, values, dict(zip(ctx.names, directions)), cotangent, names)
        return None, None, tangent, *map(found.get, ctx.call.names)

    @staticmethod
    def jvp(ctx: Any, _: None, __: None, change: Tensor, *tangents: Tensor) -> tuple[Tensor, ...]:
        with _primals(ctx) as (cotangent, *values):
            found = _curvature(ctx.call, values, dict(zip(ctx.call.names, tangents)), cotangent, ctx.names)[1]
            linear = _Pullback.apply(ctx.call, ctx.names, change, *values)
            return tuple(part + found[name] for name, part in zip(ctx.names, linear))

    @staticmethod
    def vmap(
        info: Any, axes: tuple[int | None, ...], call: _Call, names: tuple[str, ...], *tensors: Tensor
    ) -> tuple[tuple[Tensor, ...], int]:
        # Each sample gets its own copy of every differentiated value, and so its own gradient.
        copied = [True, *(name in names for name in call.names)]
        moved = [
            t.movedim(axis, 0) if axis is not None else t.expand(info.batch_size, *t.shape) if copy else t
            for t, axis, copy in zip(tensors, axes[2:], copied)
        ]
        mapped = [0 if axis is not None or copy else None for axis, copy in zip(axes[2:], copied)]
        ranks = [len(call.readout.shape), *_ranks(call, moved[1:], mapped[1:])]
        found = _Pullback.apply(call, names, *_mapped_first(moved, mapped, ranks))
        return tuple(g.reshape(moved[1 + call.names.index(name)].shape) for name, g in zip(names, found)), 0


def _ranks(call: _Call, values: Sequence[Tensor], axes: Sequence[int | None]) -> list[int]:
    return [min(call.rank(n, v), v.ndim - (axis is not None)) for n, v, axis in zip(call.names, values, axes)]


def _mapped_first(
    tensors: Sequence[Tensor], axes: Sequence[int | None], ranks: Sequence[int]
) -> list[Tensor]:
    """Make vmap's axis the first batch axis, in front of the longest batch that any tensor has."""
    batch_ranks = [t.ndim - rank - (axis is not None) for t, axis, rank in zip(tensors, axes, ranks)]
    return [
        t if axis is None else t.movedim(axis, 0)[(slice(None),) + (None,) * (max(batch_ranks) - own)]
        for t, axis, own in zip(tensors, axes, batch_ranks)
    ]


def _curvature(
    call: _Call,
    values: Sequence[Tensor],
    directions: Mapping[str, Any],
    cotangent: Tensor,
    names: Sequence[str],
) -> tuple[Tensor, dict[str, Tensor]]:
    """The derivative along `directions`, and its pullback to `names`: a Hessian–vector product."""

    def tangent(varied: dict[str, Tensor]) -> Tensor:
        return _tangent(
            call, [varied.get(name, value) for name, value in zip(call.names, values)], directions
        )

    if not names:
        return tangent({}), {}
    result, pull = torch.func.vjp(tangent, {name: values[call.names.index(name)] for name in names})[:2]
    return result, pull(cotangent)[0]


def _tangent(call: _Call, tensors: Sequence[Tensor], directions: Mapping[str, Any]) -> Tensor:
    """The result's derivative along `directions`."""
    circuit, output_axes = call.circuit, (None,) * len(call.readout.shape)
    values = {name: value for name, value in zip(call.names, tensors) if name in circuit.parameters}
    moving = {n: d for n, d in directions.items() if d is not None and n in values}

    def result(of: Snapshot, given: Mapping[str, Tensor]) -> Tensor:
        return _Evaluate.apply(call._replace(circuit=of, names=tuple(given)), *given.values())

    plain = result(circuit, values)
    total = plain * 0
    rule = shift_rule(circuit, frozenset(moving) - circuit.amplitudes, isinstance(call.readout, State))
    if len(rule.shifts):
        batch_rank = {name: value.ndim - call.rank(name, value) for name, value in values.items()}
        offsets = torch.from_numpy(rule.offsets(np.arange(len(rule.shifts))))
        spread = {name: value.unsqueeze(batch_rank[name]) for name, value in values.items()}
        probes = result(rule.circuit, {**spread, rule.name: offsets})
        for name, weights in rule.weights.items():
            direction = moving[name].reshape(*moving[name].shape[: batch_rank[name]], -1)
            shares = direction.double() @ torch.from_numpy(weights).to(direction.device).T
            total = total + (shares[..., *output_axes] * probes).sum(-1 - len(output_axes))
    for name in circuit.amplitudes.intersection(moving):
        require_quadratic(circuit, call.readout, name)
        vector, direction = values[name], moving[name]
        step = 0.5 / direction.detach().norm(dim=-1, keepdim=True).clamp(min=1e-30)
        for sign in (1, -1):
            moved = vector + sign * step * direction
            norm = moved.norm(dim=-1, keepdim=True)
            share = (sign * norm**2 / (2 * step * vector.norm(dim=-1, keepdim=True) ** 2))[
                ..., 0, *output_axes
            ]
            total = total + share * (result(circuit, {**values, name: moved / norm}) - plain)
    return total.to(call.dtype)
