"""A QPU's published calibration, as a `qcore.noise.Calibration`."""

import json
import math
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

from qcore import InputError
from qcore.noise import Calibration, GateCalibration, QubitCalibration, ReadoutError
from qcore_braket.aws.description import describe
from qcore_braket.aws.device import Aws

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
# A circuit drives its qubits at once, so the figure that was measured that way comes first.
_BENCHMARKS = "SIMULTANEOUS_RANDOMIZED_BENCHMARKING", "RANDOMIZED_BENCHMARKING"
_MISREADS = "READOUT_ERROR_0_TO_1", "READOUT_ERROR_1_TO_0"


def calibration(
    properties: Any = None, *, durations: tuple[float, float] | None = None, **options: Any
) -> Calibration:
    """The calibration of the QPU that `options` name, as for `braket.aws`. Asking for it is free.

    Args:
        properties: In place of `options`, an `AwsDevice.properties`, or its JSON as text or a dictionary.
        durations: The seconds of a gate on one qubit and on two, which most QPUs do not publish.
    """
    if (properties is None) == (not options):
        raise InputError('Give either a QPU\'s properties, or options that name it, as in machine="Garnet".')
    if options:
        properties = Aws(**options).properties
    try:
        text = properties.json() if hasattr(properties, "json") else properties
        return _read(text if isinstance(text, Mapping) else json.loads(text), durations)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"These are not the properties of a calibrated Braket QPU: {error!r}") from None


def _read(properties: Mapping[str, Any], durations: tuple[float, float] | None) -> Calibration:
    if not (data := properties.get("standardized")):
        raise InputError("This Braket device publishes no standardised calibration data.")
    device = describe(dict(properties))
    limits, native = device.capabilities, {name.lower() for name in properties["paradigm"]["nativeGateSet"]}
    single, double = durations or (
        _seconds(data.get(f"{kind}QubitGateDuration"), 0.0) for kind in ("single", "two")
    )
    # Ion traps give figures for the whole machine, in place of those for a qubit or a pair.
    listed = data.get("oneQubitProperties") or {str(qubit): {} for qubit in range(limits.max_qubits or 0)}
    qubits = {}
    gates: dict[tuple[int, ...], GateCalibration] = {}
    for label, own in listed.items():
        figures = {_kind(each): each["fidelity"] for each in own.get("oneQubitFidelity", ())}
        measured = [figures[name] for name in _BENCHMARKS if name in figures]
        fidelity = measured[0] if measured else data["singleQubitFidelity"][0]["fidelity"]
        t1, t2 = (_seconds(own.get(name) or data.get(name), math.inf) for name in ("T1", "T2"))
        # The two are measured apart, so T2 can come out above its physical bound.
        qubits[int(label)] = QubitCalibration(t1, min(t2, 2 * t1), _readout(figures, data))
        gates[int(label),] = GateCalibration(1 - fidelity, single)
    pairs: dict[Any, Any] = {
        tuple(map(int, label.split("-"))): own["twoQubitGateFidelity"]
        for label, own in (data.get("twoQubitProperties") or {}).items()
    } or dict.fromkeys(limits.coupling or combinations(qubits, 2), data["twoQubitGateFidelity"])
    joins = {
        pair: GateCalibration(1 - _of_native_gate(measured, native)["fidelity"], double)
        for pair, measured in pairs.items()
        if measured and limits.couples(*pair)
    }
    # Without a dialect the device's gates include SWAP and Toffoli, which are far from one native gate.
    return Calibration(
        qubits, gates | joins, device.dialect.gates if device.dialect else Calibration.native_gates
    )


def _kind(figure: Mapping[str, Any]) -> str:
    """How a fidelity was measured. Version 3 knows only one way, and may leave it out."""
    return figure["fidelityType"]["name"] if figure.get("fidelityType") else "RANDOMIZED_BENCHMARKING"


def _of_native_gate(measured: list[dict[str, Any]], native: Collection[str]) -> dict[str, Any]:
    """The figure for CZ or else another native gate, where there are also others, as for a whole Clifford."""
    names = [each.get("gateName", "").lower() for each in measured]
    return measured[names.index(max(names, key=lambda name: (name == "cz", name in native)))]


def _readout(figures: dict[str, float], data: Mapping[str, Any]) -> ReadoutError:
    if figures.keys() >= set(_MISREADS):
        return ReadoutError(*(figures[name] for name in _MISREADS))
    return ReadoutError(
        1 - (figures["READOUT"] if "READOUT" in figures else data["readoutFidelity"][0]["fidelity"])
    )


def _seconds(time: dict[str, Any] | None, otherwise: float) -> float:
    return time["value"] * _SECONDS[time["unit"].lower()] if time else otherwise
