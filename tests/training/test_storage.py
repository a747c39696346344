import math
from collections import Counter

import numpy as np
import pytest
import torch

from qcore import QcoreError
from qcore.training import storage


def test_nested_state_comes_back_as_it_was(tmp_path):
    plain = {0: (1, 2.5, None), "big": 2**100, "tensor": [math.inf, "é"], "counts": Counter([3, 3])}
    tied = torch.arange(6.0).reshape(2, 3)
    tensors = {"a": tied, "b": tied.T, "z": torch.tensor([1j], dtype=torch.complex128), "s": torch.tensor(2)}
    storage.save(tmp_path / "f", "thing", [plain, tensors, np.arange(3)[::-1]])
    loaded = storage.load(tmp_path / "f", "thing")
    assert repr(loaded[0]) == repr(plain)
    torch.testing.assert_close(loaded[1], tensors)
    assert loaded[2].tolist() == [2, 1, 0]
    assert [file.name for file in tmp_path.iterdir()] == ["f"]


def test_a_failed_save_keeps_the_old_file(tmp_path):
    storage.save(tmp_path / "f", "thing", 1)
    with pytest.raises(QcoreError, match="Cannot store 'hook'"):
        storage.save(tmp_path / "f", "thing", {"hook": print})
    assert storage.load(tmp_path / "f", "thing") == 1


def test_other_files_are_refused(tmp_path, monkeypatch):
    storage.save(path := tmp_path / "f", "thing", torch.ones(99))
    with pytest.raises(QcoreError, match="not a qcore model"):
        storage.load(path, "model")
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(QcoreError, match="has format 1"):
        storage.load(path, "thing")
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(QcoreError, match="Cannot read"):
        storage.load(path, "thing")
    torch.save({}, path)
    with pytest.raises(QcoreError, match="Cannot read"):
        storage.load(path, "thing")


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:-8] + bytes(8), lambda whole: whole.replace(b"0.25", b"0.75")]
)
def test_damage_that_keeps_the_length_is_noticed(tmp_path, damage):
    state = [0.25, torch.ones(9, dtype=torch.bfloat16), torch.zeros(0, 3), torch.tensor(True)]
    storage.save(path := tmp_path / "f", "thing", state)
    torch.testing.assert_close(storage.load(path, "thing"), state)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(QcoreError, match="does not match its checksum"):
        storage.load(path, "thing")
