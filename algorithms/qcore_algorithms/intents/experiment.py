"""The experiment: quantum filters beside random classical ones and plain pooling, on the same embeddings."""

from dataclasses import replace
from typing import get_args

import numpy as np

import qcore
from qcore.data import Dataset, load_texts
from qcore.runs import Context, Outcome, plots

from .._devices import require_gates
from .._supervised.data import limited
from .._supervised.report import confusion
from .._supervised.training import Pace
from .commands import commands
from .model import Filter, IntentClassifier, open_encoder, pool
from .options import BERT, HASHED, Options

_PACE, _BATCH = Pace(steps=1100, most_epochs=100), 128


def run(options: Options, context: Context) -> Outcome:
    """Embed and filter every text once, then fit a softmax layer to each kind of features."""
    require_gates(context.device)
    data = _load(options, context)
    encoder = open_encoder(
        options.encoder or (BERT if context.data else HASHED), options.layer, options.cache
    )
    epochs, _ = _PACE.duration(len(data.train.x), options.epochs, _BATCH)
    options = replace(options, encoder=encoder.name, layer=encoder.layer, epochs=epochs)
    shared = {name: getattr(options, name) for name in ("encoder", "layer", "filters", "kernel")}
    shared |= {"classes": len(data.classes), "width": encoder.width, "fingerprint": encoder.fingerprint}
    models = {name: IntentClassifier(context.device, filter=name, **shared) for name in get_args(Filter)}

    splits = [data.train.x, data.validation.x, data.test.x]
    pooled = pool(encoder, np.concatenate(splits), [*models.values()])
    histories, guesses = {}, {}
    for (name, model), features in zip(models.items(), pooled):
        train, validation, test = features.split([len(texts) for texts in splits])
        trainer = qcore.GradientTrainer(
            epochs=epochs,
            batch_size=_BATCH,
            lr=options.learning_rate or 2 / features.shape[1],
            schedule="cosine",
            schedule_steps=True,
            **context.training(f"{name} features"),
        )
        model.head.standardize(train)
        histories[name] = trainer.fit(model.head, (train, data.train.y), (validation, data.validation.y))
        guesses[name] = model.head(test).argmax(dim=1).numpy()

    accuracies = {name: np.mean(guess == data.test.y) for name, guess in guesses.items()}
    rows = [
        {
            "filter": name,
            "features": model.head.linear.in_features,
            "test accuracy": accuracies[name],
            "validation accuracy": histories[name]["val_accuracy"][-1],
        }
        for name, model in models.items()
    ]
    caption = f"Each of the {len(data.test.y):,} test texts moves an accuracy by {1 / len(data.test.y):.2g}."
    blocks: list[plots.Block] = [
        plots.table("Filters", rows, caption=caption),
        plots.curves("Validation accuracy", histories, "val_accuracy"),
        confusion("Confusion", data, guesses["quantum"], x="predicted", y="labelled"),
    ]
    metrics = {"accuracy": accuracies.pop("quantum")} | {
        f"{name}_accuracy": a for name, a in accuracies.items()
    }
    metrics["validation_accuracy"] = histories["quantum"]["val_accuracy"][-1]
    data = replace(data, notes=(*data.notes, f"Texts are embedded with {encoder.description}."))
    return Outcome(metrics, models["quantum"].eval(), blocks, data, options)


def _load(options: Options, context: Context) -> Dataset:
    if context.data is None:
        if options.text or options.target:
            raise qcore.InputError("--text and --target name columns of a table. Give one as --data.")
        data = commands(options.classes, context.seed)
    else:
        choices = {name: getattr(options, name) for name in ("text", "target", "classes", "official_test")}
        data = load_texts(context.data, seed=context.seed, **choices)
    return limited(data, options.samples)
