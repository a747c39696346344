"""Bounds on the variance of a loss and its gradients (Letcher, Woerner and Zoufal, arXiv:2309.12681)."""

from .assumptions import AssumptionError
from .estimates import Bounds, Estimate, TermBounds
from .theorem import gradient_bounds

__all__ = [
    "AssumptionError",
    "Bounds",
    "Estimate",
    "TermBounds",
    "gradient_bounds",
]
