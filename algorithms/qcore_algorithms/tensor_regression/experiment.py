"""The experiment: TTN-VQC from scratch and pre-trained, beside a classical network of its size."""

from typing import Any

import numpy as np

from qcore.runs import Context, Outcome

from .._devices import require_gates
from .._supervised.models import weight_count
from .._supervised.training import fit, paced
from . import report
from .model import absolute_error
from .options import Options
from .study import Study, error
from .task import task


def run(options: Options, context: Context) -> Outcome:
    """Train and test the three models, then sweep. Errors are in standard deviations of the targets."""
    require_gates(context.device)
    problem = task(options, context)
    data, study = problem.data, Study(problem, options, context, context.device)
    scratch = study.from_scratch("from scratch", data)
    source = study.from_scratch("pre-training", problem.source).model
    pretrained = study.pretrained("pre-trained", problem.transfer, source)
    baseline = study.untrained(data).baseline()
    histories = {
        "from scratch": scratch.history,
        "pre-trained": pretrained.history,
        "classical baseline": fit(baseline, "classical baseline", data, options, context, absolute_error),
    }

    metrics: dict[str, Any] = {
        "error": scratch.figures["error"],
        "pretrained_error": pretrained.figures["error"],
        "baseline_error": error(baseline, data.test),
        "constant_error": np.abs(data.test.y - np.median(data.train.y, axis=0)).mean(),
    }
    if problem.laplace is not None:
        metrics["laplace_error"] = error(scratch.model, problem.laplace)
        metrics["noisy_error"] = np.abs(data.test.x.reshape(data.test.y.shape) - data.test.y).mean()
    metrics |= {"weights": weight_count(scratch.model), "baseline_weights": weight_count(baseline)}
    metrics["terms"] = {"from_scratch": scratch.figures, "pretrained": pretrained.figures}
    if options.sweep:
        metrics["sweeps"] = study.sweeps(scratch, source, pretrained)
    blocks = report.blocks(scratch.model, problem, histories, metrics)
    return Outcome(metrics, scratch.model, blocks, data, paced(options, data))
