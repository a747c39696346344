"""The blocks of a report, each declared in a line. Matplotlib is imported when they are drawn."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from qcore.training import History

__all__ = ["Block", "Plot", "Table", "Text", "bars", "curves", "heatmap", "images", "lines", "table"]

_MARKERS = "os^vPX<>"
_WORDS = {"val": "validation", "kl": "KL", "mse": "MSE", "nmf": "NMF", "fisher": "Fisher"}


@dataclass(frozen=True)
class Plot:
    """Any picture: `draw` is given Matplotlib axes in the report's style."""

    title: str
    draw: Callable[["Axes"], object]
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers under a header."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""


@dataclass(frozen=True)
class Text:
    """A paragraph of plain text."""

    title: str
    caption: str


Block = Plot | Table | Text


def lines(
    title: str, series: Mapping[str, Any], *, x: str = "", y: str = "", log: str = "", caption: str = ""
) -> Plot:
    """Named curves, each `(xs, ys)` or `(xs, ys, errors)`. Two numbers are a point; one is a level line.

    `x` and `y` label the axes, and `log` names the logarithmic ones: "x", "y" or "xy".
    """

    def draw(axes: "Axes") -> None:
        handles, whole = [], True
        for index, curve in enumerate(series.values()):
            style: dict[str, Any] = {"color": f"C{index % 8}", "linestyle": "-" if index < 8 else ":"}
            if not isinstance(curve, tuple | list):
                handles.append(
                    axes.axhline(float(curve), color=style["color"], linestyle="--", linewidth=1.2)
                )
                continue
            xs, ys, *errors = (_array(values).reshape(-1) for values in curve)
            whole &= xs.dtype.kind in "iu"
            if len(xs) == 1:
                style |= {"marker": "D", "markersize": 7, "linestyle": "none", "zorder": 3}
            elif len(xs) <= 20:
                style |= {"marker": _MARKERS[index % 8], "markersize": 5, "markerfacecolor": "none"}
            # Later curves are thinner, so that they do not hide equal ones.
            handles += axes.plot(xs, ys, linewidth=1.1 + 1.6 * 0.45**index, **style)
            if errors:
                axes.errorbar(xs, ys, errors[0], color=style["color"], linestyle="none", elinewidth=1)
        axes.set(xlabel=_literal(x), ylabel=_literal(y), **{f"{axis}scale": "log" for axis in log})
        if whole and "x" not in log:
            axes.locator_params(axis="x", integer=True)
        axes.legend(handles, map(_literal, series))

    return Plot(title, draw, caption)


def curves(
    title: str, histories: "History | Mapping[str, History]", *names: str, log: str = "", caption: str = ""
) -> Plot:
    """Learning curves of one history or of several by name: the figures `names`, or else the losses."""
    named = histories if isinstance(histories, Mapping) else {"": histories}

    def legend(label: str, name: str) -> str:
        return label if label and len(names) == 1 else ", ".join(filter(None, (label, in_words(name))))

    series = {
        legend(label, name): history.curve(name)
        for label, history in named.items()
        for name in names or [name for name in ("loss", "val_loss") if name in history]
    }
    return lines(
        title, series, x="epoch", y=in_words(names[0]) if names else "loss", log=log, caption=caption
    )


def bars(title: str, values: Mapping[Any, Any], *, y: str = "", caption: str = "") -> Plot:
    """One bar per name; or, from `{series: {name: value}}`, groups of bars."""

    def draw(axes: "Axes") -> None:
        grouped = any(isinstance(value, Mapping) for value in values.values())
        series = values if grouped else {"": values}
        names = list(dict.fromkeys(name for heights in series.values() for name in heights))
        width = 0.75 / len(series)
        for index, heights in enumerate(series.values()):
            places = [names.index(name) + (index - (len(series) - 1) / 2) * width for name in heights]
            drawn = axes.bar(places, [float(height) for height in heights.values()], width)
            if len(names) * len(series) <= 12:
                axes.bar_label(drawn, fmt="%.3g", padding=2, fontsize="small")
        _name_ticks(axes.xaxis, names)
        axes.set_ylabel(_literal(y))
        axes.margins(y=0.1)
        axes.grid(False, axis="x")
        if grouped:
            axes.legend(axes.containers, map(_literal, series))

    return Plot(title, draw, caption)


def images(title: str, pictures: Any, *, columns: int | None = None, caption: str = "") -> Plot:
    """A sheet of grey images from an array of shape (n, height, width), all on one scale."""

    def draw(axes: "Axes") -> None:
        import numpy as np

        tiles = _array(pictures).astype(float)
        across = columns or min(len(tiles), round(math.sqrt(1.5 * len(tiles))))
        tiles = np.pad(tiles, ((0, -len(tiles) % across), (0, 1), (0, 1)), constant_values=np.nan)
        sheet = np.block([list(row) for row in tiles.reshape(-1, across, *tiles.shape[1:])])
        axes.imshow(sheet[:-1, :-1], cmap="gray", interpolation="none")
        axes.set_axis_off()

    return Plot(title, draw, caption)


def heatmap(
    title: str, matrix: Any, *, labels: Sequence[Any] = (), x: str = "", y: str = "", caption: str = ""
) -> Plot:
    """A matrix in colour, such as a confusion matrix; `labels` name both its rows and its columns."""

    def draw(axes: "Axes") -> None:
        values = _array(matrix)
        signed, top = values.min() < 0, float(abs(values).max()) or 1.0
        scale: dict[str, Any] = {"cmap": "RdBu" if signed else "Blues", "vmin": -top * signed, "vmax": top}
        picture = axes.imshow(values, interpolation="none", aspect="auto", **scale)
        if max(values.shape) <= 12:
            for row, cells in enumerate(values):
                for column, value in enumerate(cells):
                    colour = "white" if abs(value) > 0.55 * top else "black"
                    axes.text(
                        column, row, f"{value:.4g}", ha="center", va="center", color=colour, size="small"
                    )
        elif not ((values == 0) | (values == 1)).all():
            axes.figure.colorbar(picture)
        if len(labels):
            _name_ticks(axes.xaxis, labels)
            _name_ticks(axes.yaxis, labels)
        axes.set(xlabel=x, ylabel=y)
        axes.grid(False)

    return Plot(title, draw, caption)


def table(title: str, rows: Iterable[Mapping[str, Any]], *, caption: str = "") -> Table:
    """A table from one dict per row."""
    rows = list(rows)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return Table(title, columns, [[row.get(name) for name in columns] for row in rows], caption)


def in_words(name: str) -> str:
    """A figure's name as a reader would say it: `val_mse` is "validation MSE"."""
    return " ".join(_WORDS.get(word, word) for word in name.split("_"))


def _array(values: Any) -> Any:
    import numpy as np

    return np.asarray(values.detach() if hasattr(values, "detach") else values)


def _literal(label: object) -> str:
    """Matplotlib would read the text between dollar signs as a formula."""
    return str(label).replace("$", r"\$")


def _shortened(label: object) -> str:
    """A long name would leave no room for the plot. Names differ at either end, so both are kept."""
    text = str(label)
    return text if len(text) <= 24 else f"{text[:13]}…{text[-10:]}"


def _name_ticks(axis: Any, names: Sequence[Any]) -> None:
    shown = range(0, len(names), math.ceil(len(names) / 16) or 1)
    labels = [_literal(_shortened(names[index])) for index in shown]
    crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels), default=0) > 36
    axis.set_ticks(shown, labels, **({"rotation": 35, "ha": "right"} if crowded else {}))
