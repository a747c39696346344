"""Renders a run as one HTML page that needs no network."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from qcore import collector

from .plots import Block, Plot, Table

_HEADLINE_FIGURES = 4
_COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#0891b2", "#a16207", "#64748b"]
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#94a3b8",
    "axes.grid": True,
    "axes.labelcolor": "#334155",
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "grid.color": "#e8ecf2",
    "legend.edgecolor": "none",
    "legend.fontsize": "small",
    "lines.linewidth": 1.8,
    "svg.hashsalt": "qcore",
    "xtick.color": "#475569",
    "ytick.color": "#475569",
}


@collector.seldom()
def render(result: Mapping[str, Any], summary: str, blocks: Sequence[Block]) -> str:
    """The page for a result.json's content and an algorithm's blocks."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qcore.runs", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "picture": _picture}
    environment.tests |= {
        "plot": lambda block: isinstance(block, Plot),
        "table": lambda block: isinstance(block, Table),
    }
    figures = single_figures(result["metrics"])
    headline = list(figures.items())[:_HEADLINE_FIGURES]
    page = environment.get_template("report.html.jinja")
    return page.render(result, summary=summary, blocks=blocks, figures=figures, headline=headline)


def single_figures(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """The metrics that fit on a line: not the curves and tables among them."""

    def short(value: Any) -> bool:
        items = value if isinstance(value, list) else [value]
        return len(items) <= 6 and not any(isinstance(item, list | dict) for item in items)

    return {name: value for name, value in metrics.items() if short(value)}


def shown(value: Any) -> str:
    """A value as a reader wants it: four significant digits, and lists without brackets."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return "–" if value is None else str(value)


def _picture(plot: Plot) -> str:
    import matplotlib.style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(5.6, 3.6), layout="constrained")
        plot.draw(figure.add_subplot())
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
