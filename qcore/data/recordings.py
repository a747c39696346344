"""Labelled recordings, from a folder or an archive."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from qcore import checks
from qcore.errors import InputError, TooLargeError, unknown
from qcore.files import decode

from .archives import members
from .classes import Classes
from .dataset import Dataset, Split
from .paths import class_folders, file_labels, in_test_folder
from .ragged import objects, split_items

MAX_SECONDS, MAX_RATE, MAX_SAMPLES = 600, 768_000, 2**27
READABLE = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".sph"}
UNREADABLE = {".m4a", ".aac", ".wma", ".amr", ".webm"}  # Tried, so that they are named and not skipped.
_TEST_LIST = "testing_list.txt"
_SPOKEN_DIGIT = re.compile(r"\d_[^_]+_(\d+)")
_SPOKEN_DIGIT_TESTS = 5

LabelsFrom = Literal["folder", "name"]


def read_recording(path: str | Path, rate: int) -> np.ndarray:
    """One recording as mono samples at `rate` a second."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return _decode(file, str(path), rate)
    except OSError as error:
        raise InputError(f"Cannot read the recording {path}: {error.strerror}.") from error


def load_recordings(
    source: str | Path,
    rate: int = 16_000,
    *,
    transform: Callable[[np.ndarray], np.ndarray] | None = None,
    labels_from: LabelsFrom | None = None,
    classes: Classes = None,
    validation: float = 0.15,
    test: float = 0.15,
    official_test: bool = True,
    seed: int = 0,
) -> Dataset:
    """Read a folder, or a zip or tar archive, of recordings. The splits are made as by `load`.

    Args:
        source: The folder or archive. Nothing is extracted to disk.
        rate: Each recording is mixed to mono, and resampled to this many samples a second.
        transform: Turns a waveform into an array of fixed shape as it is read, so that only one
            waveform is in memory at a time. Without it, `x` is an object array of waveforms.
        labels_from: The "folder" that holds a recording, or its "name" up to the first underscore.
            By default folders, unless there is only one or the files are named like 7_jackson_32.wav.
    """
    if labels_from not in (None, "folder", "name"):
        raise unknown("place of the labels", labels_from, ("folder", "name"))
    found: dict[PurePosixPath, np.ndarray] = {}
    listed: set[PurePosixPath] = set()
    others, size = [], 0
    for path, read in members(Path(source).expanduser()):
        if path.name == _TEST_LIST:
            listed |= {path.parent / line.strip() for line in decode(read()).splitlines()}
        elif path.suffix.lower() in READABLE | UNREADABLE and path.parent.name != "_background_noise_":
            waveform = _decode(io.BytesIO(read()), f"{path} in {source}", rate)
            found[path] = transform(waveform) if transform else waveform
            checks.fits_memory(size := size + found[path].nbytes, f"Reading the recordings of {source}")
        else:
            others.append(path)
    if not found:
        raise InputError(f"{source} holds no recordings ({', '.join(sorted(READABLE))}).")

    paths = sorted(found)
    x = (np.stack if transform else objects)([found.pop(path) for path in paths])
    y, labelling = _labels(paths, labels_from, source)
    tested, testing = _official_test(paths, listed)
    everything = Split(x, y)
    held_out = everything.take(tested) if official_test and tested.any() else None
    data = split_items(str(source), everything.take(~tested), held_out, classes, validation, test, seed)
    mixing = f"Recordings are read in mono at {rate:,} Hz."
    notes = [labelling, mixing, *data.notes, *([testing] if held_out else [])]
    if others:
        notes.append(f"Left out, as not labelled recordings: {len(others):,} files, such as {min(others)}.")
    return replace(data, notes=tuple(notes))


def _decode(file: io.IOBase, name: str, rate: int) -> np.ndarray:
    try:
        import soundfile
    except ImportError as error:
        raise InputError("Reading recordings needs soundfile. Run: pip install soundfile") from error
    rate = checks.integer(rate, "The sample rate", minimum=1)
    try:
        with soundfile.SoundFile(file) as sound:
            own, samples = sound.samplerate, sound.frames * sound.channels
            if sound.frames > MAX_SECONDS * own or own > MAX_RATE or samples > MAX_SAMPLES:
                raise TooLargeError(
                    f"The recording {name} has {samples:,} samples at {own:,} Hz. The limits are "
                    f"{MAX_SECONDS} seconds, {MAX_SAMPLES:,} samples and {MAX_RATE:,} Hz."
                )
            mono = sound.read(sound.frames, dtype="float32", always_2d=True).mean(axis=1)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot read the recording {name}: {error.error_string} Save it as WAV or FLAC, or remove it."
        ) from error
    if not len(mono) or not np.isfinite(mono).all():
        raise InputError(f"The recording {name} has {'NaN or infinite' if len(mono) else 'no'} samples.")
    if own == rate:
        return mono
    from scipy.signal import resample_poly

    return resample_poly(mono, rate, own)


def _labels(paths: list[PurePosixPath], place: LabelsFrom | None, source: object) -> tuple[np.ndarray, str]:
    folders = class_folders(paths)
    if place is None:
        spoken_digits = all(_SPOKEN_DIGIT.fullmatch(path.stem) for path in paths)
        place = "name" if spoken_digits or len(set(folders)) == 1 else "folder"
    names = [path.stem.partition("_")[0] if "_" in path.stem else "" for path in paths]
    labels = folders if place == "folder" else names
    advice = "; or start every name with its label and an underscore, as in yes_01.wav"
    note = f"Each recording's label is taken from its {place}: {paths[0]} is {labels[0]!r}."
    return file_labels(labels, paths, source, advice), note


def _official_test(paths: list[PurePosixPath], listed: set[PurePosixPath]) -> tuple[np.ndarray, str]:
    """Which recordings the source sets aside for testing, and how it says so."""
    takes = [_SPOKEN_DIGIT.fullmatch(path.stem) for path in paths]
    ways = {
        f"those in {_TEST_LIST}": [path in listed for path in paths],
        "those in a test folder": in_test_folder(paths).tolist(),
        "takes 0 to 4, as in the Free Spoken Digit Dataset": [
            int(take[1]) < _SPOKEN_DIGIT_TESTS for take in takes if take
        ],
    }
    for way, tested in ways.items():
        if len(tested) == len(paths) and any(tested) and not all(tested):
            return np.array(tested), f"The test recordings are {way}."
    return np.zeros(len(paths), dtype=bool), ""
