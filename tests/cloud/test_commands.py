import json
from pathlib import Path

import pytest

from qcore.cli import main
from qcore.cloud import retries

MOCK = "--device mock --option folder=service"
TOKEN = "DEV-fedcba9876543210"


@pytest.fixture
def qcore(capsys, service):
    Path("coin.qasm").write_text('OPENQASM 3; include "stdgates.inc"; qubit q; h q;')

    def call(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def coins(monkeypatch):
    """An algorithm that makes three requests."""
    from dataclasses import make_dataclass

    import qcore
    from qcore.runs import Outcome

    def run(options, context):
        heads = [context.device.sample(qcore.GateCircuit(1).h(0), shots=10).bits.sum() for _ in range(3)]
        return Outcome({"heads": heads})

    options = make_dataclass("Options", [], frozen=True)
    algorithm = qcore.Algorithm("coins", "Tosses coins.", options, run="mock_cloud:coins")
    monkeypatch.setattr("mock_cloud.coins", run, raising=False)
    monkeypatch.setattr("qcore.registry.algorithm", lambda _: algorithm)
    return f"run coins {MOCK} --out out"


@pytest.mark.parametrize(
    "line",
    [
        "sample missing.qasm --device absent",
        "run early-exit --device absent --epochs x",
        "conform absent",
        "sweep early-exit --device absent --vary nonsense --seeds x",
        "sweep early-exit --set nonsense --vary device=numpy,absent",
    ],
)
def test_the_missing_budget_comes_first(qcore, line):
    status, _, error = qcore(f"{line} --option nonsense")
    assert status == 1
    assert "--budget" in error
    assert not Path("runs").exists()


def test_a_dry_run_prices_the_real_one(qcore, service, coins, journal):
    assert "3 tasks, 30 shots, $0.30" in qcore(f"{coins} --dry-run")[1]
    assert "does not fit" in qcore(f"{coins} --dry-run --budget usd=0.2")[1]
    assert json.loads(qcore(f"sample coin.qasm {MOCK} --dry-run --json")[1])["shots"] == 1000
    assert not any([service.billed, journal.exists(), Path("out").exists()])


def test_a_run_goes_on_when_its_cap_is_raised_and_keeps_no_token(qcore, service, coins, journal):
    line = f"{coins} --option token={TOKEN}"
    status, _, error = qcore(f"{line} --budget tasks=2")
    assert (status, error.count("\n"), len(service.billed)) == (1, 1, 2)
    assert qcore(f"{line} --budget tasks=3")[0] == 0
    result = json.loads(Path("out/result.json").read_text())
    assert (result["spent"]["tasks"], len(service.billed)) == (3, 3)
    assert not any(TOKEN.encode() in file.read_bytes() for file in [journal, *Path("out").iterdir()])
    assert TOKEN not in qcore(f"{coins} --budget tasks=1 --option token:{TOKEN}")[2]


def test_conform_passes_or_stops_at_a_spent_budget(qcore):
    line = "conform mock --option folder=service --only shots/*"
    status, out, error = qcore(f"{line} --budget tasks=1")
    assert (status, out) == (1, "")
    assert error.startswith("Error: The budget of 1 task")
    assert qcore(f"{line} --budget tasks=1000")[0] == 0


def test_jobs_are_listed_shown_cancelled_and_pruned(qcore, service, monkeypatch, journal):
    assert "No jobs" in qcore("jobs")[2]
    assert not journal.exists()
    line = f"sample coin.qasm {MOCK} --budget tasks=5,name=lab --shots 7"
    qcore(line)
    with monkeypatch.context() as patch:
        patch.setattr(retries, "PATIENCE", 0)
        patch.setattr("mock_cloud.Mock.poll", lambda *_: 1 / 0)
        assert qcore(line)[0] == 1
    assert [job["state"] for job in json.loads(qcore("jobs --json")[1])] == ["done", "submitted"]
    assert "'lab' has spent 2 tasks" in qcore("jobs list")[2]
    assert len(json.loads(qcore("jobs show 1 --json")[1])["result"]["bits"][0]) == 7
    assert "no job 9" in qcore("jobs show 9")[2]
    assert qcore("jobs cancel 1")[:2] == (1, "Job 1: it is done, so there is nothing to cancel.\n")
    assert qcore("jobs cancel --all")[:2] == (0, "Job 2: cancelled.\n")
    assert len(service.cancelled) == 1
    assert "deleted: 1" in qcore("jobs prune")[1]
    assert qcore("jobs abandon 2")[0] == 0
    assert "deleted: 1" in qcore("jobs prune")[1]


def test_a_run_from_python_takes_a_budget(service, coins):
    from qcore import BudgetError, runs

    place = {"device": "mock", "device_options": {"folder": "service"}}
    with pytest.raises(BudgetError, match="opens only with a budget"):
        runs.run("coins", seed=-1, **place)
    assert runs.run("coins", budget="tasks=3", **place).result["spent"]["tasks"] == 3
