"""Write a quantum machine-learning method once, and run it on any device."""

from typing import TYPE_CHECKING

from qcore import cloud as cloud
from qcore import noise
from qcore._lazy import exports
from qcore.circuits import Circuit, GateCircuit, Parameter
from qcore.cloud.budget import Budget
from qcore.devices.capabilities import Capabilities
from qcore.devices.sampler import Sampler
from qcore.devices.samples import Samples
from qcore.energy.model import EnergyModel
from qcore.errors import (
    BudgetError,
    DeviceError,
    InputError,
    JournalError,
    QcoreError,
    TooLargeError,
    UnsupportedError,
)
from qcore.hookspecs import hookimpl
from qcore.noise import NoiseChannel
from qcore.observables import Diagonal, I, PauliSum, X, Y, Z
from qcore.registry import device

__version__ = "0.1.0"

__all__ = [
    "Budget",
    "BudgetError",
    "Capabilities",
    "Circuit",
    "DeviceError",
    "Diagonal",
    "EnergyModel",
    "GateCircuit",
    "I",
    "InputError",
    "JournalError",
    "NoiseChannel",
    "Parameter",
    "PauliSum",
    "QcoreError",
    "Sampler",
    "Samples",
    "TooLargeError",
    "UnsupportedError",
    "X",
    "Y",
    "Z",
    "device",
    "hookimpl",
    "noise",
]

# Left out of __all__, so that `from qcore import *` stays light too.
if TYPE_CHECKING:
    from qcore import backend as backend
    from qcore import bounds as bounds
    from qcore import cluster as cluster
    from qcore import conformance as conformance
    from qcore import data as data
    from qcore import diagnostics as diagnostics
    from qcore import mitigation as mitigation
    from qcore import nn as nn
    from qcore import polynomials as polynomials
    from qcore import qasm as qasm
    from qcore import runs as runs
    from qcore import templates as templates
    from qcore import training as training
    from qcore.runs import Algorithm as Algorithm
    from qcore.training import AdversarialTrainer as AdversarialTrainer
    from qcore.training import AlternatingTrainer as AlternatingTrainer
    from qcore.training import ContrastiveTrainer as ContrastiveTrainer
    from qcore.training import GradientTrainer as GradientTrainer
    from qcore.training import History as History
    from qcore.training import NaturalGradientTrainer as NaturalGradientTrainer
    from qcore.training import SPSATrainer as SPSATrainer
    from qcore.training import Trainer as Trainer
else:
    __getattr__ = exports(
        __name__,
        {
            "AdversarialTrainer": ".training",
            "Algorithm": ".runs",
            "AlternatingTrainer": ".training",
            "ContrastiveTrainer": ".training",
            "GradientTrainer": ".training",
            "History": ".training",
            "NaturalGradientTrainer": ".training",
            "SPSATrainer": ".training",
            "Trainer": ".training",
            "backend": ".backend",
            "bounds": ".bounds",
            "cluster": ".cluster",
            "conformance": ".conformance",
            "data": ".data",
            "diagnostics": ".diagnostics",
            "mitigation": ".mitigation",
            "nn": ".nn",
            "polynomials": ".polynomials",
            "qasm": ".qasm",
            "runs": ".runs",
            "templates": ".templates",
            "training": ".training",
        },
    )
