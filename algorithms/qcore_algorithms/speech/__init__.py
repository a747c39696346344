"""Speech recognition on quanvolved spectrograms (Yang, Qi, Chen, Chen, Siniscalchi, Ma and Lee, 2021)."""

from typing import TYPE_CHECKING

import qcore
from qcore.runs import exports

from .options import Options

if TYPE_CHECKING:
    from .model import AttentionRNN, Recognizer
    from .quanvolution import Quanvolution
    from .spectrogram import MelSpectrogram

__all__ = ["SPEECH", "AttentionRNN", "MelSpectrogram", "Options", "Quanvolution", "Recognizer"]

SPEECH = qcore.Algorithm(
    "speech",
    "Spoken words, recognised from what a fixed random circuit makes of their spectrograms.",
    Options,
    run=f"{__name__}.experiment:run",
    model=f"{__name__}.model:Recognizer",
)

__getattr__ = exports(
    __name__,
    {
        "AttentionRNN": ".model",
        "MelSpectrogram": ".spectrogram",
        "Quanvolution": ".quanvolution",
        "Recognizer": ".model",
    },
)
