import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qcore

SCRIPT = """
import json, os, sys, torch, qcore, toy_algorithm
from qcore.cli import main

qcore.registry.manager().register(toy_algorithm.Plugin())
torch.manual_seed(rank := int(os.environ.get("RANK", 0)))
if "RANK" in os.environ:  # Meeting in a file needs no name look-ups, which are slow without a network.
    torch.distributed.init_process_group("gloo", init_method=sys.argv[1], rank=rank, world_size=2)
model, data = torch.nn.Linear(3, 1).double(), torch.arange(52.0).reshape(13, 4).sin()
trainer = qcore.GradientTrainer(epochs=3, batch_size=4, lr=0.1, loss=torch.nn.functional.mse_loss)
history = trainer.fit(model, (data[:, :3], data[:, 3:]))
found = {"fit": [*model.weight.ravel().tolist(), history.epochs[-1]["loss"]], "size": trainer.team.size}

def status(*more):
    try:
        main(["run", "toy", "--classes", "0,1", *more])
    except SystemExit as stop:
        return stop.code

toy_algorithm.interrupt_in.append("second")
found["statuses"] = [status()]
toy_algorithm.interrupt_in.clear()
found["statuses"] += [status(), status("--out", "runs/toy-1")]
if "RANK" in os.environ:
    found["statuses"] += [status("--seed", str(rank)), status("--budget", "shots=5")]
    found["folder"] = str(qcore.runs.run("toy", classes="0,1", epochs=1).folder)
    torch.distributed.destroy_process_group()
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    """The folder, findings, printed lines and errors of one process alone, and of each of a team of two."""
    alone, together = tmp_path_factory.mktemp("alone"), tmp_path_factory.mktemp("together")
    command = [sys.executable, "-c", SCRIPT, (together / "meeting").as_uri()]
    usual = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    team = {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    places = [(alone, {}), (together, team | {"RANK": "0"}), (together, team | {"RANK": "1"})]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, cwd=folder, env=usual | own, **pipes) for folder, own in places]
    ended = []
    for (folder, _), process in zip(places, processes):
        printed, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        *lines, last = printed.splitlines()
        ended.append(json.loads(last) | {"runs": folder / "runs", "printed": lines, "errors": errors})
    return ended


def test_a_team_of_processes_trains_as_one_process_does(launches):
    assert [each["size"] for each in launches] == [1, 2, 2]
    np.testing.assert_allclose([each["fit"] for each in launches], [launches[0]["fit"]] * 3, atol=1e-12)


def test_a_team_resumes_one_run_in_one_folder_and_the_first_process_prints(launches):
    alone, first, second = launches
    assert first["statuses"][:2] == second["statuses"][:2] == [130, 0]
    assert first["folder"] == second["folder"] == str(Path("runs", "toy-2"))
    assert sorted(path.name for path in first["runs"].iterdir()) == ["toy-1", "toy-2"]
    expected, found = (qcore.runs.Run(each["runs"] / "toy-1") for each in (alone, first))
    assert found.metrics["loss"] == pytest.approx(expected.metrics["loss"], abs=1e-12)
    assert {path.name for path in found.folder.iterdir()} == {
        "model.safetensors",
        "report.html",
        "result.json",
    }
    assert [sum("accuracy" in line for line in each["printed"]) for each in launches] == [1, 1, 0]


@pytest.mark.parametrize("cause", ["already holds a finished run", "settings differ", "only by name"])
def test_every_process_refuses_alike(launches, cause):
    for each in launches[1:]:
        assert each["statuses"][2:] == [1, 1, 1]
        assert cause in each["errors"]
