"""The experiment: one acoustic model, trained alike on quantum and on classical features."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch

import qcore
from qcore.runs import Context, Outcome, plots

from .._supervised.report import confusion
from .features import FILE, Features
from .model import Recognizer
from .options import Filter, Options

_NO_PRIVACY = plots.Text(
    "Privacy",
    "None is guaranteed. Whoever extracts the features hears the recordings, and a fixed filter can be "
    "learnt and undone. The features of baselines reveal at least as much.",
)


def run(options: Options, context: Context) -> Outcome:
    """Extract features or read them; then write them, or train and test on each filter's."""
    features = Features.find(context.data) or Features.extract(options, context)
    options, data = features.adopted_by(options), features.data["quantum"]
    channels = data.train.x[0]
    picture = plots.images(
        f"One recording of {data.classes[data.train.y[0]]}, quanvolved",
        channels[:, ::-1],
        caption="Each qubit's ⟨Z⟩, with time across and pitch upwards.",
    )
    if options.features_only:
        features.save(context.folder)
        recordings = sum(len(split.x) for split in (data.train, data.validation, data.test))
        metrics = {"recordings": recordings, "features_per_recording": channels.size}
        next_step = plots.Text("Training", f"Give this run's folder, or its {FILE}, as --data.")
        return Outcome(metrics, None, [picture, next_step, _NO_PRIVACY], data, options)

    models, histories, guesses = {}, {}, {}
    for name, each in features.data.items():
        models[name], histories[str(name)] = _trained(name, features, options, context)
        guesses[name] = models[name].acoustic.predict(each.test.x)
    accuracies = {name: np.mean(guess == data.test.y) for name, guess in guesses.items()}
    blocks: list[plots.Block] = [
        plots.table(
            "Filters", _rows(accuracies, histories), caption=f"On {len(data.test.y):,} test recordings."
        ),
        plots.curves("Validation accuracy", histories, "val_accuracy"),
        confusion("Confusion", data, guesses["quantum"], x="recognised", y="spoken"),
        picture,
        _NO_PRIVACY,
    ]
    figures = {"accuracy": accuracies.pop("quantum")} | {
        f"{name}_accuracy": a for name, a in accuracies.items()
    }
    figures["validation_accuracy"] = histories["quantum"]["val_accuracy"][-1]
    figures["parameters"] = sum(weights.numel() for weights in models["quantum"].acoustic.parameters())
    return Outcome(figures, models["quantum"], blocks, data, options)


def _trained(
    name: Filter, features: Features, options: Options, context: Context
) -> tuple[Recognizer, qcore.History]:
    data = features.data[name]
    sizes = {size: getattr(options, size) for size in ("rate", "bands", "frames", "kernel", "units")}
    model = Recognizer(context.device, classes=len(data.classes), filter=name, **sizes)
    model.front.load_state_dict(features.fronts[name])
    # From the seed alone, so that every filter's model starts alike, whether or not the halves ran apart.
    torch.manual_seed(context.seed)
    for layer in model.acoustic.modules():
        getattr(layer, "reset_parameters", lambda: None)()
    steps = options.epochs * math.ceil(len(data.train.x) / options.batch_size)
    trainer = qcore.GradientTrainer(
        epochs=options.epochs,
        batch_size=options.batch_size,
        optimizer="adamw",
        lr=options.learning_rate,
        weight_decay=0.05,
        clip=5.0,
        schedule=partial(
            torch.optim.lr_scheduler.OneCycleLR, max_lr=options.learning_rate, total_steps=steps + 1
        ),
        schedule_steps=True,
        **context.training(f"{name} features"),
    )
    history = trainer.fit(model.acoustic, data)
    return model.eval(), history


def _rows(
    accuracies: Mapping[Filter, float], histories: Mapping[str, qcore.History]
) -> list[dict[str, object]]:
    return [
        {
            "filter": name,
            "test accuracy": accuracy,
            "validation accuracy": histories[name]["val_accuracy"][-1],
        }
        for name, accuracy in accuracies.items()
    ]
