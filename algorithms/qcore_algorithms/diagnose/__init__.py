"""Diagnostics of a circuit before it is trained: Fisher rank, expressibility and entanglement."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

from dataclasses import dataclass
from typing import Literal

import qcore
from qcore.runs import option

__all__ = ["DIAGNOSE", "Options"]

Template = Literal["regression", "classification", "layered", "brickwork", "efficient-su2", "real-amplitudes"]


@dataclass(frozen=True)
class Options:
    """The circuit, which `--data` may give as an OpenQASM file instead, and how well it is sampled."""

    template: Template | None = option(None, "The circuit, unless --data is an OpenQASM file: regression.")
    qubits: int | None = option(None, "The template's width: 5.", min=1)
    layers: int | None = option(None, "The template's depth: 10.", min=1, max=1000)
    axes: str | None = option(None, "The rotations of layered and brickwork: xyz.")
    entangler: str | None = option(None, "The pairs that a template joins, such as ring, chain or full.")
    inputs: tuple[str, ...] | None = option(None, "The parameters that are data, not weights: x.")
    starts: tuple[int, ...] | None = option(None, "Each layer's first operation, if not as found.", min=0)
    draws: int = option(5, "Random points at which ranks are averaged.", min=1, max=10**4)
    pairs: int | None = option(None, "Pairs of states for expressibility: up to 5,000.", min=1, max=10**7)
    states: int | None = option(None, "States for entanglement: up to 15,000.", min=2, max=10**7)
    bins: int | None = option(
        None, "Bins of the fidelities. Default: 75, or 2ⁿ past 8 qubits.", min=2, max=10**4
    )


DIAGNOSE = qcore.Algorithm(
    "diagnose",
    "Finds where a circuit becomes over-parameterised, and how expressive and entangling it is.",
    Options,
    run=f"{__name__}.experiment:run",
)
