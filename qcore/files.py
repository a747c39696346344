"""Reading users' text files, and writing a file so that a crash cannot leave half of it."""

import gzip
import logging
import os
import zlib
from pathlib import Path

from qcore.errors import InputError, TooLargeError, unknown

MAX_BYTES = 2**30

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # It warns of every empty file.


def existing(source: str | os.PathLike[str]) -> Path:
    """The path, or an error with the nearest name beside it."""
    path = Path(source).expanduser()
    if not path.exists():
        nearby = [file.name for file in path.parent.glob("[!.]*")]
        hint = f" {unknown('name', path.name, nearby)}" if nearby else ""
        raise InputError(f"There is no file or folder {path}.{hint}")
    return path


def check_size(path: Path, size: int, limit: int = MAX_BYTES) -> None:
    """Refuse a file that has, or unpacks to, more than `limit` bytes."""
    if size > limit:
        raise TooLargeError(f"{path} holds more than the limit of {limit >> 20:,} MiB.")


def decode(content: bytes) -> str:
    """Text in UTF-8, in Windows-1252, or in the encoding that its byte-order mark names."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_text(source: str | os.PathLike[str], limit: int = MAX_BYTES) -> str:
    """A file's text, gzipped or not."""
    path = existing(source)
    try:
        check_size(path, path.stat().st_size, limit)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    check_size(path, len(content), limit)
    text = decode(content)
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line} holds a NUL, so it is not plain text. Save it as UTF-8.")
    return text


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` so that a crash leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
