"""A run folder's files: writing them, and opening a finished run."""

import json
import math
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

import qcore
from qcore import registry
from qcore.data import Schema
from qcore.errors import InputError
from qcore.files import write_atomically
from qcore.progress import working
from qcore.training import storage

if TYPE_CHECKING:
    import pandas as pd

RESULT, REPORT, MODEL = "result.json", "report.html", "model.safetensors"


def plain(value: Any) -> Any:
    """The value as strict JSON has it: arrays are lists, and numbers that are not finite are null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def write_json(path: Path, value: Any) -> None:
    """Write the `plain` value, atomically."""
    write_atomically(path, (json.dumps(plain(value), indent=2) + "\n").encode())


def read_json(path: Path) -> dict[str, Any]:
    """A file of ours, unless a newer version wrote it."""
    try:
        content = json.loads(path.read_bytes())
        version = content["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    storage.check_format(path, version)
    return content


def save_model(folder: Path, model: torch.nn.Module, schema: Schema | None) -> None:
    """Write the weights, with the configuration and preprocessing that `Run` needs to use them."""
    saved = {"config": getattr(model, "config", {}), "weights": model.state_dict()}
    storage.save(folder / MODEL, "model", {**saved, "schema": schema and schema.as_dict()})


class Run:
    """A finished run, opened from its folder. `result` is the content of its result.json."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        if not (self.folder / RESULT).is_file():
            raise InputError(f"{self.folder} holds no finished run: it has no {RESULT}.")
        self.result = read_json(self.folder / RESULT)
        if missing := {"algorithm", "config", "metrics"} - self.result.keys():
            raise InputError(f"{self.folder / RESULT} is not a run's result: it has no {min(missing)!r}.")

    @property
    def metrics(self) -> dict[str, Any]:
        """The run's figures by name."""
        return self.result["metrics"]

    @property
    def report(self) -> Path:
        """The path of report.html."""
        return self.folder / REPORT

    @property
    def schema(self) -> Schema | None:
        """The preprocessing and class labels that go with the model, if it was trained on a data set."""
        return self._saved["schema"] and Schema.from_dict(self._saved["schema"])

    def model(self, device: Any = None) -> torch.nn.Module:
        """The trained model in evaluation mode, on a device or a device's name; by default the algorithm's.

        The installed algorithm builds it: the file names no code, and cannot choose a device that charges.
        """
        algorithm = registry.algorithm(name := self.result["algorithm"])
        if algorithm.model is None:
            raise InputError(f"{name} has no model to load.")
        if not (self.folder / MODEL).exists():
            raise InputError(f"{self.folder} holds no model: it has no {MODEL}.")
        if device is None or isinstance(device, str):
            device = qcore.device(device or algorithm.device)
        build, saved = pkgutil.resolve_name(algorithm.model), self._saved
        try:
            with torch.random.fork_rng(devices=[]):
                model = build(device=device, **saved["config"])
            model.load_state_dict(saved["weights"])
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"The weights in {self.folder / MODEL} do not fit {name}'s model: {error}"
            ) from error
        return model.eval()

    def predict(self, data: Any = None, *, device: Any = None, count: int | None = None) -> "pd.DataFrame":
        """The model's answers for `data`, in the user's own labels; or a generative model's `count` samples.

        `data` is a path, a DataFrame or an array of raw samples. Columns are matched by name, and
        `device` is as in `model`. What the reader decides, such as filling a gap, is a warning.
        """
        from .prediction import predict

        with working("Predicting"):
            return predict(self, data, device, count)

    @cached_property
    def _saved(self) -> dict[str, Any]:
        return storage.load(self.folder / MODEL, "model")

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"
