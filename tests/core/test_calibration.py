import math

import numpy as np
import pytest
import torch

import qcore
from qcore.noise import Calibration, GateCalibration, QubitCalibration, ReadoutError

QUBITS = {
    2: QubitCalibration(50e-6, 30e-6, ReadoutError(0.01, 0.04)),
    5: QubitCalibration(40e-6, 70e-6),
    9: QubitCalibration(60e-6, 20e-6, ReadoutError(0.02)),
}
GATES = {(qubit,): GateCalibration(0.002, 30e-9) for qubit in QUBITS}
GATES |= {(5, 2): GateCalibration(0.02, 300e-9), (5, 9): GateCalibration(0.03, 200e-9)}
LINE = Calibration(QUBITS, GATES)


def reference(**options):
    return qcore.device("numpy.reference", **options)


@pytest.mark.parametrize(("on", "error"), [((5,), 0.002), ((2, 5), 0.02), ((9, 5), 0.03)])
def test_a_gate_has_its_measured_infidelity_relaxation_included(on, error):
    size = len(on)
    gate = qcore.GateCircuit(1).x(0) if size == 1 else qcore.GateCircuit(2).cz(0, 1)
    bare = Calibration({qubit: each._replace(readout=None) for qubit, each in QUBITS.items()}, GATES)
    # Half of each Bell pair goes through the gate, and the overlap with the ideal is the process fidelity.
    pairs = qcore.GateCircuit(2 * size)
    for qubit in range(size):
        pairs.h(qubit).cx(qubit, size + qubit)
    ideal = reference().state(qcore.GateCircuit(2 * size).append(*pairs, *gate))
    mixed = reference().density_matrix(pairs.append(*bare.noise_model(on).apply(gate)))
    fidelity = (ideal.conj() @ mixed @ ideal).real
    assert (1 - fidelity) * 2**size / (2**size + 1) == pytest.approx(error)


def test_a_qubit_relaxes_while_it_waits_for_the_others():
    slow = Calibration(
        {0: QubitCalibration(1.0, 1.0), 1: QubitCalibration()},
        dict.fromkeys([(0,), (1,)], GateCalibration(0, 0.1)),
    )
    circuit = qcore.GateCircuit(2).x(0).rz(1, 1).x(1).x(1).x(1)
    assert reference(noise=slow.noise_model()).probabilities(circuit, qubits=[0])[1] == pytest.approx(
        math.exp(-0.3)
    )


def test_a_condition_waits_for_its_measurement():
    slow = Calibration(
        {0: QubitCalibration(), 1: QubitCalibration(1.0, 1.0)},
        dict.fromkeys([(0,), (1,)], GateCalibration(0, 0.1)),
    )
    circuit = qcore.GateCircuit(2).x(0).x(0).x(0).measure(0, "m")
    with circuit.when("m"):
        circuit.x(1)
    excited = reference(noise=slow.noise_model()).probabilities(circuit, qubits=[1])[1]
    assert excited == pytest.approx(math.exp(-0.1))


def test_the_emulators_fisher_matrix_is_that_of_its_mixed_state():
    lone = Calibration({0: QubitCalibration()}, {(0,): GateCalibration(0.05)})
    circuit = qcore.GateCircuit(1).ry(qcore.Parameter("w"), 0)
    assert qcore.diagnostics.fisher(circuit, {"w": 0.3}, lone.emulator(reference())) == pytest.approx(0.9**2)


def test_readout_errors_follow_the_layout_and_further_noise_can_be_added():
    model, idle = LINE.noise_model([5, 2]), qcore.GateCircuit(2).z(0)
    np.testing.assert_allclose(reference(noise=model).probabilities(idle), [0.99, 0.01, 0, 0])
    model.add(qcore.noise.BitFlip(1), "z")
    np.testing.assert_allclose(reference(noise=model).probabilities(idle), [0, 0, 0.99, 0.01])


@pytest.mark.parametrize(
    "circuit",
    [
        qcore.GateCircuit(3).cx(0, 2),
        qcore.GateCircuit(3).ccx(0, 1, 2),
        qcore.GateCircuit(4).x(3),
        qcore.GateCircuit(1).prepare([0.6, 0.8]),
    ],
)
def test_no_gate_goes_without_noise(circuit):
    with pytest.raises(qcore.QcoreError, match="no gate on|only 3"):
        reference(noise=LINE.noise_model()).probabilities(circuit)


@pytest.mark.parametrize("simulator", ["numpy", "numpy.reference"])
def test_the_emulator_runs_and_differentiates_any_circuit(simulator):
    x, a = qcore.Parameter("x"), qcore.Parameter("a", 2)
    circuit = qcore.GateCircuit(3).prepare(a, [1]).ry(x, 0).ccx(0, 1, 2).crx(x, 2, 0)
    twin, loaded = LINE.emulator(qcore.device(simulator, seed=1)), {"a": [0.6, 0.8]}

    def mean(device, angle, **options):
        return device.expectation(circuit, qcore.Z(2), {"x": angle, **loaded}, **options)

    assert 0.02 < abs(mean(twin, 0.4) - mean(reference(), 0.4)) < 0.6
    assert mean(twin, 0.4, shots=20_000) == pytest.approx(mean(twin, 0.4), abs=0.03)
    angle = torch.tensor(0.4, dtype=torch.float64, requires_grad=True)
    mean(twin, angle).backward()
    assert angle.grad.item() == pytest.approx((mean(twin, 0.4001) - mean(twin, 0.3999)) / 0.0002, abs=1e-6)


def test_a_perfect_machine_changes_nothing():
    perfect = Calibration(dict.fromkeys(QUBITS, QubitCalibration()), dict.fromkeys(GATES, GateCalibration(0)))
    circuit = qcore.GateCircuit(3).h(0).cx(0, 2).ry(1, 1).cx(1, 0).measure(2).crx(1, 2, 1)
    np.testing.assert_allclose(
        perfect.emulator(reference()).probabilities(circuit), reference().probabilities(circuit), atol=1e-12
    )


@pytest.mark.parametrize(
    ("qubits", "gates", "message"),
    [
        ({2: QubitCalibration(1, 3)}, {(2,): GateCalibration(0)}, "t2"),
        (QUBITS, {}, "no gate calibration"),
        (QUBITS, GATES | {(2, 3): GateCalibration(0)}, "listed qubits"),
        (QUBITS, GATES | {(2,): GateCalibration(99.0)}, "error of the gate"),
        (QUBITS, GATES | {(2,): GateCalibration(0, -1)}, "cannot last"),
        (QUBITS, GATES | {(2, 5): GateCalibration(0.5)}, "other order"),
    ],
)
def test_impossible_records_are_refused(qubits, gates, message):
    with pytest.raises(qcore.InputError, match=message):
        Calibration(qubits, gates)
