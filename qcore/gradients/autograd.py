"""The bridge to torch: tensors in, differentiable tensors out."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, reduce
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from qcore import checks
from qcore.circuits import Snapshot
from qcore.devices.job import Density, Readout, State
from qcore.gradients.call import Call
from qcore.gradients.higher import Evaluate

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler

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
    call = Call(device, circuit, readout, shots, tuple(values), dtype, tensors[0].device)
    if _under_torch_func():
        return Evaluate.apply(call, *map(_tensor, values.values()))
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


class _EvaluateEagerly(torch.autograd.Function):
    """`Evaluate` for plain autograd, where the device keeps its forward pass and a call costs far less."""

    @staticmethod
    def forward(ctx: Any, call: Call, *values: Any) -> Tensor:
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
            return Evaluate.backward(ctx, cotangent)
        return None, *map(ctx.call.gradients(ctx.pullback, cotangent, ctx.saved_tensors).get, ctx.call.names)

    jvp = staticmethod(Evaluate.jvp)
