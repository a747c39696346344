"""One loss-and-gradient step of a variational circuit, in qcore and in each peer.

Every engine imports its library inside its builder, which runs in that engine's own process.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import workloads
from benchmarks.circuits import qcore_circuit, qulacs_assign, qulacs_circuit
from benchmarks.harness import OURS, Engine, Step, Suite, Unsupported
from benchmarks.workloads import Workload

_REAL = {"double": "float64", "single": "float32"}
_COMPLEX = {"double": "complex128", "single": "complex64"}


def z_eigenvalues(job: Workload) -> np.ndarray:
    """The diagonal of each measured Z, as a row."""
    shifts = job.width - 1 - np.array(job.measured)
    return np.where(np.arange(2**job.width) >> shifts[:, None] & 1, -1.0, 1.0)


def _through_torch(job: Workload, precision: str, model: Callable[[Any, Any], Any]) -> Step:
    import torch

    dtype = getattr(torch, _REAL[precision])
    w, x, targets = (torch.tensor(array, dtype=dtype) for array in (job.weights, job.inputs, job.targets))
    w.requires_grad_()

    def step() -> dict[str, Any]:
        w.grad = None
        loss = (model(w, x) - targets).square().mean()
        loss.backward()
        return {"loss": loss.item(), "gradient": w.grad.numpy()}

    return step


def qcore_step(job: Workload, precision: str, device_name: str = "numpy", **options: Any) -> Step:
    """The loss and its gradient, on any device."""
    import qcore

    circuit = qcore_circuit(job)
    options |= {} if precision == "double" else {"precision": precision}  # Not every device has the option.
    device = qcore.device(device_name, **options)
    observables = [qcore.Z(qubit) for qubit in job.measured]
    return _through_torch(
        job, precision, lambda w, x: device.expectation(circuit, observables, {"x": x, "w": w})
    )


def _tensorcircuit(job: Workload, precision: str) -> Step:
    """The whole step is one XLA program, vectorised over the batch, and kept on disk between runs."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path.home() / ".cache/qcore-benchmarks/jax"))
    import jax
    import tensorcircuit as tc

    backend = tc.set_backend("jax")
    tc.set_dtype(_COMPLEX[precision])
    eigenvalues: np.ndarray = z_eigenvalues(job).astype(_REAL[precision])
    channels = {
        "Depolarizing": lambda p: ("depolarizing", {"px": p / 3, "py": p / 3, "pz": p / 3}),
        "BitFlip": lambda p: ("depolarizing", {"px": p, "py": 0.0, "pz": 0.0}),
        "PhaseFlip": lambda p: ("depolarizing", {"px": 0.0, "py": 0.0, "pz": p}),
        "AmplitudeDamping": lambda p: ("amplitudedamping", {"gamma": p, "p": 1.0}),
        "PhaseDamping": lambda p: ("phasedamping", {"gamma": p}),
    }

    def model(w: Any, x: Any) -> Any:
        simulator = tc.DMCircuit if job.noisy else tc.Circuit
        circuit = simulator(job.width, inputs=x if job.amplitude_encoded else None)
        for op in job.operations:
            if op.is_channel:
                name, keywords = channels[op.name](*op.constants)
            else:
                name, keywords = op.name, dict(zip(("theta", "phi", "lbd"), op.bind(w, x)))
            getattr(circuit, name)(*op.qubits, **keywords)
        if job.noisy:
            return eigenvalues @ backend.real(circuit.densitymatrix().diagonal())
        amplitudes = circuit.state()
        return eigenvalues @ backend.real(amplitudes * backend.conj(amplitudes))

    w, x, targets = (jax.numpy.asarray(array) for array in (job.weights, job.inputs, job.targets))
    batched = jax.vmap(model, in_axes=(None, 0))
    compiled = jax.jit(jax.value_and_grad(lambda w, x: ((batched(w, x) - targets) ** 2).mean()))

    def step() -> dict[str, Any]:
        loss, gradient = compiled(w, x)
        return {"loss": float(loss), "gradient": np.asarray(gradient)}

    return step


def _qulacs(job: Workload, precision: str) -> Step:
    """One adjoint sweep per sample, from the loss's own cotangent, however many qubits are measured."""
    if job.noisy or job.amplitude_encoded or precision != "double":
        raise Unsupported("Qulacs differentiates only pure circuits from |0⟩, in double precision")
    import qulacs

    circuit, trained, loaded = qulacs_circuit(job)
    trained_slots, positions, factors = (np.array(column) for column in zip(*trained))
    eigenvalues, state = z_eigenvalues(job), qulacs.QuantumState(job.width)

    def step() -> dict[str, Any]:
        qulacs_assign(circuit, trained, job.weights.tolist())
        errors, by_slot = np.empty_like(job.targets), np.zeros(len(trained) + len(loaded))
        for row, sample in enumerate(job.inputs.tolist()):
            qulacs_assign(circuit, loaded, sample)
            state.set_zero_state()
            circuit.update_quantum_state(state)
            amplitudes = state.get_vector()
            errors[row] = eigenvalues @ (amplitudes.conj() * amplitudes).real - job.targets[row]
            state.load(errors[row] @ eigenvalues * amplitudes)
            by_slot += circuit.backprop_inner_product(state)
        gradient = np.bincount(positions, factors * by_slot[trained_slots]) * 4 / errors.size
        return {"loss": np.mean(errors**2), "gradient": gradient}

    return step


def _mindquantum(job: Workload, precision: str) -> Step:
    """The whole batch goes to its adjoint method in one call, on every core."""
    if job.noisy or job.amplitude_encoded:
        raise Unsupported("MindQuantum's batched adjoint method needs a pure circuit from one shared state")
    import mindquantum as mq

    plain = {"h": mq.H, "cx": mq.X, "ccx": mq.X, "cz": mq.Z}
    rotations = {
        "rx": mq.RX,
        "ry": mq.RY,
        "rz": mq.RZ,
        "rxx": mq.Rxx,
        "ryy": mq.Ryy,
        "rzz": mq.Rzz,
        "u": mq.U3,
    }
    w = [mq.ParameterResolver(f"w{i}") for i in range(len(job.weights))]
    x = [mq.ParameterResolver(f"x{i}").as_encoder().no_grad() for i in range(job.inputs.shape[1])]
    circuit = mq.Circuit()
    for op in job.operations:
        controls = len(op.name) - len(op.name.lstrip("c"))
        gate = rotations[op.name[controls:]](*op.bind(w, x)) if op.angles else plain[op.name]
        circuit += gate.on(list(op.qubits[controls:]), list(op.qubits[:controls]))
    order = [int(name[1:]) for name in circuit.ansatz_params_name]
    weights, restore = job.weights[order], np.argsort(order)
    dtype = getattr(mq, _COMPLEX[precision])
    observables = [mq.Hamiltonian(mq.QubitOperator(f"Z{qubit}"), dtype=dtype) for qubit in job.measured]
    simulator = mq.Simulator("mqvector", job.width, dtype=dtype)
    evaluate = simulator.get_expectation_with_grad(observables, circuit, parallel_worker=os.cpu_count())

    def step() -> dict[str, Any]:
        values, _, jacobian = evaluate(job.inputs, weights)
        errors = values.real - job.targets
        gradient = np.tensordot(errors, jacobian.real) * 2 / errors.size
        return {"loss": np.mean(errors**2), "gradient": gradient[restore]}

    return step


_PENNYLANE_NAMES = {
    **{"h": "Hadamard", "u": "U3", "cx": "CNOT", "ccx": "Toffoli", "Depolarizing": "DepolarizingChannel"},
    **{name: name.upper() for name in ("rx", "ry", "rz", "cz", "crx", "cry", "crz")},
    **{f"r{axes}": f"Ising{axes.upper()}" for axes in ("xx", "yy", "zz")},
}


def pennylane_gates(job: Workload, weights: Any, columns: Any) -> None:
    """Queue the job's operations. A measurement is summed over its outcomes."""
    import pennylane as qml

    for op in job.operations:
        if op.name == "measure":
            qml.PhaseFlip(0.5, wires=op.qubits)
            continue
        getattr(qml, _PENNYLANE_NAMES.get(op.name, op.name))(*op.bind(weights, columns), wires=op.qubits)


def _qnode(job: Workload, precision: str, device: Any, **differentiation: Any) -> Step:
    import pennylane as qml
    import torch

    # Lightning's results reach torch as Python floats, which would be rounded to single precision.
    torch.set_default_dtype(getattr(torch, _REAL[precision]))

    @qml.qnode(device, interface="torch", **differentiation)
    def circuit(w: Any, x: Any) -> list[Any]:
        if job.amplitude_encoded:
            qml.StatePrep(x, wires=range(job.width), normalize=precision == "single")
        pennylane_gates(job, w.unbind(), x.T)
        return [qml.expval(qml.Z(qubit)) for qubit in job.measured]

    return _through_torch(job, precision, lambda w, x: torch.stack(circuit(w, x), dim=-1))


def _pennylane(job: Workload, precision: str) -> Step:
    """Backpropagation through torch, with the batch broadcast."""
    import pennylane as qml

    device = qml.device("default.mixed" if job.noisy else "default.qubit", wires=job.width)
    return _qnode(job, precision, device, diff_method="backprop")


def _lightning(job: Workload, precision: str) -> Step:
    """The adjoint method as a vector-Jacobian product: one sweep per sample."""
    if job.noisy:
        raise Unsupported("lightning.qubit has no channels")
    import pennylane as qml

    device = qml.device("lightning.qubit", wires=job.width, c_dtype=getattr(np, _COMPLEX[precision]))
    return _qnode(job, precision, device, diff_method="adjoint", device_vjp=True)


def _compiles_in_minutes(job: Workload, precision: str) -> bool:
    return job.width < 12 or len(job.operations) < 250


def _few_observables(job: Workload, precision: str) -> bool:
    """MindQuantum sweeps once for each observable, so with many it loses wherever Qulacs runs."""
    return len(job.measured) < 8 or precision == "single"


def _wide(job: Workload, precision: str) -> bool:
    """Lightning pays Python's price for each gate of each sample, which only a wide state hides."""
    return job.width >= 14


def _amortises_dispatch(job: Workload, precision: str) -> bool:
    """PennyLane pays Python's price for each gate, which only a large batch of states hides."""
    return job.noisy or job.amplitude_encoded or (job.batch > 16 and job.batch * 2**job.width >= 2**14)


ENGINES = (
    Engine(OURS, qcore_step),
    Engine("tensorcircuit", _tensorcircuit, ("tensorcircuit", "jax"), _compiles_in_minutes),
    Engine("qulacs", _qulacs, ("qulacs",)),
    Engine("mindquantum", _mindquantum, ("mindquantum",), _few_observables),
    Engine("pennylane", _pennylane, ("pennylane",), _amortises_dispatch),
    Engine("lightning", _lightning, ("pennylane", "pennylane_lightning"), _wide),
    Engine("reference", partial(qcore_step, device_name="numpy.reference"), by_default=False),
)

SUITES = (
    Suite("training", "Training steps", lambda seed: workloads.STANDARD, ENGINES),
    Suite("unseen", "Training steps drawn from the seed", workloads.unseen, ENGINES),
)
