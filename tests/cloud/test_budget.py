import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import qcore
from mock_cloud import Mock
from qcore import Budget, BudgetError
from qcore.backend import Bits, Job
from qcore.cloud.rehearsal import Rehearsal

COIN = qcore.GateCircuit(1).h(0)
TURN = qcore.GateCircuit(1).ry(qcore.Parameter("x", 1)[0], 0)


@pytest.mark.parametrize(
    "given",
    [
        "shots=10000,usd=5",
        " Shots = 10,000; USD: $5.00 ",
        "10000 shots, $5",
        "reads=1e4 money=5",
        "shots=10_000,5usd",
        {"shots": 1e4, "usd": "5"},
        {"shots": np.int64(10000), "dollars": 5},
    ],
)
def test_natural_forms(given):
    assert Budget.of(given) == Budget(shots=10000, usd=5) == Budget.of(str(Budget.of(given)))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (5, "names no unit"),
        ("5", "Cannot read"),
        ("usd=1,50", "Cannot read"),
        ("", "caps nothing"),
        ("name=mine", "caps nothing"),
        ("shoots=5", "Did you mean 'shots'"),
        ("shots=-1", "at least 0"),
        ("tasks=1.5", "whole number"),
        ({"usd": float("nan")}, "finite"),
        ("usd=1,money=2", "twice"),
    ],
)
def test_unclear_budgets_are_refused(given, cause):
    with pytest.raises(qcore.InputError, match=cause):
        Budget.of(given)


@pytest.mark.parametrize("name", ["mock", "absent"])
def test_a_paid_device_is_refused_before_any_other_check(service, name):
    with pytest.raises(BudgetError, match="--budget .*budget="):
        qcore.device(name, nonsense=1, shots=-1)


def test_a_bare_remote_submits_nothing(service):
    with pytest.raises(BudgetError, match="only behind a budget"):
        Mock(folder=service.folder).sample(COIN)
    assert not service.billed


def test_a_request_is_refused_whole_and_the_cap_can_be_met_exactly(service):
    device = qcore.device("mock", folder=service.folder, budget="usd=0.3")
    with pytest.raises(BudgetError, match=r"\$0.30 .* needs \$0.40"):
        device.sample(TURN, {"x": np.ones((13, 1))}, shots=5)
    assert not service.billed
    device.sample(TURN, {"x": np.ones((12, 1))}, shots=5)
    assert device.spent == (3, 60, 0, pytest.approx(0.3))


def test_every_way_in_is_guarded():
    device = qcore.device("numpy.reference", budget="tasks=0", noise=qcore.noise.BitFlip(0.1))
    model = qcore.EnergyModel.from_ising([1.0], {})
    job = Job(COIN.snapshot(), Bits((0,)), {}, 1, 6)
    for call in (device.run, device.inner.run, device.execute, lambda _: device.sample(model, shots=6)):
        with pytest.raises(BudgetError):
            call(job)


def test_a_budget_changes_no_result():
    plain, capped = (qcore.device("numpy.reference", seed=1, budget=b) for b in (None, "tasks=1"))
    assert (plain.sample(COIN).bits == capped.sample(COIN).bits).all()


def test_a_cap_that_cannot_hold_is_refused(service):
    with pytest.raises(BudgetError, match="cannot tell .* seconds"):
        qcore.device("mock", folder=service.folder, budget="seconds=5").sample(COIN)


def test_shots_do_not_cap_a_paid_device_that_is_exact():
    device = qcore.device("numpy.reference")
    device.capabilities = replace(device.capabilities, paid=True)
    with pytest.raises(BudgetError, match="take no shots"):
        qcore.cloud.Budgeted(device, "shots=100", journal=False).probabilities(COIN)


def test_a_simulator_is_charged_by_the_clock():
    device = qcore.device("numpy.reference", budget="seconds=1e-6")
    device.sample(COIN)
    with pytest.raises(BudgetError, match="seconds"):
        device.sample(COIN)


def test_tasks_stop_when_real_prices_pass_the_cap(service):
    service.set(price=2)
    with pytest.raises(BudgetError):
        qcore.device("mock", folder=service.folder, budget="usd=1").sample(
            TURN, {"x": np.ones((40, 1))}, shots=1
        )
    assert len(service.billed) == 1


@pytest.mark.parametrize("cap", [0.6, 0.9, 1.3])
def test_tasks_in_flight_leave_room_to_cost_more_than_their_estimates(service, cap):
    service.set(price=0.4, latency=0.01)
    device = qcore.device("mock", folder=service.folder, budget={"usd": cap})
    with pytest.raises(BudgetError):
        device.sample(TURN, {"x": np.ones((24, 1))}, shots=1)
    assert 0 < 0.4 * len(service.billed) <= cap


def test_no_time_is_no_time():
    with pytest.raises(BudgetError, match="0 seconds"):
        qcore.device("numpy.reference", budget="seconds=0").sample(COIN)


def test_a_paid_device_is_not_charged_by_the_clock():
    device = qcore.device("numpy.reference")
    device.capabilities = replace(device.capabilities, paid=True)
    with pytest.raises(BudgetError, match="cannot tell .* seconds"):
        qcore.cloud.Budgeted(device, "seconds=100", journal=False).sample(COIN)


@pytest.mark.parametrize("readout", ["state", "probabilities"])
def test_shots_that_the_core_draws_are_charged(readout):
    exact = qcore.device("numpy.reference", shots=10)
    exact.capabilities = replace(exact.capabilities, readouts={readout})
    capped, rehearsal = qcore.cloud.Budgeted(exact, "shots=60"), Rehearsal(exact)
    for device in (capped, rehearsal):
        device.expectation(TURN, [qcore.Z(0), qcore.X(0)], {"x": [[0.0], [1.0]]})
        device.probabilities(COIN)
        device.sample(COIN)
    assert capped.spent.shots == rehearsal.bill.cost.shots == 60
    with pytest.raises(BudgetError, match="60 shots"):
        capped.sample(COIN)


def open_and_spend(folder, budget):
    return spend(qcore.device("mock", folder=folder, budget=budget))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_pools_workers_cannot_each_spend_the_cap(service):
    with qcore.cloud.command("pool"), ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        with pytest.raises(BudgetError, match="Name the budget"):
            pool.submit(open_and_spend, service.folder, "tasks=2").result()
        list(pool.map(open_and_spend, [service.folder] * 4, ["tasks=2,name=pool"] * 4))
    assert len(service.billed) == 2


def spend(device):
    try:
        return device.sample(COIN, shots=64).bits.tobytes()
    except BudgetError:
        return None


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", ["mock", "numpy.reference"])
def test_the_cap_holds_across_threads_copies_and_processes(service, name):
    device = qcore.device(
        name, seed=0, budget="tasks=25", **({"folder": service.folder} if name == "mock" else {})
    )
    copies = [device, device, copy.copy(device), copy.deepcopy(device), pickle.loads(pickle.dumps(device))]
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes,
        ThreadPoolExecutor(5) as threads,
    ):
        elsewhere = processes.map(spend, [device] * 20)
        shots = [bits for bits in [*threads.map(spend, copies * 4), *elsewhere] if bits]
    assert len(shots) == device.spent.tasks == 25
    if name == "mock":
        assert len(set(shots)) == len(service.billed) == 25


def test_a_copy_without_its_journal_spends_nothing(journal):
    saved = pickle.dumps(qcore.device("numpy.reference", budget="tasks=5"))
    journal.unlink()
    with pytest.raises(qcore.JournalError):
        pickle.loads(saved).sample(COIN)


def test_what_counts_as_the_same_budget(service):
    def start(budget):
        with qcore.cloud.command("same"):
            for _ in range(2):
                qcore.device("mock", folder=service.folder, budget=budget).sample(COIN, shots=1)

    for _ in range(2):
        with pytest.raises(BudgetError, match="1 task spent"):
            start("tasks=1")
    start("tasks=2")
    assert len(service.billed) == 2
    start("tasks=2")
    start("tasks=3,name=grant")
    assert len(service.billed) == 6
    with pytest.raises(BudgetError, match="'grant' of 3 tasks"):
        start("tasks=3,name=grant")
    assert len(service.billed) == 7


def test_a_decimal_comma_is_not_read_as_thousands():
    with pytest.raises(qcore.InputError, match="Cannot read '500'"):
        qcore.Budget.of("usd=0,500")


def test_the_processes_of_a_launch_share_a_budget_but_no_command(service, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    digests = set()
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        with pytest.raises(qcore.BudgetError, match="Name the budget"):
            qcore.device("mock", folder=service.folder, budget="tasks=2")
        device = qcore.device("mock", folder=service.folder, budget="tasks=2,name=team")
        device.sample(qcore.GateCircuit(1).h(0), shots=1)
        digests.add(qcore.cloud.sessions.Command("same").digest)
    assert device.spent.tasks == len(digests) == 2


@pytest.mark.parametrize("name", ["numpy", "numpy.reference"])
def test_estimates_on_a_simulator_are_charged_their_shots(name):
    capped = qcore.device(name, shots=40, budget="shots=120")
    rehearsal = qcore.device(name, shots=40, dry_run=True)
    for device in (capped, rehearsal):
        assert device.expectation(TURN, qcore.Z(0), {"x": [[0.0], [np.pi]]}).tolist() == [1, -1]
        device.probabilities(COIN)
    assert capped.spent.shots == rehearsal.bill.cost.shots == 120
    with pytest.raises(BudgetError, match="120 shots"):
        capped.probabilities(COIN)
