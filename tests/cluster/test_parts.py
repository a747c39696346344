import pytest

import qcore
from qcore.cluster.parts import cut
from qcore.devices.job import Bits, Job


def shots_of_parts(circuit, shots, most=None):
    job = Job(circuit.snapshot(), Bits((0,)), {}, shots=shots)
    return [part.shots for part in cut(job, most)[0]]


def noisy(width):
    circuit = qcore.GateCircuit(width)
    for qubit in range(width):
        circuit.h(qubit).channel(qcore.noise.Depolarizing(0.1), qubit)
    return circuit


def test_shots_are_cut_only_where_each_is_a_simulation():
    measured = qcore.GateCircuit(20).h(0)
    for qubit in range(20):
        measured.measure(qubit)
    assert shots_of_parts(measured, 1000) == shots_of_parts(measured, 1000, most=8) == [1000]
    assert shots_of_parts(noisy(4), 1000) == [1000]
    assert shots_of_parts(noisy(4), 1000, most=4) == [250] * 4
    assert shots_of_parts(noisy(16), 2048) == [32] * 64


@pytest.mark.parametrize(
    ("width", "rows", "most", "count"),
    [(10, 1, None, 1), (10, 480, None, 16), (10, 10**5, None, 64), (20, 16, None, 16), (10, 480, 200, 200)],
)
def test_narrow_rows_share_a_part_and_wide_ones_do_not(width, rows, most, count):
    parts = cut(Job(qcore.GateCircuit(width).snapshot(), Bits((0,)), {}, rows), most)
    assert (len(parts), sum(part.rows for (part,) in parts)) == (count, rows)
