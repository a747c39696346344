"""The report: the figures, their terms, and variance against width."""

from collections.abc import Mapping

from qcore.bounds import AssumptionError, Bounds
from qcore.runs import plots


def findings(bounds: Bounds) -> list[plots.Block]:
    """The sums, and the terms that carry most of the variance."""
    meaning = (
        "The variance is over random angles, and lies between the bounds lower and upper. "
        "If it falls exponentially with width, the circuit starts on a barren plateau."
    )
    return [
        plots.table(
            "The loss's variance and its bounds", bounds.rows(), caption=f"{meaning} {bounds.verdict()}"
        ),
        plots.table("Pauli terms", bounds.term_rows(), caption="The largest shares of the variance first."),
    ]


def no_widths(error: AssumptionError) -> plots.Block:
    """Why a global observable has no bounds, though the chosen one has."""
    return plots.Text("Variance against width", f"Not available. {error}")


def widths(curves: Mapping[str, Mapping[int, Bounds]], of_observable: bool) -> list[plots.Block]:
    """The variance between its bounds, wherever the draws suffice to estimate it."""
    axis = "qubits that the global observable measures" if of_observable else "qubits"
    series = {}
    for name, curve in curves.items():
        if kept := {width: each for width, each in curve.items() if each.reliable and each.variance.value}:
            for figure in ("upper", "variance", "lower"):
                estimates = [getattr(each, figure) for each in kept.values()]
                series[f"{name}: {figure}" + " bound" * (figure != "variance")] = (
                    list(kept),
                    [e.value for e in estimates],
                    [e.error for e in estimates],
                )
    caption = (
        "Local is Z on qubit 0, and global is Z on every qubit. Bars are one standard error. "
        "Widths at which too few draws carry the variance are left out."
    )
    cones = {
        name: (list(curve), [b.terms[0].mean_cone for b in curve.values()]) for name, curve in curves.items()
    }
    log = "x" * (max(curves["local"]) > 64)
    blocks: list[plots.Block] = []
    if series:
        blocks.append(
            plots.lines(
                "Variance against width", series, x=axis, y="variance", log=log + "y", caption=caption
            )
        )
    note = (
        "A term's light cone is the number of qubits that it acts on, once it is carried back through the "
        "circuit. Each further qubit in the mean cone divides the figure mean_cone_lower by four."
    )
    return [
        *blocks,
        plots.lines("Mean light cone", cones, x=axis, y="qubits in the cone", log=log and "xy", caption=note),
    ]
