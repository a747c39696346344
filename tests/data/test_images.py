import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from qcore import QcoreError, data


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def test_folders_are_classes_and_every_kind_of_pixel_is_grey(tmp_path):
    save(tmp_path / "train/dark/grey.png", np.full((4, 6), 51, np.uint8))
    save(tmp_path / "train/dark/colour.BMP", np.full((4, 6, 3), 51, np.uint8))
    save(tmp_path / "train/dark/deep.png", np.full((8, 8), 51 * 257, np.uint16))
    save(tmp_path / "train/light/clear.png", np.zeros((4, 6, 4), np.uint8))
    save(tmp_path / "test/light/white.jpg", np.full((4, 6), 255, np.uint8))
    (tmp_path / "README.md").write_text("Pictures")
    found = data.load(tmp_path, validation=0)
    assert (found.classes, found.shape, found.test.y.tolist()) == (("dark", "light"), (4, 6), [1])
    np.testing.assert_allclose(found.train.x.mean(axis=(1, 2)), np.array([0.2, 1])[found.train.y])
    assert "Resized to 4×6: 1 of the images." in found.notes
    assert any("README.md" in note for note in found.notes)


def test_a_stray_or_damaged_image_is_named(tmp_path):
    save(tmp_path / "stray.png", np.zeros((2, 2), np.uint8))
    with pytest.raises(QcoreError, match="stray.png .* has no label"):
        data.load(tmp_path)
    (tmp_path / "stray.png").write_text("no picture")
    with pytest.raises(QcoreError, match="Cannot read the image stray.png"):
        data.load(tmp_path)


def test_an_archive_reads_as_its_folder_upright_and_without_hidden_files(tmp_path):
    upright = np.arange(0, 240, 40, dtype=np.uint8).reshape(2, 3)
    save(tmp_path / "set/valid/plain.png", upright)
    save(tmp_path / "set/invalid/deep.pgm", upright.astype(np.uint16) * 257)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "set/valid/turned.png", exif=exif)
    (tmp_path / "set/__MACOSX").mkdir()
    for junk in (".DS_Store", "valid/._plain.png", "__MACOSX/plain.png"):
        (tmp_path / "set" / junk).write_text("junk")
    for source in (tmp_path / "set", shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")):
        found = data.load(source, validation=0, test=0)
        assert found.classes == ("invalid", "valid")
        np.testing.assert_allclose(found.train.x, [upright / 255] * 3)


@pytest.mark.parametrize("name", ["../cat/a.png", "/cat/a.png"])
def test_an_archive_that_points_outside_itself_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr(name, b"")
    with pytest.raises(QcoreError, match="points outside"):
        data.load(tmp_path / "set.zip")
