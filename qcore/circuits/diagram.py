"""A circuit as Unicode text."""

import shutil

from qcore import checks
from qcore.circuits.circuit import Circuit
from qcore.circuits.layout import Mark, layout, text_width, wrap


def diagram(circuit: Circuit, columns: int | None = None) -> str:
    """The circuit with qubit 0 on top, wrapped at `columns` characters (default: the terminal's)."""
    limit = shutil.get_terminal_size((100, 24)).columns if columns is None else columns
    margin = len(f"{circuit.width - 1}: ")
    room = checks.integer(limit, "columns", minimum=1) - margin - 2
    drawn = [_draw(marks, circuit.width) for marks in layout(circuit)]
    bands = wrap(drawn, lambda column: text_width(column[0]), room)
    blocks = []
    for number, band in enumerate(bands):
        start, end = "«" if number else "─", "»" if number < len(bands) - 1 else "─"
        lines = []
        for row in range(2 * circuit.width - 1):
            body = "".join(column[row] for column in band)
            if row % 2 == 0:
                lines.append(f"{row // 2}: ".rjust(margin) + start + body + end)
            elif body.strip():
                lines.append((" " * (margin + 1) + body).rstrip())
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _draw(marks: list[Mark], width: int) -> list[str]:
    """One column: its wires on the even rows, and the gaps between them on the odd."""
    cells = [""] * (2 * width - 1)
    for mark in marks:
        for row in range(2 * mark.span[0], 2 * mark.span[-1]):
            cells[row] = "│" if row % 2 else "┼"
        for qubit, label in (mark.labels | dict.fromkeys(mark.controls, "●")).items():
            cells[2 * qubit] = label
    size = max(map(text_width, cells)) + 2
    spare = [size - text_width(cell) for cell in cells]
    return [fill * (n // 2) + cell + fill * (n - n // 2) for cell, n, fill in zip(cells, spare, "─ " * width)]
