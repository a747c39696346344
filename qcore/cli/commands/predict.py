import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from qcore.cli.options import Budget, DeviceOptions, DryRun, Seed, Shots, guarded_keywords, print_bill


def command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a finished run.")],
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The new samples. Columns are matched by name.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many samples a generative model draws; 100 by default."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The device; by default the algorithm's.")
    ] = None,
    option: DeviceOptions = None,
    shots: Shots = None,
    seed: Seed = None,
    budget: Budget = None,
    dry_run: DryRun = False,
) -> None:
    """Print a saved model's predictions for new data, or its samples, as CSV."""
    import qcore
    from qcore import registry
    from qcore.data.writing import csv_text
    from qcore.runs import Run

    run = Run(folder)
    device = device or registry.algorithm(run.result["algorithm"]).device
    keywords = guarded_keywords(device, option, budget, dry_run, seed=seed, shots=shots)
    identity = (folder.resolve(), data and data.resolve(), count, device, qcore.cloud.settings(keywords))
    with qcore.cloud.command("predict", *identity), warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
        table = run.predict(data, device=qcore.device(device, **keywords), count=count)
    if "dry_run" in keywords:
        print_bill(device, keywords)
    else:
        typer.echo(
            csv_text(table, "\n").encode(), nl=False
        )  # As bytes, since a pipe may lack a label's letters.
