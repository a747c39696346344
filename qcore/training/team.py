"""Training under `torchrun`: each process takes a share of every batch, and all keep the same weights."""

import atexit
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

from qcore.errors import QcoreError

Shared = TypeVar("Shared")


def is_launched() -> bool:
    """Whether this is one of several processes, started by `torchrun` or with the variables that it sets."""
    return {"RANK", "MASTER_ADDR"} <= os.environ.keys() and int(os.environ.get("WORLD_SIZE", 1)) > 1


class Team:
    """The processes of one fit or run. Alone, or if it does not `join`, no method changes anything."""

    def __init__(self, join: bool) -> None:
        join = join and is_launched()
        if join and not distributed.is_initialized():
            try:
                distributed.init_process_group("gloo")
            except (ValueError, RuntimeError) as error:
                raise QcoreError(f"The processes of this launch cannot meet: {error}") from error
            atexit.register(_leave)
        self.size = distributed.get_world_size() if join else 1
        self.rank = distributed.get_rank() if self.size > 1 else 0

    def leaders(self, value: Shared) -> Shared:
        """The value that the first process has."""
        box = [value]
        if self.size > 1:
            with _together():
                distributed.broadcast_object_list(box)
        return box[0]

    def everyones(self, value: Shared) -> list[Shared]:
        """The value that each process has, in order of rank."""
        values = [value] * self.size
        if self.size > 1:
            with _together():
                distributed.all_gather_object(values, value)
        return values

    def share(self, batch: tuple[torch.Tensor, ...]) -> tuple[tuple[torch.Tensor, ...], float]:
        """This process's rows, and their part of the whole. If it has none, it takes all, at no weight."""
        if self.size == 1 or not batch:
            return batch, 1 / self.size
        own = tuple(tensor[self.rank :: self.size] for tensor in batch)
        return own if len(own[0]) else batch, len(own[0]) / len(batch[0])

    def mean(
        self, figures: Mapping[str, Any], part: float, weights: Sequence[torch.Tensor] = ()
    ) -> Mapping[str, Any]:
        """The figures' mean over the processes. The weights' gradients are replaced by theirs."""
        if self.size == 1:
            return figures
        numbers = torch.tensor(
            [float(torch.as_tensor(value).detach()) for value in figures.values()], dtype=torch.float64
        )
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
        reached = torch.tensor([float(each.grad is not None) for each in weights])
        whole = part * torch.cat([tensor.flatten().cpu() for tensor in (numbers, reached, *gradients)])
        with _together():
            distributed.all_reduce(whole)
        numbers, reached, *parts = whole.split(
            [len(numbers), len(reached), *(each.numel() for each in weights)]
        )
        for each, is_reached, gradient in zip(weights, reached.real, parts):
            gradient = gradient if each.is_complex() else gradient.real
            each.grad = gradient.view_as(each).to(each) if is_reached else None
        return dict(zip(figures, numbers.real))


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise QcoreError(f"Another process of this launch stopped, or did not answer: {error}") from error


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
