import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback

import numpy as np
import pytest

import qcore
from qcore import EnergyModel
from qcore.backend import to_numbers
from qcore.cli import main
from qcore.cloud import retries

loopback = pytest.importorskip("qcore_dwave.loopback")

MODEL = EnergyModel.from_ising([0.5, -0.3, 0.1], {(0, 1): -1.0, (1, 2): 0.7, (0, 2): 0.4})


@pytest.fixture
def cloud(request):
    with loopback.Loopback(**{"seed": 1, "size": 3} | getattr(request, "param", {})) as service:
        yield service


def serving(**options):
    return pytest.mark.parametrize("cloud", [options], indirect=True)


def qpu(**options):
    return qcore.device("dwave.qpu", **{"budget": "seconds=100", "seed": 1, "temperature": 0.1} | options)


def distance(samples):
    found = np.bincount(to_numbers(samples.bits), minlength=8) / len(samples.bits)
    return np.abs(found - MODEL.enumerate().probabilities).sum() / 2


def access_time(cloud):
    return sum(problem.seconds for problem in cloud.problems.values())


@pytest.mark.parametrize(
    "cloud",
    [
        {"temperature": 0.05},
        {"topology": "zephyr", "size": 2, "limits": {"per_group_coupling_range": [-13, 10]}},
    ],
    indirect=True,
)
def test_an_unknown_temperature_is_measured_and_every_probe_is_paid_for(cloud):
    device = qpu(temperature=None)
    samples = device.sample(MODEL, shots=10_000)
    assert distance(samples) < 0.03
    assert device.spent.tasks == len(cloud.problems) > samples.info["problems"]
    assert device.spent.seconds == pytest.approx(access_time(cloud))


@pytest.mark.parametrize(
    ("cloud", "problems"),
    [
        ({"limits": {"num_reads_range": [1, 100]}}, 10),
        ({"limits": {"problem_run_duration_range": [0, 5e4]}}, 4),
    ],
    indirect=["cloud"],
)
def test_reads_are_split_to_the_described_limits(cloud, problems):
    assert qpu().sample(MODEL, shots=1000).info["problems"] == len(cloud.problems) == problems


@serving(limits={"h_range": [-2, 2]})
def test_refusals_and_dry_runs_submit_nothing(cloud):
    with pytest.raises(qcore.BudgetError, match="budget="):
        qpu(budget=None)
    with pytest.raises(qcore.BudgetError, match="seconds"):
        qpu(budget="seconds=0.05").sample(MODEL, shots=1000)
    with pytest.raises(qcore.UnsupportedError, match=r"h_range \[-2, 2\].*beta=0.5;"):
        qpu().sample(EnergyModel([40]))
    with pytest.raises(qcore.QcoreError, match="annealer|circuit"):
        qpu().sample(qcore.GateCircuit(1).h(0))
    with pytest.raises(qcore.DeviceError, match="no QPU that matches.*Other"):
        qpu(solver="Other")
    rehearsal = qpu(dry_run=True)
    rehearsal.sample(MODEL, shots=1000)
    assert not cloud.problems
    qpu().sample(MODEL, shots=1000)
    assert 1 < rehearsal.bill.cost.seconds / access_time(cloud) < 1.2


def test_reverse_anneals_keep_their_starts(cloud):
    wells = EnergyModel.from_ising(np.zeros(6), -np.triu(np.ones((6, 6)), 1))
    starts = np.random.default_rng(0).integers(2, size=(50, 1)).repeat(6, axis=1)
    assert (qpu(gauges=2).minimize(wells, shots=50, initial=starts, reheat=0.1).bits == starts).all()
    assert len(cloud.problems) == 4


def test_faults_change_no_read_and_submit_nothing_twice(cloud, tmp_path):
    expected = qpu(gauges=20, journal=tmp_path / "calm.db").sample(MODEL, shots=200).bits
    cloud.problems.clear()
    for fault in ("throttle", "error", "drop_before", "drop_after"):
        cloud.inject(fault, rate=0.05)
    device = qpu(gauges=20)
    assert (device.sample(MODEL, shots=200).bits == expected).all()
    assert len(cloud.problems) == 20 <= device.spent.tasks
    assert cloud.injected.total() > 5


@pytest.mark.parametrize(
    ("fault", "charged"),
    [("throttle", 1), ("drop_after", 1), ("timeout", 1), ("drop_before", 2), ("error", 2)],
)
def test_a_submission_that_cannot_be_traced_counts_against_the_budget(cloud, caplog, fault, charged):
    device = qpu(request_timeout=1)
    cloud.inject(fault, on="submit", times=1)
    device.sample(MODEL)
    assert (len(cloud.problems), device.spent.tasks) == (1, charged)
    assert ("cannot tell whether" in caplog.text) == (charged == 2)


def test_after_a_failed_problem_only_that_one_is_sent_again(cloud):
    device = qpu(gauges=5)
    cloud.inject("fail", times=1)
    with pytest.raises(qcore.DeviceError, match="could not be programmed"):
        device.sample(MODEL)
    device.sample(MODEL)
    assert sorted(problem.status for problem in cloud.problems.values()) == ["COMPLETED"] * 5 + ["FAILED"]


def test_a_problem_that_is_not_listed_is_not_paid_for_twice(cloud, monkeypatch):
    device = qpu()
    with monkeypatch.context() as patch:
        patch.setattr(retries, "PATIENCE", 0.05)
        patch.setattr(cloud, "_list_problems", lambda **_: [])
        with pytest.raises(qcore.DeviceError, match="does not list"):
            device.sample(MODEL)
    device.sample(MODEL)
    assert len(cloud.problems) == device.spent.tasks == 1


def test_one_services_work_never_passes_for_anothers(cloud):
    def crash():
        with qcore.cloud.command("same"):
            qpu().sample(MODEL)
            raise ZeroDivisionError

    stored = pickle.dumps(qpu())
    with pytest.raises(ZeroDivisionError):
        crash()
    with loopback.Loopback(size=3) as other:
        with pytest.raises(qcore.DeviceError, match="was opened at"):
            pickle.loads(stored).sample(MODEL)
        assert not other.problems
        with qcore.cloud.command("same"):
            qpu().sample(MODEL)
        assert len(other.problems) == 1


def test_a_copy_never_swaps_a_given_token_for_the_usual_one(cloud, monkeypatch):
    token = cloud.environment["DWAVE_API_TOKEN"]
    stored = pickle.dumps(qpu(token=token))
    monkeypatch.setattr("qcore.cloud.secrets._vault", {})  # As in another process.
    os.environ["DWAVE_API_TOKEN"] = "OTHER-0123456789"
    with pytest.raises(qcore.DeviceError, match="no other account"):
        pickle.loads(stored).sample(MODEL)
    os.environ["DWAVE_API_TOKEN"] = token
    pickle.loads(stored).sample(MODEL)
    assert len(cloud.problems) == 1


def test_a_region_is_never_swapped_for_the_default(cloud):
    from qcore_dwave.sapi import Connection

    # Only the list of regions is asked for, and the loopback service has none.
    for name in ("DWAVE_API_ENDPOINT", "DWAVE_LEAP_API_ENDPOINT"):
        del os.environ[name]
    with pytest.raises(qcore.DeviceError, match="regions.*eu-central-1"):
        Connection(region="eu-central-1")


def test_a_configuration_file_may_be_a_path(cloud, tmp_path):
    (file := tmp_path / "dwave.conf").write_text("[defaults]\nsolver = Other\n")
    with pytest.raises(qcore.DeviceError, match="no QPU that matches.*Other"):
        qpu(config_file=file)


def test_faults_can_be_withdrawn(cloud):
    cloud.inject("error")
    cloud.heal()
    cloud.inject("error", times=0)
    qpu().sample(MODEL)
    assert not cloud.injected


def test_another_process_plans_the_same_problems(cloud):
    """The journal replays by fingerprint, so a restart must find the same chains and draw the same gauges."""
    script = """
import numpy as np, qcore
from qcore.backend import EnergyJob
ring, clique = [(i, i + 1) for i in range(29)] + [(0, 29)], np.transpose(np.triu_indices(8, 1))
jobs = [EnergyJob(np.array(e), np.ones((1, 30)), np.ones((1, len(e))), 9) for e in (ring, clique)]
device = qcore.registry.unguarded("dwave.qpu", {"seed": 1, "gauges": 2})
planned = [task.fingerprint for task in device.plan(jobs).tasks]
"""
    exec(script, here := {})
    there = subprocess.run([sys.executable, "-c", f"{script}print(*planned)"], capture_output=True, text=True)
    assert there.stdout.split() == here["planned"], there.stderr
    assert len(set(here["planned"])) == 4


def test_an_offline_solver_opens_and_costs_nothing_until_it_is_back(cloud):
    cloud.online = False
    device = qpu()
    with pytest.raises(qcore.DeviceError, match="offline"):
        device.sample(MODEL)
    assert device.spent.tasks == 0
    cloud.online = True
    assert distance(device.sample(MODEL, shots=5000)) < 0.03


def test_ctrl_c_cancels_queued_problems(cloud):
    device, cloud.queue_seconds = qpu(gauges=3), 20

    def interrupt():
        deadline = time.monotonic() + 10
        while len(cloud.problems) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        device.sample(MODEL)
    signal.signal(signal.SIGINT, previous)
    assert [problem.status for problem in cloud.problems.values()] == ["CANCELLED"] * 3


def test_no_token_is_shown_or_stored(cloud, caplog, monkeypatch, journal):
    caplog.set_level(1, "dwave.cloud")
    monkeypatch.setattr(logging.getLogger("dwave.cloud"), "handlers", [caplog.handler])
    token, wrong = cloud.environment["DWAVE_API_TOKEN"], "WRONG-0123456789"
    device = qpu(token=f"{token}\n")
    samples, stored = device.sample(MODEL), pickle.dumps(device)
    assert pickle.loads(stored).sample(MODEL).bits.shape == samples.bits.shape
    monkeypatch.setenv("DWAVE_API_TOKEN", wrong)
    with pytest.raises(qcore.DeviceError, match="401: Invalid token.*DWAVE_API_TOKEN") as refusal:
        qpu()
    monkeypatch.delenv("DWAVE_API_TOKEN")
    with pytest.raises(qcore.DeviceError, match="No D-Wave API token"):
        qpu()
    files = [path.read_bytes() for path in journal.parent.glob(f"{journal.name}*") if path.is_file()]
    shown = str([stored, files, samples.info, caplog.text, traceback.format_exception(refusal.value)])
    assert files
    assert "X-Auth-Token" in caplog.text
    assert token not in shown
    assert wrong not in shown


@serving(limits={"per_qubit_coupling_range": [-1.5, 1.5]})
def test_the_service_holds_oceans_own_sampler_to_its_limits(cloud):
    from dwave.cloud.exceptions import SolverFailureError
    from dwave.system import DWaveSampler

    with DWaveSampler(config_file=False) as sampler:
        p, q = sampler.edgelist[0]
        assert sampler.sample_ising({p: 1}, {(p, q): -1}, num_reads=9).first.sample == {p: -1, q: -1}
        for h, coupling, parameters, cause in [
            (5, 0, {}, "h_range"),
            (0, 1.1, {}, "extended_j_range"),
            (0, -2, {}, "per_qubit_coupling_range"),
            (0, 0, {"num_reads": 10_001}, "num_reads_range"),
            (0, 0, {"num_reads": 1000, "anneal_schedule": [[0, 0], [2000, 1]]}, "problem_run_duration_range"),
            (0, 0, {"anneal_schedule": [[0, 0], [0.1, 1]]}, "slope"),
            (0, 0, {"initial_state": {p: 1, q: 1}}, "reverse"),
        ]:
            with pytest.raises(SolverFailureError, match=cause):
                sampler.sample_ising({p: h}, {(p, q): coupling}, auto_scale=False, **parameters).resolve()


@serving(seed=None, size=4)
def test_it_conforms(cloud):
    assert command("conform", "dwave.qpu", "--budget", "seconds=600") == 0
    assert cloud.problems


def test_a_small_rbm_completes(cloud, tmp_path):
    options = [
        "--size",
        "2",
        "--hidden",
        "3",
        "--epochs",
        "30",
        "--no-compare",
        "--out",
        str(tmp_path / "run"),
    ]
    assert command("run", "rbm", "--device", "dwave.qpu", "--budget", "seconds=60", *options) == 0
    metrics = json.loads((tmp_path / "run" / "result.json").read_text())["metrics"]
    assert metrics["log_likelihood"] > -4 * np.log(2)
    assert len(cloud.problems) > 30


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code
