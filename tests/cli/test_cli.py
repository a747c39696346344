import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from qcore import registry
from qcore.cli import main
from qcore.cli.options import device_keywords
from qcore.cli.output import print_rows
from toy_algorithm import interrupt_in


@pytest.fixture
def qcore(capsys):
    def call(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return call


def test_devices(qcore):
    status, out, _ = qcore("devices --json")
    records = {record["name"]: record for record in json.loads(out)}
    assert status == 0
    assert records["numpy.reference"]["capabilities"]
    assert [line.split()[0] for line in qcore("devices")[1].splitlines()] == list(records)


def test_run_alone_lists_algorithms_and_help_shows_their_options(qcore):
    status, listing, errors = qcore("run")
    assert (status, errors) == (0, "")
    assert ["toy", "A linear classifier."] in [line.split(maxsplit=1) for line in listing.splitlines()]
    text = " ".join(qcore("run toy --help")[1].split())
    assert "Passes over the data. Default: 3. With --recipe talk: 2." in text
    assert "--device" in text


def test_run_takes_typed_options(qcore):
    status, out, err = qcore(
        "run toy --recipe talk --bias --classes 0,1 --learning-rate 1e-2 --shots 9 --out a"
    )
    assert (status, err) == (0, "")
    assert [line.split()[0] for line in out.splitlines()] == ["accuracy", "loss", "undefined", "report"]
    config = json.loads(Path("a/result.json").read_text())["config"]
    assert config | {"epochs": 2, "bias": True, "learning_rate": 0.01, "shots": 9} == config


def test_an_interruption_says_how_to_resume(qcore):
    interrupt_in.append("first")
    status, _, err = qcore("run toy --out a")
    assert status == 130
    assert "same command resumes" in err
    assert Path("a/checkpoints/first.safetensors").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run toi", "Did you mean 'toy'"),
        ("run toy --epoch 3", "--epochs"),
        ("run toy --epochs many", "whole number"),
        ("run toy --option fast", "KEY=VALUE"),
        ("run toy --option shot=3", "shots"),
        ("run toy --shots 5 --option shots=6", "twice"),
        ("run toy --shots 0", "--shots"),
        ("run toy --classes 0,11", "Unknown class '11'"),
        ("sweep toy --shots 5 --set shots=6", "twice"),
        ("devises", "devices"),
    ],
)
def test_a_mistake_gets_a_message(qcore, line, message):
    status, out, err = qcore(line)
    assert status in (1, 2)
    assert out == ""
    assert message in err


def test_device_options_are_typed():
    pairs = ["a=1", "b=.5", "c=True", "d=[1, 2]", "arn=arn:aws:x=y", "chain-strength=2.5", "e=007"]
    expected = {
        "a": 1,
        "b": 0.5,
        "c": True,
        "d": [1, 2],
        "arn": "arn:aws:x=y",
        "chain_strength": 2.5,
        "e": "007",
    }
    assert device_keywords(pairs, shots=None) == expected


@pytest.mark.parametrize("line", ["--help", "run --help"])
def test_help_imports_nothing_heavy(line):
    command = [sys.executable, "-X", "importtime", "-m", "qcore", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba", "scipy", "pandas", "matplotlib"}


@pytest.mark.parametrize("line", ["--help", "--version", "run"])
def test_a_closed_pipe_is_no_cause_for_a_message(line):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "qcore", line]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=buffered)
    os.close(writer)
    assert done.stderr == b""


def test_a_narrow_terminal_loses_no_part_of_a_path(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    print_rows([("report", "7" * 70)])
    assert capsys.readouterr().out.count("7") == 70


def test_a_switch_is_read_from_text_and_other_text_is_left_alone():
    options = registry.algorithm("toy").configure(bias="False", classes="true,false")
    assert (options.bias, options.classes) == (False, ("true", "false"))
