"""The files in stored/ were written once, in format 1. If one stops opening, the format has changed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

import qcore
from qcore.cloud.journal import Journal
from qcore.runs import Run


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")


def fit(checkpoint, epochs, callbacks=()):
    model = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
    torch.nn.init.zeros_(model.weight)
    x = np.arange(4.0)[:, None]
    trainer = qcore.GradientTrainer(
        loss=torch.nn.functional.mse_loss, epochs=epochs, seed=0, checkpoint=checkpoint, callbacks=callbacks
    )
    trainer.fit(model, (x, 2 * x))
    return model.weight.item()


def test_the_result_and_the_model_open(stored):
    run = Run(stored)
    assert (run.result["algorithm"], run.metrics["accuracy"]) == ("early-exit", 1)
    assert run.schema.features == ("size", "kind=a", "kind=b")
    assert run.predict([[1, "a"], [1, "b"]])["y"].tolist() == ["no", "yes"]


def test_the_checkpoint_resumes(stored):
    epochs = []
    resumed = fit(stored / "checkpoint.safetensors", 3, [lambda model, history: epochs.append(len(history))])
    assert (resumed, epochs) == (pytest.approx(fit(None, 3)), [3])


def test_the_journal_opens(stored):
    with Journal(stored / "journal.db").transaction() as db:
        assert (db.job(1)["state"], db.spent("sample").shots) == ("done", 2)
        assert db.result(1)["bits"].tolist() == [[0, 1], [1, 0]]


def test_the_sweep_finds_its_finished_cells(stored):
    pytest.importorskip("distributed")
    folder, grid = stored / "sweep", {"qubits": [2, 3]}
    before = (folder / "sweep.csv").read_text()
    qcore.cluster.sweep("vqe", grid, problem="spin-chain", steps=1, out=folder)
    assert (folder / "sweep.csv").read_text() == before
    assert not [*folder.glob("cells/*/model.safetensors")]  # The sample has none, so no cell ran again.

    result = min(folder.glob("cells/*/result.json"))
    result.write_text(result.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(qcore.QcoreError, match="result.json has format 2"):
        qcore.cluster.sweep("vqe", grid, problem="spin-chain", steps=1, out=folder)
    assert (folder / "sweep.csv").read_text() == before


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("result.json", lambda path: Run(path.parent)),
        ("model.safetensors", lambda path: Run(path.parent).model()),
        ("checkpoint.safetensors", lambda path: fit(path, 3)),
        ("journal.db", Journal),
    ],
)
def test_a_newer_or_truncated_file_is_refused_by_name_and_left_alone(stored, name, use):
    path = stored / name
    if name == "journal.db":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 2")
    newer = (
        path.read_bytes().replace(b'"format": 1', b'"format": 2').replace(b'"format":"1"', b'"format":"2"')
    )
    for content, message in [(newer, f"{name} has format 2"), (newer[: len(newer) // 2], name)]:
        path.write_bytes(content)
        with pytest.raises(qcore.QcoreError, match=message):
            use(path)
        assert path.read_bytes() == content


def test_files_that_do_not_belong_together_are_refused(stored):
    result = stored / "result.json"
    result.write_text(result.read_text().replace('"early-exit"', '"qgan"'))
    with pytest.raises(qcore.InputError, match="do not fit qgan's model"):
        Run(stored).model()
    result.write_text('{"format": 1}')
    with pytest.raises(qcore.InputError, match="has no 'algorithm'"):
        Run(stored)
