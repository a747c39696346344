"""The experiment: co-TenQu beside a classical network of its size."""

from qcore.data import Resize
from qcore.runs import Context, Outcome

from .._devices import require_gates
from .._supervised.data import is_image, load, normalizing, prepared
from .._supervised.training import compare
from .model import TenQu
from .options import Options


def run(options: Options, context: Context) -> Outcome:
    """Train the encoder and the classes' states together, and test."""
    require_gates(context.device)
    data, _ = load(options, context, digits=(3, 6))
    steps = normalizing(data, options.straighten)
    if is_image(data) and max(data.shape) > options.size:
        height, width = (min(side, options.size) for side in data.shape)
        steps.append(Resize((height, width)))
    data = prepared(data, *steps)
    settings = {name: getattr(options, name) for name in ("bond", "layers", "sharpness")}
    model = TenQu(context.device, shape=data.shape, classes=len(data.classes), **settings)
    return compare(model, model.baseline(), data, options, context)
