"""What circuits and energy models are both held to: independence, seeds and refusals."""

from collections.abc import Callable, Sequence

import numpy as np

from qcore.conformance import statistics
from qcore.conformance.report import Failure
from qcore.conformance.trial import Trial


def require_independence(trial: Trial, subject: object, coins: np.ndarray, of: str, unit: str) -> None:
    """Fair `coins` do not repeat at any lag. Their last axis holds one `unit`: a shot or a read."""
    if found := statistics.echo(coins.reshape(-1, coins.shape[-1]), trial.risk()):
        lag, share = found
        actual = f"{share:.1%} of bits equal those {lag} {unit}(s) earlier"
        raise Failure(subject, f"independent {of}, whose bits agree half the time", actual)


def probing_seeds(trial: Trial) -> tuple[int, ...]:
    """The trial's seed twice, then a neighbour, then one that differs only past 32 bits."""
    return trial.seed, trial.seed, trial.seed + 1, trial.seed + 2**40


def require_seeded(trial: Trial, subject: object, answers: Sequence[np.ndarray], of: str, note: str) -> None:
    """Of the `answers` under `probing_seeds`, only the first two agree. `note` says that they do not."""
    first, again, *others = answers
    if not np.array_equal(first, again):
        raise Failure(subject, first, again, note)
    for seed, other in zip(probing_seeds(trial)[2:], others):
        if np.array_equal(first, other):
            raise Failure(subject, f"other {of}", other, f"The seeds {trial.seed} and {seed} agree.")


def require_refusal(subject: object, ask: Callable[[], object], errors: tuple[type[Exception], ...]) -> None:
    """`ask` raises one of `errors`."""
    expected = " or ".join(error.__name__ for error in errors)
    try:
        answer = ask()
    except errors:
        return
    except Exception as error:
        raise Failure(subject, expected, error) from error
    raise Failure(subject, expected, answer)
