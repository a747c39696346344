"""Image files, read in grey. A folder's subfolders are the classes."""

import io
from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from qcore import checks
from qcore.errors import InputError

from .archives import members
from .dataset import Split
from .paths import class_folders, file_labels, in_test_folder
from .sources import Request, Source
from .steps import resize

_PHOTOS = {".jpg", ".jpeg", ".jfif", ".webp", ".avif", ".heic", ".heif"}  # Named, where Pillow lacks one.
SUFFIXES = {".png", ".bmp", ".gif", ".tif", ".tiff", ".pbm", ".pgm", ".ppm"} | _PHOTOS


def read_images(
    source: Path, shape: tuple[int, ...] | None = None
) -> tuple[list[PurePosixPath], np.ndarray, list[str]]:
    """The names and pixels of one image or a folder's, at `shape` or else their commonest; and notes."""
    single = [(PurePosixPath(source.name), source.read_bytes)]
    found, others, pixels = {}, [], 0
    for path, read in single if source.is_file() and source.suffix.lower() in SUFFIXES else members(source):
        if path.suffix.lower() not in SUFFIXES:
            others.append(path)
            continue
        found[path] = _grey(read(), f"{path} in {source}")
        pixels += found[path].size
        checks.fits_memory(8 * pixels, f"Reading the images of {source}")
    if not found:
        hint = f" To read a file such as {min(others)}, name it." if others and source.is_dir() else ""
        raise InputError(f"{source} holds no images, idx files or table such as train.csv.{hint}")
    paths, shapes = sorted(found), Counter(image.shape for image in found.values())
    height, width = shape = shape or shapes.most_common(1)[0][0]
    checks.fits_memory(8 * len(paths) * height * width, f"Reading the images of {source}")
    x = np.empty((len(paths), height, width))
    for row, image in zip(x, map(found.pop, paths)):
        scaled = image / np.iinfo(image.dtype).max
        row[:] = scaled if image.shape == shape else resize(scaled[None], (height, width))[0]
    notes = ["Images are read in grey."]
    if resized := len(paths) - shapes[shape]:
        notes.append(f"Resized to {height}×{width}: {resized:,} of the images.")
    if others:
        notes.append(f"Left out, as not images: {len(others):,} of the files, such as {min(others)}.")
    return paths, x, notes


def read_folder(folder: Path, request: Request) -> Source:
    """Images labelled by their folders. Those under a folder named test are the test split."""
    paths, x, notes = read_images(folder)
    y = None if request.labels == "none" else file_labels(class_folders(paths), paths, folder)
    tested = in_test_folder(paths)
    every = Split(x, y)
    if tested.all() or not tested.any():
        return Source(every, notes=tuple(notes))
    return Source(every.take(~tested), every.take(tested), notes=tuple(notes))


def _grey(content: bytes, name: str) -> np.ndarray:
    """Upright pixels of 8 or 16 bits. What is transparent is white."""
    try:
        with Image.open(io.BytesIO(content)) as opened:
            deep = opened.mode.startswith("I;16") or (opened.mode == "I" and opened.format in ("PNG", "PPM"))
            if (opened.mode in ("I", "F") and not deep) or (
                opened.format != "MPO" and getattr(opened, "n_frames", 1) > 1
            ):
                raise ValueError("it must be one picture, of 8 or 16 bits a channel")
            image = ImageOps.exif_transpose(opened) or opened
            if deep:
                return np.asarray(image).astype(np.uint16)
            white = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(white, image.convert("RGBA")).convert("L"))
    except Image.UnidentifiedImageError as error:
        raise InputError(f"Cannot read the image {name}. Save it as PNG or JPEG, or remove it.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {name}: {error}") from error
