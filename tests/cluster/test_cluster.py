import json
import os
import re
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
import torch

import qcore
from qcore.cli import main
from qcore.cloud.records import Records
from qcore.cluster import Clustered, cells, connect, sweep
from random_circuits import random_job, random_observables

pytest.importorskip("distributed")

CIRCUIT, VALUES = random_job(3, 3, 20, 9, channels=0.2, measurements=0.1)
OBSERVABLES = random_observables(3, 3)
MODEL = qcore.EnergyModel.from_ising([0.3, -0.2, 0.1], {(0, 1): -0.7, (1, 2): 0.4})


@pytest.mark.parametrize("name", ["numpy", "numpy.reference"])
def test_exact_values_and_gradients_are_the_devices_own(name):
    found = []
    for device in (qcore.device("numpy"), qcore.device(name, cluster=2)):
        inputs = torch.tensor(VALUES["x"][:3], requires_grad=True)
        weights = torch.tensor(VALUES["w"], requires_grad=True)
        values = {key: value[:3] if value.ndim > 1 else value for key, value in VALUES.items()}
        result = device.expectation(CIRCUIT, OBSERVABLES, values | {"x": inputs, "w": weights})
        result.square().sum().backward()
        found.append(torch.cat([result.detach().ravel(), inputs.grad.ravel(), weights.grad]))
    torch.testing.assert_close(*found)


def draws(device):
    one_row = {key: value[0] if value.ndim > 1 else value for key, value in VALUES.items()}
    return [
        device.sample(CIRCUIT, one_row, shots=3000).bits,
        device.expectation(CIRCUIT, OBSERVABLES, VALUES, shots=4000),
        device.sample(MODEL, shots=3000).bits,
    ]


def test_shots_are_fair_and_do_not_depend_on_how_parts_are_shared_out(monkeypatch):
    def spread():
        return draws(Clustered(qcore.device("numpy", seed=1), workers=2, parts=64))

    first = spread()
    monkeypatch.setattr("qcore.cluster.device._TASKS_PER_WORKER", 5)
    for again, bits in zip(spread(), first):
        np.testing.assert_array_equal(again, bits)
    alone = draws(qcore.device("numpy", seed=2))
    for found, expected in ((first[0], alone[0]), (first[2], alone[2])):
        np.testing.assert_allclose(found.mean(axis=0), expected.mean(axis=0), atol=0.06)
        assert len({found[start : start + 30].tobytes() for start in range(len(found))}) > 2900
    np.testing.assert_allclose(first[1], alone[1], atol=0.25)


def test_a_channel_from_a_notebook_reaches_the_workers():
    class Flip(qcore.noise.BitFlip):
        pass

    circuit = qcore.GateCircuit(1).channel(Flip(0.25), 0)
    np.testing.assert_allclose(qcore.device("numpy", cluster=2).probabilities(circuit), [0.75, 0.25])


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    (script := tmp_path / "script.py").write_text("import qcore\nqcore.device('numpy', cluster=1)\n")
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert 'must stand under `if __name__ == "__main__":`' in ended.stderr


def test_a_budget_counts_all_workers_together():
    device = qcore.device("numpy", cluster=2, budget="shots=1000")
    device.sample(CIRCUIT, VALUES, shots=100)
    with pytest.raises(qcore.QcoreError, match="budget"):
        device.sample(CIRCUIT, VALUES, shots=100)
    with pytest.raises(qcore.InputError, match="outside the cluster"):
        Clustered(qcore.device("numpy", budget="shots=10"))


def test_a_sweep_records_a_failing_cell_and_resumes(tmp_path):
    def run(classes):
        fixed = {"qubits": 4, "layers": 2, "samples": 24, "epochs": 1}
        return sweep("early-exit", {"classes": classes}, seeds=[0], out=tmp_path, workers=2, **fixed)

    first = run(["0,1", "0,=1+1"])
    assert first["accuracy"].notna().tolist() == [True, False]
    assert "=1+1" in first["error"][1]
    written = (tmp_path / first["folder"][0] / "result.json").stat().st_mtime_ns
    assert run(["0,1", "2,3"])["error"].tolist() == ["", ""]
    assert (tmp_path / first["folder"][0] / "result.json").stat().st_mtime_ns == written
    assert pd.read_csv(tmp_path / "sweep.csv")["classes"].tolist() == ["0, 1", "2, 3"]
    assert "image/svg" in (tmp_path / "report.html").read_text()


def test_the_command_prices_a_sweep_and_holds_its_workers_to_one_budget(tmp_path, capsys, journal):
    def call(more):
        tiny = "--set qubits=4 --set layers=2 --set samples=24 --set epochs=1 --set classes=0,1 --shots 5"
        with pytest.raises(SystemExit) as stop:
            main([*f"sweep early-exit {tiny} --seeds 0,1 --workers 2 {more}".split(), "--out", str(out)])
        return stop.value.code, capsys.readouterr().out

    def spent():
        (total,) = Records(journal).named_budgets().values()
        return total.shots

    out = tmp_path / "sweep"
    price = int(re.search(r"([\d,]+) shots", call("--dry-run")[1])[1].replace(",", ""))
    assert not any([out.exists(), journal.exists()])
    cap = price * 3 // 4  # Enough for either cell alone.
    status, printed = call(f"--budget shots={cap}")
    assert status == 1
    assert "would be passed" in printed
    assert price // 2 < spent() <= cap
    assert call(f"--budget shots={3 * price}")[0] == 0
    results = [json.loads(file.read_text()) for file in out.glob("cells/*/result.json")]
    assert len(results) == 2
    assert max(result["spent"]["shots"] for result in results) == spent()
    assert " 0 shots" in call("--dry-run")[1]


def test_a_worker_on_another_disk_spends_nothing(tmp_path, journal):
    with cells.one_budget({"budget": "usd=1,name=grant"}, "sweep") as (options, mark):
        assert (options["budget"].name, options["journal"]) == ("grant", str(journal))
    with pytest.raises(qcore.InputError, match="credential"):
        sweep(
            "early-exit",
            {},
            out=tmp_path / "out",
            scheduler="127.0.0.1:0",
            device_options={"token": "DEV-12345"},
        )
    ended = cells.run_all(
        qcore.runs.run, "early-exit", {tmp_path / "cell": {}}, options, scheduler=None, workers=2, mark=mark
    )
    assert "does not share the journal" in ended[tmp_path / "cell"]


def test_killing_a_worker_changes_no_result():
    def sample():
        return qcore.device("numpy.reference", seed=0, cluster=2).sample(CIRCUIT, VALUES, shots=200).bits

    expected, client = sample(), connect(None, 2)
    victim = min(client.run(os.getpid).values())
    # Both workers are busy when one dies, so that it dies holding parts of the request.
    pauses = client.map(time.sleep, [1, 1], pure=False)
    threading.Timer(0.5, os.kill, [victim, 9]).start()
    np.testing.assert_array_equal(sample(), expected)
    client.gather(pauses)
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize("accepts", [False, True])
def test_an_unreachable_scheduler_is_named(accepts, monkeypatch):
    monkeypatch.setattr("qcore.cluster.connection._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if accepts:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(qcore.DeviceError, match=address):
            qcore.device("numpy", cluster=address)


class Fatal:
    def __reduce__(self):
        return os._exit, (1,)


def test_work_that_kills_its_workers_is_named():
    client, device = connect(None, 2), qcore.device("numpy.reference")
    device.fatal = Fatal()
    client.cluster.scheduler.allowed_failures, usual = 0, client.cluster.scheduler.allowed_failures
    try:
        with pytest.raises(qcore.DeviceError, match="died"):
            Clustered(device, workers=2).probabilities(qcore.GateCircuit(1))
    finally:
        client.cluster.scheduler.allowed_failures = usual
    client.wait_for_workers(2)


def test_a_sweep_refuses_a_second_kind_of_cluster(tmp_path, monkeypatch):
    with pytest.raises(qcore.InputError, match="already run on a cluster"):
        sweep("early-exit", {}, out=tmp_path, device_options={"cluster": 2})
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(qcore.InputError, match="without torchrun"):
        sweep("early-exit", {}, out=tmp_path)


def test_what_a_device_learns_in_one_part_does_not_reach_the_next(monkeypatch):
    def spread(tasks):
        monkeypatch.setattr("qcore.cluster.device._TASKS_PER_WORKER", tasks)
        noisy = qcore.device("numpy.reference", noise=qcore.noise.ReadoutError(0.1), seed=1, shots=100)
        device = Clustered(qcore.mitigation.ReadoutCorrected(noisy), workers=2, parts=4)
        return device.expectation(
            qcore.GateCircuit(1).rx(qcore.Parameter("x"), 0), qcore.Z(0), {"x": [1] * 4}
        )

    np.testing.assert_array_equal(spread(1), spread(2))


def test_a_sweep_runs_anew_on_edited_data_and_keeps_a_data_sets_name(tmp_path):
    from qcore.cluster.sweeps import _lay_out

    def cells(data):
        return dict(_lay_out("early-exit", {"epochs": [1]}, data=data, out=tmp_path / "sweep").cells)

    table = tmp_path / "table.csv"
    table.write_text("a,y\n1,x\n")
    first, of_folder = cells(table), cells(tmp_path)
    (tmp_path / "sweep" / "cells").mkdir(parents=True)
    (tmp_path / "sweep" / "sweep.csv").write_text("its own")
    table.touch()
    assert (cells(table), cells(tmp_path)) == (first, of_folder)
    table.write_text("a,y\n2,x\n")
    assert cells(table) != first
    assert cells(tmp_path) != of_folder
    assert _lay_out("early-exit", {}, data="digits", out=tmp_path / "sweep").fixed == {"data": "digits"}
