import base64
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from qcore import QcoreError, data
from qcore.runs import Run, claiming, plots, report, run
from toy_algorithm import TOY, interrupt_in


def test_a_run_writes_its_folder_and_its_model_reloads():
    Path("empty").mkdir()
    finished = run("toy", classes=[3, 1], seed=4, out="empty")
    assert sorted(file.name for file in Path("empty").iterdir()) == [
        "model.safetensors",
        "report.html",
        "result.json",
    ]
    result = json.loads(Path("empty/result.json").read_text(), parse_constant=pytest.fail)
    assert (result["format"], result["algorithm"], result["device"], result["seed"]) == (
        1,
        "toy",
        TOY.device,
        4,
    )
    assert result["config"]["epochs"] == 3
    assert result["versions"]["torch"] == torch.__version__
    assert result["metrics"]["undefined"] is None

    saved, raw = Run("empty"), data.load("digits", classes=[3, 1], seed=4)
    predicted = saved.schema.labels(saved.model()(torch.tensor(saved.schema.transform(raw.test.x))).argmax(1))
    assert np.mean(predicted == raw.schema.labels(raw.test.y)) == finished.metrics["accuracy"] > 0.9


def test_an_interrupted_run_resumes_and_a_finished_one_is_kept():
    interrupt_in.append("second")
    with pytest.raises(KeyboardInterrupt):
        run("toy")
    interrupt_in[:] = ["first"]  # The first fit is finished, so it must not run again.
    with pytest.raises(QcoreError, match="epochs was 3"):
        run("toy", epochs=5, out="runs/toy-1")
    resumed = run("toy")
    interrupt_in.clear()
    fresh = run("toy")
    assert (resumed.folder, fresh.folder) == (Path("runs/toy-1"), Path("runs/toy-2"))
    assert resumed.metrics == fresh.metrics
    with pytest.raises(QcoreError, match="finished run"):
        run("toy", out=fresh.folder)


def test_folders_that_belong_to_others_are_refused():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    for out, message in [
        ("mine", "not empty"),
        ("mine/notes.txt", "is a file"),
        ("mine/notes.txt/a", "Cannot write"),
    ]:
        with pytest.raises(QcoreError, match=message):
            run("toy", out=out)
    assert [file.read_text() for file in Path("mine").iterdir()] == ["keep"]
    with (
        claiming.claim(None, {"algorithm": "toy"}) as first,
        claiming.claim(None, {"algorithm": "toy"}) as second,
    ):
        assert first != second


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 1}, "Did you mean 'epochs'"),
        ({"epochs": 0}, "at least 1"),
        ({"epochs": 1.5}, "whole number"),
        ({"learning_rate": "nan"}, "finite number"),
        ({"recipe": "tak"}, "Did you mean 'talk'"),
        ({"seed": -1}, "seed"),
        ({"device": "numpi"}, "Did you mean 'numpy'"),
        ({"data": "absent.csv"}, "no file or folder"),
    ],
)
def test_a_mistake_leaves_no_folder(settings, message):
    with pytest.raises(QcoreError, match=message):
        run("toy", out="out", **settings)
    assert not Path("out").exists()


def test_given_options_beat_the_recipe_which_beats_the_defaults():
    options = TOY.configure(recipe="talk", bias=True, classes="a, b")
    assert (options.epochs, options.bias, options.learning_rate, options.classes) == (
        2,
        True,
        0.05,
        ("a", "b"),
    )


def test_an_algorithm_cannot_shadow_a_shared_option():
    @dataclass(frozen=True)
    class Options:
        seed: int = 0

    with pytest.raises(QcoreError, match="every run has"):
        replace(TOY, options=Options).describe()


def test_a_report_is_self_contained_and_labels_stay_text():
    labels = ["<b>", r"$\nope$"]
    Path("t.csv").write_text("a,kind\n" + "".join(f"{row},{labels[row % 2]}\n" for row in range(20)))
    finished = run("toy", data="t.csv", target="kind")
    blocks = [
        plots.lines("L", {labels[1]: ([1, 2], [3, 4], [1, 1]), "_point": (1, 2), "level": 3.0}, log="y"),
        plots.bars("B", {"ours": dict.fromkeys(labels, 1), "theirs": {"<b>": 2}}),
        plots.images("I", torch.zeros(5, 2, 3, requires_grad=True)),
        plots.heatmap("H", np.eye(2), labels=labels),
        plots.Text("T", "<script>"),
    ]
    page = finished.report.read_text("utf-8") + report.render(finished.result, "", blocks)
    assert "<td>&lt;b&gt;</td>" in page
    assert not re.search("<b>|<script|https?:", page)
    pictures = [base64.b64decode(text) for text in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 5
    assert b"_point" in pictures[1]
