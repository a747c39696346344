"""Nested state in one safetensors file, with its structure as JSON in the header. Loading runs no code."""

import json
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

from qcore.errors import InputError
from qcore.files import write_atomically

FORMAT = 1


def check_format(path: Path, found: object) -> None:
    """Refuse a stored file that this version cannot read."""
    if str(found) != str(FORMAT):
        is_newer = str(found).isdecimal() and int(str(found)) > FORMAT
        advice = "A newer version wrote it. Upgrade qcore." if is_newer else "No version writes that."
        raise InputError(f"{path} has format {found}, and this qcore reads format {FORMAT}. {advice}")


def save(path: Path, kind: str, state: Any) -> None:
    """Store tensors, arrays and plain values, nested in dicts, lists and tuples."""
    tensors: dict[str, torch.Tensor] = {}
    text = json.dumps(_encode(state, "", tensors))
    header = {"kind": kind, "format": str(FORMAT), "state": text, "crc32": _checksum(text, tensors)}
    write_atomically(path, safetensors.torch.save(tensors, header))


def load(path: Path, kind: str) -> Any:
    """Read what `save` stored under the same `kind`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise InputError(f"{path} is not a qcore {kind}.")
            check_format(path, header.get("format"))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error}") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"Cannot read the {kind} {path}: it is truncated or damaged ({error}).") from error
    text = header.get("state", "")
    if "crc32" in header and header["crc32"] != _checksum(text, tensors):
        raise InputError(f"The {kind} {path} is damaged: its content does not match its checksum.")
    try:
        return _decode(json.loads(text), tensors)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The {kind} {path} is damaged: {error!r}") from error


def _checksum(text: str, tensors: dict[str, torch.Tensor]) -> str:
    """safetensors checks only lengths, so a copy that was cut short and padded would load as zeros."""
    crc = zlib.crc32(text.encode())
    for name in sorted(tensors):
        if tensors[name].numel():
            crc = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy(force=True).data, crc)
    return f"{crc:08x}"


def _encode(value: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    """JSON in which every object has one key, which names a type that JSON lacks."""
    match value:
        case np.generic():
            return _encode(value.item(), name, tensors)
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biufc":
            return {"array": _encode(torch.from_numpy(value.copy()), name, tensors)}
        case torch.Tensor() if value.is_complex():
            return {"complex": _encode(torch.view_as_real(value.resolve_conj()), name, tensors)}
        case torch.Tensor():
            while name in tensors:
                name += "'"
            tensors[name] = value.detach().clone(memory_format=torch.contiguous_format)
            return {"tensor": name}
        case Mapping():
            prefix = f"{name}/" if name else ""
            pairs = [
                [_encode(k, name, tensors), _encode(v, f"{prefix}{k}", tensors)] for k, v in value.items()
            ]
            return {"counter" if isinstance(value, Counter) else "dict": pairs}
        case list() | tuple():
            items = [_encode(item, f"{name}/{index}", tensors) for index, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
    raise InputError(
        f"Cannot store {name!r}: a {type(value).__name__} is neither an array of numbers nor a plain value."
    )


def _decode(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    match value:
        case {"tensor": name}:
            return tensors[name]
        case {"complex": parts}:
            return torch.view_as_complex(_decode(parts, tensors))
        case {"array": tensor}:
            return _decode(tensor, tensors).numpy()
        case {"tuple": items}:
            return tuple(_decode(items, tensors))
        case {"dict": pairs}:
            return dict(_decode(pairs, tensors))
        case {"counter": pairs}:
            return Counter(dict(_decode(pairs, tensors)))
        case list():
            return [_decode(item, tensors) for item in value]
    return value
