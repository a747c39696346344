import heapq
import json
import shutil
import sys
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcore import collector
from qcore.cli.options import Budget, Device, DeviceOptions, DryRun, Json, Seed, guarded_keywords, print_bill
from qcore.cli.output import print_rows
from qcore.errors import InputError, unknown
from qcore.progress import working

if TYPE_CHECKING:
    from qcore import Circuit

_ROWS = 64
_SMALL_WIDTH, _SMALL_LENGTH = 8, 2000


@collector.seldom()
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.qasm", help="An OpenQASM 2 or 3 program.")],
    device: Device = "numpy",
    option: DeviceOptions = None,
    shots: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many; 1,000 by default.")] = None,
    seed: Seed = None,
    budget: Budget = None,
    dry_run: DryRun = False,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="NAME=VALUE", help="An input, as in t=0.5 or w=1,2. May be repeated."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run an OpenQASM file, and count the values of its classical bits."""
    import qcore
    from qcore.circuits import Measure

    keywords = guarded_keywords(device, option, budget, dry_run, seed=seed, shots=shots)
    circuit = qcore.qasm.load(file)
    values = _values(circuit, inputs or [])
    measures = any(isinstance(operation, Measure) for operation in circuit)
    # Plain NumPy ends a small circuit before the engine could load. A seed asks for the engine's own shots.
    is_default = device == "numpy" and keywords.keys() <= {"shots"}
    name = "numpy.reference" if is_default and _is_small(circuit) else device
    identity = (file.resolve(), inputs, device, qcore.cloud.settings(keywords))
    with qcore.cloud.command("sample", *identity), working("Sampling"):
        samples = qcore.device(name, **keywords).sample(circuit, values, qubits=[] if measures else None)
    if "dry_run" in keywords:
        print_bill(device, keywords, as_json)
        return
    counts = (samples.records if measures and samples.records else samples).counts()
    if as_json:
        print(json.dumps({"counts": counts}))
    else:
        _histogram(counts)


def _is_small(circuit: "Circuit") -> bool:
    """Whether it is a few gates on a few qubits, each measured at most once, at the end."""
    if circuit.width > _SMALL_WIDTH or len(circuit) > _SMALL_LENGTH or len(circuit.keys) > _SMALL_WIDTH:
        return False
    ending = list(dropwhile(lambda operation: operation.name != "measure", circuit))
    measured = {operation.qubits for operation in ending if operation.name == "measure"}
    return circuit.snapshot().features <= {"measurement"} and len(measured) == len(ending)


def _values(circuit: "Circuit", pairs: list[str]) -> dict[str, Any]:
    import numpy as np

    values = {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if name not in circuit.parameters:
            raise unknown("input", name, circuit.parameters)
        if name in values:
            raise InputError(f"The input {name!r} is given twice.")
        parameter = circuit.parameters[name]
        try:
            values[name] = np.reshape([float(item) for item in text.strip("[]").split(",")], parameter.shape)
        except ValueError:
            raise InputError(f"The input {name!r} takes {parameter.size} number(s), not {text!r}.") from None
    if missing := [name for name in circuit.parameters if name not in values]:
        raise InputError(f"The input {missing[0]!r} needs a value: add --input {missing[0]}=VALUE.")
    return values


def _histogram(counts: dict[str, int]) -> None:
    """One bar for each of the commonest outcomes, in the order of their bits."""
    shown = sorted(heapq.nlargest(_ROWS, counts, key=counts.__getitem__))
    total, most = sum(counts.values()), max(counts.values())
    digits = len(str(most))
    room = max(10, min(60, shutil.get_terminal_size().columns - len(shown[0]) - digits - 14))
    block = "█" if (sys.stdout.encoding or "").lower().startswith("utf") else "#"
    bars = {bits: block * round(room * counts[bits] / most) for bits in shown}
    print_rows((bits, f"{counts[bits]:{digits}}  {counts[bits] / total:6.1%}  {bars[bits]}") for bits in bars)
    if hidden := len(counts) - len(shown):
        rest = total - sum(counts[bits] for bits in shown)
        print(f"{hidden:,} rarer outcomes took {rest:,} shots; --json lists them all.", file=sys.stderr)
