"""Output that is styled on a terminal and plain in a pipe."""

import sys
from collections.abc import Iterable, Sequence


def print_rows(rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, of which the first is a name. A pipe gets exactly one line per row."""
    rows = list(rows)
    if not sys.stdout.isatty():
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in rows:
            print(
                "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).replace("\n", ": ").rstrip()
            )
        return

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # By default Rich would cut a long word, such as a path, short.
    others = [Column(overflow="fold") for _ in range(max(map(len, rows), default=1) - 1)]
    names = Column(style="bold cyan", overflow="fold")
    table = Table(names, *others, box=None, show_header=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
