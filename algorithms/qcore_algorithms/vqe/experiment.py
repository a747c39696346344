"""Bound the gradients, train from several starts, and compare with the exact answer and an annealer's."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import torch

import qcore
from qcore import registry, templates
from qcore.bounds import AssumptionError, Bounds, gradient_bounds
from qcore.data import load_ansatz
from qcore.runs import Context, Outcome

from .._devices import require_gates
from . import report
from .exact import ground_energy
from .model import Eigensolver, anneal
from .options import Options
from .problems import Problem, choose


def run(options: Options, context: Context) -> Outcome:
    """Minimise the problem's energy on the context's device."""
    problem = choose(options, context.data)
    if not problem.hamiltonian.qubits:
        raise qcore.InputError("The Hamiltonian is a constant, so every state is a ground state.")
    if not context.device.capabilities.circuits:
        return _anneal_only(problem, options, context)
    options = _completed(options, problem, context.device)
    circuit = _ansatz(options, problem)
    annealed = _compared_reads(problem, options, context)  # First, so that a refusal wastes no training.

    bounds = _bounds(circuit, problem, options, context.seed)
    print(report.forecast(bounds), file=sys.stderr)
    model, history, energies = _train(circuit, problem, options, context)

    # Measured afresh, since under shots the lowest of several starts is also the luckiest.
    with torch.no_grad():
        metrics = _against_exact(model().item(), problem)
    metrics["start_energies"] = energies
    metrics["gradient_bounds"] = bounds.summary() if isinstance(bounds, Bounds) else {"refused": str(bounds)}
    reads = {}
    if problem.locality is not None:
        reads["circuit"] = _scored(problem, model.sample(options.reads), metrics, "")
    if annealed is not None:
        reads["annealer"] = _scored(problem, annealed, metrics, "annealer_")
    return Outcome(metrics, model, report.blocks(problem, metrics, reads, bounds, history), options=options)


def _compared_reads(problem: Problem, options: Options, context: Context) -> np.ndarray | None:
    """The reads of `--annealer`. It has a budget of its own, since training would use up a shared one."""
    name, budget = options.annealer, options.annealer_budget
    if name == "none" or problem.locality not in (1, 2):
        _refuse_comparison(options)
        return None
    dry_run, entry = context.device_options.get("dry_run", False), registry.devices().get(name)
    if entry and entry.capabilities.paid and not (budget or dry_run):
        raise qcore.BudgetError(
            f"{name} is a paid device, and --budget caps only --device. "
            "Cap it with, say, --annealer-budget seconds=1, or price it with --dry-run."
        )
    journal = context.device_options.get("journal") if budget else None
    annealer = qcore.device(name, seed=context.seed, budget=budget, journal=journal, dry_run=dry_run)
    return anneal(problem.hamiltonian, problem.width, annealer, options.reads)


def _refuse_comparison(options: Options) -> None:
    if options.annealer not in ("none", Options.annealer) or options.annealer_budget:
        raise qcore.InputError(
            "--annealer is compared with a gate device on a quadratic problem, such as --problem maxcut. "
            "To anneal any diagonal Hamiltonian, give the annealer as --device alone."
        )


def _completed(options: Options, problem: Problem, device: qcore.Sampler) -> Options:
    is_cheap = device.capabilities.gradients == "adjoint" and not device.shots and options.trainer == "adam"
    restarts = options.restarts or (max(1, min(16, 2**16 >> problem.width)) if is_cheap else 1)
    if options.circuit:
        return replace(options, restarts=restarts)
    return replace(
        options,
        restarts=restarts,
        ansatz=options.ansatz or "efficient-su2",
        depth=4 if options.depth is None else options.depth,
        entangler=options.entangler or (None if options.ansatz == "qaoa" else "pairwise"),
    )


def _ansatz(options: Options, problem: Problem) -> qcore.Circuit:
    if options.circuit:
        circuit = load_ansatz(options.circuit)
        if circuit.width < problem.width:
            raise qcore.InputError(
                f"The circuit has {circuit.width} qubits, and the Hamiltonian {problem.width}."
            )
        return circuit
    depth, entangler = options.depth or 0, options.entangler or "pairwise"
    if options.ansatz == "efficient-su2":
        return templates.efficient_su2(qcore.Parameter("w", (depth + 1, problem.width, 2)), entangler)
    if options.ansatz == "real-amplitudes":
        return templates.real_amplitudes(qcore.Parameter("w", (depth + 1, problem.width)), entangler)
    if problem.locality is None:
        raise qcore.InputError("QAOA needs a diagonal Hamiltonian, and this one holds X or Y.")
    # The weights are small departures from an annealing ramp, whatever the units of the Hamiltonian.
    strings = {string: weight for string, weight in problem.hamiltonian.terms.items() if string}
    cost = qcore.PauliSum(strings) / (2 * max(map(abs, strings.values())))
    ramp = (np.arange(depth) + 0.5) / depth
    gamma, beta = (qcore.Parameter(name, depth)[...] / 8 for name in ("gamma", "beta"))
    return templates.qaoa(cost, gamma + 0.75 * ramp, beta - 0.75 * (1 - ramp), problem.width)


def _bounds(
    circuit: qcore.Circuit, problem: Problem, options: Options, seed: int
) -> Bounds | AssumptionError:
    """The bounds, or why there are none: a circuit outside the theorem may still train."""
    try:
        return gradient_bounds(circuit, problem.hamiltonian, draws=options.draws, seed=seed)
    except AssumptionError as error:
        return error


def _train(
    circuit: qcore.Circuit, problem: Problem, options: Options, context: Context
) -> tuple[Eigensolver, qcore.History, np.ndarray]:
    """The best start's model, its fit's history, and every start's last energy."""
    restarts = options.restarts or 1
    # Adam treats each weight alone, so its starts can share a batch.
    batches = [restarts] if options.trainer == "adam" else [1] * restarts
    fits = []
    for number, starts in enumerate(batches, 1):
        model = Eigensolver(problem.hamiltonian, circuit, context.device, starts=starts)
        history = _trainer(options, problem, context.training(f"energy {number}")).fit(model)
        fits.append((model, history, model.keep_best()))
    model, history, _ = min(fits, key=lambda fit: fit[2].min())
    return model, history, np.concatenate([energies for _, _, energies in fits])


def _trainer(options: Options, problem: Problem, settings: dict[str, Any]) -> qcore.Trainer:
    settings = {**settings, "epochs": options.steps}
    if options.learning_rate is not None:
        settings["lr"] = options.learning_rate
    if options.trainer == "lbfgs":
        return qcore.GradientTrainer(**{"optimizer": "lbfgs", "lr": 1.0, "patience": 5, **settings})
    if options.trainer == "spsa":
        return qcore.training.SPSATrainer(**{"lr": 0.1, "schedule": "cosine", "directions": 4, **settings})
    if options.trainer == "natural":
        # Its step is one of imaginary time, which is stable up to about one over the spectrum's width.
        norm = sum(abs(weight) for string, weight in problem.hamiltonian.terms.items() if string)
        return qcore.training.NaturalGradientTrainer(**{"lr": 0.4 / norm, **settings})
    return qcore.GradientTrainer(**{"lr": 0.15, "schedule": "cosine", **settings})


def _anneal_only(problem: Problem, options: Options, context: Context) -> Outcome:
    """The best read, saved as the circuit that prepares it."""
    if problem.locality is None:
        require_gates(context.device, "It can minimise a diagonal Hamiltonian, such as --problem maxcut.")
    if shaping := [n for n in ("circuit", "ansatz", "depth", "entangler") if getattr(options, n) is not None]:
        require_gates(context.device, f"Leave out --{shaping[0]} to anneal the Hamiltonian.")
    _refuse_comparison(options)
    bits = anneal(problem.hamiltonian, problem.width, context.device, options.reads)
    metrics = _against_exact(problem.energies(bits).min(), problem)
    reads = {"annealer": _scored(problem, bits, metrics, "")}
    circuit = qcore.GateCircuit(problem.width)
    for qubit, bit in enumerate(metrics["best_bits"]):
        if bit == "1":
            circuit.x(qubit)
    model = Eigensolver(problem.hamiltonian, circuit, context.device)
    return Outcome(metrics, model, report.blocks(problem, metrics, reads))


def _against_exact(energy: float, problem: Problem) -> dict[str, Any]:
    exact = ground_energy(problem.hamiltonian)
    error = None if exact is None else abs(energy - exact)
    figures = {"energy": energy, "energy_error": error, "exact_energy": exact, "qubits": problem.width}
    return {**figures, "hamiltonian": {"terms": len(problem.hamiltonian.terms), "source": problem.source}}


def _scored(problem: Problem, bits: np.ndarray, metrics: dict[str, Any], prefix: str) -> np.ndarray:
    """Each read's energy. The best read, and the share of ground states, go into `metrics`."""
    energies = problem.energies(bits)
    metrics[f"{prefix}best_energy"] = energies.min()
    metrics[f"{prefix}best_bits"] = "".join(map(str, bits[energies.argmin()]))
    if (exact := metrics["exact_energy"]) is not None:
        rounding = 1e-12 * sum(map(abs, problem.hamiltonian.terms.values()))
        metrics[f"{prefix}ground_fraction"] = np.mean(energies <= exact + rounding)
    return energies
