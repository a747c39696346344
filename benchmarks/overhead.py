"""What qcore costs on top of an SDK: one batch through a device, and by each direct use of the same SDK."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Engine, Step, Suite, Unsupported, difference, fastest

NOISE = 0.01
MODULES = {"cirq": "qcore_cirq", "qsim": "qcore_cirq", "braket.local": "qcore_braket"}
SIZES: dict[str, dict[str, Any]] = {
    "small": {"width": 4, "layers": 2, "rows": 32},
    "large": {"width": 18, "layers": 4, "rows": 2},
    "shots": {"width": 6, "layers": 2, "rows": 16, "shots": 1000},
    "noisy": {"width": 6, "layers": 2, "rows": 8, "is_noisy": True},
}


@dataclass(frozen=True)
class Batch:
    """Each qubit's ⟨Z⟩ after layers of RY, RZ and a chain of CNOTs. The first RYs differ between rows."""

    device: str
    width: int
    layers: int
    rows: int
    shots: int = 0
    is_noisy: bool = False

    @cached_property
    def inputs(self) -> np.ndarray:
        return np.random.default_rng(0).normal(size=(self.rows, self.width))

    @cached_property
    def weights(self) -> list[Any]:
        return np.random.default_rng(1).normal(size=(self.layers, self.width, 2)).tolist()

    def gates(
        self, inputs: Any, layers: Any = None
    ) -> Iterator[tuple[str, tuple[Any, ...], tuple[int, ...]]]:
        """(name, angles, qubits) for each gate and channel."""
        for layer, weights in enumerate(self.weights if layers is None else layers):
            for qubit, (tilt, turn) in enumerate(weights):
                yield "ry", (tilt if layer else inputs[qubit],), (qubit,)
                yield "rz", (turn,), (qubit,)
            for qubit in range(self.width - 1):
                yield "cx", (), (qubit, qubit + 1)
                if self.is_noisy:
                    yield "noise", (NOISE,), (qubit + 1,)

    def answer(self, means: Any) -> dict[str, np.ndarray]:
        return {"sampled" if self.shots else "exact": np.real(means)}

    def __str__(self) -> str:
        extras = [f"{self.shots:,} shots"] * bool(self.shots) + ["depolarising"] * self.is_noisy
        return ", ".join([f"{self.width} qubits", f"{self.layers} layers", f"batch {self.rows}", *extras])


def _means(bits: Any) -> np.ndarray:
    return 1 - 2 * np.mean(bits, axis=-2)


def _qcore(job: Batch, precision: str) -> Step:
    import qcore

    device, circuit = qcore.device(job.device, seed=0), qcore.GateCircuit(job.width)
    x, w = qcore.Parameter("x", job.width), qcore.Parameter("w", np.shape(job.weights))
    for name, angles, qubits in job.gates(x, w):
        if name == "noise":
            circuit.channel(qcore.noise.Depolarizing(*angles), *qubits)
        else:
            getattr(circuit, name)(*angles, *qubits)
    observables = [qcore.Z(qubit) for qubit in range(job.width)]
    values = {"x": job.inputs, "w": np.array(job.weights)}
    if job.shots:
        return lambda: job.answer(_means(device.sample(circuit, values, shots=job.shots).bits))
    return lambda: job.answer(device.expectation(circuit, observables, values))


def _cirq(job: Batch, sweeps: bool, fusion: int = 2) -> Step:
    import cirq
    import qsimcirq
    import sympy

    simulator: Any
    if job.device == "qsim":
        simulator = qsimcirq.QSimSimulator(qsimcirq.QSimOptions(fusion), seed=0)
    else:
        simulator = (cirq.DensityMatrixSimulator if job.is_noisy else cirq.Simulator)(dtype=np.complex128)
    lines = cirq.LineQubit.range(job.width)
    makers: dict[str, Any] = {"ry": cirq.ry, "rz": cirq.rz, "cx": lambda: cirq.CNOT, "noise": cirq.depolarize}
    observables, symbols = [cirq.Z(line) for line in lines], sympy.symbols(f"x:{job.width}")

    def build(inputs: Any) -> Any:
        steps = [makers[name](*angles)(*(lines[q] for q in on)) for name, angles, on in job.gates(inputs)]
        return cirq.Circuit(steps, [cirq.measure(*lines, key="m")] * bool(job.shots))

    def run(circuit: Any, points: Any) -> Any:
        if job.shots:
            return [
                _means(each.measurements["m"]) for each in simulator.run_sweep(circuit, points, job.shots)
            ]
        return simulator.simulate_expectation_values_sweep(circuit, observables, points)

    if not sweeps:
        return lambda: job.answer([run(build(row), None)[0] for row in job.inputs.tolist()])
    symbolic = build(symbols)
    return lambda: job.answer(run(symbolic, [dict(zip(symbols, row)) for row in job.inputs.tolist()]))


def _braket(job: Batch, sweeps: bool) -> Step:
    from braket.circuits import Circuit, FreeParameter, observables
    from braket.devices import LocalSimulator

    simulator = LocalSimulator("braket_dm" if job.is_noisy else "braket_sv")
    names = [f"p{qubit}" for qubit in range(job.width)]

    def build(inputs: Any) -> Any:
        circuit = Circuit()
        for name, angles, qubits in job.gates(inputs):
            getattr(circuit, {"cx": "cnot", "noise": "depolarizing"}.get(name, name))(*qubits, *angles)
        for qubit in range(job.width):
            circuit.expectation(observables.Z(), qubit)
        return circuit

    def run(circuit: Any, inputs: dict[str, float]) -> Any:
        return simulator.run(circuit, shots=job.shots, inputs=inputs).result().values

    if not sweeps:
        return lambda: job.answer([run(build(row), {}) for row in job.inputs.tolist()])
    symbolic = build([FreeParameter(name) for name in names])
    return lambda: job.answer([run(symbolic, dict(zip(names, row))) for row in job.inputs.tolist()])


def _best_fusion(build: Callable[[int], Step]) -> Step:
    steps = [build(size) for size in (2, 3, 4)]
    return steps[fastest(steps)]


def _public(job: Batch, precision: str, sweeps: bool) -> Step:
    if job.device == "qsim":
        return _best_fusion(partial(_cirq, job, sweeps))
    return (_braket if job.device == "braket.local" else _cirq)(job, sweeps)


def _qsim_inner(job: Batch, fusion: int) -> Step:
    from qsimcirq import QSimOptions, qsim

    options = QSimOptions(fusion).as_dict() | {"s": 0}
    kinds = {"ry": qsim.kYPowGate, "rz": qsim.kZPowGate, "cx": qsim.kCX}
    places, sums = np.arange(job.width)[::-1], []
    for place in places:
        string = qsim.OpString()
        string.weight = 1
        qsim.add_gate_to_opstring(qsim.kZ, [place], string)
        sums.append(([string], 1))

    def run(inputs: list[float]) -> Any:
        circuit = qsim.Circuit()
        circuit.num_qubits = job.width
        for time, (name, angles, qubits) in enumerate(job.gates(inputs)):
            settings = {"exponent": angles[0] / np.pi, "global_shift": -0.5} if angles else {}
            qsim.add_gate(kinds[name], time, [job.width - 1 - q for q in qubits], settings, circuit)
        if job.shots:
            return _means(
                np.array(qsim.qsim_sample_final(options | {"c": circuit}, job.shots))[:, None] >> places & 1
            )
        return qsim.qsim_simulate_expectation_values(options | {"c": circuit}, sums, 0)

    return lambda: job.answer([run(row) for row in job.inputs.tolist()])


def _braket_inner(job: Batch) -> Step:
    from braket import default_simulator as sdk

    gates, places = sdk.gate_operations, np.arange(job.width)[::-1]
    makers = {"ry": gates.RotY, "rz": gates.RotZ, "cx": gates.CX, "noise": sdk.noise_operations.Depolarizing}

    def run(inputs: list[float]) -> Any:
        if job.is_noisy:
            simulation = sdk.DensityMatrixSimulation(job.width, job.shots)
        else:
            simulation = sdk.StateVectorSimulation(job.width, job.shots, 1)
        simulation.evolve([makers[name](qubits, *angles) for name, angles, qubits in job.gates(inputs)])
        if job.shots:
            return _means(simulation.retrieve_samples()[:, None] >> places & 1)
        return [simulation.expectation(sdk.observables.PauliZ([qubit])) for qubit in range(job.width)]

    return lambda: job.answer([run(row) for row in job.inputs.tolist()])


def _inner(job: Batch, precision: str) -> Step:
    """The layer beneath the SDK's documented interface, which skips its translation."""
    if job.device == "cirq":
        raise Unsupported("Cirq has no layer beneath its simulators")
    return _best_fusion(partial(_qsim_inner, job)) if job.device == "qsim" else _braket_inner(job)


def _jobs(seed: int) -> dict[str, Any]:
    return {
        f"{device.removesuffix('.local')}-{size}": partial(Batch, device, **settings)
        for device, module in MODULES.items()
        for size, settings in SIZES.items()
        # qsim by itself has no exact answer under noise.
        if find_spec(module) and (device, size) != ("qsim", "noisy")
    }


def _agree(first: Mapping[str, Any], second: Mapping[str, Any], precision: str) -> bool:
    """To qsim's single precision, or to five deviations of the gap between two means of 1,000 shots."""
    return difference(first, second) <= (5 * np.sqrt(2 / 1000) if "sampled" in first else 1e-5)


ENGINES = [
    Engine(OURS, _qcore),
    Engine("sweep", partial(_public, sweeps=True)),
    Engine("rebuilt", partial(_public, sweeps=False)),
    Engine("inner", _inner),
]
SUITES = (Suite("overhead", "A batch through qcore, and directly on its SDK", _jobs, ENGINES, _agree),)
