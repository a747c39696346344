"""Derivatives of any order, in forward mode and under `torch.func`.

First derivatives come from the device. Higher and forward-mode ones come from `_tangent`, a shift
rule written in torch, which is differentiable because it only applies `Evaluate` again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from qcore.circuits import Snapshot
from qcore.devices.job import State
from qcore.gradients.call import Call
from qcore.gradients.shifts import require_quadratic, shift_rule


class Evaluate(torch.autograd.Function):
    """The device's result, in the form that `torch.func` needs."""

    @staticmethod
    def forward(call: Call, *values: Tensor) -> Tensor:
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
    def vmap(info: Any, axes: tuple[int | None, ...], call: Call, *values: Tensor) -> tuple[Tensor, int]:
        if all(
            axis is None or name not in call.circuit.parameters for name, axis in zip(call.names, axes[1:])
        ):
            result = Evaluate.apply(call, *values)
            return result.expand(info.batch_size, *result.shape), 0
        return Evaluate.apply(call, *_mapped_first(values, axes[1:], _ranks(call, values, axes[1:]))), 0


class _Pullback(torch.autograd.Function):
    """The gradients for `names` as a function of the cotangent and the values, itself differentiable."""

    @staticmethod
    def forward(call: Call, names: tuple[str, ...], cotangent: Tensor, *values: Tensor) -> tuple[Tensor, ...]:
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
        info: Any, axes: tuple[int | None, ...], call: Call, names: tuple[str, ...], *tensors: Tensor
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


@contextmanager
def _primals(ctx: Any) -> Iterator[list[Tensor]]:
    """The saved tensors, for a `jvp` that an outer forward-mode derivative can see through.

    torch switches forward mode off inside `jvp`, which would make that derivative silently zero.
    """
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]


def _ranks(call: Call, values: Sequence[Tensor], axes: Sequence[int | None]) -> list[int]:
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
    call: Call,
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


def _tangent(call: Call, tensors: Sequence[Tensor], directions: Mapping[str, Any]) -> Tensor:
    """The result's derivative along `directions`."""
    circuit, output_axes = call.circuit, (None,) * len(call.readout.shape)
    values = {name: value for name, value in zip(call.names, tensors) if name in circuit.parameters}
    moving = {n: d for n, d in directions.items() if d is not None and n in values}

    def result(of: Snapshot, given: Mapping[str, Tensor]) -> Tensor:
        return Evaluate.apply(call._replace(circuit=of, names=tuple(given)), *given.values())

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
