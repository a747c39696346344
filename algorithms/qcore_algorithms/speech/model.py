"""The acoustic model, and the whole recogniser."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

import qcore
from qcore.data import read_recording
from qcore.errors import unknown

from .._supervised.filters import classical_filter
from .options import Filter, Options
from .quanvolution import Convolution, Quanvolution
from .spectrogram import MelSpectrogram

_MAPS, _PREDICTED_AT_ONCE = 4, 256


class AttentionRNN(nn.Module):
    """Convolutions along time with a skip, two bidirectional LSTMs, and attention from the middle frame.

    It maps features of shape (batch, channels, bands, frames) to logits (de Andrade et al., 2018).
    """

    def __init__(self, channels: int, bands: int, classes: int, units: int = Options.units) -> None:
        super().__init__()
        self.normalize = nn.BatchNorm2d(channels)
        self.enter = _along_time(channels, 16)
        self.middle = nn.Sequential(_along_time(16, 32), _along_time(32, 16))
        self.leave = _along_time(32, _MAPS)
        self.recurrent = nn.LSTM(_MAPS * bands, units, num_layers=2, bidirectional=True, batch_first=True)
        self.query = nn.Linear(2 * units, 2 * units)
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(2 * units, 64), nn.ReLU(), nn.Linear(64, 32), nn.Linear(32, classes)
        )

    def forward(self, features: Tensor) -> Tensor:
        entered = self.enter(self.normalize(features.contiguous(memory_format=torch.channels_last)))
        maps = self.leave(torch.cat([entered, self.middle(entered)], dim=1))
        states, _ = self.recurrent(maps.flatten(1, 2).mT)
        query = self.query(states[:, states.shape[1] // 2, None])
        attention = (query @ states.mT / states.shape[2] ** 0.5).softmax(dim=2)
        return self.head((attention @ states)[:, 0])

    def loss(self, features: Tensor, y: Tensor) -> dict[str, Tensor]:
        """Smoothed cross-entropy and accuracy; in training, of distorted features."""
        logits = self(_distorted(features) if self.training else features)
        accuracy = (logits.argmax(dim=1) == y).double().mean()
        return {"loss": functional.cross_entropy(logits, y, label_smoothing=0.1), "accuracy": accuracy}

    @torch.no_grad()
    def predict(self, features: ArrayLike) -> np.ndarray:
        """The likeliest class of each sample's features."""
        batches = torch.as_tensor(features).split(_PREDICTED_AT_ONCE)
        return torch.cat([self(batch).argmax(dim=1) for batch in batches]).numpy()


def _along_time(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, (1, 5), padding=(0, 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _distorted(features: Tensor) -> Tensor:
    """Each sample stretched and shifted a little, in time and in pitch. This needs no recordings."""
    reach = torch.tensor([[0.2, 0, 0.15], [0, 0.04, 0.04]])
    maps = (torch.eye(2, 3) + reach * (2 * torch.rand(len(features), 2, 3) - 1)).to(features)
    grid = functional.affine_grid(maps, list(features.shape), align_corners=False)
    return functional.grid_sample(features, grid, padding_mode="border", align_corners=False)


def front_end(filter: Filter, kernel: int, device: qcore.Sampler | str) -> Convolution:
    """The quanvolution, or a baseline whose features have the same shape."""
    if filter == "quantum":
        return Quanvolution(kernel, device)
    if filter not in ("classical", "plain"):
        raise unknown("filter", filter, ("quantum", "classical", "plain"))
    return Convolution(classical_filter(kernel**2) if filter == "classical" else nn.Identity(), kernel)


class Recognizer(nn.Module):
    """The two halves together: `spectrogram` and `front` make features, and `acoustic` classifies them."""

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        classes: int = 10,
        rate: int = Options.rate,
        bands: int = Options.bands,
        frames: int = Options.frames,
        kernel: int = Options.kernel,
        units: int = Options.units,
        filter: Filter = "quantum",
    ) -> None:
        super().__init__()
        self.spectrogram = MelSpectrogram(rate, bands, frames)
        self.front = front_end(filter, kernel, device)
        self.acoustic = AttentionRNN(kernel**2, self.front.steps(bands), classes, units)
        sizes = {"rate": rate, "bands": bands, "frames": frames, "kernel": kernel, "units": units}
        self.config = {"classes": classes, **sizes, "filter": filter}

    def forward(self, spectrograms: Tensor) -> Tensor:
        """Logits for spectrograms of shape (batch, bands, frames)."""
        return self.acoustic(self._features(spectrograms))

    @torch.no_grad()
    def predict(self, x: ArrayLike) -> np.ndarray:
        """The class number of each spectrogram."""
        return self.acoustic.predict(self._features(x))

    def recognize(self, paths: Iterable[str | Path]) -> np.ndarray:
        """The class number of each recording on disk."""
        mel = self.spectrogram
        pictures = [mel(read_recording(path, mel.rate)) for path in paths]
        return self.predict(np.stack(pictures)) if pictures else np.zeros(0, dtype=np.int64)

    def _features(self, spectrograms: ArrayLike) -> Tensor:
        x = torch.as_tensor(spectrograms, dtype=self.acoustic.query.weight.dtype)
        if x.shape[1:] != (shape := (self.spectrogram.bands, self.spectrogram.frames)):
            raise qcore.InputError(
                f"Expected a batch of spectrograms of shape {shape}, not {tuple(x.shape)}."
            )
        return self.front(x)
