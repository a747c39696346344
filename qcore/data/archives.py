"""The files of a folder or an archive, one at a time. Nothing is extracted."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from qcore.errors import InputError, TooLargeError
from qcore.files import existing

MAX_FILES, MAX_FILE_BYTES, MAX_BYTES = 10**6, 2**29, 2**36

_Entry = tuple[str, int, Callable[[], IO[bytes] | None]]


def members(source: Path) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    """Each file that is not hidden: its path inside `source`, and a function that reads it there and then."""
    existing(source)
    total, seen = 0, set()
    with _naming(str(source)):
        for count, (name, size, opened) in enumerate(_entries(source), 1):
            _check_limits(source, count, total := total + size)
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"{source} holds {name!r}, which points outside the archive.")
            if any(map(_hidden, path.parts)):
                continue
            if path in seen:
                raise InputError(f"{source} holds {path} twice.")
            seen.add(path)
            yield path, partial(_read, f"{path} in {source}", size, opened)


def _check_limits(source: Path, files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise TooLargeError(f"{source} is past the limit of {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB.")


def _hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _read(name: str, size: int, opened: Callable[[], IO[bytes] | None]) -> bytes:
    if size > MAX_FILE_BYTES:
        raise TooLargeError(f"{name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")
    with _naming(name):
        if (file := opened()) is None:
            raise InputError(f"Cannot read {name}: it is a link or a special file.")
        with file:
            return file.read(size)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    damage = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    try:
        yield
    except (OSError, RuntimeError, *damage) as error:  # zipfile asks for a password by a RuntimeError.
        raise InputError(f"Cannot read {name}: {error}") from error


def _entries(source: Path) -> Iterator[_Entry]:
    if source.is_dir():
        yield from _walk(source, source, ())
    elif tarfile.is_tarfile(source):
        with tarfile.open(source) as tar:
            for member in tar:
                if not member.isdir():
                    yield (
                        member.name,
                        member.size,
                        partial(tar.extractfile, member) if member.isfile() else _none,
                    )
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            _check_limits(source, len(archive.infolist()), sum(info.file_size for info in archive.infolist()))
            for info in archive.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, partial(archive.open, info)
    else:
        raise InputError(f"{source} is not a folder, nor a whole zip or tar archive.")


def _walk(root: Path, folder: Path, above: tuple[Path, ...]) -> Iterator[_Entry]:
    """Follows links, except back to a folder that it is inside."""
    if folder.resolve() in above:
        return
    for path in sorted(folder.iterdir()):
        name = os.fspath(path.relative_to(root))
        if path.is_file():
            yield name, path.stat().st_size, partial(path.open, "rb")  # type: ignore[misc]
        elif not path.is_dir():
            yield name, 0, _none
        elif not _hidden(path.name):
            yield from _walk(root, path, (*above, folder.resolve()))


def _none() -> None:
    return None
