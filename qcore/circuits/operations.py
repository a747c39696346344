"""The five kinds of operation that a circuit holds. All are immutable and hashable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qcore.circuits import matrices
from qcore.circuits.parameters import Angle, Parameter

if TYPE_CHECKING:
    from qcore.noise import NoiseChannel


class Constant:
    """A read-only copy of an array that compares and hashes by content."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = np.array(array, order="C")
        self.array.setflags(write=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and np.array_equal(self.array, other.array)

    def __hash__(self) -> int:
        return hash((self.array + 0j).tobytes())

    def __repr__(self) -> str:
        return f"Constant(shape={self.array.shape})"


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Something done to `targets`.

    It happens only if each recorded measurement in `condition`, a (key, bit) pair, reads that bit,
    and only if `switch`, an element of a parameter, is given the value 1 and not 0.
    """

    targets: tuple[int, ...]
    condition: tuple[tuple[str, int], ...] = ()
    switch: Angle | None = None

    @property
    def name(self) -> str:
        """The name by which capabilities and noise models know it."""
        return type(self).__name__.lower()

    @property
    def qubits(self) -> tuple[int, ...]:
        """Every qubit that it touches."""
        return self.targets

    def parameters(self) -> Iterator[Parameter]:
        """The parameters that it reads."""
        if self.switch is not None:
            yield self.switch.terms[0][0]

    def moved(self, places: Sequence[int] | Mapping[int, int]) -> Self:
        """The same operation with each qubit q moved to `places[q]`."""
        return replace(self, targets=tuple(places[q] for q in self.targets))

    def bind(self, values: Mapping[str, np.ndarray]) -> Self | None:
        """The operation with the flat `values` put in, or None if they switch it off."""
        if self.switch is None or self.switch.terms[0][0].name not in values:
            return self
        return replace(self, switch=None) if self.switch.evaluate(values) else None


@dataclass(frozen=True, kw_only=True, init=False)
class Gate(Operation):
    """A unitary on `targets`, applied where all `controls` are 1.

    `kind` is a name in `matrices.FIXED`, "p", "u", "gphase", "unitary", or "r" followed by the
    Pauli letters of a rotation's axis ("rx", "rzz", "rxzy"). CNOT is the kind "x" with one control.
    """

    kind: str
    angles: tuple[Angle, ...] = ()
    controls: tuple[int, ...] = ()
    unitary: Constant | None = None

    def __init__(
        self,
        kind: str,
        targets: tuple[int, ...],
        angles: tuple[Angle, ...] = (),
        controls: tuple[int, ...] = (),
        unitary: Constant | None = None,
        condition: tuple[tuple[str, int], ...] = (),
        switch: Angle | None = None,
    ) -> None:
        # A frozen dataclass's own constructor takes three times as long, and gates come by the thousand.
        fields = self.__dict__
        fields["kind"], fields["targets"], fields["angles"] = kind, targets, angles
        fields["controls"], fields["unitary"] = controls, unitary
        fields["condition"], fields["switch"] = condition, switch

    @property
    def name(self) -> str:
        """Its OpenQASM name: the kind, after a "c" for each control."""
        return "c" * len(self.controls) + self.kind

    @property
    def qubits(self) -> tuple[int, ...]:
        """The controls, then the targets."""
        return self.controls + self.targets

    @property
    def axis(self) -> str:
        """The Pauli letters of a rotation; empty for any other gate."""
        return self.kind[1:].upper() if self.kind[0] == "r" else ""

    def target_matrix(self, values: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """The matrix on `targets` alone. Batched `values` add leading axes."""
        if self.unitary is not None:
            return self.unitary.array
        if self.kind in matrices.FIXED:
            return matrices.FIXED[self.kind]
        angles = [float(angle) if values is None else angle.evaluate(values) for angle in self.angles]
        return matrices.rotation(self.axis, *angles) if self.axis else getattr(matrices, self.kind)(*angles)

    def matrix(self, values: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """The matrix on `qubits`, controls included."""
        return matrices.controlled(self.target_matrix(values), len(self.controls))

    def inverse(self) -> Gate:
        """The gate that undoes this one."""
        if self.unitary is not None:
            return replace(self, unitary=Constant(self.unitary.array.conj().T))
        if self.kind == "u":
            theta, phi, lam = self.angles
            return replace(self, angles=(-theta, -lam, -phi))
        kind = matrices.INVERSES.get(self.kind, self.kind)
        return replace(self, kind=kind, angles=tuple(-angle for angle in self.angles))

    def controlled(self, *controls: int) -> Gate:
        """The gate under further controls. A controlled global phase is a phase gate."""
        if self.kind == "gphase" and controls:
            return replace(self, kind="p", controls=controls[:-1], targets=controls[-1:])
        return replace(self, controls=controls + self.controls)

    def parameters(self) -> Iterator[Parameter]:
        if self.switch is not None:
            yield self.switch.terms[0][0]
        for angle in self.angles:
            for parameter, _, _ in angle.terms:
                yield parameter

    def moved(self, places: Sequence[int] | Mapping[int, int]) -> Self:
        targets = tuple([places[q] for q in self.targets])
        controls = tuple([places[q] for q in self.controls])
        return type(self)(
            self.kind, targets, self.angles, controls, self.unitary, self.condition, self.switch
        )

    def bind(self, values: Mapping[str, np.ndarray]) -> Self | None:
        gate = super().bind(values)
        if gate is None or not self.angles:
            return gate
        return replace(gate, angles=tuple(angle.bind(values) for angle in self.angles))


@dataclass(frozen=True, kw_only=True)
class Channel(Operation):
    """Noise on `targets`."""

    noise: NoiseChannel


@dataclass(frozen=True, kw_only=True)
class Measure(Operation):
    """Collapse one qubit, and record the outcome under `key`, over any earlier record."""

    key: str


@dataclass(frozen=True, kw_only=True)
class Reset(Operation):
    """Return one qubit to |0⟩."""


@dataclass(frozen=True, kw_only=True)
class Prepare(Operation):
    """Load a unit vector into qubits that nothing has touched yet."""

    amplitudes: Parameter | Constant

    def vectors(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The amplitudes under `values`, with shape (1 or rows, 2^k)."""
        source = self.amplitudes
        return np.atleast_2d(values[source.name] if isinstance(source, Parameter) else source.array)

    def parameters(self) -> Iterator[Parameter]:
        if isinstance(self.amplitudes, Parameter):
            yield self.amplitudes

    def bind(self, values: Mapping[str, Any]) -> Self:
        if isinstance(self.amplitudes, Parameter) and self.amplitudes.name in values:
            return replace(self, amplitudes=Constant(values[self.amplitudes.name]))
        return self
