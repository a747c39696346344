"""Holding a folder while a run writes to it, so that no run touches another's."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from qcore.errors import InputError
from qcore.training import storage

from .folder import RESULT, plain, read_json, write_json

_REQUEST, _LOCK, _CHECKPOINTS = "unfinished.json", ".lock", "checkpoints"


class _TakenError(InputError):
    """The folder belongs to something else."""


@contextmanager
def claim(out: Path | None, request: dict[str, Any]) -> Iterator[Path]:
    """Hold a folder that is new, empty, or left unfinished by the same request.

    Without `out` it is the first such `runs/ALGORITHM-N`.
    """
    request = plain({"format": storage.FORMAT, **request})
    folders = [out] if out else (Path("runs", f"{request['algorithm']}-{number}") for number in count(1))
    with ExitStack() as stack:
        for folder in folders:
            try:
                stack.enter_context(_held(folder, request))
                break
            except _TakenError:
                if out:
                    raise
        yield folder


@contextmanager
def _held(folder: Path, request: dict[str, Any]) -> Iterator[None]:
    _check_free(folder, request)
    created = not folder.exists()
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise _TakenError(f"Another run is writing to {folder} now. Choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        _check_free(folder, request)  # Again, as another run may have ended here in between.
        write_json(folder / _REQUEST, request)
        try:
            yield
        except BaseException as error:
            if {file.name for file in folder.iterdir()} <= {_REQUEST, _LOCK}:
                (folder / _REQUEST).unlink()  # Nothing to resume, so a corrected command may have the folder.
            elif isinstance(error, KeyboardInterrupt):
                error.add_note(f"Its checkpoints are in {folder}; the same command resumes from them.")
            raise
        shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
        (folder / _REQUEST).unlink()
    finally:
        lock.release()
        (folder / _LOCK).unlink(missing_ok=True)
        if created and not any(folder.iterdir()):
            folder.rmdir()


def _check_free(folder: Path, request: dict[str, Any]) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise _TakenError(f"{folder} is a file. Choose a new or empty folder.")
    if (folder / RESULT).exists():
        raise _TakenError(f"{folder} already holds a finished run. Choose a new or empty folder.")
    if (folder / _REQUEST).exists():
        try:
            earlier = read_json(folder / _REQUEST)
        except InputError as error:
            raise _TakenError(str(error)) from error
        old, new = ({**each, "config": None, **each.get("config", {})} for each in (earlier, request))
        if changed := [f"{name} was {old.get(name)!r}" for name in new if old.get(name) != new[name]]:
            raise _TakenError(
                f"{folder} holds an unfinished run with other settings ({', '.join(changed[:4])}). "
                "Repeat its command to resume it, or choose another folder."
            )
    elif any(not file.name.startswith(".") for file in folder.iterdir()):
        raise _TakenError(f"{folder} is not empty. Choose a new or empty folder.")
