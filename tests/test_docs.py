"""The examples in the README and docs/ are true.

Every ```python block runs, and the blocks of one page share a namespace. Every `qcore` command in a ```sh
block is parsed, and then run briefly unless it needs a paid device, outside data or a long time.
"""

import re
import shlex
import sys
import tomllib
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import pytest
import typer
from packaging.requirements import Requirement
from sklearn.datasets import load_iris

from qcore import QcoreError, cli, registry

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|[ /])qcore ([^#>|&\n]*)", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PLUGINS = {"qcore-cirq": "cirq|qsim", "qcore-braket": "braket", "qcore-dwave": "dwave|dimod"}
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
BEFORE_A_PATH = ("--data", "--encoder", "--model", "--new", "predict", "sample")
BRIEF = {"epochs": "--epochs=1", "steps": "--steps=1", "sweep": "--no-sweep", "splits": "--splits=0"}
QASM = 'OPENQASM 3.0; include "stdgates.inc"; qubit[2] q; '
FILES = {
    "bell.qasm": QASM + "bit[2] c; h q[0]; cx q[0], q[1]; c = measure q;",
    "ansatz.qasm": QASM
    + "input float theta; input array[float, 2] w; ry(w[0]) q[0]; rz(w[1]) q[0]; rx(theta) q[0];",
    "hamiltonian.txt": "0.5 Z0\n0.2 X0\n",
    "purchases.csv": "customer,item\n" + "".join(f"c{n % 12},i{n % 7}\n" for n in range(40)),
    "today.csv": "customer,item\nnew,i1\n",
}


def skip_unless_installed(text):
    """A page needs the plugins that its examples name, and the extras that it installs, as in `.[all]`."""
    code = "".join(BLOCK.findall(text))
    needed = [plugin for plugin, words in PLUGINS.items() if re.search(words, code)]
    needed += [Requirement(each).name for extra in EXTRAS if f".[{extra}]" in text for each in EXTRAS[extra]]
    for name in needed:
        if not list(metadata.distributions(name=name)):
            pytest.skip(f"{name} is not installed")


def pages_with(find):
    found = [page for page in PAGES if find(page.read_text("utf-8"))]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.relative_to(ROOT).as_posix())


@pages_with(BLOCK.search)
def test_examples_run(page, tmp_path, monkeypatch):
    # A real module, because dataclasses and pickle look a class's module up by name.
    module = ModuleType("docs_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    skip_unless_installed(text)
    for block in BLOCK.finditer(text):
        # The padding makes a traceback show the page's own line numbers.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, str(page), "exec"), vars(module))


def commands(text):
    """The arguments of each `qcore` command, with those in [brackets]."""
    lines = COMMAND.findall("".join(SHELL.findall(text)).replace("\\\n", " "))
    return [[word.strip("[]") for word in shlex.split(line)] for line in lines]


def parse(words):
    """Check names and values as the command line would, and run nothing."""
    command, context = typer.main.get_command(cli._build()), None
    while words and not words[0].startswith("-") and hasattr(command, "get_command"):
        context = command.make_context(command.name, [words[0]], parent=context)
        _, command, words = command.resolve_command(context, words)
    given = command.make_context(command.name, [word for word in words if word != "--help"], context).params
    if context and context.command.name == "run":
        algorithm = registry.algorithm(command.name)
        algorithm.configure(**{name: given[name] for name in algorithm.describe() if given[name] is not None})


def can_run(words):
    """Whether a command is quick, and needs no account, download or file that is not here."""
    if words[0] not in ("devices", "run", "sample", "predict"):
        return False
    pairs = list(pairwise(part for word in words for part in word.split("=")))
    devices = {value for flag, value in pairs if flag in ("--device", "--annealer")}
    paths = [value for flag, value in pairs if flag in BEFORE_A_PATH]
    # Elsewhere even one epoch is slow. The plugins' own tests train on their devices.
    quick = {"numpy"} if words[0] == "run" else {"numpy", "cirq", "qsim"} & registry.devices().keys()
    return devices <= quick and all(Path(path).exists() for path in paths)


def briefly(words):
    """A run for one epoch, and without its sweep."""
    options = registry.algorithm(words[1]).describe() if words[0] == "run" and words[1:] else {}
    return words + [flag for name, flag in BRIEF.items() if name in options]


def write_users_files():
    flowers = load_iris(as_frame=True).frame[::3]
    flowers, labels = flowers.drop(columns="target"), flowers["target"].map("kind {}".format)
    tables = {
        **dict.fromkeys(["patients", "tumours"], flowers.assign(diagnosis=labels)),
        **dict.fromkeys(["new", "signals"], flowers),
        "baskets": flowers.astype(int) // 2,
        "wine": flowers.assign(variety=labels),
        "houses": flowers.assign(price=flowers.sum(axis=1)),
        "samples": flowers.iloc[:, :2],
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    for name, text in FILES.items():
        Path(name).write_text(text)


@pages_with(commands)
def test_commands_work(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qcore.runs.report.render", lambda *_: "")  # Drawing would take most of the time.
    write_users_files()
    for words in commands(page.read_text("utf-8")):
        parse(words)
        if can_run(words):
            with pytest.raises(SystemExit) as ending:
                cli.main(briefly(words))
            assert ending.value.code == 0, f"qcore {shlex.join(words)}\n{capsys.readouterr().err}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train early-exit", "train"),
        ("run late-exit", "late-exit"),
        ("run early-exit --stale 3", "--stale"),
        ("run early-exit --recipe stale", "stale"),
        ("sample bell.qasm --stale", "--stale"),
    ],
)
def test_a_stale_command_is_caught(line, cause):
    [words] = commands(f"```sh\nqcore {line}  # a remark\n```")
    with pytest.raises((QcoreError, typer.TyperException), match=cause):
        parse(words)


def test_each_algorithm_has_a_page_with_its_command_and_a_picture():
    overview = (ROOT / "docs/algorithms/index.md").read_text("utf-8")
    for name, algorithm in registry.algorithms().items():
        if algorithm.run.startswith("qcore_algorithms"):
            text = (ROOT / f"docs/algorithms/{name}.md").read_text("utf-8")
            assert ["run", name] in commands(text)
            assert f"(../pictures/{name}.svg)" in text
            assert f"({name}.md)" in overview
