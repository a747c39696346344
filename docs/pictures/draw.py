"""Redraws the manual's pictures, each of which is one plot from the report of a default run.

    python docs/pictures/draw.py RUNS [ALGORITHM ...]

A run that the folder RUNS lacks is made there first.
"""

import base64
import re
import sys
from pathlib import Path

from qcore import runs

PLOTS = {
    "certify": "Certified accuracy against radius",
    "diagnose": "Fisher rank against depth",
    "dropout": "Fitted functions",
    "early-exit": "Error against depolarising noise",
    "gradient-bounds": "Variance against width",
    "intents": "Validation accuracy",
    "qgan": "KL from the target",
    "rbm": "Samples",
    "recommend": "Hit rate",
    "speech": "One recording of",
    "tenqu": "Training loss",
    "tensor-regression": "Denoising",
    "tensor-vqc": "Training loss",
    "vqe": "Descent",
}
"""How the title of each algorithm's plot begins."""


def draw(algorithm: str, folder: Path) -> None:
    """Copy an algorithm's plot out of the run in `folder`."""
    run = runs.Run(folder) if (folder / "result.json").exists() else runs.run(algorithm, out=folder)
    pattern = rf'<img alt="{PLOTS[algorithm]}[^"]*" src="[^,]*,([^"]*)"'
    [picture] = re.findall(pattern, run.report.read_text("utf-8"))
    Path(__file__).with_name(f"{algorithm}.svg").write_bytes(base64.b64decode(picture))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for name in sys.argv[2:] or PLOTS:
        draw(name, Path(sys.argv[1], name))
