"""How each peer answers a `Question`. Circuits are built and settings are tuned before the clock starts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks import training
from benchmarks.circuits import aer_circuit, qulacs_assign, qulacs_circuit
from benchmarks.harness import OURS, Engine, Step, Unsupported, fastest
from benchmarks.questions import Question, ask_qcore

_CORES = os.cpu_count() or 1


def _tuned(question: Question, build: Callable[..., Step], settings: Sequence[tuple[Any, ...]]) -> Step:
    """The step under the quickest of `settings`. Trajectories are tried on a few shots."""
    is_long = question.shots and question.circuit.noisy
    trial = replace(question, shots=max(_CORES, question.shots // 16)) if is_long else question
    return build(question, *settings[fastest(build(trial, *setting) for setting in settings)])


def _in_kind(question: Question, answer: Callable[[np.ndarray, np.ndarray], dict[str, Any]]) -> Step:
    """The step that gives `answer` the weights and inputs. Asked on tensors, it takes and returns tensors."""
    job = question.circuit
    if not question.on_tensors:
        return partial(answer, job.weights, job.inputs)
    import torch

    w, x = torch.tensor(job.weights), torch.tensor(job.inputs)
    return lambda: {
        name: torch.from_numpy(np.asarray(found)) for name, found in answer(w.numpy(), x.numpy()).items()
    }


def _gradient(question: Question, engine: str) -> Step:
    build = next(each.build for each in training.ENGINES if each.name == engine)
    return build(question.circuit, question.precision)


def _qsim(question: Question, precision: str) -> Step:
    job = question.circuit
    if precision != "single" or (
        question.readout != "samples" and (question.readout != "values" or job.noisy)
    ):
        raise Unsupported("qsim gives samples and pure states' values, in single precision")
    import cirq
    import qsimcirq

    lines = cirq.LineQubit.range(job.width)
    makers: dict[str, Any] = {
        **{f"r{axis}": getattr(cirq, f"r{axis}") for axis in "xyz"},
        **{f"cr{a}": lambda turn, a=a: getattr(cirq, f"r{a}")(turn).controlled() for a in "xyz"},
        **{f"r{a}{a}": lambda turn, a=a: getattr(cirq, 2 * a.upper()) ** (turn / np.pi) for a in "xyz"},
        "u": lambda *turns: cirq.MatrixGate(
            cirq.unitary(cirq.rz(turns[1]))
            @ cirq.unitary(cirq.ry(turns[0]))
            @ cirq.unitary(cirq.rz(turns[2]))
        ),
    }
    fixed = {"h": cirq.H, "cx": cirq.CNOT, "cz": cirq.CZ, "ccx": cirq.CCX}
    channels = {"Depolarizing": cirq.depolarize, "AmplitudeDamping": cirq.amplitude_damp}

    def translate(row: np.ndarray) -> Any:
        circuit = cirq.Circuit()
        for number, op in enumerate(job.operations):
            if op.name == "measure":
                gate = cirq.MeasurementGate(1, key=str(number))
            elif op.is_channel:
                gate = channels[op.name](*op.constants)
            else:
                gate = makers[op.name](*op.bind(job.weights, row)) if op.angles else fixed[op.name]
            circuit.append(gate(*(lines[qubit] for qubit in op.qubits)))
        if question.shots:
            circuit.append(cirq.Moment(cirq.measure(*(lines[qubit] for qubit in job.measured), key="m")))
        return circuit

    circuits, observables = [translate(row) for row in job.inputs], [cirq.Z(lines[q]) for q in job.measured]

    def build(asked: Question, fusion: int, threads: int) -> Step:
        options = qsimcirq.QSimOptions(fusion, threads, denormals_are_zeros=True)
        simulator = qsimcirq.QSimSimulator(options, seed=1, circuit_memoization_size=job.batch)
        if asked.shots:
            run = partial(simulator.run, repetitions=asked.shots)
            return lambda: asked.tally([run(circuit).measurements["m"] for circuit in circuits])
        expect = partial(simulator.simulate_expectation_values, observables=observables)
        return lambda: {"values": np.real([expect(circuit) for circuit in circuits])}

    fusions = (3, 4, 5) if job.width > 20 else (2, 3, 4)
    return _tuned(question, build, list(product(fusions, {_CORES} if job.width > 18 else {1, _CORES})))


def _aer(question: Question, precision: str) -> Step:
    """The whole batch in one call, with its parameters bound at run time."""
    if question.readout in ("gradient", "fisher"):
        raise Unsupported("Aer has no derivatives")
    from qiskit import quantum_info, transpile
    from qiskit_aer import AerSimulator

    job = question.circuit
    method = "density_matrix" if job.noisy and not question.shots else "statevector"
    circuit, x = aer_circuit(job, samples=bool(question.shots))
    circuit = transpile(circuit, AerSimulator(method=method), optimization_level=0)
    wires = [job.width - 1 - qubit for qubit in reversed(job.measured)]
    match question.readout:
        case "samples":
            circuit.measure(wires, range(len(wires)))
        case "values":
            for wire in wires:
                circuit.save_expectation_value(quantum_info.Pauli("Z"), [wire], label=str(wire))
        case "energy":
            hamiltonian = quantum_info.SparsePauliOp.from_list(question.terms.items())
            circuit.save_expectation_value(hamiltonian, range(job.width), label="energy")
        case "probabilities":
            circuit.save_probabilities(wires)
        case "density":
            circuit.save_density_matrix(wires, label="density")
        case "state":
            circuit.save_statevector(label="state")

    def build(asked: Question, fuses: bool) -> Step:
        simulator = AerSimulator(
            method=method,
            precision=precision,
            fusion_enable=fuses,
            runtime_parameter_bind_enable=job.batch > 1,
            shot_branching_enable=any(op.name == "measure" for op in job.operations),
        )

        def answer(weights: np.ndarray, inputs: np.ndarray) -> dict[str, Any]:
            binds = [dict(zip(x, inputs.T.tolist()))]
            result = simulator.run(circuit, parameter_binds=binds, shots=asked.shots or 1).result()
            rows = [result.data(row) for row in range(job.batch)]
            if asked.shots:
                codes = [np.repeat([int(k, 16) for k in r["counts"]], [*r["counts"].values()]) for r in rows]
                return asked.tally(_bits(codes, len(job.measured)))
            if asked.readout == "values":
                return {"values": [[row[str(wire)] for wire in reversed(wires)] for row in rows]}
            return {asked.readout: np.array([row[asked.readout] for row in rows]).view(float)}

        return _in_kind(asked, answer)

    return _tuned(question, build, [(True,), (False,)])


def _bits(codes: Any, width: int) -> np.ndarray:
    return np.asarray(codes)[..., None] >> np.arange(width)[::-1] & 1


def _qulacs(question: Question, precision: str) -> Step:
    """One run a row. The measured qubits are the last, so they are an index's lowest bits."""
    job = question.circuit
    if question.readout == "gradient":
        return _gradient(question, "qulacs")
    if precision != "double" or (job.noisy and question.shots):
        raise Unsupported("Qulacs is run in double precision, and without trajectories")
    import qulacs

    circuit, trained, loaded = qulacs_circuit(job)
    state = (qulacs.DensityMatrix if job.noisy else qulacs.QuantumState)(job.width)
    count = len(job.measured)
    signs = 1.0 - 2 * _bits(np.arange(2**count), count)

    def run() -> Any:
        state.set_zero_state()
        circuit.update_quantum_state(state)
        return state

    def fisher() -> np.ndarray:
        """For a weight that turns one Pauli rotation, ∂ψ is half of the state at that weight plus π."""
        amplitudes, slopes = run().get_vector(), []
        for slot, position, factor in trained:
            circuit.set_parameter(slot, factor * (job.weights[position] + np.pi))
            slopes.append(run().get_vector())
            circuit.set_parameter(slot, factor * job.weights[position])
        rows = np.array(slopes)
        along = rows.conj() @ amplitudes
        return (rows.conj() @ rows.T - np.outer(along, along.conj())).real

    def probabilities() -> np.ndarray:
        chances = run().get_matrix().diagonal().real if job.noisy else abs(run().get_vector()) ** 2
        return chances.reshape(-1, 2**count).sum(axis=0)

    def density() -> np.ndarray:
        return qulacs.state.partial_trace(run(), range(count, job.width)).get_matrix()

    hamiltonian = qulacs.Observable(job.width)
    for label, weight in question.terms.items():
        letters = [f"{letter} {wire}" for wire, letter in enumerate(reversed(label)) if letter != "I"]
        hamiltonian.add_operator(weight, " ".join(letters))
    readers: dict[str, Callable[[], Any]] = {
        "energy": lambda: hamiltonian.get_expectation_value(run()),
        "state": lambda: run().get_vector(),
        "density": density,
        "fisher": fisher,
        "samples": lambda: run().sampling(question.shots),
    }
    read = readers.get(question.readout, probabilities)

    def answer(weights: np.ndarray, inputs: np.ndarray) -> dict[str, Any]:
        qulacs_assign(circuit, trained, weights.tolist())
        answers = []
        for row in inputs.tolist():
            qulacs_assign(circuit, loaded, row)
            answers.append(read())
        if question.shots:
            return question.tally(_bits(answers, count))
        found = np.array(answers).view(float)
        return {question.readout: found @ signs if question.readout == "values" else found}

    return _in_kind(question, answer)


def _pennylane(question: Question, precision: str, engine: str = "pennylane") -> Step:
    """The batch is broadcast, on NumPy arrays."""
    job = question.circuit
    if question.readout == "gradient":
        return _gradient(question, engine)
    if precision != "double" or question.readout == "fisher" or (job.noisy and engine == "lightning"):
        raise Unsupported("this device is run for readouts in double precision, and Lightning without noise")
    import pennylane as qml

    name = "lightning.qubit" if engine == "lightning" else "default.mixed" if job.noisy else "default.qubit"

    @qml.qnode(qml.device(name, wires=job.width), diff_method=None, shots=question.shots or None)
    def circuit(weights: np.ndarray, inputs: np.ndarray) -> Any:
        training.pennylane_gates(job, weights, inputs.T)
        if question.readout == "values":
            return [qml.expval(qml.Z(qubit)) for qubit in job.measured]
        return (qml.sample if question.shots else qml.probs)(wires=job.measured)

    def answer(weights: np.ndarray, inputs: np.ndarray) -> dict[str, Any]:
        found = circuit(weights, inputs)
        if question.shots:
            return question.tally(np.reshape(found, (job.batch, question.shots, -1)))
        if question.readout == "values":
            return {"values": np.reshape(found, (-1, job.batch)).T}
        return {"probabilities": np.reshape(found, (job.batch, -1))}

    return _in_kind(question, answer)


def _is_wide(question: Question, precision: str) -> bool:
    """Lightning pays Python's price for each gate of each row, which only a wide state hides."""
    return question.circuit.width >= 14 and precision == "double" and question.readout != "fisher"


def _is_batched(question: Question, precision: str) -> bool:
    """PennyLane pays Python's price for each gate, which only many rows hide."""
    return question.circuit.batch >= 500


def _aer_contends(question: Question, precision: str) -> bool:
    """Aer pays for binding each row and has no derivatives, but is strong on noise and on wide states."""
    return question.readout != "gradient" and (question.circuit.noisy or 14 <= question.circuit.width <= 20)


QCORE = Engine(OURS, ask_qcore)
QSIM = Engine("qsim", _qsim, ("qsimcirq",), lambda question, precision: precision == "single")
AER = Engine("aer", _aer, ("qiskit_aer",), _aer_contends)
QULACS = Engine("qulacs", _qulacs, ("qulacs",), lambda question, precision: precision == "double")
ENGINES = (
    QCORE,
    QULACS,
    QSIM,
    AER,
    Engine("lightning", partial(_pennylane, engine="lightning"), ("pennylane_lightning",), _is_wide),
    Engine("pennylane", _pennylane, ("pennylane",), _is_batched),
)
