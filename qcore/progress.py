"""Progress that is cheap enough for an inner loop: shown on a terminal or in Jupyter, silent in a pipe."""

import multiprocessing
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import timedelta
from html import escape
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import rich.progress

_REFRESH_SECONDS = 0.1
# Each update is a message to the browser, and work that ends sooner sends none.
_NOTEBOOK_SECONDS = 0.5

_display: "rich.progress.Progress | None" = None


class Progress:
    """Shows `total` units of work, by default only if stderr is a terminal or this is a notebook.

    Use it as a context manager. It draws from `update`, so no thread competes with the work.
    """

    def __init__(self, label: str, total: int, show: bool | None = None) -> None:
        self._label, self._total = label, total
        self._show = (_on_terminal() or _in_notebook()) if show is None else show
        self._pause = _NOTEBOOK_SECONDS if _in_notebook() else _REFRESH_SECONDS
        self._stack = ExitStack()
        self._draw: Any = None

    def __enter__(self) -> Self:
        if self._show:
            bar = _notebook_bar if _in_notebook() else _terminal_bar
            self._draw = self._stack.enter_context(bar(self._label, self._total))
            self._due = time.monotonic() + self._pause
        return self

    def update(self, done: int, figures: Mapping[str, float] | None = None) -> None:
        """Record that `done` units are finished, with some figures to show beside the bar."""
        if self._draw is None or (now := time.monotonic()) < self._due:
            return
        self._due = now + self._pause
        shown = list((figures or {}).items())[:3]
        self._draw(done, "  ".join(f"{name} {value:.4g}" for name, value in shown))

    def __exit__(self, *_: object) -> None:
        self._draw = None
        self._stack.close()


@contextmanager
def working(label: str) -> Iterator[None]:
    """On a terminal, a clock that runs through work of unknown length. Any bars appear beneath it."""
    with _terminal_bar(label, None) if _on_terminal() else nullcontext():
        yield


def _on_terminal() -> bool:
    # A cluster's workers inherit the terminal, and would draw over one another.
    return sys.stderr is not None and sys.stderr.isatty() and multiprocessing.parent_process() is None


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _terminal_bar(label: str, total: int | None) -> Iterator[Any]:
    """One line of the display, which the outermost bar opens and closes."""
    global _display
    outer = _display
    display = _display = outer or _new_display(ticking=total is None)
    task = display.add_task(label, total=total, status="")
    try:
        display.start()
        yield lambda done, status: display.update(task, completed=done, status=status, refresh=True)
    finally:
        display.remove_task(task)
        if outer is None:
            _display = None
            display.stop()


def _new_display(ticking: bool) -> "rich.progress.Progress":
    from rich import console, progress, table, text

    class Status(progress.ProgressColumn):
        """The time and the figures, which a narrow terminal cuts short."""

        def render(self, task: progress.Task) -> text.Text:
            if task.total is None:
                clock = f"{task.elapsed or 0:.0f} s"
            else:
                clock = (
                    "" if task.time_remaining is None else f"{timedelta(seconds=task.time_remaining)} left"
                )
            return text.Text(f"{clock}  {task.fields['status']}", "dim", no_wrap=True, overflow="ellipsis")

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16, table_column=table.Column(no_wrap=True)),
        progress.TaskProgressColumn(),
        Status(),
        console=console.Console(stderr=True, soft_wrap=True),
        auto_refresh=ticking,
        refresh_per_second=2,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )


@contextmanager
def _notebook_bar(label: str, total: int) -> Iterator[Any]:
    """A plain HTML element, which needs no widget extension."""
    from IPython.display import DisplayHandle

    handle, is_shown = DisplayHandle(), False

    def draw(done: int, status: str) -> None:
        nonlocal is_shown
        bar = f'{escape(label)} <progress value="{done}" max="{total}"></progress> {escape(status)}'
        send = handle.update if is_shown else handle.display
        send({"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{bar}</div>'}, raw=True)
        is_shown = True

    try:
        yield draw
    finally:
        if is_shown:
            handle.update({"text/html": ""}, raw=True)
