"""The options of `qcore run vqe`."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qcore import InputError
from qcore.runs import option


@dataclass(frozen=True)
class Options:
    """None stands for a default that depends on the problem or the device."""

    problem: Literal["hydrogen", "maxcut", "spin-chain"] | None = option(
        None, "Default: the Hamiltonian in --data, or else hydrogen. For maxcut, --data lists the edges."
    )
    qubits: int | None = option(None, "The size of the built-in graph (10) or chain (6).", min=2, max=100_000)
    field: float | None = option(None, "The spin chain's transverse field. Default: 1.")
    reverse_labels: bool = option(False, "In labels such as XIZ qubit 0 is rightmost, as in Qiskit.")

    ansatz: Literal["efficient-su2", "real-amplitudes", "qaoa"] | None = option(
        None, "Default: efficient-su2."
    )
    depth: int | None = option(None, "Entangling layers, or QAOA's rounds. Default: 4.", min=0)
    entangler: Literal["pairwise", "chain", "reverse", "ring", "full"] | None = option(
        None, "Default: pairwise."
    )
    circuit: Path | None = option(None, "An OpenQASM file, in place of an ansatz.")

    trainer: Literal["adam", "lbfgs", "natural", "spsa"] = option("adam", "How the angles are trained.")
    steps: int = option(500, "Steps from each start.", min=1)
    restarts: int | None = option(
        None, "Random starts. Default: 16 with adjoint gradients, fewer past 12 qubits; else 1.", min=1
    )
    learning_rate: float | None = option(None, "Default: one that suits the trainer.")
    draws: int = option(2000, "Draws for each term of the gradient bounds.", min=2)

    reads: int = option(1000, "Bit strings to draw, where the Hamiltonian is diagonal.", min=1)
    annealer: str = option("numpy", "The device that also anneals a quadratic problem, or 'none'.")
    annealer_budget: str | None = option(None, "Caps for --annealer, which a paid one needs: 'seconds=1'.")

    def __post_init__(self) -> None:
        shaping = [name for name in ("ansatz", "depth", "entangler") if getattr(self, name) is not None]
        if self.circuit and shaping:
            raise InputError(f"--{shaping[0]} shapes a built-in ansatz, so it does not go with --circuit.")
        if self.ansatz == "qaoa" and (self.entangler or self.depth == 0):
            raise InputError("QAOA needs a --depth of at least 1, and takes no --entangler.")
        if self.field is not None and self.problem != "spin-chain":
            raise InputError("--field belongs to --problem spin-chain.")
