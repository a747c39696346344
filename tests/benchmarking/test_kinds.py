"""Each peer's translation of each kind of gate and channel gives qcore's results."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch


@pytest.fixture
def kinds(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks import kinds

    return kinds


@pytest.fixture(params=["QULACS", "AER"])
def peer(request, kinds):
    engine = getattr(kinds, request.param)
    pytest.importorskip(*engine.requires)
    return engine


def test_every_family_agrees(kinds, peer):
    for name in kinds.FAMILIES:
        question = kinds.question(0, name, 3 if name in kinds._CHANNELS else 5, 1)
        ours, theirs = (engine.build(question, "double")() for engine in (kinds.QCORE, peer))
        assert kinds.agree(ours, theirs, "double"), name


def test_a_peer_asked_on_tensors_answers_with_one(kinds, peer):
    question = replace(kinds.question(0, "fixed", 3, 3), on_tensors=True)
    ours, theirs = (engine.build(question, "double")()["values"] for engine in (kinds.QCORE, peer))
    torch.testing.assert_close(ours, theirs)
