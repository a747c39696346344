"""The experiment: certify test samples, then search each certificate for a violation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qcore.data import Dataset, Ink, Split, Standardize, write_table
from qcore.runs import Context, Outcome, plots

from .._devices import require_gates
from .._supervised.data import is_image, load
from .._supervised.models import weight_count
from .._supervised.training import paced
from . import classifiers
from .certificates import ABSTAIN, Certificates
from .gaussian import GaussianSmoothing
from .model import Robust
from .options import Options

_CONTROL_SAMPLES, _CONTROL_REACH = 50, 4


def run(options: Options, context: Context) -> Outcome:
    """Certify a saved or a new classifier, beside a classical one of its size."""
    require_gates(context.device)
    if options.model:
        subject, data = classifiers.saved(options.model, options, context)
    else:
        subject, (data, _) = None, load(options, context, digits=(1, 3))
    gaussian = options.method == "gaussian"
    usual = _usual_radius(data) if gaussian else 0.1
    radius = usual if options.radius is None else options.radius
    options = replace(options, radius=radius, sigma=(options.sigma or radius or usual) if gaussian else None)
    subject = subject or classifiers.trained(data, options, context)
    data = replace(data, test=data.limit(options.count).test)
    x, y = data.test

    settings = _settings(options, context.seed)
    model = Robust(subject, options.method, settings)
    certificates = model.certifier.certify(x)
    violated = model.certifier.violations(x, certificates, options.attack_steps)
    certified = certificates.classes != ABSTAIN
    baseline, baseline_schema = classifiers.baseline(subject.model, data, options, context)
    base: Any = subject.model
    curves = {"this classifier": certificates}
    metrics = {
        "certified_accuracy": certificates.accuracy(y, radius),
        "violations": int(violated.sum()),
        "accuracy": certificates.accuracy(y),
        "abstentions": int((~certified).sum()),
        "radius": radius,
        "radius_space": certificates.space,
        "median_radius": np.median(certificates.radii[certified]) if certified.any() else None,
        "broken_beyond": _control(model, data.test, certificates, options),
        "clean_accuracy": np.mean(base.predict(subject.schema.transform(x)) == y),
        "baseline_accuracy": np.mean(baseline.predict(baseline_schema.transform(x)) == y),
    }
    if gaussian:
        smoothed = GaussianSmoothing(baseline, len(data.classes), schema=baseline_schema, **settings)
        curves["classical baseline"] = theirs = smoothed.certify(x)
        metrics["baseline_certified_accuracy"] = theirs.accuracy(y, radius)
    else:
        metrics["trace_distance"] = np.sin(min(radius, np.pi) / 2)
    metrics |= {"weights": weight_count(subject.model), "baseline_weights": weight_count(baseline)}

    write_table(context.folder / "certificates.csv", _rows(data, certificates, violated))
    return Outcome(metrics, model, _report(curves, y, options), data, paced(options, data))


def _usual_radius(data: Dataset) -> float:
    """Half the contrast of images, or half the least deviation of a column, so that noise drowns none."""
    x = data.train.x
    scales = (
        np.array([abs(Ink().fit(x).contrast)]) if is_image(data) else x.std(axis=0)[Standardize.varies(x)]
    )
    return float(f"{min(scales, default=1) / 2:.2g}")


def _settings(options: Options, seed: int) -> dict[str, Any]:
    own: dict[str, dict[str, Any]] = {
        "gaussian": {"sigma": options.sigma, "seed": seed},
        "rotation": {"tangents": options.tangents},
        "depolarizing": {"strength": options.strength},
    }
    return {"draws": options.draws, "alpha": options.alpha, **own[options.method]}


def _control(model: Robust, test: Split, certificates: Certificates, options: Options) -> float | None:
    """The share of samples that the search breaks at several times their radius: a sign of its power."""
    rows = np.flatnonzero(certificates.classes != ABSTAIN)[:_CONTROL_SAMPLES]
    wider = Certificates(certificates.classes[rows], _CONTROL_REACH * certificates.radii[rows], "")
    return model.certifier.violations(test.x[rows], wider, options.attack_steps).mean() if len(rows) else None


def _rows(data: Dataset, certificates: Certificates, violated: np.ndarray) -> dict[str, Any]:
    return {
        "label": [data.classes[number] for number in data.test.y],
        "answer": ["" if number == ABSTAIN else data.classes[number] for number in certificates.classes],
        f"radius, as {certificates.space}": certificates.radii,
        "violated": violated,
    }


def _report(curves: Mapping[str, Certificates], y: np.ndarray, options: Options) -> list[plots.Block]:
    widest = max(np.nan_to_num(each.radii).max() for each in curves.values())
    radii = np.linspace(0, 1.05 * max(widest, options.radius or 0), 200)
    series = {name: (radii, [each.accuracy(y, r) for r in radii]) for name, each in curves.items()}
    space = curves["this classifier"].space
    meaning = (
        f"Each radius is an {space}, and holds for the classifier under {options.method} noise, not for the "
        f"one without. It rests on {options.draws:,} draws, and is wrong with chance at most "
        f"{options.alpha:g}. Where the draws cannot tell, it abstains, which counts as a mistake. "
        f"broken_beyond is the share of samples that the search breaks at {_CONTROL_REACH}× their radius."
    )
    title = "Certified accuracy against radius"
    return [
        plots.lines(title, series, x=space, y="certified accuracy"),
        plots.Text("What is certified", meaning),
    ]
