"""The options of `qcore run certify`."""

# ruff: noqa: RUF009  (`option` makes a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qcore import InputError
from qcore.runs import option

from .._supervised.options import SupervisedOptions

Method = Literal["gaussian", "rotation", "depolarizing"]


@dataclass(frozen=True)
class Options(SupervisedOptions):
    method: Method = option("gaussian", "Gaussian noise on the input, or noise on the encoded qubits.")
    model: Path | None = option(None, "A finished run whose classifier to certify. Default: train one.")
    qubits: int = option(8, "The width of the classifier to train.", min=2)
    count: int = option(500, "Certify at most this many test samples.", min=1)
    draws: int = option(1000, "Noisy runs for each certificate.", min=1)
    alpha: float = option(0.001, "The chance that a certificate is wrong.", min=1e-15, max=0.5)
    radius: float | None = option(
        None,
        "The L2 radius to score at. Default: by the input's scale (gaussian), or 0.1 in the angles.",
        min=0,
    )
    sigma: float | None = option(None, "gaussian: the noise's deviation. Default: the radius.", min=1e-12)
    tangents: tuple[float, ...] = option((0.1, 0.3), "rotation: the least and greatest tan θ.")
    strength: float = option(0.2, "depolarizing: the chance that the state is replaced.", min=1e-9, max=1)
    attack_steps: int = option(10, "Steps of the search for adversarial examples.", min=1)

    def __post_init__(self) -> None:
        if self.model and (self.classes or self.target):
            raise InputError("A saved run has its own classes and target; drop --classes and --target.")
        if len(self.tangents) != 2 or not 0 < self.tangents[0] < self.tangents[1]:
            raise InputError(f"--tangents takes two positive numbers that rise, not {list(self.tangents)}.")
        owners = {"sigma": "gaussian", "tangents": "rotation", "strength": "depolarizing"}
        for name, method in owners.items():
            if self.method != method and getattr(self, name) != getattr(Options, name):
                raise InputError(f"--{name} needs --method {method}.")
