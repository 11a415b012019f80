"""What performance to expect on current rows whose outcome is not known yet: an estimate, which no gate reads.

The probabilities are calibrated on the test data, and each row then counts towards each class by its chance of it
(confidence-based performance estimation, as in NannyML; Kivimäki et al. 2025). That follows a shift in the features.
It is blind to a change in how outcomes depend on them.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.inputs.bundle import Inputs
from reportgen.settings import Settings
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.recalibration import Recalibration
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, NotApplicable, Shape, Study, statistics
from reportgen.study.current import current_predictions, current_window, is_known
from reportgen.study.periods import PERIOD_ROWS

SHAPE = Shape(
    statistics(pending="Current rows with no outcome yet.", rows="Those of them that were used."),
    {
        "estimates": statistics(
            "metric",
            estimate="Its expected value on those rows.",
            low="The lower end of the range in which it would be measured 95% of the time.",
            high="Its upper end.",
            test="Its value on the test data.",
        )
    },
)

# Metrics of the probabilities themselves would only repeat the assumption that they are calibrated.
_METRICS = "roc_auc", "accuracy", "recall", "precision", "f1"
_MOST_CELLS = 40_000
_DRAWS = 199
"""One more outcome falls between the 5th and the 195th of so many draws 95% of the time."""


class Options(Settings):
    pass


def _pending(inputs: Inputs) -> np.ndarray:
    """The places of the current rows that have weight and no outcome."""
    if inputs.current is None:
        return np.zeros(0, dtype=int)
    return np.flatnonzero((inputs.current.weight > 0) & ~is_known(inputs))


def by_default(inputs: Inputs) -> bool:
    return inputs.task.unit == "probability" and len(_pending(inputs)) >= PERIOD_ROWS


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if study.task.unit != "probability":
        raise NotApplicable("no_probabilities" if study.task.classes else "regression")
    current = study.inputs.current
    pending = _pending(study.inputs)
    predictions = study.once(current_predictions)
    if current and study.inputs.window:
        pending = np.intersect1d(pending, study.once(current_window).whole.places)
    if not current or predictions is None or len(pending) < PERIOD_ROWS:
        raise NotApplicable("none_pending")
    most = max(_MOST_CELLS // len(study.task.classes), PERIOD_ROWS)
    rows = np.sort(rng.choice(pending, min(most, len(pending)), replace=False))
    waiting = Scored(study.task, np.zeros(len(rows), dtype=int), predictions[rows], current.weight[rows])
    test = study.scored
    known = test.take(np.sort(rng.choice(len(test), min(most, len(test)), replace=False)))
    metrics = [metrics_for(study.task)[name] for name in _METRICS]
    curves = [_recalibration(known, output) for output in range(len(study.task.outputs))]

    chances = _chances(curves, waiting)
    # A copy of each row for each class, weighted by its chance, gives every metric's expected sums.
    copies = waiting.take(np.arange(len(waiting)).repeat(chances.shape[1]))
    copies = replace(
        copies, y=np.tile(np.arange(chances.shape[1]), len(waiting)), weight=copies.weight * chances.ravel()
    )
    expected = np.array([metric(copies) for metric in metrics])

    draws = []
    for _ in range(_DRAWS):
        reached = _chances(curves, waiting, rng).cumsum(axis=1)
        drawn = replace(waiting, y=(rng.random((len(waiting), 1)) > reached[:, :-1]).sum(axis=1))
        draws.append([metric(drawn) for metric in metrics])
    with warnings.catch_warnings(action="ignore"):  # a metric may be undefined in every draw
        low, high = np.nanquantile(draws, [0.025, 0.975], axis=0, method="weibull")
    columns = {"estimate": expected, "low": np.minimum(low, expected), "high": np.maximum(high, expected)}
    table = pd.DataFrame({"metric": _METRICS, **columns, "test": [metric(test) for metric in metrics]})
    return Evidence({"estimates": table}, {"pending": len(pending), "rows": len(rows)})


def _recalibration(known: Scored, output: int) -> Recalibration:
    predicted = known.predictions[:, output]
    happened = known.truth(output)
    rows = SampleDesign.of(known).effective_rows(happened - predicted)
    return Recalibration.fit(predicted, happened, known.weight * rows / known.weight.sum())


def _chances(curves: list[Recalibration], rows: Scored, rng: np.random.Generator | None = None) -> np.ndarray:
    """(rows, classes): the chance of each class by its fitted curve, or with `rng` by one drawn around that."""
    chances = np.column_stack([curve.chances(own, rng) for curve, own in zip(curves, rows.predictions.T, strict=True)])
    if rows.task.kind == "binary":
        return np.where(np.arange(2) == rows.task.positive, chances, 1 - chances)
    chances += 1e-12
    return chances / chances.sum(axis=1, keepdims=True)
