import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import qcore
from qcore import templates
from qcore.circuits.svg import svg

MARKUP = '<b>&"'


def shapes(picture, tag):
    return ElementTree.fromstring(picture).findall(f"{{*}}g/{{*}}{tag}")


def cells(thing):
    rows = ElementTree.fromstring(thing._repr_html_()).findall("table/tbody/tr")
    return [["".join(cell.itertext()) for cell in row] for row in rows]


def test_a_circuit_shows_its_gates_on_their_wires():
    picture = qcore.GateCircuit(3).h(0).cx(0, 2).rz(np.pi / 2, 1)._repr_svg_()
    heights = {text.text: text.get("y") for text in shapes(picture, "text")}
    assert heights.keys() == {"0", "1", "2", "H", "RZ(π/2)"}
    assert (heights["H"], heights["RZ(π/2)"]) == (heights["0"], heights["1"])
    control, target = shapes(picture, "circle")
    assert control.get("cx") == target.get("cx")
    assert int(target.get("cy")) - int(control.get("cy")) == int(heights["2"]) - int(heights["0"])


def test_a_long_circuit_wraps_with_every_box_apart():
    picture = ElementTree.fromstring(svg(templates.layered(qcore.Parameter("w", (5, 3, 3))), width=500))
    bands = [band.findall("{*}rect") for band in picture.findall("{*}g")]
    assert int(picture.get("width")) <= 500
    assert sum(map(len, bands)) == 45
    for band in bands:
        boxes = [(int(box.get("y")), int(box.get("x")), int(box.get("width"))) for box in band]
        assert all(x + width < 500 for _, x, width in boxes)
        assert all(a[0] != b[0] or a[1] + a[2] < b[1] for a, b in combinations(sorted(boxes), 2))


def test_an_empty_circuit_has_wires_and_a_huge_one_stays_text():
    assert len(shapes(svg(qcore.GateCircuit(2)), "path")) == 2
    assert templates.qft(70)._repr_svg_() is None
    with pytest.raises(qcore.InputError, match="width"):
        svg(qcore.GateCircuit(1), width=0)


def test_users_text_stays_text():
    circuit = qcore.GateCircuit(1).measure(0, key=MARKUP + "\x01")
    assert shapes(svg(circuit), "text")[-1].text == f"M→{MARKUP}�"
    device = qcore.device("numpy")
    device.name = MARKUP
    for thing in (device, qcore.Samples(np.zeros((2, 1), int), (MARKUP,)), qcore.History([{MARKUP: 1.0}])):
        assert MARKUP in "".join(ElementTree.fromstring(thing._repr_html_()).itertext())


def test_a_text_diagram_stays_aligned_and_holds_no_escape_code():
    top, bottom = str(qcore.GateCircuit(2).measure(0, key="測定\x1b")).splitlines()
    assert "測定�" in top
    assert len(top) + 2 == len(bottom)  # Each of the two characters is two letters wide.


def test_samples_show_the_commonest_outcomes_or_the_lowest():
    bits = np.array([[1, 0], [0, 1], [1, 0], [1, 0]], dtype=np.int8)
    assert cells(qcore.Samples(bits)) == [["10", "3", "75.0%", ""], ["01", "1", "25.0%", ""]]
    read = qcore.Samples(bits[None], energies=np.array([[2, -1.5, 2, 2]]))
    assert [row[:3] for row in cells(read)] == [["01", "-1.5", "1"], ["10", "2", "3"]]
    assert "first row" in read._repr_html_()
    many = qcore.Samples(np.eye(100, dtype=np.int8))
    assert len(cells(many)) == 16
    assert "16 commonest of 100" in many._repr_html_()
    assert cells(qcore.Samples(bits[:, :0])) == []


def test_a_history_shows_each_figure():
    history = qcore.History([{"loss": 2.0}, {"loss": np.nan}, {"loss": 1.0, "val_loss": 1.5}], best_epoch=3)
    assert cells(history) == [["loss", "2", "1", ""], ["val_loss", "1.5", "1.5", ""]]
    assert 'points="53,2 160,26"' in history._repr_html_()
    assert cells(qcore.History()) == []
    assert "<b>1 epoch</b>" in qcore.History([{"loss": 1.0}])._repr_html_()


def test_a_device_shows_how_it_was_opened():
    facts = dict(cells(qcore.device("numpy", shots=50, seed=0)))
    assert (facts["shots"], facts["seed"], facts["gates"]) == ("50", "0", "any")


def test_display_imports_nothing_heavy():
    code = (
        "import sys, qcore, numpy; qcore.GateCircuit(1).h(0)._repr_svg_();"
        "qcore.Samples(numpy.eye(2, dtype=int))._repr_html_(); qcore.History([{'a': 1}] * 2)._repr_html_();"
        "assert not {'torch', 'numba', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
