"""Where the diagnostics get their states: a device that gives them, and random values."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from qcore import checks, registry
from qcore.circuits import Circuit
from qcore.devices.sampler import Sampler
from qcore.devices.wrapper import layers
from qcore.errors import InputError, UnsupportedError, unknown
from qcore.lowering.step import MIXING, lacks
from qcore.noise import Noisy

Device: TypeAlias = Sampler | str
Seed: TypeAlias = int | np.random.Generator | None

AT_ONCE = 2**21
"""The most numbers that one call to a device takes and gives."""


def opened(device: Device, what: str) -> Sampler:
    """The device, if it gives the states that `what` needs."""
    if isinstance(device, str):
        device = registry.device(device)
    if not isinstance(device, Sampler):
        raise InputError(f"device takes a qcore device or its name, not {device!r}.")
    stateful = {"state", "density"}
    if stateful.isdisjoint(device.capabilities.readouts) or not device.capabilities.circuits:
        advice = f"{what} needs the state itself, and this device only samples or measures it."
        raise lacks(device, "a state readout", lambda other: not stateful.isdisjoint(other.readouts), advice)
    if device.shots is not None:
        raise UnsupportedError(
            f"{what} needs the state itself, and a device opened with shots only samples. Leave shots out."
        )
    return device


def is_pure(circuit: Circuit, device: Sampler) -> bool:
    """Whether the circuit keeps its state pure on this device."""
    is_noisy = any(isinstance(layer, Noisy) for layer in layers(device))
    return not (is_noisy or circuit.snapshot().features & MIXING)


def chunks(count: int, size: int) -> Iterator[slice]:
    """Spans that cover `count` things of `size` numbers each, a bounded amount at a time."""
    step = max(1, AT_ONCE // size)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def random_values(
    circuit: Circuit, count: int, data: Mapping[str, Any] | None = None, seed: Seed = None
) -> dict[str, np.ndarray]:
    """`count` rows of values: angles uniform in [0, 2π), Haar-random amplitudes, and switches on.

    `data` fixes some parameters, each to one value or to rows, of which each draw takes one at random.
    """
    snapshot, rng, data = circuit.snapshot(), np.random.default_rng(seed), data or {}
    if strange := data.keys() - snapshot.parameters.keys():
        raise unknown("parameter", min(strange), snapshot.parameters)
    given = {name: snapshot.check_value(name, value) for name, value in data.items()}
    given = {name: value.reshape(-1, value.shape[-1]) for name, value in given.items()}
    if len(lengths := {len(value) for value in given.values()} - {1}) > 1 or 0 in lengths:
        raise InputError(f"The data needs the same number of rows for each parameter, not {sorted(lengths)}.")
    rows, values = rng.integers(max(lengths, default=1), size=count), {}
    for name, parameter in snapshot.parameters.items():
        shape = (count, parameter.size)
        if name in given:
            drawn = given[name][rows % len(given[name])]
        elif name in snapshot.amplitudes:
            drawn = rng.normal(size=(*shape, 2)) @ [1, 1j]
            drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        else:
            drawn = rng.uniform(0, 2 * np.pi, shape)
            drawn[:, snapshot.switches.get(name, [])] = 1
        values[name] = drawn.reshape(count, *parameter.shape)
    return values


def random_states(
    circuit: Circuit, device: Device, count: int, group: int, data: Any, seed: Seed, what: str
) -> Iterator[np.ndarray]:
    """`count` groups of states at random values, in arrays of shape (some, group, 2^width)."""
    device, rng = opened(device, what), np.random.default_rng(seed)
    if not isinstance(circuit, Circuit):
        raise InputError(f"Expected a qcore circuit, not a {type(circuit).__name__}.")
    if not is_pure(circuit, device):
        raise InputError(
            f"{what} is defined for pure states, and noise, measurement or reset mixes this one."
        )
    size = 2**circuit.width + sum(parameter.size for parameter in circuit.parameters.values())
    checks.fits_memory(32 * group * size, what)
    for span in chunks(count, group * size):
        rows = group * (span.stop - span.start)
        states = device.state(circuit, random_values(circuit, rows, data, rng))
        yield np.broadcast_to(states, (rows, 2**circuit.width)).reshape(rows // group, group, -1)
