"""A circuit as a picture."""

from collections.abc import Iterator
from html import escape

from qcore import checks
from qcore.circuits.circuit import Circuit
from qcore.circuits.layout import Mark, layout, text_width, wrap

# In pixels. A letter of a 13-pixel monospace font is just under 8 wide.
_LETTER, _ROW, _BOX, _GAP = 8, 38, 26, 10
_INK = "#1f2933"
_GATE, _NOISE, _READ, _STATE = "#e3eefc", "#fde8d7", "#e6e8eb", "#e2f4e6"
_FILLS = {"≈": _NOISE, "M→": _READ, "|": _STATE}


def svg(circuit: Circuit, width: int = 960) -> str:
    """A self-contained SVG document with qubit 0 on top, wrapped at about `width` pixels."""
    margin = _LETTER * len(str(circuit.width - 1)) + 2 * _GAP
    room = checks.integer(width, "width", minimum=1) - margin - 4 * _GAP
    bands = wrap(layout(circuit), _column_width, room)
    right = margin + _GAP + max(sum(map(_column_width, band)) for band in bands) + _GAP
    band_height = circuit.width * _ROW + 2 * _GAP
    parts: list[str] = []
    for number, band in enumerate(bands):
        parts.append(f'<g transform="translate(0 {number * band_height + _GAP + _ROW // 2})">')
        for qubit in range(circuit.width):
            parts += [
                _text(margin // 2, qubit * _ROW, str(qubit)),
                _line(margin, qubit * _ROW, right, qubit * _ROW),
            ]
            if number < len(bands) - 1:
                parts.append(_text(right + _GAP, qubit * _ROW, "»"))
        left = margin + _GAP
        for column in band:
            size = _column_width(column)
            parts += [shape for mark in column for shape in _draw(mark, left + size // 2)]
            left += size
        parts.append("</g>")
    across, down = right + 2 * _GAP, len(bands) * band_height
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
            f'viewBox="0 0 {across} {down}" role="img" font-family="monospace" font-size="13" '
            f'text-anchor="middle" fill="{_INK}">',
            f"<title>{circuit.width} qubits, {len(circuit)} operations</title>",
            # Its own ground keeps it readable on a dark page.
            f'<rect width="{across}" height="{down}" rx="6" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


def _draw(mark: Mark, x: int) -> Iterator[str]:
    if len(mark.span) > 1:
        yield _line(x, mark.span[0] * _ROW, x, mark.span[-1] * _ROW)
    for qubit in mark.controls:
        yield f'<circle cx="{x}" cy="{qubit * _ROW}" r="4.5"/>'
    for qubit, label in mark.labels.items():
        y = qubit * _ROW
        if label == "×":
            yield _line(x - 6, y - 6, x + 6, y + 6) + _line(x - 6, y + 6, x + 6, y - 6)
        elif label == "X" and mark.controls:
            yield f'<circle cx="{x}" cy="{y}" r="10" fill="white" stroke="{_INK}"/>'
            yield _line(x - 10, y, x + 10, y) + _line(x, y - 10, x, y + 10)
        else:
            size = _box_width(label)
            fill = next((colour for start, colour in _FILLS.items() if label.startswith(start)), _GATE)
            yield (
                f'<rect x="{x - size // 2}" y="{y - _BOX // 2}" width="{size}" height="{_BOX}" rx="4" '
                f'fill="{fill}" stroke="{_INK}"/>{_text(x, y, label)}'
            )


def _line(x1: int, y1: int, x2: int, y2: int) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{_INK}"/>'


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y + 4}">{escape(text)}</text>'


def _box_width(label: str) -> int:
    return max(_BOX, _LETTER * text_width(label) + _GAP)


def _column_width(column: list[Mark]) -> int:
    return _GAP + max(_box_width(label) for mark in column for label in mark.labels.values())
