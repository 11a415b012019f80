"""Whether a model's probabilities are off because its training data was sampled or weighted by class."""

import numpy as np

from reportgen.stats.calibration import log_odds_shift
from reportgen.study import Study

_MOSTLY = 0.7
"""The share of the excess in log-odds that the training data must account for."""


def resampling(study: Study, threshold: float) -> dict[str, float] | None:
    """The values of the finding; None unless the predicted odds are clearly off by over `threshold` times, as taught.

    A model is right about the share of positives that it was shown. So either the training rows have another share
    than the test rows, or the model is off on those too, as after class weights or a sampler in its pipeline.
    """
    task = study.task
    if task.kind != "binary" or task.unit != "probability" or study.training_predictions is None:
        return None
    sample, on_training = study.training_predictions
    if sample.y is None:
        return None
    scored = study.scored
    level = study.design.level(scored.truth(), scored.predictions[:, 0])
    trained = np.average(sample.y == task.positive, weights=sample.weight)
    taught = np.average(on_training[:, 0], weights=sample.weight)
    shares = np.array([level.predicted, level.actual, trained, taught])
    if not ((shares > 0) & (shares < 1)).all():
        return None
    nearest = float(np.clip(level.predicted, level.low, level.high))
    excess = _log_odds(level.predicted) - _log_odds(nearest)
    shown = _log_odds(taught) - _log_odds(level.actual)
    # The model's sense of the features accounts for part of what it was shown, so the excess is the smaller.
    if abs(excess) < np.log(threshold) or shown / excess < _MOSTLY:
        return None
    is_in_the_rows = abs(_log_odds(trained) - _log_odds(level.actual)) > abs(shown) / 2
    share = trained if is_in_the_rows else taught
    return {
        "trained": share,
        "observed": level.actual,
        "predicted": level.predicted,
        "is_in_the_rows": bool(is_in_the_rows),
        "negatives_kept": np.exp(log_odds_shift(scored.predictions[:, 0], scored.weight, level.actual)),
    }


def _log_odds(share: float) -> float:
    return float(np.log(share) - np.log1p(-share))
