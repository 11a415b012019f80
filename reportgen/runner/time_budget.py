"""Turning a time budget into an effort, the one place where a clock sets a sample's size."""

import time

import numpy as np

from reportgen.results.rounding import significant
from reportgen.study.study import STEP_SECONDS, Study

_SHARE_FOR_SAMPLES = 0.7
"""The rest of the budget is left for the work that no sample's size changes."""
_TRIAL_SECONDS = 0.2
_MOST_TRIAL_ROWS = 50_000


def effort_for(study: Study, seconds: float, steps: int) -> float:
    """The effort at which `steps` analyses that call the model should end within `seconds` from now."""
    deadline = time.monotonic() + seconds
    if study.inputs.model is None:
        return 1.0
    # Every row is scored whatever the budget, so that comes off it first.
    _ = study.scored
    slowness = _microseconds_per_row(study) / study.engine.row_cost
    for_each_step = _SHARE_FOR_SAMPLES * max(deadline - time.monotonic(), 1e-3) / max(steps, 1)
    return significant(for_each_step / STEP_SECONDS / slowness, 2)


def _microseconds_per_row(study: Study) -> float:
    """The time to predict a row, from ever larger batches, until the cost of the call itself does not count."""
    rows = study.rows(200).X
    rng = study.rng("time_budget")
    count = 20
    while True:
        picks = rng.integers(len(rows), size=(count, rows.shape[1]), dtype=np.int32)
        start = time.monotonic()
        study.engine.predict(rows, picks)
        taken = time.monotonic() - start
        if taken > _TRIAL_SECONDS or count > _MOST_TRIAL_ROWS:
            return 1e6 * taken / count
        count *= 5
