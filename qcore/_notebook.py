"""The HTML that a notebook shows. It has no script, loads nothing, and takes the page's own colours."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from qcore.devices.sampler import Sampler
    from qcore.devices.samples import Samples
    from qcore.training.history import History

_COLOUR = "#3b82c4"
_OUTCOMES, _DIGITS, _WIDTH, _HEIGHT = 16, 64, 160, 28


class _Markup(str):
    """HTML of our own. Any other cell is text."""


def samples(shots: Samples) -> str:
    """The commonest outcomes, or those of lowest energy. A batch shows its first row."""
    *batch, count, width = shots.bits.shape
    title = f"{_counted(count, 'shot')} of {_counted(width, 'bit')}"
    title += f" ({', '.join(shots.keys)})" if shots.keys else ""
    if not shots.bits.size:
        return _table(title, [], [])
    first = (0,) * len(batch)
    title += f", first row of a batch of shape {tuple(batch)}" if batch else ""
    outcomes, where, counts = np.unique(shots.bits[first], axis=0, return_index=True, return_counts=True)
    energies = None if shots.energies is None else shots.energies[first][where]
    shown = np.argsort(-counts if energies is None else energies, kind="stable")[:_OUTCOMES]
    if len(shown) < len(counts):
        title += (
            f": the {len(shown)} {'commonest' if energies is None else 'lowest'} of {len(counts):,} outcomes"
        )
    rows = [
        [
            _Markup(f"<code>{''.join(map(str, outcomes[i, :_DIGITS]))}{'…' * (width > _DIGITS)}</code>"),
            *([] if energies is None else [f"{energies[i]:.6g}"]),
            f"{counts[i]:,}",
            f"{counts[i] / count:.1%}",
            _bar(counts[i] / counts[shown].max()),
        ]
        for i in shown
    ]
    return _table(title, ["bits", *([] if energies is None else ["energy"]), "count", "share", ""], rows)


def history(record: History) -> str:
    """Each figure's first and last value, and its curve."""
    title = _counted(len(record), "epoch") + (f", best at {record.best_epoch}" if record.best_epoch else "")
    curves = {name: record.curve(name) for name in record.names}
    rows = [
        [
            name,
            f"{values[0]:.4g}",
            f"{values[-1]:.4g}",
            _curve(np.divide(epochs, len(record)), np.array(values)),
        ]
        for name, (epochs, values) in curves.items()
    ]
    return _table(title + ", stopped early" * record.stopped_early, ["figure", "first", "last", ""], rows)


def device(sampler: Sampler) -> str:
    """What it can do, and how it was opened."""
    able = sampler.capabilities
    facts: dict[str, object] = {"can": able.summary(), "shots": sampler.shots, "seed": sampler.seed}
    if able.circuits:
        facts["readouts"] = ", ".join(sorted(able.readouts))
        facts["gates"] = "any" if able.gates is None else ", ".join(sorted(able.gates))
    facts["coupling"] = able.coupling and _counted(len(able.coupling), "pair")
    facts |= {
        name.replace("_", " "): limit for name, limit in able.as_dict().items() if name.startswith("max_")
    }
    kind = type(sampler).__name__
    title = f"{sampler.name} ({kind})" if sampler.name else kind
    return _table(title, [], [fact for fact in facts.items() if fact[1] is not None])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def _table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (cell if isinstance(cell, _Markup) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts) + "</tr>"

    head = f"<thead>{line('th', headings)}</thead>" if headings else ""
    body = "".join(line("td", row) for row in rows)
    # The classes stop MathJax from reading dollar signs in a name as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>'
        f"<table>{head}<tbody>{body}</tbody></table></div>"
    )


def _bar(share: float) -> _Markup:
    return _Markup(f'<div style="width:{share * _WIDTH:.0f}px;height:12px;background:{_COLOUR}"></div>')


def _curve(times: np.ndarray, values: np.ndarray) -> _Markup:
    """A line over times from 0 to 1, scaled to the range of its finite values."""
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 2:
        return _Markup()
    heights = (values - values.min()) / np.ptp(values) if np.ptp(values) else np.full(len(values), 0.5)
    points = (f"{x * _WIDTH:.0f},{2 + (1 - y) * (_HEIGHT - 4):.0f}" for x, y in zip(times, heights))
    return _Markup(
        f'<svg width="{_WIDTH}" height="{_HEIGHT}"><polyline points="{" ".join(dict.fromkeys(points))}" '
        f'fill="none" stroke="{_COLOUR}" stroke-width="1.5"/></svg>'
    )
