"""Renders a run as one HTML page that needs no network."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qcore import collector

from .plots import Block, Plot, Table, in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADLINE_FIGURES = 4
# Small beside its type, so that a plot can still be read at a phone's width.
_INCHES = 4.6, 3.0
_LEGEND_CHARACTERS, _LEGEND_LINE_INCHES = 56, 0.2
_LONG_CELL = 24
_NOT_XML = bytes({*range(32)} - {*b"\t\n\r"})
_COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#0891b2", "#a16207", "#64748b"]
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#94a3b8",
    "axes.grid": True,
    "axes.labelcolor": "#334155",
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": "#e8ecf2",
    "legend.columnspacing": 1.2,
    "legend.fontsize": 10,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.8,
    "svg.fonttype": "none",  # The browser draws the text, as it has fonts for every script.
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
    environment.filters |= {
        "shown": shown,
        "picture": _picture,
        "in_words": in_words,
        "prose_columns": _prose_columns,
    }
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


def _prose_columns(table: Table) -> set[int]:
    """The columns whose text is long enough to wrap."""
    return {index for row in table.rows for index, cell in enumerate(row) if len(shown(cell)) > _LONG_CELL}


def _picture(plot: Plot) -> str:
    import matplotlib.style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=_INCHES, layout="constrained")
        plot.draw(figure.add_subplot())
        _lift_legend(figure)
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        # The layout can bring longer tick labels than it made room for, so the box is measured afterwards.
        figure.savefig(file, format="svg", metadata=unsigned, bbox_inches="tight", pad_inches=0.04)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue().translate(None, _NOT_XML)).decode()


def _lift_legend(figure: "Figure") -> None:
    """Move the legend above the axes, where it covers no data, and make room for it."""
    if (legend := figure.axes[0].get_legend()) is None:
        return
    labels = [textwrap.fill(text.get_text(), _LEGEND_CHARACTERS - 8) for text in legend.get_texts()]
    columns = max(1, _LEGEND_CHARACTERS // (max(map(len, labels), default=0) + 6))
    lines = math.ceil(len(labels) / columns) + sum(label.count("\n") for label in labels)
    handles: Any = legend.legend_handles
    legend.remove()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
    figure.set_figheight(_INCHES[1] + lines * _LEGEND_LINE_INCHES)
