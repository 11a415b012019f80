"""Whether probabilities mean what they say: among rows given 30%, do 30% turn out so?

The calibration error is the mean gap between predicted and observed over bins of equal size (Naeini et al.
2015). With several classes it judges the probability of the chosen class. Errors within a bin can cancel.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins, rows_by_code
from reportgen.stats.intervals import Z95, Bootstrap, Estimate, effective_rows, weighted_mean, wilson
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, NotApplicable, Rule, Study

RULES = {"miscalibrated": Rule("warning", 0.04)}

_BIN_ROWS = 10
_DRAWS = 400
_HALVINGS = 20


class Options(Settings):
    bins: int = Field(10, ge=2, le=100)
    """Bins of equal size; fewer are used where one would hold under 10 rows."""


def by_default(inputs: Inputs) -> bool:
    return inputs.task.kind != "regression"


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if study.task.unit != "probability":
        raise NotApplicable("no_probabilities" if study.task.classes else "regression")
    scored = study.scored
    if np.count_nonzero(scored.weight) < 2 * _BIN_ROWS:
        raise NotApplicable("too_few_rows")
    predicted, happened = _claims(scored)
    curve = _curve(predicted, happened, scored.weight, options.bins)
    error = _calibration_error(curve, rng)
    bias, bias_error = map(float, weighted_mean(predicted - happened, scored.weight))
    metrics = {
        "calibration_error": error,
        "calibration_bias": (bias, bias - Z95 * bias_error, bias + Z95 * bias_error),
        # The resamples that `performance` draws, so that the report gives one interval for one number.
        "brier": Bootstrap(len(scored), study.rng("performance")).estimate(metrics_for(study.task)["brier"], scored),
    }
    table = pd.DataFrame([(name, *one) for name, one in metrics.items()], columns=["metric", "value", "low", "high"])

    observed = float(curve["share"] @ curve["observed"])
    gaps = (curve["predicted"] - curve["observed"]).abs()
    worst = dict(curve.loc[gaps.idxmax(), ["predicted", "observed"]])
    # Three points matter more where the outcome has a chance of 3% than where it has one of 50%.
    rarity = 2 * np.sqrt(max(observed * (1 - observed), 0.01)) if study.task.kind == "binary" else 1
    found = {"miscalibrated": {"error": error.value, **worst}}
    facts = {"rows": len(scored), "predicted": observed + bias, "observed": observed, "worst": worst}
    is_off = error.low > study.thresholds["miscalibrated"] * rarity
    return Evidence({"metrics": table, "curve": curve.drop(columns="size")}, facts, found if is_off else {})


def _claims(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """The probability given to something, and whether it happened."""
    if scored.task.kind == "binary":
        return scored.predictions[:, 0], scored.truth()
    return scored.predictions.max(axis=1), scored.decided == scored.y


def _curve(predicted: np.ndarray, happened: np.ndarray, weight: np.ndarray, most: int) -> pd.DataFrame:
    lines = []
    for _, rows in rows_by_code(equal_bins(predicted, weight, most, rows=_BIN_ROWS)):
        claim, rate = np.average([predicted[rows], happened[rows]], weights=weight[rows], axis=1).clip(0, 1)
        size = effective_rows(weight[rows])
        lines.append((len(rows), size, weight[rows].sum() / weight.sum(), claim, *wilson(rate, size)))
    return pd.DataFrame(lines, columns=["rows", "size", "share", "predicted", "observed", "low", "high"])


def _calibration_error(curve: pd.DataFrame, rng: np.random.Generator) -> Estimate:
    """Noise alone gives an error above zero, so a bootstrap's interval would never reach a perfect model's.

    This one holds the true errors that could have given the one seen: the gaps are scaled up and down,
    and each bin's outcomes drawn afresh.
    """
    share, predicted, observed, size = (curve[name].to_numpy() for name in ("share", "predicted", "observed", "size"))
    gap, noise = observed - predicted, rng.standard_normal((_DRAWS, len(curve)))
    value = float(share @ np.abs(gap))
    even = np.where(gap < 0, -1.0, 1.0)

    def seen(gaps: np.ndarray | float, quantile: float) -> float:
        rate = np.clip(predicted + gaps, 0.5 / size, 1 - 0.5 / size)
        return float(np.quantile(np.abs(gaps + noise * np.sqrt(rate * (1 - rate) / size)) @ share, quantile))

    def bound(quantile: float, shape: np.ndarray, error: float) -> float:
        low, high = 0.0, error + 2 / np.sqrt(size.min())
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if seen(middle * shape, quantile) < error else (low, middle)
        return low

    # Noise adds least to gaps of one size, so those allow the highest true error.
    # An error below a perfect model's usual one is luck, and must not buy a tighter limit.
    low, high = bound(0.975, gap / value if value else even, value), bound(0.025, even, max(value, seen(0, 0.5)))
    return Estimate(value, min(low, value), min(max(high, value), 1))
