import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import qcore

ROOT = Path(__file__).parents[2]


def project(folder):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.parametrize("plugin", ["cirq", "braket", "dwave"])
def test_only_our_own_core_meets_a_plugins_requirement(plugin):
    ours = Version(project(".")["version"])
    needs = map(Requirement, project(f"plugins/{plugin}")["dependencies"])
    (core,) = (need for need in needs if need.name == "qcore-hal")
    assert core.marker.evaluate()
    assert f"pip install . plugins/{plugin}" in str(core)
    assert ours.public == qcore.__version__
    assert list(core.specifier.filter([ours.public, "99", str(ours)])) == [f"{ours.public}+source"]
