"""Every algorithm on every device, with tiny options: `python -m benchmarks.support` writes docs/support.md.

A cell runs, or is refused with the capability that its device lacks. Anything else is a fault.
"""

import argparse
import io
import pkgutil
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "support.md"
DEVICES = (
    "numpy",
    "numpy.reference",
    "cirq",
    "qsim",
    "braket.local",
    "braket.aws",
    "dwave.simulated",
    "dwave.qpu",
)

_TABLE = "table.csv"
_SUPERVISED = {"data": _TABLE, "target": "label", "samples": 2, "epochs": 1}
_VQE = {"steps": 1, "restarts": 1, "draws": 2, "reads": 10}
# Each row's command, and the options that make it tiny.
ROWS: dict[str, dict[str, Any]] = {
    "certify": _SUPERVISED | {"qubits": 2, "count": 1, "draws": 4, "attack_steps": 1},
    "diagnose": {"qubits": 2, "layers": 1, "draws": 1, "pairs": 2, "states": 2},
    "dropout": {"data": _TABLE, "target": "label", "labels": "classes", "epochs": 1, "runs": 1}
    | {"qubits": 2, "layers": 1, "sweep": False},
    "early-exit": _SUPERVISED | {"layers": 2, "sweep": False},
    "gradient-bounds": {"qubits": 2, "draws": 10, "sweep": False},
    "intents": {"samples": 2, "epochs": 1, "filters": 1, "kernel": 1, "encoder": "words.vec"},
    "qgan": {"qubits": 2, "depth": 0, "starts": 1, "epochs": 1, "discriminator_steps": 1, "hidden": 4},
    "rbm": {"size": 2, "hidden": 2, "epochs": 1, "reads": 2, "sweeps": 1, "compare": False},
    "recommend": {"data": "purchases.csv", "rank": 2, "shrinkage": 0.3, "splits": 1, "ensemble": 1}
    | {"epochs": 2, "reads": 1, "sweeps": 2},
    "speech": {"samples": 2, "epochs": 1, "rate": 4000, "bands": 4, "frames": 4, "units": 2},
    "tenqu": _SUPERVISED | {"layers": 1, "bond": 1},
    "tensor-regression": _SUPERVISED | {"target": "a", "qubits": 2, "layers": 1, "sweep": False},
    "tensor-vqc": _SUPERVISED | {"qubits": 2, "layers": 1},
    "vqe": _VQE | {"depth": 0},
    "vqe --problem maxcut": _VQE | {"problem": "maxcut", "qubits": 2},
}
_FILES = {
    _TABLE: "a,b,label\n" + "".join(f"{n / 9:.2f},{n * 7 % 10 / 9:.2f},{'xy'[n > 4]}\n" for n in range(10)),
    "purchases.csv": "customer,item\n" + "".join(f"c{n // 3},i{n % 4}\n" for n in range(12)),
    "words.vec": "the 0.5 0.1\nlight -0.3 0.8\nplease 0.2 -0.6\n",
}
_SERVICES = {"braket.aws": "qcore_braket.loopback:Loopback", "dwave.qpu": "qcore_dwave.loopback:Loopback"}
_LACKING = re.compile(r" lacks (.+?)\.(?: |$)")
_PAGE = """\
# Algorithms on devices

Each algorithm either runs on a device, or is refused with the capability that the device lacks. A refusal \
names the installed devices that have it, and leaves no run folder.

{table}

- An annealer takes [energy models](energy-models.md) and has no gates. So it runs `vqe` only on a diagonal \
Hamiltonian, and the default, hydrogen, is not one.
- A gate device samples an energy model by moves that its circuits propose, which suits only small `rbm` \
and `recommend` runs.
- `diagnose` needs the state itself, so it is also refused on any device that is opened with `--shots`.
- `gradient-bounds` works on the CPU, and sends the device nothing.

## Method

`python -m benchmarks.support` runs every cell and writes this page. The runs are tiny, with a few qubits, \
samples and steps: they show that a run finishes, not how well it learns or what it costs. A refused cell is \
tried again with the default options, and must be refused alike.

**No real cloud was reached.** [`braket.aws`](devices/braket-aws.md), as SV1, and \
[`dwave.qpu`](devices/dwave-qpu.md) ran through the vendors' clients against loopback services, with 20 \
shots and [a budget](hardware.md). Price a full run with `--dry-run`.
"""


class Cell(NamedTuple):
    """What came of one run. `lacks` is the capability that a refusal named."""

    seconds: float
    lacks: str | None = None
    fault: str | None = None

    def __str__(self) -> str:
        return "**fault**" if self.fault else f"lacks {self.lacks}" if self.lacks else "runs"


def survey(rows: Sequence[str], devices: Sequence[str]) -> Iterator[tuple[str, str, Cell]]:
    """Each row on each device."""
    for device in devices:
        with tempfile.TemporaryDirectory() as name, _settings(device, folder := Path(name)) as settings:
            for file, text in _FILES.items():
                (folder / file).write_text(text)
            for number, row in enumerate(rows):
                tiny = ROWS[row] | {
                    key: str(folder / file) for key, file in ROWS[row].items() if file in _FILES
                }
                algorithm, out = row.split()[0], folder / f"run-{number}"
                cell = attempt(algorithm, out, **tiny, **settings)
                if cell.lacks:  # Tiny options could hide work that comes before the refusal.
                    named = {key: value for key, value in tiny.items() if f"--{key}" in row}
                    again = attempt(algorithm, out, **named, **settings)
                    changed = None if again.lacks == cell.lacks else f"With the default options: {again}."
                    cell = again._replace(fault=again.fault or changed)
                yield row, device, cell


def attempt(algorithm: str, out: Path, **settings: Any) -> Cell:
    """Run it into a new folder. A refusal must name a capability, and leave nothing behind."""
    import qcore
    from qcore.runs import run

    start, lacks, fault = time.process_time(), None, None
    try:
        with redirect_stderr(io.StringIO()):
            run(algorithm, out=out, **settings)
    except qcore.UnsupportedError as refusal:
        if not (named := _LACKING.search(str(refusal))):
            fault = f"The refusal names no capability: {refusal}"
        elif out.exists():
            fault = f"The refusal left {sorted(file.name for file in out.iterdir())} behind."
        else:
            lacks = named[1]
    except Exception:
        fault = traceback.format_exc()
    return Cell(time.process_time() - start, lacks, fault)


@contextmanager
def _settings(device: str, folder: Path) -> Iterator[dict[str, Any]]:
    """A run's keywords for this device. A cloud's loopback service runs meanwhile, and sets dummy keys."""
    if device not in _SERVICES:
        yield {"device": device}
        return
    with pkgutil.resolve_name(_SERVICES[device])(seed=0):
        options = {"journal": folder / "journal.db"}
        yield {"device": device, "shots": 20, "budget": "tasks=2000", "device_options": options}


def page(cells: Mapping[tuple[str, str], Cell]) -> str:
    """The whole of docs/support.md."""
    lines = [["", *(f"`{device}`" for device in DEVICES)], ["---"] * (1 + len(DEVICES))]
    lines += [[f"`{row}`", *(str(cells[row, device]) for device in DEVICES)] for row in ROWS]
    return _PAGE.format(table="\n".join(f"| {' | '.join(line)} |" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="A part of the table is only printed.")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=[*ROWS], metavar="ALGORITHM")
    parser.add_argument("--devices", nargs="+", choices=DEVICES, default=[*DEVICES], metavar="DEVICE")
    given, cells = parser.parse_args(), {}
    for row, device, cell in survey(given.rows, given.devices):
        print(f"{row} on {device}: {cell} ({cell.seconds:.2f} CPU s)", cell.fault or "", flush=True)
        cells[row, device] = cell
    if len(cells) == len(ROWS) * len(DEVICES):
        PAGE.write_text(page(cells), encoding="utf-8")
    sys.exit(any(cell.fault for cell in cells.values()))


if __name__ == "__main__":
    main()
