"""The classifier: a frozen encoder, frozen filters, pooling, and a trained softmax layer."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

import qcore
from qcore import checks
from qcore.errors import unknown
from qcore.progress import Progress

from .._supervised.filters import classical_filter
from .convolution import QuantumTemporalConvolution, TemporalConvolution
from .encoders import Encoder, Hashed, WordVectors
from .options import HASHED, Options
from .transformer import Transformer

Filter = Literal["quantum", "classical", "pooling"]
_VECTOR_FILES = (".txt", ".vec", ".bin", ".gz")


def open_encoder(name: str, layer: int | None = None, cache: bool = True) -> Encoder:
    """The encoder that `name` stands for: "hashed", a file of word vectors, or a transformer."""
    path = Path(name).expanduser()
    if name == HASHED or path.is_file():
        if layer is not None:
            raise qcore.InputError(f"Only a transformer has layers, and {name} is not one.")
        return Hashed() if name == HASHED else WordVectors(path)
    if not path.exists() and (path.is_absolute() or name.startswith(".") or name.endswith(_VECTOR_FILES)):
        raise qcore.InputError(
            f"There is no file or folder {name}. To fetch a model, run: hf download NAME --local-dir FOLDER"
        )
    return Transformer(name, layer, cache)


class Softmax(nn.Module):
    """A linear classifier of standardised features."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, classes)
        for weights in self.parameters():
            nn.init.zeros_(weights)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def standardize(self, features: Tensor) -> None:
        """Fit the scaling. Its floor keeps an almost constant feature from magnifying a device's errors."""
        deviation, self.mean = torch.std_mean(features, dim=0, correction=0)
        self.scale = deviation + 0.1 * deviation.mean() + 1e-6

    def forward(self, features: Tensor) -> Tensor:
        return self.linear((features - self.mean) / self.scale)

    def loss(self, features: Tensor, y: Tensor) -> dict[str, Tensor]:
        logits = self(features)
        accuracy = (logits.argmax(dim=1) == y).double().mean()
        return {"loss": nn.functional.cross_entropy(logits, y, label_smoothing=0.1), "accuracy": accuracy}


class IntentClassifier(nn.Module):
    """Classifies texts. The encoder is not saved: it is opened on first use, and must be unchanged.

    Args:
        device: Where the circuits run, or its name.
        classes: How many classes there are.
        encoder: "hashed", a file of word vectors, or a transformer's hub name or folder.
        width: The numbers in one of the encoder's vectors.
        layer: The transformer's layer to read.
        fingerprint: That which the encoder must have, if any.
        filters: The number of filters.
        kernel: The tokens that each one spans.
        filter: "quantum"; or a baseline: "classical" filters of the same size, or "pooling" with none.
    """

    def __init__(
        self,
        device: qcore.Sampler | str = "numpy",
        *,
        classes: int,
        encoder: str = HASHED,
        width: int = Hashed.width,
        layer: int | None = None,
        fingerprint: str | None = None,
        filters: int = Options.filters,
        kernel: int = Options.kernel,
        filter: Filter = "quantum",
    ) -> None:
        super().__init__()
        self.convolution: TemporalConvolution
        if filter == "quantum":
            self.convolution = QuantumTemporalConvolution(filters, kernel, device)
        elif filter == "classical":
            self.convolution = TemporalConvolution([classical_filter(kernel) for _ in range(filters)], kernel)
        elif filter == "pooling":
            self.convolution = TemporalConvolution([nn.Identity()], 1)
        else:
            raise unknown("filter", filter, ("quantum", "classical", "pooling"))
        self.head = Softmax(self.convolution.features(width), classes)
        self.config: dict[str, Any] = {
            "encoder": encoder,
            "width": width,
            "layer": layer,
            "fingerprint": fingerprint,
        }
        self.config |= {"classes": classes, "filters": filters, "kernel": kernel, "filter": filter}

    @cached_property
    def encoder(self) -> Encoder:
        """The frozen encoder. It caches nothing, so texts that are only classified leave no trace on disk."""
        opened = open_encoder(self.config["encoder"], self.config["layer"], cache=False)
        if (
            self.config["fingerprint"] not in (None, opened.fingerprint)
            or opened.width != self.config["width"]
        ):
            raise qcore.InputError(
                f"The encoder {opened.name} is not the one that this model was trained on."
            )
        return opened

    def forward(self, texts: Iterable[str]) -> Tensor:
        """The logits of each text."""
        return self.head(pool(self.encoder, texts, [self])[0])

    @torch.no_grad()
    def predict(self, x: Iterable[str]) -> np.ndarray:
        """The class number of each text."""
        return self(x).argmax(dim=1).numpy()


@torch.no_grad()
def pool(encoder: Encoder, texts: Iterable[str], models: Sequence[IntentClassifier]) -> list[Tensor]:
    """Each model's pooled features of the texts. These are embedded once, a batch at a time."""
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise qcore.InputError("Expected a list of texts, each a string.")
    widths = [model.head.linear.in_features for model in models]
    checks.fits_memory(2 * 4 * len(listed) * sum(widths), f"Keeping the features of {len(listed):,} texts")
    pools = [_Pool(len(listed), width) for width in widths]
    overlap, done = max(model.convolution.kernel for model in models) - 1, set()
    with Progress("Embedding and filtering", len(listed)) as progress:
        for rows, vectors in encoder.batches(listed, overlap):
            for each, model in zip(pools, models):
                windows = max(1, vectors.shape[1] - model.convolution.kernel + 1)
                each.add(rows, model.convolution(vectors), windows)
            done.update(rows.tolist())
            progress.update(len(done))
    return [each.finish() for each in pools]


class _Pool:
    """Joins the maxima and the means of each text's pieces."""

    def __init__(self, texts: int, width: int) -> None:
        self.features, self.windows = torch.zeros(texts, width), torch.zeros(texts, 1)
        self.maxima, self.sums = self.features[:, ::2].fill_(-torch.inf), self.features[:, 1::2]

    def add(self, rows: Tensor, pooled: Tensor, windows: int) -> None:
        for row, piece in zip(rows.tolist(), pooled):
            self.maxima[row].clamp_(min=piece[::2])
            self.sums[row].add_(piece[1::2], alpha=windows)
            self.windows[row] += windows

    def finish(self) -> Tensor:
        self.sums /= self.windows
        return self.features
