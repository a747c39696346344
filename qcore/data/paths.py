"""What a path names: a kind of file, a workbook's sheet, a split, or a class."""

import os
import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from qcore import files
from qcore.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", ".data", ".parquet", *WORKBOOKS)
ARRAYS = (".npy", ".npz")
ARCHIVES = (".zip", ".tar", ".tgz")

_SHEET = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, WORKBOOKS))}))#(.+)", re.IGNORECASE)
_TEST_FOLDERS = {"test", "testing"}
_SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "dev"} | _TEST_FOLDERS


def sheet_of(path: Path) -> tuple[Path, str | None]:
    """The file, and the sheet that is named as in book.xlsx#Results."""
    match = _SHEET.fullmatch(path.name)
    return (path.with_name(match[1]), match[2]) if match and not path.exists() else (path, None)


def existing(source: str | os.PathLike[str]) -> Path:
    """The path, with any sheet's name; or an error with the nearest name beside it."""
    path = Path(source).expanduser()
    files.existing(sheet_of(path)[0])
    return path


def suffix(path: Path) -> str:
    """The suffix before any .gz, in lower case."""
    return Path(sheet_of(path)[0].name.lower().removesuffix(".gz")).suffix


def unpacked_size(path: Path) -> int:
    """The file's bytes; or those of its members, since workbooks and .npz files are zip archives."""
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def split_files(folder: Path, suffixes: Collection[str]) -> tuple[Path | None, Path | None, list[str]]:
    """A folder's files such as train.csv and test.csv, and a note of any others of their kind."""
    found = [file for file in sorted(folder.iterdir()) if file.is_file() and suffix(file) in suffixes]
    train, test = ([f for f in found if f.name.lower().startswith(f"{part}.")] for part in ("train", "test"))
    for same in (train, test):
        if len(same) > 1:
            raise InputError(f"{folder} holds both {same[0].name} and {same[1].name}. Keep one.")
    others = [file.name for file in found if file not in train + test and not file.name.startswith(".")]
    notes = [f"Not read: {', '.join(others[:5])}{' and more' * (len(others) > 5)}."] if others else []
    return next(iter(train), None), next(iter(test), None), notes


def class_folders(paths: Sequence[PurePosixPath]) -> list[str]:
    """Each file's nearest folder that does not name a split, or ""."""
    splits = _SPLIT_FOLDERS - ({"valid"} if any(p.parent.name.lower() == "invalid" for p in paths) else set())
    return [next((part for part in p.parent.parts[::-1] if part.lower() not in splits), "") for p in paths]


def in_test_folder(paths: Sequence[PurePosixPath]) -> np.ndarray:
    """Which files lie under a folder named test."""
    return np.array([any(part.lower() in _TEST_FOLDERS for part in path.parent.parts) for path in paths])


def file_labels(
    labels: list[str], paths: Sequence[PurePosixPath], source: object, advice: str = ""
) -> np.ndarray:
    """The files' labels, as integers if they all are. Each file must have one."""
    if "" in labels:
        raise InputError(
            f"{paths[labels.index('')]} in {source} has no label. Put each class in a folder of its own, "
            f"not named like train or test{advice}."
        )
    numbered = all(re.fullmatch(r"0|[1-9]\d{0,14}", label) for label in labels)
    return np.array([normalize("NFC", label) for label in labels]).astype(np.int64 if numbered else str)
