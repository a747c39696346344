"""Kills a training run on a loopback cloud at random moments, and compares it with an undisturbed one.

python -m benchmarks.crashes braket.aws|dwave.qpu [--kills 50] [--faults 0.2]
"""

import argparse
import multiprocessing
import pkgutil
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

# Each device's loopback service, where that lists what it has billed, and the device's options.
SERVICES = {
    "braket.aws": ("qcore_braket.loopback:Loopback", "tasks", {"machine": "SV1"}),
    "dwave.qpu": ("qcore_dwave.loopback:Loopback", "problems", {"seed": 0}),  # The seed fixes its gauges.
}


class Outcome(NamedTuple):
    kills: int
    same_weights: bool
    undisturbed_tasks: int
    billed_tasks: int
    charged_tasks: int


def train(name: str, options: dict[str, Any], steps: int, folder: Path, doomed: bool = False) -> None:
    """Fit a small model, and save its weights and what its budget was charged.

    A `doomed` fit stalls in its last epoch, so that a kill which comes late still finds it running.
    """
    import torch

    import qcore

    x, w = qcore.Parameter("x", 1), qcore.Parameter("w", 2)
    circuit = qcore.GateCircuit(2).ry(x[0], 0).ry(w[0], 1).cx(0, 1).rx(w[1], 1)

    def objective(model: Any, rows: torch.Tensor) -> torch.Tensor:
        if model.device.capabilities.circuits:
            return model.device.expectation(circuit, qcore.Z(1), {"x": rows, "w": model.weights}).mean()
        ising = qcore.EnergyModel.from_ising(model.weights.tolist(), {(0, 1): 0.3})
        return model.weights @ (rows.mean() - torch.tensor(model.device.sample(ising).spins.mean(axis=0)))

    def stall(model: Any, history: qcore.History) -> None:
        if doomed and len(history.epochs) == steps // 2:
            time.sleep(600)

    with qcore.cloud.command("crashes"):
        model: Any = torch.nn.Module()
        model.weights = torch.nn.Parameter(torch.tensor([0.4, -0.7], dtype=torch.float64))
        model.device = qcore.device(name, shots=50, budget=f"tasks={20 * steps}", journal=folder, **options)
        trainer = qcore.GradientTrainer(
            objective=objective,
            epochs=steps // 2,
            batch_size=1,
            lr=0.02,
            seed=0,
            checkpoint=folder / "checkpoint",
            checkpoint_seconds=0.1,
            callbacks=[stall],
        )
        trainer.fit(model, torch.tensor([[0.2], [-0.6]], dtype=torch.float64))
        qcore.training.storage.save(
            folder / "end", "model", {"weights": model.weights.tolist(), "charged": model.device.spent.tasks}
        )


def survive(
    name: str,
    options: dict[str, Any],
    billed: Callable[[], int],
    kills: int,
    steps: int,
    disturb: Callable[[], None] | None = None,
) -> Outcome:
    """Each kill comes a random time after the service has billed a random number of tasks."""
    from qcore.training import storage

    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as calm, tempfile.TemporaryDirectory() as rough:
        train(name, options, steps, Path(calm))  # This also warms the process that is forked.
        tasks, killed = billed(), 0
        if disturb:
            disturb()
        for moment in [*sorted(chance.uniform(0, 0.85 * tasks) for _ in range(kills)), float("inf")]:
            run = multiprocessing.get_context("fork").Process(
                target=train, args=(name, options, steps, Path(rough), moment < float("inf"))
            )
            run.start()
            while run.is_alive() and billed() - tasks < moment:
                time.sleep(0.005)
            run.join(chance.uniform(0, 0.06))
            run.kill()
            run.join()
            if run.exitcode is None or run.exitcode > 0:
                raise RuntimeError("The training run failed by itself.")
            if (Path(rough) / "end").exists():
                break
            killed += 1
        expected, found = (storage.load(Path(folder) / "end", "model") for folder in (calm, rough))
    return Outcome(killed, expected["weights"] == found["weights"], tasks, billed() - tasks, found["charged"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=SERVICES)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument(
        "--faults", type=float, default=0.0, help="The share of requests to throttle or drop."
    )
    given = parser.parse_args()
    loopback, ledger, options = SERVICES[given.device]
    with pkgutil.resolve_name(loopback)(seed=1) as cloud:

        def disturb() -> None:
            for fault in ("throttle", "drop_before", "drop_after"):
                cloud.inject(fault, rate=given.faults / 3)

        billed = getattr(cloud, ledger).__len__
        print(
            survive(
                given.device, options, billed, given.kills, given.steps, disturb if given.faults else None
            )
        )
        print("Faults injected:", dict(cloud.injected))


if __name__ == "__main__":
    main()
