"""What an algorithm's run function is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from qcore import data as reader
from qcore.errors import InputError

if TYPE_CHECKING:
    import torch

    from .plots import Block


@dataclass
class Context:
    """The settings that all runs share.

    Attributes:
        device: The opened device.
        seed: The run's seed. The device and torch have already been given it.
        folder: The run folder, for any further files.
        device_name: The name that `device` was opened by.
        device_options: The keywords that it was opened with.
    """

    device: Any
    seed: int
    folder: Path
    device_name: str
    device_options: Mapping[str, Any]
    _data: Path | None = None
    _data_read: bool = False
    _fits: set[str] = field(default_factory=set)

    @property
    def data(self) -> Path | None:
        """The user's `--data`, if any."""
        self._data_read = True
        return self._data

    def load(self, default: str = "digits", **settings: Any) -> reader.Dataset:
        """The user's data, or the built-in `default`, read by `qcore.data.load` with the run's seed."""
        return reader.load(str(self.data or default), **{"seed": self.seed, **settings})

    def checkpoint(self, name: str) -> Path:
        """Where the fit of this name keeps its checkpoint, so that an interrupted run resumes."""
        if name in self._fits:
            raise InputError(f"Two fits of one run are both named {name!r}; each needs its own checkpoint.")
        self._fits.add(name)
        return self.folder / "checkpoints" / f"{quote(name, safe=' ')}.safetensors"

    def training(self, name: str) -> dict[str, Any]:
        """A trainer's `seed`, `checkpoint` and `label`: `GradientTrainer(**context.training("deep"))`."""
        return {"seed": self.seed, "checkpoint": self.checkpoint(name), "label": name}

    def check_data_was_read(self, algorithm: str) -> None:
        """Refuse a run that was given `--data` and never asked for it."""
        if self._data is not None and not self._data_read:
            raise InputError(
                f"{algorithm} reads no data with these options, so {self._data} would be ignored."
            )


@dataclass
class Outcome:
    """A run's results.

    Attributes:
        metrics: Named numbers, and any lists or dicts of them. The first few numbers head the report.
        model: A module to save. Its `config`, a dict of plain values and arrays, is saved with its weights.
        report: Plots, tables and text from `qcore.runs.plots`, in order.
        data: The data that was used. Its summary is reported, and its schema saved with the model.
        options: The options as finally used, if the run filled some in.
    """

    metrics: Mapping[str, Any]
    model: "torch.nn.Module | None" = None
    report: Sequence["Block"] = ()
    data: "reader.Dataset | reader.Matrix | None" = None
    options: Any = None
