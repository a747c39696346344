"""What a reader of a report sees."""

import base64
import re
from xml.etree import ElementTree

import pytest

from qcore.runs import plots, report

RESULT = {
    "algorithm": "toy",
    "device": "numpy",
    "seed": 0,
    "seconds": 1.0,
    "config": {"unset_option": None, "sweep": False, "<i>_rate": 0},
    "device_options": {},
    "data": None,
    "versions": {},
    "metrics": {"val_mse": 0.5, "undefined": None},
}


def test_names_are_in_words_and_only_unset_settings_are_left_out():
    page = report.render(RESULT, "", []).replace("<wbr>", "")
    assert "<dt>validation MSE</dt>" in page
    assert re.findall('<th scope="row">(.*?)</th>', page) == [
        "val_mse",
        "undefined",
        "sweep",
        "&lt;i&gt;_rate",
    ]


@pytest.mark.filterwarnings("error")  # Matplotlib warns when labels squeeze the axes to nothing.
def test_many_long_labels_leave_room_for_the_plot():
    labels = [f"{'a long name ' * 8}{index}" for index in range(20)]
    blocks = [
        plots.lines("L", dict.fromkeys(labels, ([1, 2], [3, 4])), y=r"$\nope$"),
        plots.heatmap("H", [[1, -2], [3, 4]], labels=labels[:2]),
    ]
    curves, matrix = map(base64.b64decode, re.findall(r'base64,([^"]+)', report.render(RESULT, "", blocks)))
    assert b"19</text>" in curves
    assert "a long name a…ong name 1".encode() in matrix


@pytest.mark.filterwarnings("error")
def test_a_plots_labels_may_be_in_any_script():
    labels = ["良性", "<b>\x0b"]
    page = report.render(RESULT, "", [plots.heatmap("H", [[1, 2], [3, 4]], labels=labels)])
    picture = ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))
    assert {"良性", "<b>"} <= set(picture.itertext())
