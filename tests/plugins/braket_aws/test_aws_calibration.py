import json

import numpy as np
import pytest

import qcore
from qcore.noise import ReadoutError

qcore_braket = pytest.importorskip("qcore_braket")


def test_the_emulator_predicts_what_the_noisy_qpu_gives(cloud, open_aws):
    cloud.seed, circuit = 1, qcore.GateCircuit(3).h(0)
    for _ in range(3):
        circuit.cx(0, 1).cx(1, 2).cx(0, 2).ry(0.3, 1)
    twin = qcore_braket.calibration(machine="Lattice").emulator(qcore.device("numpy.reference"))
    assert not cloud.tasks
    measured = open_aws("Lattice").probabilities(circuit, shots=40_000)
    assert abs(measured - twin.probabilities(circuit)).max() < 0.008
    assert abs(measured - qcore.device("numpy.reference").probabilities(circuit)).max() > 0.05


def test_saved_properties_give_the_same_record(cloud):
    from braket.aws import AwsDevice

    lattice = cloud.devices["Lattice"]
    record = qcore_braket.calibration(machine="Lattice")
    for saved in (lattice.properties, json.dumps(lattice.properties), AwsDevice(lattice.arn).properties):
        assert qcore_braket.calibration(saved) == record
    assert record.qubits[7] == (4e-5, 2e-5, ReadoutError(*lattice.misreads[7]))
    assert record.gates[5, 7] == pytest.approx((lattice.gate_errors[frozenset({5, 7})], 0))
    assert qcore_braket.calibration(lattice.properties, durations=(2e-8, 4e-8)).gates[5, 7].duration == 4e-8


def test_figures_for_a_whole_ion_trap_apply_to_each_qubit(cloud):
    from braket.device_schema.standardized_gate_model_qpu_device_properties_v3 import (
        StandardizedGateModelQpuDeviceProperties as Schema,
    )

    fidelities = {"readoutFidelity": 0.99, "singleQubitFidelity": 0.9998, "twoQubitGateFidelity": 0.996}
    data = Schema(
        T1={"value": 1, "unit": "s"},
        T2={"value": 3000, "unit": "ms"},
        twoQubitGateDuration={"value": 970, "unit": "us"},
        **{name: [{"fidelity": value, "unit": "fraction"}] for name, value in fidelities.items()},
    )
    record = qcore_braket.calibration(
        cloud.devices["Ions"].properties | {"standardized": json.loads(data.json())}
    )
    np.testing.assert_allclose([*record.gates[0, 10], *record.gates[3,]], [0.004, 970e-6, 0.0002, 0])
    assert record.qubits[10][:2] == (1, 2)
    own = {str(qubit): {"oneQubitFidelity": [{"fidelity": 0.999, "unit": "fraction"}]} for qubit in range(11)}
    data = json.loads(Schema(**data.dict() | {"oneQubitProperties": own}).json())
    record = qcore_braket.calibration(cloud.devices["Ions"].properties | {"standardized": data})
    assert record.gates[3,].error == pytest.approx(0.001)


def test_only_native_gates_on_coupled_pairs_count(cloud):
    properties = cloud.devices["Lattice"].properties
    properties["paradigm"]["nativeGateSet"] = ["rx", "rz", "iswap"]
    figures = [{"gateName": "Two_Qubit_Clifford", "fidelity": 0.9}, {"gateName": "ISWAP", "fidelity": 0.99}]
    for pair in ("1-2", "1-3"):
        properties["standardized"]["twoQubitProperties"][pair] = {"twoQubitGateFidelity": figures}
    record = qcore_braket.calibration(properties)
    assert record.gates[1, 2].error == pytest.approx(0.01)
    assert (1, 3) not in record.gates
    assert record.native_gates == {"rx", "ry", "rz", "cz"}


@pytest.mark.parametrize("options", [{"machine": "SV1"}, {"properties": "{"}, {"properties": "[]"}, {}])
def test_what_has_no_calibration_is_refused(cloud, options):
    with pytest.raises(qcore.InputError):
        qcore_braket.calibration(**options)
