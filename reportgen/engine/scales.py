"""The scale on which each kind of model adds up, and the ways to and from it."""

from typing import Any

import numpy as np

from reportgen.engine.base import Link, Scale
from reportgen.models.libraries import stock_adapter
from reportgen.results.task import Task

_NEAREST_CERTAINTY = 1e-12


def additive_scale(final: Any, task: Task) -> Scale:
    """The scale on which an estimator adds up: log-odds for logistic and boosted classifiers, log for log links, and
    otherwise the task's unit.
    """
    adapter = stock_adapter(final)
    if task.unit == "probability" and adapter.log_odds(final):
        return "log_odds"
    if task.unit == "target" and (link := adapter.objective(final).link):
        return link
    return task.unit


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
    if isinstance(scale, Link):
        return scale.inverse(predictions)
    if scale == "log":
        return from_prediction(predictions, scale)
    if scale != "log_odds":
        return predictions
    totals = from_prediction(predictions.clip(_NEAREST_CERTAINTY, 1 - _NEAREST_CERTAINTY), scale)
    if totals.shape[-1] == 1:
        return totals
    return totals - totals.mean(axis=-1, keepdims=True)


def fixed_point_step(largest: float) -> float:
    """The power of two that is one unit of a 64-bit integer, such that sums of up to `largest` cannot overflow."""
    exponent = int(np.frexp(largest)[1])
    return 2.0 ** (exponent - 61)
