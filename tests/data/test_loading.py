import gzip

import numpy as np
import pytest
import torch

from qcore import QcoreError, data


def write_idx(path, array):
    content = (
        bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype("u1").tobytes()
    )
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def idx_folder(folder, suffix=""):
    for part, count in (("train", 60), ("t10k", 9)):
        labels = np.arange(count) % 3
        write_idx(
            folder / f"{part}-images-idx3-ubyte{suffix}", np.tile(51 * labels[:, None, None], (1, 2, 4))
        )
        write_idx(folder / f"{part}-labels-idx1-ubyte{suffix}", labels)
    return folder


def test_splits_are_seeded_disjoint_and_stratified():
    labels = np.repeat(["a", "b", "lone"], [200, 20, 1])
    first, again, other = (data.from_arrays(np.arange(221), labels, seed=seed) for seed in (1, 1, 2))
    splits = first.train, first.validation, first.test
    assert [np.bincount(split.y).tolist() for split in splits] == [[140, 14, 1], [30, 3], [30, 3]]
    rows = np.concatenate([split.x[:, 0] for split in splits]).astype(int)
    assert sorted(rows) == list(range(221))
    assert (first.schema.labels(np.concatenate([split.y for split in splits])) == labels[rows]).all()
    assert (first.test.x == again.test.x).all()
    assert (first.test.x != other.test.x).any()


def test_digits_are_bundled():
    digits = data.load("digits", classes=["3", 1])
    assert (digits.classes, digits.shape, digits.train.x.max()) == ((3, 1), (8, 8), 1)
    assert sum((split.y == 0).sum() for split in (digits.train, digits.validation, digits.test)) == 183


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_folders_keep_their_test_split(tmp_path, suffix):
    found = data.load(idx_folder(tmp_path, suffix), classes=[2, 0])
    assert found.test.y.tolist() == [1, 0] * 3
    assert found.test.x[:, 0, 0].tolist() == [0, 0.4] * 3
    assert (len(found.train.x), len(found.validation.x), found.shape) == (34, 6, (2, 4))
    assert len(data.load(tmp_path, official_test=False).train.x) == 42


def test_damaged_idx_files_are_named(tmp_path):
    images = idx_folder(tmp_path) / "t10k-images-idx3-ubyte"
    for content, message in [
        (images.read_bytes()[:-1], "t10k-images-idx3-ubyte is damaged"),
        (b"<html>", "not an idx file"),
        (bytes([0, 0, 8, 2]) + b"\xff" * 8, "the limit is"),
    ]:
        images.write_bytes(content)
        with pytest.raises(QcoreError, match=message):
            data.load(tmp_path)
    images.unlink()
    with pytest.raises(QcoreError, match="lacks the test images"):
        data.load(tmp_path)


def test_mnist(shared):
    mnist = data.load(shared / "mnist", classes=[0, 1, 2, 3])
    assert (len(mnist.train.x) + len(mnist.validation.x), len(mnist.test.x)) == (24754, 4157)


def test_numpy_files(tmp_path):
    x, y = np.arange(80.0).reshape(40, 2), np.arange(40) % 2
    np.savez(tmp_path / "a.npz", X=x, y=y)
    np.save(tmp_path / "b.npy", np.column_stack([x, y]))
    np.savez(tmp_path / "c.npz", x_train=x, y_train=y, x_test=x[:3], y_test=y[:3])
    np.save(tmp_path / "d.npy", np.array([{}]))
    for name in ("a.npz", "b.npy"):
        np.testing.assert_equal(data.load(tmp_path / name).train, data.from_arrays(x, y).train)
    np.testing.assert_equal(data.load(tmp_path / "c.npz").test.x, x[:3])
    assert data.load(tmp_path / "b.npy", labels="none").train.y is None
    with pytest.raises(QcoreError, match="Cannot read"):
        data.load(tmp_path / "d.npy")
    with pytest.raises(QcoreError, match="Did you mean 'a.npz'"):
        data.load(tmp_path / "aa.npz")


@pytest.mark.parametrize("size", [(16, 16), (5, 9), (40, 31)])
def test_resizing_agrees_with_torch(size):
    images = torch.rand(3, 1, 28, 20, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(images, size, mode="bilinear", antialias=True)
    np.testing.assert_allclose(data.resize(images[:, 0].numpy(), size), expected[:, 0], atol=1e-12)


def test_steps_are_fitted_on_training_data_and_replayed():
    raw = data.load("digits")
    ready = raw.prepare(data.Resize(4), data.Standardize())
    assert abs(ready.train.x.mean(axis=0)).max() < 1e-12 < abs(ready.test.x.mean(axis=0)).max()
    schema = data.Schema.from_dict(ready.schema.as_dict())
    np.testing.assert_array_equal(schema.transform(raw.test.x), ready.test.x)
    with pytest.raises(QcoreError, match=r"shape \(8, 8\)"):
        schema.transform(ready.test.x)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": [0, 7]}, "Unknown class '7'"),
        ({"classes": [1, 1]}, "listed twice"),
        ({"classes": [1]}, "at least two"),
        ({"test": 0.9}, "less than 1"),
        ({"y": np.arange(40) / 3}, "do not look like classes"),
        ({"y": [0, 1]}, "labels of shape"),
        ({"x": [1, 2], "y": [0, 1]}, "too few samples"),
        ({"x": np.full(40, np.nan)}, "NaN"),
    ],
)
def test_mistakes_name_their_cause(settings, message):
    with pytest.raises(QcoreError, match=message):
        data.from_arrays(**{"x": np.arange(40), "y": np.arange(40) % 2, **settings})


def test_a_named_target_brings_its_own_test_labels(tmp_path):
    x, y = np.arange(40.0), np.arange(40) % 2
    np.savez(tmp_path / "a.npz", x=x, y=y, kind=1 - y, x_test=x[:2], y_test=y[:2], kind_test=1 - y[:2])
    found = data.load(tmp_path / "a.npz", target="kind")
    assert found.test.y.tolist() == [1, 0]
    assert "Arrays that are not used: y, y_test." in found.notes


def test_doubtful_classes_are_pointed_out():
    notes = " ".join(data.from_arrays(np.arange(41), ["Co", "dog"] * 20 + ["CO"]).notes)
    assert "different classes: 'CO', 'Co'. Classes without a test sample: 'CO'." in notes
