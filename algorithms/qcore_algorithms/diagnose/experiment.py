"""Every diagnostic of one circuit, and their report."""

from dataclasses import replace
from typing import Any

import numpy as np

import qcore
from qcore import diagnostics
from qcore.runs import Context, Outcome, plots

from . import Options, subject


def run(options: Options, context: Context) -> Outcome:
    """Diagnose the circuit at random values. The matrix that is shown is at a file's own angles."""
    path, device, rng = context.data, context.device, np.random.default_rng(context.seed)
    if path:
        circuit, own = subject.from_file(path, options)
    else:
        (circuit, options), own = subject.from_template(options), {}
    found = diagnostics.capacity(
        circuit, device, inputs=options.inputs, starts=options.starts, draws=options.draws, seed=rng
    )
    point = {name: value[0] for name, value in diagnostics.random_values(circuit, 1, own, rng).items()}
    matrix = diagnostics.fisher(circuit, point, device, inputs=options.inputs)
    np.save(context.folder / "fisher.npy", matrix)

    spread: dict[str, Any] = {}
    if diagnostics.is_pure(circuit, device):
        options = replace(
            options,
            pairs=options.pairs or min(5000, 2**23 >> circuit.width),
            states=options.states or int(np.clip(3**16 // 3**circuit.width, 4, 15_000)),
        )
        spread, blocks = _spread(circuit, device, options, rng)
    else:
        reason = "Noise, measurement or reset mixes this circuit's state, and both are defined for pure ones."
        blocks = [plots.Text("No expressibility or entanglement", reason)]
    metrics = {
        "fisher_rank": found.ranks[-1],
        "safe_drop_rate": found.safe_drop_rate,
        **spread,
        "overparameterized_at": found.overparameterized_at,
        "weights": found.weights[-1],
        "layers": found.depths[-1],
        "rank_ceiling": found.ceiling,
        "depths": found.depths,
        "ranks": found.ranks,
    }
    where = "the file's own angles" if own else "one random point"
    picture = plots.heatmap("Quantum Fisher matrix", matrix, x="weight", y="weight", caption=f"At {where}.")
    return Outcome(metrics, report=[_ranks(found), picture, *blocks], options=options)


def _spread(
    circuit: qcore.Circuit, device: qcore.Sampler, options: Any, rng: np.random.Generator
) -> tuple[dict[str, Any], list[plots.Block]]:
    fidelities = diagnostics.fidelities(circuit, device, pairs=options.pairs, seed=rng)
    entanglements = diagnostics.entanglements(circuit, device, draws=options.states, seed=rng)
    haar = np.exp(diagnostics.haar_log_masses(circuit.width, options.bins))
    counts, edges = np.histogram(fidelities.clip(max=1), len(haar), (0, 1))
    metrics = {
        "expressibility": diagnostics.haar_divergence(fidelities, circuit.width, options.bins),
        "entanglement": entanglements.mean(),
        "entanglement_error": entanglements.std(ddof=1) / np.sqrt(len(entanglements)),
        "haar_entanglement": diagnostics.haar_entanglement(circuit.width),
    }
    centres = (edges[1:] + edges[:-1]) / 2
    series = {"this circuit": (centres, counts / counts.sum()), "Haar-random states": (centres, haar)}
    caption = "Expressibility is the KL divergence between these two, so less is more expressive."
    levels = {"this circuit": metrics["entanglement"], "Haar-random states": metrics["haar_entanglement"]}
    return metrics, [
        plots.lines("Fidelities of random pairs", series, x="fidelity", y="share of pairs", caption=caption),
        plots.bars("Concentratable entanglement", levels, y="mean"),
    ]


def _ranks(found: diagnostics.Capacity) -> plots.Plot:
    series: dict[str, Any] = {
        "mean rank": (found.depths, found.ranks),
        "weights": (found.depths, found.weights),
    }
    if found.ceiling <= 2 * found.weights[-1]:
        series["most possible"] = found.ceiling
    caption = "The rank may still rise with depth, so no drop rate is known to be safe."
    if found.overparameterized_at is not None:
        caption = (
            f"Weights past layer {found.overparameterized_at} add no rank. "
            f"Of all {found.weights[-1]}, {found.safe_drop_rate:.1%} are spare."
        )
    return plots.lines("Fisher rank against depth", series, x="layers", y="count", caption=caption)
