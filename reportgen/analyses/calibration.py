"""Whether probabilities mean what they say: among rows given 30%, do 30% turn out so?

The calibration error is the mean gap between predicted and observed over bins of equal size (Naeini et al.
2015). With several classes it judges the probability of the chosen class. Errors within a bin can cancel.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import merged
from reportgen.results.marks import SMALL_GROUP
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins, rows_by_code
from reportgen.stats.calibration import BIN_ROWS, calibration, recalibration
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.partitions import folds_of, groups_of

RULES = {
    "miscalibrated": Rule(
        "warning",
        0.04,
        when="The whole interval of the calibration error is above `threshold`, which for two classes is scaled by "
        "2√(p(1 - p)), where p is the positive share.",
    ),
}

_MOST_GROUPS = 1000
_RATES = statistics(predicted="The mean predicted probability.", observed="The observed rate.")
SHAPE = Shape(
    _RATES | statistics(rows="The number of test rows used.", worst="The two rates in the bin where they differ most."),
    {
        "metrics": statistics("metric value low high"),
        "curve": _RATES | statistics("low high", rows="The bin's rows.", share="Their share."),
        "groups": statistics("column group metric value low high", rows="Its rows."),
    },
    {"miscalibrated": _RATES | statistics(error="The calibration error.")},
)


class Options(Settings):
    bins: int = Field(10, ge=2, le=100)
    """Bins of equal size; fewer are used where one would hold under 10 rows."""
    by_group: bool = False
    """Also give the ratio, slope and intercept in each group, and in each fold that a column names, such as centres."""


def by_default(inputs: Inputs) -> bool:
    return inputs.task.kind != "regression"


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not study.task.gives_probabilities:
        raise NotApplicable("no_probabilities" if study.task.classes else "regression")
    scored = study.scored.as_probabilities()
    if np.count_nonzero(scored.weight) < 2 * BIN_ROWS:
        raise NotApplicable("too_few_rows")
    predicted, happened = _forecasts(scored)
    bins = equal_bins(predicted, scored.weight, options.bins, rows=BIN_ROWS)
    curve, error = calibration(predicted, happened, study.design, bins, rng)
    larger = merged(bins, study.people)
    if larger is not bins:
        curve, _ = calibration(predicted, happened, study.design, larger, rng)
    bias = study.design.mean(predicted - happened)
    slope, intercept = recalibration(predicted, happened, study.design)
    metrics = {
        "calibration_error": error,
        "calibration_bias": bias,
        "brier": study.design.estimate(metrics_for(study.task)["brier"], scored),
        "calibration_slope": slope,
        "calibration_intercept": intercept,
    }
    table = pd.DataFrame(
        [(name, *estimate) for name, estimate in metrics.items()], columns=["metric", "value", "low", "high"]
    )

    observed = float(curve["share"] @ curve["observed"])
    gaps = (curve["predicted"] - curve["observed"]).abs()
    worst = dict(curve.loc[gaps.idxmax(), ["predicted", "observed"]])
    # Three points matter more where the outcome has a chance of 3% than where it has one of 50%.
    if study.task.kind == "binary":
        rarity = 2 * np.sqrt(max(observed * (1 - observed), 0.01))
    else:
        rarity = 1
    found = {}
    if error.low > study.thresholds["miscalibrated"] * rarity:
        found["miscalibrated"] = {"error": error.value, **worst}
    facts = {"rows": len(scored), "predicted": observed + bias.value, "observed": observed, "worst": worst}
    tables = {"metrics": table, "curve": curve}
    if options.by_group and study.task.kind == "binary":
        tables["groups"] = _by_group(study, scored, rng)
    return Evidence(tables, facts, found)


def _by_group(study: Study, scored: Scored, rng: np.random.Generator) -> pd.DataFrame:
    """Three metrics for each group that is large enough to judge."""
    partitions = {name: groups_of(study, name, _MOST_GROUPS) for name in study.test.groups}
    if (name := study.inputs.evaluation.fold_column) and study.test.folds is not None:
        partitions.setdefault(name, folds_of(study))
    lines = []
    for column, partition in partitions.items():
        for code, rows in rows_by_code(partition.codes):
            part = scored.take(rows)
            if np.count_nonzero(part.weight) < SMALL_GROUP:
                continue
            design = SampleDesign.of(part, rng)
            slope, intercept = recalibration(*_forecasts(part), design)
            ratio = design.estimate(metrics_for(part.task)["observed_over_expected"], part)
            metrics = {"observed_over_expected": ratio, "calibration_slope": slope, "calibration_intercept": intercept}
            lines += [
                (column, partition.labels[code], len(rows), name, *estimate) for name, estimate in metrics.items()
            ]
    return pd.DataFrame(lines, columns=["column", "group", "rows", "metric", "value", "low", "high"])


def _forecasts(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """The probability given to something, and whether it happened."""
    if scored.task.kind == "binary":
        return scored.predictions[:, 0], scored.truth()
    return scored.predictions.max(axis=1), scored.decided == scored.y
