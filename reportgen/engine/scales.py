"""The scale on which each kind of model adds up, and how to ask it for its totals there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.libraries import library, stock_name
from reportgen.engine.pipeline import Table
from reportgen.models.libraries.boosters import objective_of
from reportgen.models.wrappers import BOOSTER_LIBRARIES
from reportgen.task import Task

_NEAREST_CERTAINTY = 1e-12
_LOG_ODDS = {
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "LinearDiscriminantAnalysis",
    "LogisticRegression",
    "LogisticRegressionCV",
}
XGBOOST_LINKS: dict[str, Scale] = {
    "binary:logistic": "log_odds",
    "reg:logistic": "log_odds",
    "count:poisson": "log",
    "reg:gamma": "log",
    "reg:tweedie": "log",
    "survival:aft": "log",
    "survival:cox": "log",
}
_LINKS: dict[str, Scale] = {
    **XGBOOST_LINKS,
    "cross_entropy": "log_odds",
    "gamma": "log",
    "poisson": "log",
    "tweedie": "log",
}


def additive_scale(final: Any, task: Task) -> Scale:
    """Log-odds for logistic and boosted classifiers, log for log links, and otherwise the task's unit."""
    name = stock_name(final)
    if task.unit == "probability":
        logistic = name in _LOG_ODDS or (name == "SGDClassifier" and final.loss == "log_loss")
        return "log_odds" if logistic or library(final) in BOOSTER_LIBRARIES else task.unit
    if task.unit == "score":
        return task.unit
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "HistGradientBoostingRegressor"):
        loss = getattr(final, "_base_loss", None) or final._loss
        return "log" if type(loss.link).__name__ == "LogLink" else task.unit
    return _LINKS.get(objective_of(final), task.unit) if library(final) in BOOSTER_LIBRARIES else task.unit


def own_log_odds(final: Any) -> Callable[[Table], np.ndarray] | None:
    """The estimator's own totals, which stay exact where its probabilities round to 0 or 1."""
    match library(final):
        case "xgboost":
            return partial(final.predict, output_margin=True)
        case "lightgbm":
            return partial(final.predict, raw_score=True)
        case "catboost":
            return partial(final.predict, prediction_type="RawFormulaVal")
    return getattr(final, "decision_function", None)


def select_totals(totals: np.ndarray, task: Task) -> np.ndarray:
    """A model's own totals as (rows, outputs). A lone binary column speaks of the second class."""
    totals = np.asarray(totals, dtype=float).reshape(len(totals), -1)
    if task.kind != "binary":
        return totals
    second = totals if totals.shape[1] == 1 else totals[:, 1:] - totals[:, :1]
    return second if task.positive == 1 else -second


def from_prediction(predictions: np.ndarray, scale: Scale) -> np.ndarray:
    """Totals that `to_prediction` turns back into these predictions."""
    logs = np.log(np.maximum(predictions, np.finfo(float).tiny))
    if scale == "log_odds" and predictions.shape[-1] == 1:
        return logs - np.log(np.maximum(1 - predictions, np.finfo(float).epsneg))
    return logs


def added_up(predictions: np.ndarray, scale: Scale) -> np.ndarray:
    """Predictions on a scale, fit to be compared: rounding near certainty is cut off, and classes sum to zero."""
    if scale == "log":
        return from_prediction(predictions, scale)
    if scale != "log_odds":
        return predictions
    totals = from_prediction(predictions.clip(_NEAREST_CERTAINTY, 1 - _NEAREST_CERTAINTY), scale)
    return totals if totals.shape[-1] == 1 else totals - totals.mean(axis=-1, keepdims=True)
