"""Readers: each turns one kind of file or folder into samples and labels as they stand."""

import gzip
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np

from qcore import checks
from qcore.errors import InputError, TooLargeError, unknown

from .columns import Column
from .dataset import Split
from .downloads import PUBLIC, download
from .paths import ARCHIVES, ARRAYS, TABLES, existing, split_files, suffix, unpacked_size

MAX_VALUES = 2**30
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_NAME = re.compile(r"(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    """What a reader must know: the label's name, and whether labels are "classes", "values" or "none".

    A test table is asked for the training table's `columns`.
    """

    target: str | None
    labels: str
    columns: tuple[Column, ...] = ()


@dataclass(frozen=True)
class Source:
    """Samples before selection and splitting. `test` is the source's own test split, if it has one."""

    samples: Split
    test: Split | None = None
    columns: tuple[Column, ...] = ()
    target: str | None = None
    notes: tuple[str, ...] = ()


def is_named(source: str | os.PathLike[str]) -> bool:
    """Whether this names a data set. A file of that name comes first, except for the string "digits"."""
    return source == "digits" or (str(source) in ("digits", *PUBLIC) and not Path(source).exists())


def read(source: str | os.PathLike[str], request: Request) -> Source:
    """Read a named data set, or a path by its suffix."""
    if is_named(source):
        if str(source) == "digits":
            return _without_columns(_digits(), request)
        source = download(str(source))
    path = existing(source)
    try:
        if path.is_dir():
            return _folder(path, request)
        if suffix(path) not in READERS:
            hint = " For idx files, give their folder." if "ubyte" in path.name else ""
            raise InputError(f"Cannot read {path}: expected a folder or one of {', '.join(READERS)}.{hint}")
        return READERS[suffix(path)](path, request)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _without_columns(source: Source, request: Request) -> Source:
    if request.target is not None:
        raise InputError(f"This data has no named columns, so it has no target {request.target!r}.")
    return source


def _digits() -> Source:
    """scikit-learn's copy, read from its file, since importing the library takes longer than many fits."""
    file = metadata.distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
    rows = np.loadtxt(str(file), delimiter=",")
    return Source(Split(rows[:, :-1].reshape(-1, 8, 8) / 16, rows[:, -1].astype(int)))


def _folder(folder: Path, request: Request) -> Source:
    files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    if idx := [(match, file) for file in files if (match := _IDX_NAME.search(file.name))]:
        return _without_columns(_idx_folder(folder, idx), request)
    train_file, test_file, notes = split_files(folder, TABLES + ARRAYS)
    if train_file is None:
        return _images(folder, request)
    train, test = read(train_file, request), None
    if test_file is not None:
        test = read(test_file, replace(request, target=train.target or request.target, columns=train.columns))
        if request.labels != "none" and test.samples.y is None:
            notes, test = [*notes, f"{test_file.name} has no labels, so it is not used."], None
    return replace(train, test=test.samples if test else train.test, notes=(*train.notes, *notes))


def _idx_folder(folder: Path, matches: list[tuple[re.Match[str], Path]]) -> Source:
    if len(prefixes := {match.string[: match.start()] for match, _ in matches}) > 1:
        raise InputError(f"{folder} holds several idx data sets ({', '.join(sorted(prefixes))}); keep one.")
    files = {(match[1].lower() == "train", match[2].lower()): file for match, file in matches}

    def split(training: bool) -> Split:
        for kind in ("images", "labels"):
            if (training, kind) not in files:
                raise InputError(f"{folder} lacks the {'training' if training else 'test'} {kind} idx file.")
        return Split(_idx(files[training, "images"]), _idx(files[training, "labels"]))

    splits = [split(training) for training in sorted({training for training, _ in files}, reverse=True)]
    return Source(splits[0], splits[1] if len(splits) > 1 else None)


def _idx(path: Path) -> np.ndarray:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES:
            raise InputError(f"{path} is not an idx file.")
        shape, dtype = np.frombuffer(file.read(4 * magic[3]), ">u4").tolist(), np.dtype(_IDX_TYPES[magic[2]])
        if (count := math.prod(shape)) > MAX_VALUES:
            raise TooLargeError(f"{path} declares {count:,} values, and the limit is {MAX_VALUES:,}.")
        content = file.read(count * dtype.itemsize + 1)
    if len(content) != count * dtype.itemsize:
        raise InputError(f"{path} is damaged: its length does not match its shape {tuple(shape)}.")
    return np.frombuffer(content, dtype).reshape(shape)


def _numpy(path: Path, request: Request) -> Source:
    checks.fits_memory(unpacked_size(path), f"Reading {path}")
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise InputError(f"{path} is not a NumPy file. Write it with numpy.save or numpy.savez.")
    loaded = np.load(path, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        if request.labels == "none":
            return _without_columns(Source(Split(loaded)), request)
        if loaded.ndim != 2 or loaded.shape[1] < 2:
            raise InputError(f"{path} has no labels. Save an .npz file with arrays x and y.")
        samples = Split(loaded[:, :-1], loaded[:, -1])
        return _without_columns(Source(samples, notes=("The last column is taken as the label.",)), request)
    with loaded:
        return _named_arrays(loaded, path, request)


def _named_arrays(loaded: np.lib.npyio.NpzFile, path: Path, request: Request) -> Source:
    unused = {name.lower(): name for name in loaded.files}

    def take(*choices: str) -> np.ndarray | None:
        return next((loaded[unused.pop(name)] for name in choices if name in unused), None)

    target = request.target and request.target.lower()
    if target and target not in unused:
        raise unknown("array", request.target, loaded.files)
    if target:
        y, y_test = take(target), take(target.replace("train", "test"), f"{target}_test")
    else:
        y, y_test = take("y_train", "train_labels", "y", "labels", "target"), take("y_test", "test_labels")
    x = take("x_train", "train_images", "x", "images", "data", "features")
    if x is None:
        raise InputError(f"{path} needs an array named x or x_train; it has {', '.join(loaded.files)}.")
    x_test = take("x_test", "test_images") if y_test is not None or request.labels == "none" else None
    notes = (f"Arrays that are not used: {', '.join(unused.values())}.",) if unused else ()
    return Source(Split(x, y), None if x_test is None else Split(x_test, y_test), notes=notes)


def _images(path: Path, request: Request) -> Source:
    from .images import read_folder

    return _without_columns(read_folder(path, request), request)


def _table(path: Path, request: Request) -> Source:
    from .samples import read_samples

    return read_samples(path, request)


READERS: dict[str, Callable[[Path, Request], Source]] = {
    **dict.fromkeys(TABLES, _table),
    **dict.fromkeys(ARRAYS, _numpy),
    **dict.fromkeys(ARCHIVES, _images),
}
