"""The first half, from recordings to features, and the file that carries them to the second."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

import qcore
from qcore.data import Dataset, Schema, Split, from_arrays, load_recordings
from qcore.runs import Context
from qcore.training import storage

from .._devices import require_gates
from .._supervised.data import limited
from .model import front_end
from .options import Filter, Options
from .spectrogram import MelSpectrogram
from .vowels import spoken_words

FILE = "features.safetensors"
_KIND = "file of speech features"
_SETTINGS = (
    "classes",
    "labels_from",
    "official_test",
    "samples",
    "rate",
    "bands",
    "frames",
    "kernel",
    "baselines",
)


@dataclass(frozen=True)
class Features:
    """For each filter, its `data` and the state of the front end that made it, with the options that did."""

    settings: dict[str, Any]
    data: dict[Filter, Dataset]
    fronts: dict[Filter, dict[str, Any]]

    @classmethod
    def extract(cls, options: Options, context: Context) -> Self:
        """Read the run's recordings, and pass their spectrograms through each filter."""
        require_gates(context.device)
        spectrograms, data, fronts = _spectrograms(options, context), {}, {}
        filters: list[Filter] = ["quantum", *options.baselines]
        for name in dict.fromkeys(filters):
            front = front_end(name, options.kernel, context.device)
            data[name], fronts[name] = _filtered(spectrograms, front), front.state_dict()
        return cls({name: getattr(options, name) for name in _SETTINGS}, data, fronts)

    def save(self, folder: Path) -> None:
        """Write them into a run's folder."""
        data = {name: {**vars(each), "schema": each.schema.as_dict()} for name, each in self.data.items()}
        storage.save(folder / FILE, _KIND, {**vars(self), "data": data})

    @classmethod
    def find(cls, source: Path | None) -> Self | None:
        """Those that `source` holds, if it is their file or the folder of the run that wrote it."""
        path = source / FILE if source and source.is_dir() else source
        if path is None or path.suffix != Path(FILE).suffix or not path.exists():
            return None
        saved = storage.load(path, _KIND)
        for name, fields in saved["data"].items():
            splits = {split: Split(*fields[split]) for split in ("train", "validation", "test")}
            saved["data"][name] = Dataset(**fields | splits | {"schema": Schema.from_dict(fields["schema"])})
        return cls(**saved)

    def adopted_by(self, options: Options) -> Options:
        """The options, with those that made these features. One that asks for other features is refused."""
        for name, used in self.settings.items():
            if getattr(options, name) not in (used, getattr(Options, name)):
                flag = "--" + name.replace("_", "-")
                raise qcore.InputError(
                    f"These features were made with {flag} {used}. To change it, write them again."
                )
        return replace(options, **self.settings)


def _filtered(spectrograms: Dataset, front: torch.nn.Module) -> Dataset:
    return spectrograms.map(lambda x: front(torch.as_tensor(x, dtype=torch.float32)).contiguous().numpy())


def _spectrograms(options: Options, context: Context) -> Dataset:
    mel = MelSpectrogram(options.rate, options.bands, options.frames)
    if context.data is None:
        waveforms, words = spoken_words(options.rate)
        data = from_arrays(
            np.stack([*map(mel, waveforms)]), words, classes=options.classes, seed=context.seed
        )
        data = replace(
            data, name="synthetic vowels", notes=("No --data was given: the words are synthesised.",)
        )
    else:
        choices = {name: getattr(options, name) for name in ("classes", "labels_from", "official_test")}
        data = load_recordings(context.data, options.rate, transform=mel, seed=context.seed, **choices)
    return limited(data, options.samples)
