"""torch's fused Adam without its `Optimizer` class, whose first use takes a second to import a compiler."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.adam import adam


class FusedAdam:
    """Takes the same steps as `torch.optim.Adam` or, if `decoupled`, `AdamW`. Schedulers need those."""

    def __init__(
        self,
        weights: list[torch.Tensor],
        lr: float,
        decoupled: bool,
        weight_decay: float,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self._weights = weights
        self._moments = [
            (torch.zeros_like(w), torch.zeros_like(w), torch.zeros((), dtype=torch.float32)) for w in weights
        ]
        self.param_groups: list[dict[str, Any]] = [
            {"lr": lr, "weight_decay": weight_decay, "decoupled_weight_decay": decoupled}
            | {
                "beta1": betas[0],
                "beta2": betas[1],
                "eps": 1e-8,
                "amsgrad": False,
                "maximize": False,
                "fused": True,
            }
        ]

    def step(self, differentiate: Callable[[], torch.Tensor]) -> None:
        differentiate()
        used = [
            (w, w.grad, *moments) for w, moments in zip(self._weights, self._moments) if w.grad is not None
        ]
        if used:
            weights, gradients, means, squares, steps = map(list, zip(*used))
            with torch.no_grad():
                adam(weights, gradients, means, squares, [], steps, **self.param_groups[0])

    def state_dict(self) -> dict[str, Any]:
        return {"moments": self._moments, "groups": self.param_groups}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._moments, self.param_groups = saved["moments"], saved["groups"]
