from pathlib import Path

import pytest


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("idempotent", [True, False])
def test_a_killed_fit_ends_with_the_same_weights(service, idempotent, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.crashes import survive

    service.set(seeded=True)
    options = {"folder": service.folder, "idempotent": idempotent}
    outcome = survive("mock", options, lambda: len(service.billed), kills=4, steps=16)
    assert outcome.kills == 4
    assert outcome.same_weights
    assert outcome.undisturbed_tasks == outcome.billed_tasks <= outcome.charged_tasks
    assert outcome.charged_tasks == outcome.billed_tasks or not idempotent
