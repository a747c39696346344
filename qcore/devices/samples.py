"""The one result type for shots, from circuits and energy models alike."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from qcore import _notebook
from qcore.errors import InputError, unknown


class Best(NamedTuple):
    """Each row's shot of lowest energy: its `bits`, (…, columns), and its `energy`, (…)."""

    bits: np.ndarray
    energy: Any


@dataclass(frozen=True, eq=False)
class Samples:
    """Shots, in the order in which they were taken."""

    bits: np.ndarray
    """Zeros and ones with shape (…, shots, columns), the batch's axes first."""
    keys: tuple[str, ...] = ()
    """The name of each column, where the columns are recorded measurements."""
    records: "Samples | None" = None
    """A circuit's recorded measurements, shot for shot; `records["key"]` is one of them."""
    energies: np.ndarray | None = None
    """For an energy model, each shot's energy, with shape (…, shots)."""
    info: dict[str, Any] = field(default_factory=dict)
    """Whatever else the device reports."""

    @property
    def spins(self) -> np.ndarray:
        """2·bit − 1, which is the annealers' sign and the opposite of Pauli Z."""
        return 2 * self.bits - 1

    @property
    def shots(self) -> int:
        """The number of shots for each row."""
        return self.bits.shape[-2]

    def counts(self) -> Any:
        """How often each bit string came up, in sorted order. A batch gives a list with one for each row."""
        return _counts(self.bits)

    def best(self) -> Best:
        """For an energy model, each row's first shot of lowest energy."""
        if self.energies is None:
            raise InputError("These shots come from a circuit, so they have no energies to compare.")
        lowest = self.energies.argmin(axis=-1)[..., None, None]
        return Best(np.take_along_axis(self.bits, lowest, axis=-2)[..., 0, :], self.energies.min(axis=-1))

    def __getitem__(self, key: str) -> np.ndarray:
        if not self.keys:
            raise InputError("These columns have no names. Index .bits, or name a measurement in .records.")
        if key not in self.keys:
            raise unknown("measurement", key, self.keys)
        return self.bits[..., self.keys.index(key)]

    def __repr__(self) -> str:
        return f"<Samples: bits of shape {self.bits.shape}>"

    def _repr_html_(self) -> str:
        return _notebook.samples(self)


def _counts(bits: np.ndarray) -> Any:
    if bits.ndim > 2:
        return [_counts(row) for row in bits]
    if not bits.shape[1]:
        return {"": len(bits)}
    width = bits.shape[1]
    if width < 64:
        # Numbers sort far quicker than text.
        numbers, counts = np.unique(to_numbers(bits), return_counts=True)
        strings = _text(to_bits(numbers, width))
    else:
        strings, counts = np.unique(_text(bits), return_counts=True)
    return dict(zip(map(bytes.decode, strings.tolist()), counts.tolist()))


def _text(bits: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(bits + ord("0"), dtype=np.uint8).view(f"S{bits.shape[1]}").ravel()


def to_bits(numbers: np.ndarray, width: int) -> np.ndarray:
    """Each number's `width` binary digits along a new last axis, the most significant first."""
    octets = (width + 7) // 8
    raw = np.asarray(numbers)[..., None].astype(">u8").view(np.uint8)[..., 8 - octets :]
    return np.unpackbits(raw, axis=-1)[..., 8 * octets - width :].astype(np.int8)


def to_numbers(bits: np.ndarray) -> np.ndarray:
    """The inverse of `to_bits`."""
    # `@` would first copy every bit into eight bytes.
    return np.einsum("...i,i", bits, 1 << np.arange(bits.shape[-1], dtype=np.int64)[::-1])


def draw(probabilities: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Independent shots from each row's distribution, as bits of shape (rows, shots, log₂ outcomes)."""
    chances, (rows, size) = np.maximum(probabilities, 0, dtype=np.float64), probabilities.shape
    if shots >= 8 * size:
        # Counting and shuffling is quicker than a search for each shot. Counts must not turn on the last bit.
        chances = chances.round(13)
        counts = rng.multinomial(shots, chances / chances.sum(axis=1, keepdims=True))
        in_order = np.tile(np.arange(size), rows).repeat(counts.ravel()).reshape(rows, shots)
        return to_bits(np.arange(size), size.bit_length() - 1).take(rng.permuted(in_order, axis=1), axis=0)
    totals = np.cumsum(chances, axis=1)
    points = rng.random((len(totals), shots)) * totals[:, -1:]
    outcomes = np.array([row.searchsorted(point, side="right") for row, point in zip(totals, points)])
    return to_bits(outcomes, size.bit_length() - 1)
