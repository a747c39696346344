"""The experiment: one encoder's classifier beside a classical network of its size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import qcore
from qcore.data import Dataset, Ink, Principal, Resize, Schema, Standardize, Step, Straighten
from qcore.runs import Context, Outcome

from .._devices import require_gates
from .._supervised.data import is_image, limited, load, normalizing, prepared, prepared_like
from .._supervised.training import compare, fit, paced
from . import pretraining
from .model import CENTRED, POOLED, TensorVQC
from .options import Options

_SOURCE_SAMPLES, _CONVOLUTION_STEPS = 12_000, 4500


def run(options: Options, context: Context) -> Outcome:
    """Prepare the data for the encoder, pre-train that if asked, then train and test."""
    require_gates(context.device)
    data, other_classes = load(options, context, digits=(1, 3))
    options = replace(options, rank=options.rank or (8 if options.encoder == "pretrained-ttn" else 3))
    if options.encoder.startswith("conv"):
        options = paced(options, data, _CONVOLUTION_STEPS)
    if options.encoder != "pretrained-ttn":
        data = prepared(data, *_steps(data, options))
        model = _model(data, options, context)
        return compare(model, model.baseline(), data, options, context)

    if options.pretrained:
        source, schema, data = pretraining.saved(options.pretrained, data, context)
        note = f"The frozen encoder, its preprocessing and its settings are from {options.pretrained}."
    else:
        origin = _source_data(other_classes, options, context)
        data = pretraining.tested_apart(data, origin)
        source, schema, note = _pretrain(origin, data, options, context)
    options = replace(options, **{name: source.config[name] for name in ("qubits", "rank", "relu", "span")})
    data = replace(prepared_like(data, schema), notes=(*data.notes, note))
    model = _model(data, options, context)
    model.transfer(source, data.train.x)
    return compare(model, model.baseline(), data, options, context)


def _steps(data: Dataset, options: Options) -> list[Step]:
    steps = normalizing(data, options.straighten)
    if options.encoder == "pca":
        return [*steps, Principal(options.qubits), Standardize()]
    if options.encoder.startswith("conv"):
        if not is_image(data):
            raise qcore.InputError(
                f"{options.encoder} convolves grey images, and {data.name} has samples of shape "
                f"{data.shape}. Use --encoder ttn or pca."
            )
        return [
            *(_zoomed(data) if step == Straighten() else step for step in steps),
            Resize(POOLED),
            Standardize(),
        ]
    return [*steps, CENTRED] if is_image(data) and not options.relu else steps


def _zoomed(data: Dataset) -> Straighten:
    """The zoom at which the pooled pixels tell the classes apart best. So few may do best on the middle."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    x, y = data.train.take(slice(4000))
    x = Ink().fit(x)(x)

    def loss(step: Straighten) -> float:
        pooled = Resize(POOLED)(step(x)).reshape(len(x), -1)
        pooled = Standardize().fit(pooled)(pooled)
        return log_loss(y, LogisticRegression(max_iter=1000).fit(pooled, y).predict_proba(pooled))

    return min(map(Straighten, (0.45, 0.7, 0.9, 1.05)), key=loss)


def _model(data: Dataset, options: Options, context: Context) -> TensorVQC:
    names = ("encoder", "qubits", "layers", "rank", "relu", "span")
    settings = {name: getattr(options, name) for name in names}
    return TensorVQC(context.device, shape=data.shape, classes=len(data.classes), **settings)


def _source_data(others: Sequence[Any], options: Options, context: Context) -> Dataset:
    classes = options.source_classes or others
    if len(classes) < 2:
        raise qcore.InputError(
            "Pre-training needs two or more classes of its own. Leave some out of --classes, "
            "name them with --source-classes, or give a saved ttn run with --pretrained."
        )
    return limited(context.load(classes=classes, target=options.target), options.samples or _SOURCE_SAMPLES)


def _pretrain(
    data: Dataset, target: Dataset, options: Options, context: Context
) -> tuple[TensorVQC, Schema, str]:
    data = data.prepare(*_steps(data, options))
    model = _model(data, replace(options, encoder="ttn", source_classes=()), context)
    note, objective = f"The frozen encoder was trained on the classes {list(data.classes)}", None
    if options.adapt:
        objective = pretraining.adapting_to(data.schema.transform(target.train.x), options.adapt)
        note += ", and on the training samples without their labels"
    fit(model, "pre-training", data, options, context, objective)
    return model, data.schema, f"{note}."
