import json
import re

import numpy as np
import pytest

import qcore
from conformance.backends import Exact, ShotsOnly
from conformance.faults import BROKEN
from qcore import conformance, registry
from qcore.backend import Capabilities, Registration, hookimpl
from qcore.circuits import matrices
from qcore.cli import main
from qcore.conformance import questions, statistics


def declaring(base=Exact, **capabilities):
    return type("Declaring", (base,), {"capabilities": Capabilities(**capabilities)})


def failure_of(name):
    backend, case = BROKEN[name]
    (outcome,) = conformance.check(backend, only=case).outcomes
    assert outcome.status == "failed"
    return outcome.detail


@conformance.parametrize("numpy.reference")
def test_the_reference_conforms(case):
    case()


@pytest.mark.parametrize("options", [{}, {"precision": "single"}], ids=str)
def test_the_engine_conforms(options):
    report = conformance.check("numpy", **options)
    assert {outcome.status for outcome in report.outcomes} == {"passed"}, str(report)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_backend_is_caught_with_expected_and_actual_values(name):
    assert re.search(r"^expected: .*^actual: ", failure_of(name), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("backend", [Exact, ShotsOnly])
def test_no_false_alarm_over_100_seeds(backend):
    assert [str(report) for seed in range(100) if not (report := conformance.check(backend, seed=seed))] == []


@pytest.mark.parametrize(
    "capabilities",
    [
        {"readouts": {"probabilities"}},
        {"readouts": {"expectations"}, "max_qubits": 3},
        {"readouts": {"density"}, "features": {"noise"}, "max_qubits": 4},
        {"gates": {"x", "cx", "ccx"}},
        {"gates": {"h", "s", "cz"}},
        {"max_qubits": 1},
        {
            "gates": {"rz", "sx", "cz"},
            "coupling": [(1, 2), (2, 4), (4, 5)],
            "min_shots": 10,
            "max_shots": 500,
        },
        {"max_batch": 1, "max_total_shots": 2500, "seeded": False},
    ],
    ids="-".join,
)
def test_a_right_backend_passes_whatever_it_declares(capabilities):
    report = conformance.check(declaring(**capabilities))
    assert report.passed, str(report)


def test_hardware_gets_few_circuits():
    rows = []

    class Counted(declaring(seeded=False)):
        def run(self, job):
            rows.append(job.rows)
            return super().run(job)

    assert conformance.check(Counted).passed
    assert sum(rows) < 130


def test_a_failure_is_shrunk():
    assert failure_of("crashes_on_a_global_phase").startswith("0: ──Phase(2.2)──\nasked:")
    assert failure_of("refuses_a_declared_gate").count("×") == 2
    circuit = failure_of("t_is_a_rotation").partition("asked:")[0]
    assert "T" in circuit
    assert len(re.findall("R[XYZ]", circuit)) <= 4


def test_closed_forms_catch_a_wrong_reference(monkeypatch):
    monkeypatch.setattr(questions, "_truths", {})
    monkeypatch.setitem(matrices.FIXED, "sxdg", 1j * matrices.FIXED["sxdg"])
    assert [each.case for each in conformance.check("numpy.reference", only="gates/sx*").failures] == [
        "gates/sxdg"
    ]


def test_the_statistical_tests_keep_to_their_risk():
    rng, risk, runs = np.random.default_rng(0), 0.1, 300
    chances = np.array([0.6, 0.39, 0.01, 0])
    alarms = [
        sum(statistics.implausible(rng.multinomial(200, chances), chances, risk).any() for _ in range(runs)),
        sum(statistics.echo(rng.integers(2, size=(200, 2)), risk) is not None for _ in range(runs)),
        sum(statistics.too_even(rng.multinomial(200, [1 / 16] * 16), risk) for _ in range(runs)),
    ]
    assert alarms[0] > 0
    assert max(alarms) < risk * runs


def test_a_device_with_nothing_to_check_does_not_pass():
    assert not conformance.check(declaring(readouts=()))


def test_bad_arguments_are_refused():
    with pytest.raises(qcore.InputError, match="name or its class"):
        conformance.check(qcore.device("numpy.reference"))
    with pytest.raises(qcore.InputError, match="gates/rx"):
        conformance.check("numpy.reference", only="gate/rx")


@pytest.fixture
def installed():
    backend = BROKEN["little_endian_shots"][0]

    class Plugin:
        @hookimpl
        def qcore_devices(self):
            return [Registration("wrong", backend, backend.capabilities)]

    registry.manager().register(plugin := Plugin())
    yield
    registry.manager().unregister(plugin)


@pytest.mark.usefixtures("installed")
def test_the_command(capsys):
    def conform(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["conform", "--only", "readouts/*", *arguments])
        return stop.value.code, capsys.readouterr()

    code, output = conform("numpy", "--option", "precision=single", "--seed", "3", "--json")
    report = json.loads(output.out)
    assert (code, report["passed"], report["seed"]) == (0, True, 3)
    code, output = conform("wrong")
    assert code == 1
    assert "FAILED readouts/bit-order" in output.out
    code, output = conform("numpi")
    assert code == 1
    assert "Did you mean 'numpy'" in output.err
