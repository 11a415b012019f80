"""Kaplan–Meier curves for bands of predicted risk, with the numbers at risk.

Unlike the other analyses, it also uses the rows that were lost before the horizon, for as long as they were followed.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.evaluation.censoring import follow_up
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import merged, spaced_cuts
from reportgen.results.rounding import significant
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins, rows_by_code
from reportgen.study import Column, Evidence, NotApplicable, Shape, Study, statistics

_STEPS = 20
_STEPS_TO_A_COUNT = 4
"""The numbers at risk are printed at every so many steps."""
_BAND_ROWS = 40

_BAND = Column("A band of predicted risk, from 1 at the lowest.", "statistic")
SHAPE = Shape(
    statistics(rows="The rows, those lost before the horizon among them.", events="Those with the event by it."),
    {
        "bands": statistics(
            "rows low high",
            band=_BAND,
            predicted="Its mean prediction.",
            risk="Its Kaplan–Meier share with the event by the horizon.",
        ),
        "curves": statistics(
            "low high",
            band=_BAND,
            time="A time up to the horizon.",
            risk="The share with the event by then.",
            at_risk="The rows that are followed so long without an earlier event.",
        ),
    },
)


class Options(Settings):
    bands: int = Field(4, ge=1, le=5)
    """Bands of equal size that the predicted risks are cut into."""


def by_default(inputs: Inputs) -> bool:
    return inputs.task.horizon is not None


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    task = study.task
    data = study.inputs.followed
    if data is None or task.horizon is None:
        raise NotApplicable("no_horizon")
    predictions = (study.predictions(data) if data.out_of_fold is None else data.out_of_fold)[:, 0]
    followed = follow_up(data, task)
    bands = equal_bins(task.sign * predictions, data.weight, options.bands, rows=_BAND_ROWS)
    bands = merged(bands, study.policy.people(data).strict)
    times = _times(study, data, bands)
    ends = []
    curves = []
    for band, rows in rows_by_code(bands):
        own = followed.take(rows)
        risk, low, high = own.risk_by(times)
        at_risk = len(rows) - np.sort(own.times).searchsorted(times, side="left")
        curve = {"band": band + 1, "time": times, "risk": risk, "low": low, "high": high, "at_risk": at_risk}
        curves.append(pd.DataFrame(curve))
        predicted = np.average(task.expected(predictions[rows]), weights=own.weight)
        ends.append((band + 1, len(rows), predicted, risk[-1], low[-1], high[-1]))
    tables = {
        "bands": pd.DataFrame(ends, columns=["band", "rows", "predicted", "risk", "low", "high"]),
        "curves": pd.concat(curves, ignore_index=True),
    }
    return Evidence(tables, {"rows": len(data), "events": int(followed.has_event_by(task.horizon).sum())})


def _times(study: Study, data: Dataset, bands: np.ndarray) -> np.ndarray:
    """Even steps from 0 to the horizon, less those that only a few people of some band leave between."""
    horizon = study.task.horizon
    assert horizon is not None and data.times is not None
    grid = np.array([significant(horizon * step / _STEPS, 12) for step in range(_STEPS + 1)])
    # The steps at which the numbers at risk are printed get the first chance.
    wanted = sorted(range(1, _STEPS), key=lambda step: (step % _STEPS_TO_A_COUNT > 0, step % 2, step))
    levels = grid[1:].searchsorted(data.times, side="right")
    kept = spaced_cuts(levels, wanted, study.policy.people(data), fixed=[_STEPS], groups=bands)
    return grid[sorted({0, *kept, _STEPS})]
