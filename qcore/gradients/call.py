"""One call to a device, as torch sees it: tensors to a job, and results and gradients back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qcore.circuits import Snapshot
from qcore.devices.job import Job, Pullback, Readout, bind
from qcore.errors import UnsupportedError

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler

_CPU = torch.device("cpu")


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


class Call(NamedTuple):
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
