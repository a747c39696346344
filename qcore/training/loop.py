"""The one training loop."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from qcore.data import Dataset
from qcore.errors import InputError, unknown
from qcore.progress import Progress

from . import storage
from .batches import Batches
from .history import History
from .state import LiveState, copied, is_device, random_sources
from .team import Team
from .trainer import DivergedError, Trainer

# A fit is deterministic, so any earlier snapshot resumes to the same result. That lets an interruption
# at any instant fall back on the last one, and lets snapshots be spaced to cost this share of the time.
_SNAPSHOT_SHARE = 0.02
_SMALL_MODEL = 100_000
_VALIDATION_ROWS = 1024
_FREE_ON_RESUME = {"epochs", "checkpoint", "checkpoint_seconds", "progress", "label", "threads", "callbacks"}


@dataclass
class Position:
    """How far a fit has come. No value is changed in place, so a shallow copy is a snapshot."""

    seed: int
    epoch: int = 0
    batch: int = 0
    sums: dict[str, tuple[float, int]] = field(default_factory=dict)
    best: float | None = None
    best_epoch: int | None = None
    best_weights: dict[str, Any] | None = None
    stopped: bool = False


class Fit:
    """One call of `Trainer.fit`."""

    def __init__(self, trainer: Trainer, model: torch.nn.Module, data: Any, validation: Any) -> None:
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"The model must be a torch.nn.Module, not a {type(model).__name__}.")
        if isinstance(data, Dataset):
            if validation is None and len(data.validation.x):
                validation = data.validation
            data = data.train
        weights = chain(model.parameters(), model.buffers())
        dtype = next((tensor.dtype for tensor in weights if tensor.is_floating_point()), None)
        self.trainer, self.model, self.history = trainer, model, History()
        self.data = Batches(data, trainer.batch_size, dtype, "training")
        rows = trainer.batch_size and max(trainer.batch_size, _VALIDATION_ROWS)
        self.validation = None if validation is None else Batches(validation, rows, dtype, "validation")

        self.monitor = trainer.monitor or ("loss" if validation is None else "val_loss")
        rising = (
            any(word in self.monitor for word in ("accuracy", "likelihood")) and "loss" not in self.monitor
        )
        self.sign = -1 if (rising if trainer.maximize is None else trainer.maximize) else 1
        self.ranked = bool(trainer.patience or trainer.monitor or trainer.keep_best)
        self.keep_best = self.ranked if trainer.keep_best is None else trainer.keep_best
        self.path = None if trainer.checkpoint is None else Path(trainer.checkpoint)
        self.team = trainer.team = Team(join=trainer.shares_batches)
        seed = int(torch.randint(2**62, ()) if trainer.seed is None else trainer.seed)
        self.at = Position(self.team.leaders(seed))
        self.good: dict[str, Any] | None = None
        self.snapshot_due, self.write_due = 0.0, time.monotonic() + trainer.checkpoint_seconds

    def run(self) -> History:
        trainer, model = self.trainer, self.model
        with self._own_torch():
            trainer.state, trainer.monitored = {}, self.monitor
            if self.team.size > 1:
                model.load_state_dict(self.team.leaders(model.state_dict()))
            trainer.start(model)
            sources = [torch.default_generator, *random_sources([*model.modules(), trainer])]
            self.live = LiveState(model, trainer.state, list(trainer.callbacks), sources)
            if self.path is not None:
                self.identity = self._identity(len(sources))
                if self.team.leaders(self.path.exists()):
                    self._resume(self.path)
            try:
                self._train()
            except DivergedError as error:
                raise DivergedError(f"{error}{self._fall_back()}") from None
            except (ValueError, RuntimeError) as error:
                if not self._has_overflowed(error):
                    raise
                cause = f"Training diverged in epoch {self.at.epoch + 1}: {str(error).rstrip('.')}."
                raise DivergedError(f"{cause}{self._fall_back()}") from error
            finally:
                self._write()
        if self.keep_best and self.at.best_weights is not None:
            model.load_state_dict(self.at.best_weights)
        model.eval()
        self.history.best_epoch, self.history.stopped_early = self.at.best_epoch, self.at.stopped
        return self.history

    @contextmanager
    def _own_torch(self) -> Iterator[None]:
        """Seed torch and set its threads for this fit alone."""
        before = torch.get_num_threads()
        small = sum(weights.numel() for weights in self.model.parameters()) < _SMALL_MODEL
        quantum = any(map(is_device, random_sources([*self.model.modules(), self.trainer])))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.at.seed)
            torch.set_num_threads(self.trainer.threads or (1 if small and quantum else before))
            try:
                yield
            finally:
                torch.set_num_threads(before)

    def _train(self) -> None:
        trainer, at, steps = self.trainer, self.at, len(self.data)
        with Progress(
            trainer.label, trainer.epochs * steps, False if self.team.rank else trainer.progress
        ) as progress:
            while at.epoch < trainer.epochs and not at.stopped:
                if not self.model.training or self.good is None:
                    self.model.train()
                shown = self.history.epochs[-1] if self.history.epochs else None
                for rows, batch in self.data.serve(
                    [at.seed, at.epoch] if trainer.shuffle else None, at.batch
                ):
                    before = self._snapshot() if time.monotonic() >= self.snapshot_due else None
                    trainer.elapsed = at.epoch + at.batch / steps
                    at.sums = self._added(at.sums, trainer.step(self.model, batch), rows)
                    at.batch += 1
                    if before is not None:  # It has now given a finite loss.
                        self.good = before
                        if time.monotonic() >= self.write_due:
                            self._write()
                    progress.update(at.epoch * steps + at.batch, shown)
                self._end_epoch()
        if not self._is_finite():
            raise DivergedError("Training diverged: its last step left weights that are not finite.")
        self.good = self._snapshot()

    def _is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.model.parameters())

    def _has_overflowed(self, error: Exception) -> bool:
        """A device refuses NaN before it can reach the loss. The data has none, so the steps made it."""
        return not self._is_finite() or (self.good is not None and "NaN or infinity" in str(error))

    def _fall_back(self) -> str:
        """Put back the last state that gave a finite loss, and say so."""
        if self.good is None:
            return ""
        self.live.restore(self.good["live"])
        kept = f", and {self.path} has them too" if self.path else ""
        return f" The model has its last good weights{kept}. A lower learning rate may help."

    def _added(
        self, sums: dict[str, tuple[float, int]], figures: Mapping[str, Any], rows: int, prefix: str = ""
    ) -> dict[str, tuple[float, int]]:
        sums = sums.copy()
        for name, figure in figures.items():
            value = figure.item() if isinstance(figure, torch.Tensor) else float(figure)
            if not math.isfinite(value) and "loss" in name:
                raise DivergedError(
                    f"Training diverged: {prefix}{name} is {value} in epoch {self.at.epoch + 1}."
                )
            total, count = sums.get(prefix + name, (0.0, 0))
            sums[prefix + name] = total + value * rows, count + rows
        return sums

    def _end_epoch(self) -> None:
        trainer, at, sums = self.trainer, self.at, self.at.sums
        due = (at.epoch + 1) % trainer.validate_every == 0 or at.epoch + 1 == trainer.epochs
        if self.validation is not None and due:
            self.model.eval()
            with torch.no_grad():
                for rows, batch in self.validation.serve():
                    sums = self._added(sums, trainer.evaluate(self.model, batch), rows, "val_")
        figures = self.team.leaders({name: total / count for name, (total, count) in sums.items()})
        at.epoch, at.batch, at.sums = at.epoch + 1, 0, {}
        self.history.epochs.append(figures)
        for callback in trainer.callbacks:
            at.stopped |= bool(callback(self.model, self.history))
        trainer.end_epoch(figures)
        if self.monitor in figures:
            self._rank(self.sign * figures[self.monitor])
        elif self.ranked and due:
            raise unknown("figure to monitor", self.monitor, figures)

    def _rank(self, score: float) -> None:
        at, patience = self.at, self.trainer.patience
        if score < (math.inf if at.best is None else at.best):
            at.best, at.best_epoch = score, at.epoch
            if self.keep_best:
                at.best_weights = copied(self.model.state_dict())
        elif patience and at.epoch - (at.best_epoch or 0) >= patience:
            at.stopped = True

    def _snapshot(self) -> dict[str, Any]:
        start = time.monotonic()
        snapshot = {"position": vars(replace(self.at)), "live": self.live.capture()}
        self.snapshot_due = start + (time.monotonic() - start) / _SNAPSHOT_SHARE
        return snapshot

    def _write(self) -> None:
        if self.path is not None and self.good is not None and not self.team.rank:
            rows = self.history.epochs[: self.good["position"]["epoch"]]
            storage.save(self.path, "checkpoint", {**self.good, "history": rows, "identity": self.identity})
        self.write_due = time.monotonic() + self.trainer.checkpoint_seconds

    def _identity(self, streams: int) -> dict[str, Any]:
        """What must match for a checkpoint to belong to this fit."""
        settings = {f.name: getattr(self.trainer, f.name) for f in fields(self.trainer) if f.init}
        plain = (bool, int, float, str, type(None))
        tensors = {k: v for k, v in self.model.state_dict().items() if isinstance(v, torch.Tensor)}
        return {
            "trainer": type(self.trainer).__name__,
            "model": {name: (tuple(value.shape), str(value.dtype)) for name, value in tensors.items()},
            "set of trained weights": [weights.requires_grad for weights in self.model.parameters()],
            "number of random streams": streams,
            "number of stateful callbacks": sum(hasattr(c, "state_dict") for c in self.trainer.callbacks),
            "data": self.data.fingerprint(),
            "validation data": self.validation and self.validation.fingerprint(),
        } | {
            name: value if isinstance(value, plain) else "custom"
            for name, value in settings.items()
            if name not in _FREE_ON_RESUME
        }

    def _resume(self, path: Path) -> None:
        saved: dict[str, Any] = self.team.leaders({} if self.team.rank else storage.load(path, "checkpoint"))
        changed = [name for name, value in self.identity.items() if saved["identity"].get(name) != value]
        at = Position(**saved["position"])
        if at.epoch + bool(at.batch) > self.trainer.epochs:
            changed.append("epochs")
        if changed:
            raise InputError(
                f"The checkpoint {path} is from a fit that differs in: {', '.join(changed)}. "
                "Choose another file, or delete it to start again."
            )
        self.live.restore(saved["live"])
        self.at, self.history.epochs = at, saved["history"]
