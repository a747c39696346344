import copy
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import mse_loss
from torch.optim import lr_scheduler

import qcore
from qcore.data import from_arrays
from qcore.training import DivergedError, GradientTrainer, Trainer, loop

X = np.random.default_rng(0).normal(size=(50, 3))
Y = X @ np.array([[1.0], [-2.0], [0.5]])


class Stream:
    def __init__(self, inner=None):
        self.rng, self.inner = np.random.default_rng(5), inner


class Noisy(torch.nn.Module):
    """Draws from torch, a device and a device inside that one, and can fail in mid-step."""

    def __init__(self, fail_at=None, failure=KeyboardInterrupt):
        super().__init__()
        torch.manual_seed(0)
        self.net = torch.nn.Sequential(
            torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.Dropout(0.2), torch.nn.Linear(4, 1)
        ).double()
        self.device, self.calls, self.fail_at, self.failure = Stream(Stream()), 0, fail_at, failure

    def loss(self, x, y):
        noise = self.device.rng.normal() + self.device.inner.rng.normal()
        loss = mse_loss(self.net(x + 0.01 * noise), y)
        self.calls += 1
        if self.calls == self.fail_at:
            if self.failure is None:
                return loss * math.nan
            raise self.failure
        return loss


def linear():
    torch.manual_seed(0)
    return torch.nn.Linear(3, 1).double()


def same_weights(a, b):
    return all(torch.equal(p, q) for p, q in zip(a.state_dict().values(), b.state_dict().values()))


@pytest.mark.parametrize(
    ("optimizer", "lr"),
    [("adam", 0.1), ("adamw", 0.1), ("sgd", 0.1), ("adagrad", 0.5), ("rmsprop", 0.05), ("lbfgs", 1)],
)
def test_each_optimizer_finds_the_regression_weights(optimizer, lr):
    model = linear()
    settings = {"optimizer": optimizer, "lr": lr, "schedule": "cosine"}
    history = GradientTrainer(loss=mse_loss, epochs=60, batch_size=16, **settings).fit(model, (X, Y))
    assert model.weight.detach().numpy()[0] == pytest.approx([1, -2, 0.5], abs=0.02)
    assert len(history["loss"]) == 60
    assert not model.training


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("adam", torch.optim.Adam),
        ("adamw", torch.optim.AdamW),
        (None, partial(torch.optim.Adam, betas=(0.5, 0.9))),
        (None, partial(torch.optim.Adam, betas=(0.5, 0.9), eps=0.1)),
        (None, partial(torch.optim.AdamW, betas=(0.5, 0.9))),
    ],
)
def test_steps_are_those_of_a_plain_torch_loop(name, make):
    model, plain = linear(), linear()
    settings = {"optimizer": name or make, "weight_decay": 0.1, "shuffle": False}
    history = GradientTrainer(loss=mse_loss, epochs=1, batch_size=16, **settings).fit(model, (X, Y))
    optimizer, total = make(plain.parameters(), lr=0.01, weight_decay=0.1), 0
    for x, y in zip(torch.tensor(X).split(16), torch.tensor(Y).split(16)):
        optimizer.zero_grad()
        (loss := mse_loss(plain(x), y)).backward()
        optimizer.step()
        total += loss.item() * len(x)
    torch.testing.assert_close(model.weight, plain.weight, rtol=0, atol=1e-12)
    assert history["loss"] == pytest.approx([total / 50])


@pytest.mark.parametrize("share", [1e-9, 0.02, math.inf])
@pytest.mark.parametrize("fail_at", [1, 7, 10, 23])  # Call 10 is a validation.
@pytest.mark.parametrize(
    "settings",
    [
        {"schedule": "cosine", "patience": 9},
        {"schedule": partial(lr_scheduler.MultiStepLR, milestones=[2, 4]), "clip": 1.0},
        {"schedule": partial(lr_scheduler.ReduceLROnPlateau, patience=0, threshold=0.5)},
        {"schedule": partial(lr_scheduler.OneCycleLR, max_lr=0.1, total_steps=24), "schedule_steps": True},
    ],
)
def test_an_interrupted_fit_resumes_to_the_same_bits(tmp_path, monkeypatch, settings, fail_at, share):
    monkeypatch.setattr(loop, "_SNAPSHOT_SHARE", share)

    def fit(model, **more):
        return GradientTrainer(epochs=6, batch_size=16, **settings, **more).fit(model, (X, Y), (X[:9], Y[:9]))

    expected = fit(whole := Noisy())
    with pytest.raises(KeyboardInterrupt):
        fit(Noisy(fail_at), checkpoint=tmp_path / "fit")
    assert fit(resumed := Noisy(), checkpoint=tmp_path / "fit") == expected
    assert same_weights(resumed, whole)
    assert resumed.device.inner.rng.random() == whole.device.inner.rng.random()
    if share == math.inf:
        assert resumed.calls <= whole.calls - fail_at + 2


def test_shots_on_a_real_device_resume(tmp_path):
    def fit(stop_at=None, **more):
        model = torch.nn.Module()
        model.w = torch.nn.Parameter(torch.tensor([0.3], dtype=torch.float64))
        model.device = qcore.device("numpy.reference", shots=50, seed=1)
        circuit = qcore.GateCircuit(1).ry(qcore.Parameter("w", 1)[0], 0)

        def interrupt(_, history):
            if len(history) == stop_at:
                raise KeyboardInterrupt

        def energy(model):
            return model.device.expectation(circuit, [qcore.Z(0)], {"w": model.w}).sum()

        return GradientTrainer(objective=energy, lr=0.2, seed=0, callbacks=[interrupt], **more).fit(model)

    with pytest.raises(KeyboardInterrupt):
        fit(6, checkpoint=tmp_path / "fit")
    assert fit(checkpoint=tmp_path / "fit") == fit()


def test_a_finished_checkpoint_is_loaded_or_extended(tmp_path):
    trainer = partial(GradientTrainer, batch_size=16, checkpoint=tmp_path / "fit")
    trainer(epochs=2).fit(first := Noisy(), (X, Y))
    trainer(epochs=2).fit(again := Noisy(), (X, Y))
    assert again.calls == 0
    assert same_weights(again, first)
    longer = trainer(epochs=4).fit(Noisy(), (X, Y))
    assert longer == trainer(epochs=4, checkpoint=None).fit(Noisy(), (X, Y))


def test_another_fits_checkpoint_is_refused_and_kept(tmp_path):
    trainer = partial(GradientTrainer, loss=mse_loss, epochs=2, checkpoint=(path := tmp_path / "fit"))
    trainer().fit(linear(), (X, Y))
    content = path.read_bytes()
    for cause, other, model, y in [
        ("lr", trainer(lr=0.5), linear(), Y),
        ("epochs", trainer(epochs=1), linear(), Y),
        ("data", trainer(), linear(), -Y),
        ("model", trainer(), Noisy(), Y),
    ]:
        with pytest.raises(qcore.QcoreError, match=f"differs in: {cause}"):
            other.fit(model, (X, y))
    assert path.read_bytes() == content


def test_nan_stops_the_fit_and_keeps_good_weights(tmp_path):
    trainer = GradientTrainer(epochs=5, batch_size=16, checkpoint=tmp_path / "fit", checkpoint_seconds=0)
    with pytest.raises(DivergedError, match="loss is nan in epoch 3"):
        trainer.fit(model := Noisy(10, failure=None), (X, Y))
    assert all(weights.isfinite().all() for weights in model.parameters())
    assert trainer.fit(Noisy(), (X, Y)) == GradientTrainer(epochs=5, batch_size=16).fit(Noisy(), (X, Y))


@pytest.mark.parametrize(("optimizer", "lr"), [("adam", 1e30), ("adam", 1e300), ("sgd", 1e30)])
def test_an_overflow_that_a_device_meets_first_is_a_divergence(tmp_path, optimizer, lr):
    torch.manual_seed(0)
    layer = qcore.nn.QuantumLayer(qcore.templates.angle_encoding(qcore.Parameter("x", 1)), [qcore.Z(0)])
    model, x = torch.nn.Sequential(torch.nn.Linear(1, 2), torch.nn.Linear(2, 1), layer), torch.rand(8, 1)
    start = copy.deepcopy(model)
    trainer = GradientTrainer(loss=mse_loss, optimizer=optimizer, lr=lr, checkpoint=tmp_path / "fit")
    with pytest.raises(DivergedError, match="epoch 2: The value of 'x' .* last good weights"):
        trainer.fit(model, (x, x))
    assert same_weights(model, start)
    assert (tmp_path / "fit").exists()


def test_early_stopping_restores_the_best_epoch():
    model, seen = linear(), []
    trainer = GradientTrainer(
        loss=mse_loss, epochs=99, lr=0.1, patience=3, callbacks=[lambda m, _: seen.append(copy.deepcopy(m))]
    )
    history = trainer.fit(model, (X, Y), validation=(X, Y / 2))
    assert history.stopped_early
    assert 1 < history.best_epoch == np.argmin(history["val_loss"]) + 1 == len(history) - 3
    assert same_weights(model, seen[history.best_epoch - 1])


def test_an_accuracy_is_maximised_and_validation_can_be_sparse():
    scores = iter([0.2, 0.9, 0.5])
    settings = {"metrics": lambda *_: {"accuracy": next(scores)}, "monitor": "val_accuracy"}
    history = GradientTrainer(loss=mse_loss, epochs=5, validate_every=2, **settings).fit(
        torch.nn.Linear(3, 2), from_arrays(X, np.hstack([Y, Y]), labels="values")
    )
    assert history.curve("val_accuracy") == ([2, 4, 5], pytest.approx([0.2, 0.9, 0.5]))
    assert history.best_epoch == 4


def test_a_subclass_writes_one_step_and_sees_each_row_once_an_epoch():
    @dataclass(kw_only=True)
    class Recorder(Trainer):
        def step(self, model, batch):
            self.state.setdefault("rows", []).extend(batch[0].tolist())
            return {}

    trainer = Recorder(batch_size=3, seed=1, callbacks=[lambda _, history: len(history) == 2])
    before, threads = torch.get_rng_state(), torch.get_num_threads()
    trainer.fit(torch.nn.Module(), np.arange(10))
    first, second = trainer.state["rows"][:10], trainer.state["rows"][10:]
    assert first != second
    assert sorted(first) == sorted(second) == list(range(10))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.get_num_threads() == threads


def test_progress_goes_to_stderr_and_not_into_a_pipe(capsys, monkeypatch):
    GradientTrainer(loss=mse_loss).fit(linear(), (X, Y))
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    GradientTrainer(loss=mse_loss, progress=True, label="[deep]").fit(linear(), (X, Y))
    out, err = capsys.readouterr()
    assert out == ""
    assert "[deep]" in err


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"optimizer": "adm"}, (X, Y), "Did you mean 'adam'"),
        ({"lr": math.nan}, (X, Y), "lr must be"),
        ({"batch_size": 0}, (X, Y), "batch_size must be"),
        ({"monitor": "los"}, (X, Y), "Did you mean 'loss'"),
        ({"loss": None}, (X, Y), "Nothing to minimise"),
        ({"loss": partial(mse_loss, reduction="none")}, (X, Y), "one number"),
        ({}, (X, Y[:3]), "different lengths"),
        ({}, (X[:0], Y[:0]), "no rows"),
        ({}, (X, np.where(np.arange(50)[:, None] == 7, np.nan, Y)), "row 7"),
        ({}, (X, ["a"] * 50), "arrays of numbers"),
    ],
)
def test_mistakes_name_their_cause(settings, data, message):
    with pytest.raises(qcore.QcoreError, match=message):
        GradientTrainer(**{"loss": mse_loss, **settings}).fit(linear(), data)


def test_the_trainer_is_registered():
    assert qcore.registry.trainers()["gradient"](lr=0.5).lr == 0.5


@pytest.mark.parametrize(("by_step", "distance"), [(False, 4.0), (True, 2.5)])
def test_cosine_falls_by_epoch_or_by_step(by_step, distance):
    model = torch.nn.Linear(1, 1, bias=False)
    start = model.weight.item()
    settings = {"optimizer": "sgd", "lr": 1.0, "schedule": "cosine", "epochs": 1, "batch_size": 1}
    trainer = GradientTrainer(objective=lambda m, x: m(x).sum(), schedule_steps=by_step, **settings)
    trainer.fit(model, torch.ones(4, 1))
    assert start - model.weight.item() == pytest.approx(distance)
