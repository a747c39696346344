"""A workload's circuit in qcore, Qulacs and Aer. Both peers number their wires from our last qubit."""

from math import exp, sqrt
from typing import Any

import numpy as np

from benchmarks.workloads import Operation, Workload

Slots = list[tuple[int, int, float]]
"""Qulacs parameters: the number of each, its position among the weights or inputs, and its factor."""


def qcore_circuit(job: Workload) -> Any:
    """The job's circuit, with the parameters ``w`` and ``x``."""
    import qcore

    w, x = qcore.Parameter("w", len(job.weights)), qcore.Parameter("x", job.inputs.shape[1])
    circuit = qcore.GateCircuit(job.width)
    if job.amplitude_encoded:
        circuit.prepare(x)
    for op in job.operations:
        arguments, (*others, last) = op.bind(w, x), op.qubits
        if op.is_channel:
            circuit.channel(getattr(qcore.noise, op.name)(*arguments), *op.qubits)
        elif op.name == "mcx":
            circuit.compose(qcore.GateCircuit(job.width).x(last).controlled(*others))
        elif op.name == "feedback":
            with circuit.measure(*others).when(circuit.keys[-1]):
                circuit.ry(*arguments, last)
        elif op.name == "switched":
            with circuit.switched(arguments[1]):
                circuit.ry(arguments[0], last)
        else:
            getattr(circuit, op.name)(*arguments, *op.qubits)
    return circuit


# Up to a global phase: (the Pauli on each of a gate's qubits, which of its angles, that angle's factor).
_PAULI_ROTATIONS = {
    **{f"r{axis}": [(axis, 0, 1.0)] for axis in ("x", "y", "z", "xx", "yy", "zz")},
    **{f"cr{axis}": [(f"i{axis}", 0, 0.5), (f"z{axis}", 0, -0.5)] for axis in "xyz"},
    "u": [("z", 2, 1.0), ("y", 0, 1.0), ("z", 1, 1.0)],
    "p": [("z", 0, 1.0)],
    "cp": [("zi", 0, 0.5), ("iz", 0, 0.5), ("zz", 0, -0.5)],
    "feedback": [("iy", 0, 0.5), ("zy", 0, -0.5)],
}
_QULACS_NAMES = {
    **{name: name.upper() for name in ("h", "x", "y", "z", "s", "t", "cz", "swap")},
    **{"sdg": "Sdag", "tdg": "Tdag", "sx": "sqrtX", "cx": "CNOT", "ccx": "TOFFOLI", "cswap": "FREDKIN"},
    **{name: f"{name}Noise" for name in ("BitFlip", "AmplitudeDamping")},
    "PhaseFlip": "DephasingNoise",
}


def _qulacs_constants(op: Operation, wires: list[int]) -> list[Any]:
    """The part of an operation that has no angles. A measurement is summed over its outcomes."""
    from qulacs import gate

    match op.name, *op.constants:
        case name, *constants if name in _QULACS_NAMES:
            return [getattr(gate, _QULACS_NAMES[name])(*wires, *constants)]
        case ("cy",):
            return [gate.Sdag(wires[1]), gate.CNOT(*wires), gate.S(wires[1])]
        case ("mcx",):
            flip = gate.to_matrix_gate(gate.X(wires[-1]))
            for wire in wires[:-1]:
                flip.add_control_qubit(wire, 1)
            return [flip]
        case "unitary", matrix:
            return [gate.DenseMatrix(wires[::-1], matrix)]
        case ("measure" | "feedback",):
            return [gate.DephasingNoise(wires[0], 0.5)]
        case ("reset",):
            return [gate.AmplitudeDampingNoise(*wires, 1.0)]
        case "Depolarizing", p, *wider:
            return [(gate.TwoQubitDepolarizingNoise if wider else gate.DepolarizingNoise)(*wires, p)]
        case "PhaseDamping", gamma:
            return [gate.DephasingNoise(*wires, (1 - sqrt(1 - gamma)) / 2)]
        case "PauliChannel", chances:
            return [
                gate.Probabilistic([*chances.values()], [getattr(gate, name)(*wires) for name in chances])
            ]
        case "ThermalRelaxation", t1, t2, time:
            damping, flip = 1 - exp(-time / t1), (1 - exp(time / t1 / 2 - time / t2)) / 2
            return [gate.AmplitudeDampingNoise(*wires, damping), gate.DephasingNoise(*wires, flip)]
        case "Kraus", operators:
            return [gate.CPTP([gate.DenseMatrix(wires[::-1], matrix) for matrix in operators])]
    return []


def _rotations(op: Operation, weights: np.ndarray) -> list[tuple[str, int, float]]:
    """The part of an operation that has angles."""
    if op.name == "switched":
        return [("y", 1, weights[op.angles[0].position])]
    if op.name == "pauli_rotation":
        return [(op.constants[0].lower(), 0, 1.0)]
    return _PAULI_ROTATIONS[op.name] if op.angles else []


def qulacs_circuit(job: Workload) -> tuple[Any, Slots, Slots]:
    """The job's circuit, the parameters that weights fill, and those that inputs fill."""
    import qulacs

    circuit = qulacs.ParametricQuantumCircuit(job.width)
    slots: dict[str, Slots] = {"w": [], "x": []}
    for op in job.operations:
        wires = [job.width - 1 - qubit for qubit in op.qubits]
        for gate in _qulacs_constants(op, wires):
            circuit.add_gate(gate)
        for paulis, which, factor in _rotations(op, job.weights):
            acting = {wire: pauli for wire, pauli in zip(wires, paulis) if pauli != "i"}
            if len(acting) == 1:
                getattr(circuit, f"add_parametric_R{paulis.strip('i').upper()}_gate")(*acting, 0.0)
            else:
                codes = ["ixyz".index(pauli) for pauli in acting.values()]
                circuit.add_parametric_multi_Pauli_rotation_gate(list(acting), codes, 0.0)
            array, position = op.angles[which]
            # Its rotations turn the other way.
            slots[array].append((circuit.get_parameter_count() - 1, position, -factor))
    return circuit, slots["w"], slots["x"]


def qulacs_assign(circuit: Any, slots: Slots, values: list[float]) -> None:
    """Put the weights, or one row of inputs, into the circuit."""
    for slot, position, factor in slots:
        circuit.set_parameter(slot, factor * values[position])


def aer_circuit(job: Workload, samples: bool) -> tuple[Any, Any]:
    """The job's circuit, and its inputs' parameters. Unless it `samples`, measurements are summed over."""
    import qiskit
    from qiskit.circuit.library import PauliProductRotationGate
    from qiskit_aer import noise

    channels: dict[str, Any] = {
        "Depolarizing": lambda p, width=1: noise.depolarizing_error(p / (1 - 4**-width), width),
        "BitFlip": lambda p: channels["PauliChannel"]({"X": p}),
        "PhaseFlip": lambda p: channels["PauliChannel"]({"Z": p}),
        "PauliChannel": lambda errors: noise.pauli_error([("I", 1 - sum(errors.values())), *errors.items()]),
        "AmplitudeDamping": noise.amplitude_damping_error,
        "PhaseDamping": noise.phase_damping_error,
        "ThermalRelaxation": noise.thermal_relaxation_error,
        "Kraus": lambda operators: noise.kraus_error(list(operators)),
    }
    x = qiskit.circuit.ParameterVector("x", job.inputs.shape[1])
    circuit = qiskit.QuantumCircuit(job.width, len(job.measured))
    for op in job.operations:
        arguments, wires = op.bind(job.weights, x), [job.width - 1 - qubit for qubit in op.qubits]
        match op.name:
            case _ if op.is_channel:
                circuit.append(channels[op.name](*arguments), wires[::-1])
            case "measure" if samples:
                circuit.measure(*wires, 0)
            case "measure" | "feedback":
                circuit.append(channels["PhaseFlip"](0.5), wires[:1])
                for angle in arguments:
                    circuit.cry(angle, *wires)
            case "switched":
                circuit.ry(arguments[1] * arguments[0], *wires)
            case "mcx":
                circuit.mcx(wires[:-1], wires[-1])
            case "unitary":
                circuit.unitary(*arguments, wires[::-1])
            case "pauli_rotation":
                angle, letters = arguments
                circuit.append(
                    PauliProductRotationGate(qiskit.quantum_info.Pauli(letters), angle), wires[::-1]
                )
            case _:
                getattr(circuit, op.name)(*arguments, *wires)
    return circuit, x
