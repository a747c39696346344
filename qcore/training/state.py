"""Everything that a step can change, so that a fit can be put back exactly."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from qcore.devices.sampler import Sampler


def copied(value: Any) -> Any:
    """A deep copy of nested tensors and plain values, several times quicker than `copy.deepcopy`."""
    kind = type(value)
    if value is None or kind in (int, float, str, bool):
        return value
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, dict):
        clone = copy.copy(value)
        for key, item in value.items():
            clone[key] = copied(item)
        return clone
    if kind in (list, tuple):
        return kind(map(copied, value))
    return copy.deepcopy(value)


def is_device(value: object) -> bool:
    """Whether this is a sampler, or anything else that keeps its random stream in `rng`."""
    return isinstance(getattr(value, "rng", None), np.random.Generator)


def random_sources(owners: Iterable[object]) -> list[Any]:
    """The devices and generators among the attributes of `owners`, and those inside such devices."""
    found: dict[int, Any] = {}

    def visit(values: Iterable[object]) -> None:
        for value in values:
            if id(value) in found:
                continue
            if isinstance(value, np.random.Generator | torch.Generator):
                found[id(value)] = value
            elif isinstance(value, list | tuple | dict):
                visit(value.values() if isinstance(value, dict) else value)
            elif is_device(value):
                found[id(value)] = value
                visit([value.rng, *getattr(value, "__dict__", {}).values()])  # type: ignore[attr-defined]

    for owner in owners:
        visit(getattr(owner, "__dict__", {}).values())
    return list(found.values())


class LiveState:
    """The model, a trainer's `state`, stateful callbacks, devices and every random stream, as one value."""

    def __init__(
        self, model: torch.nn.Module, parts: dict[str, Any], callbacks: list[Any], sources: list[Any]
    ):
        self._model, self._parts, self._sources = model, parts, sources
        self._callbacks = [callback for callback in callbacks if hasattr(callback, "state_dict")]

    def _of_kind(self, kind: type) -> Iterator[Any]:
        return (source for source in self._sources if isinstance(source, kind))

    def capture(self) -> dict[str, Any]:
        parts = {k: v.state_dict() if hasattr(v, "state_dict") else v for k, v in self._parts.items()}
        return {
            "model": copied(self._model.state_dict()),
            "parts": copied(parts),
            "callbacks": [copied(callback.state_dict()) for callback in self._callbacks],
            "numpy": [rng.bit_generator.state for rng in self._of_kind(np.random.Generator)],
            "torch": [rng.get_state() for rng in self._of_kind(torch.Generator)],
            "devices": [copied(device.resumable_state()) for device in self._of_kind(Sampler)],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self._model.load_state_dict(saved["model"])
        for name, value in saved["parts"].items():
            if hasattr(self._parts.get(name), "load_state_dict"):
                self._parts[name].load_state_dict(value)
            else:
                self._parts[name] = value
        for callback, value in zip(self._callbacks, saved["callbacks"], strict=True):
            callback.load_state_dict(value)
        for rng, value in zip(self._of_kind(np.random.Generator), saved["numpy"], strict=True):
            rng.bit_generator.state = value
        for rng, value in zip(self._of_kind(torch.Generator), saved["torch"], strict=True):
            rng.set_state(value)
        for device, value in zip(self._of_kind(Sampler), saved.get("devices", ())):
            device.resume(value)
