"""A slice of the table of algorithms on devices, and the checks that it makes."""

import pytest

import qcore
from benchmarks import support


def test_the_table_lists_every_built_in_algorithm():
    built_in = {
        name for name, each in qcore.registry.algorithms().items() if each.run.startswith("qcore_algorithms.")
    }
    assert {row.split()[0] for row in support.ROWS} == built_in


@pytest.mark.parametrize(
    ("device", "rows"),
    [("numpy.reference", ["tenqu"]), ("dwave.simulated", [*support.ROWS])],
    ids=["gates", "annealer"],
)
def test_the_page_says_what_happens(device, rows):
    if device.startswith("dwave"):
        pytest.importorskip("qcore_dwave")
    lines = [
        line.split("|")[1:-1] for line in support.PAGE.read_text("utf-8").splitlines() if line[:1] == "|"
    ]
    header, _, *body = ([cell.strip(" `") for cell in line] for line in lines)
    published = {line[0]: line[header.index(device)] for line in body}
    for row, _, cell in support.survey(rows, [device]):
        assert (row, cell.fault, str(cell)) == (row, None, published[row])


@pytest.mark.parametrize(
    ("error", "leaves_a_file", "fault"),
    [
        (KeyError("x"), False, "KeyError"),
        (qcore.UnsupportedError("Not here."), False, "names no capability"),
        (qcore.UnsupportedError("The device 'd' lacks gates."), True, "half.csv"),
    ],
)
def test_crashes_and_bad_refusals_are_faults(error, leaves_a_file, fault, tmp_path, monkeypatch):
    def run(options, context):
        if leaves_a_file:
            (context.folder / "half.csv").touch()
        raise error

    monkeypatch.setattr("qcore_algorithms.tenqu.experiment.run", run)
    assert fault in support.attempt("tenqu", tmp_path / "run").fault
