"""scikit-learn estimators over the algorithms' models. They declare no command."""

from typing import TYPE_CHECKING

from qcore.runs import exports

if TYPE_CHECKING:
    from .boltzmann import BoltzmannMachine
    from .classifier import QuantumClassifier
    from .features import QuantumFeatures
    from .regressor import QuantumRegressor

__all__ = ["BoltzmannMachine", "QuantumClassifier", "QuantumFeatures", "QuantumRegressor"]

__getattr__ = exports(
    __name__,
    {
        "BoltzmannMachine": ".boltzmann",
        "QuantumClassifier": ".classifier",
        "QuantumFeatures": ".features",
        "QuantumRegressor": ".regressor",
    },
)


def __dir__() -> list[str]:
    return __all__
