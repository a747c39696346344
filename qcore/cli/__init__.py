"""The `qcore` command. Each module in `commands` is one subcommand."""

import atexit
import gc
import importlib
import io
import pkgutil
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from qcore import __version__
from qcore.errors import QcoreError

from . import commands


class _Guarded(TyperGroup):
    """Turns a user's mistake or an interruption into one message."""

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # Typer ends quietly on a closed pipe; Python's last flush would not.
        except BrokenPipeError:
            raise
        except (QcoreError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(1) from error
        except KeyboardInterrupt as error:
            print("Interrupted.", *getattr(error, "__notes__", ()), file=sys.stderr)
            raise typer.Exit(130) from error


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"qcore {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Write a quantum machine-learning method once and run it on any device."""


def _build() -> typer.Typer:
    app = typer.Typer(
        cls=_Guarded,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="rich" if sys.stdout.isatty() else None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}").command
        name = found.name.replace("_", "-")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit with its status."""
    if arguments is None and threading.current_thread() is threading.main_thread():
        # A cluster's scheduler ends a job with SIGTERM, which should leave a checkpoint as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        atexit.register(gc.freeze)  # Or Python would take the libraries apart, object by object, as it exits.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _build()(arguments, prog_name="qcore")
    except KeyboardInterrupt:  # While the commands were still loading.
        print("Interrupted.", file=sys.stderr)
        raise SystemExit(130) from None
