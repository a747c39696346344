"""stored/models/ has a small run of each algorithm, and in answers.csv what it said when it was saved.

A failure here means that users' saved models would break or change their answers. Add samples; replace none.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import qcore
from qcore import registry
from qcore.runs import Run

RUNS = Path(__file__).with_name("stored") / "models"
TABLE = pd.DataFrame({"age": [25, 55, 40, 30], "kind": [*"abab"], "size": [-2.0, -1.5, 1.5, 2.5]})


def recordings():
    soundfile, time = pytest.importorskip("soundfile"), np.arange(4000) / 8000
    for name, pitch in {"up.wav": 300 + 2000 * time, "down.wav": 2300 - 2000 * time}.items():
        soundfile.write(name, np.sin(2 * np.pi * pitch * time) / 2, 8000)
    return ["up.wav", "down.wav"]


def answers(run):
    """Samples vary with the device's stream, so a generative model gives exact figures instead."""
    match run.folder.name:
        case "early-exit":
            return run.predict(qcore.data.load("digits", classes=[0, 1, 2]).test.x[:12])
        case "intents":
            return run.predict(["play some jazz", "will it rain tomorrow", "set an alarm for six"])
        case "speech":
            logits = run.model()(torch.linspace(-1, 1, 2 * 12 * 8).reshape(2, 12, 8))
            return run.predict(recordings()).assign(logit=logits[:, 0].tolist())
        case "recommend":
            return run.predict({"item": ["jam", "oil"], "customer": ["eve", "bob"]}).query("rank == 1")
        case "recommend-compress":
            return run.predict({"oil": [2, 0, 2], "jam": [0, 1, 1], "tea": [0, 3, 3]})
        case "qgan":
            return pd.DataFrame({"probability": run.model().probabilities()})
        case "rbm":
            return pd.DataFrame({"log_likelihood": run.model().log_likelihood(np.tri(4))})
        case "vqe":
            return pd.DataFrame({"energy": [run.model()().item()]})
    return run.predict(TABLE)


def test_every_algorithm_with_a_model_has_a_sample():
    saving = {
        name
        for name, algorithm in registry.algorithms().items()
        if (algorithm.model or "").startswith("qcore_algorithms.")
    }
    assert {Run(folder).result["algorithm"] for folder in RUNS.iterdir()} == saving


@pytest.mark.parametrize("name", sorted(folder.name for folder in RUNS.iterdir()))
def test_a_moved_model_gives_the_answers_that_it_gave(name, tmp_path):
    found = answers(Run(shutil.copytree(RUNS / name, tmp_path / name)))
    expected = pd.read_csv(RUNS / name / "answers.csv", dtype=found.dtypes.to_dict())
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, rtol=1e-4)
