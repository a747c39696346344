import json
from typing import Annotated

import typer

from qcore.cli.options import Budget, DeviceOptions, DryRun, Json, Seed, Shots, guarded_keywords, print_bill
from qcore.progress import working


def command(
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="The device; `qcore devices` lists them.")],
    options: DeviceOptions = None,
    shots: Shots = None,
    seed: Seed = None,
    budget: Budget = None,
    dry_run: DryRun = False,
    only: Annotated[str, typer.Option(metavar="PATTERN", help="Run only such cases, as in 'gates/*'.")] = "*",
    as_json: Json = False,
) -> None:
    """Check that a device gives right answers. Exits with 0 only if it does."""
    from qcore import conformance

    keywords = guarded_keywords(device, options, budget, dry_run, seed=seed, shots=shots, only=only)
    with working("Conformance"):
        report = conformance.check(device, **keywords)
    if "dry_run" in keywords:
        print_bill(device, keywords, as_json)
        return
    print(json.dumps(report.as_dict(), indent=2) if as_json else report)
    if not report.passed:
        raise typer.Exit(1)
