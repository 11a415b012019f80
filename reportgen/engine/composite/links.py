"""Finding the scale on which an ensemble adds up, by trying its own combining function on made-up totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.base import Link, Scale, to_prediction
from reportgen.results.task import Task

Combine = Callable[[np.ndarray], np.ndarray]
"""From the members' totals, side by side, to (rows, outputs) predictions."""

_LOG1P = Link.named("log1p", np.expm1, np.log1p)
_GRID = 2001
_NEAREST_CERTAINTY = 1e-4  # beyond which a probability keeps too few digits of its log-odds


@dataclass(frozen=True)
class Sum:
    """An ensemble's totals on `scale` are `offset` plus its members' totals times `weights`."""

    scale: Scale
    weights: np.ndarray
    """(members' outputs, outputs)"""
    offset: np.ndarray

    def weighted(self, totals: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum rounds a row the same wherever it stands.
        return np.einsum("...m,mo->...o", totals, self.weights)


def find_sum(combine: Combine, seen: Sequence[np.ndarray], scales: Sequence[Scale], task: Task) -> Sum | None:
    """The weighted sum that `combine` is on one of the usual scales, if any.

    `seen` holds each member's totals for some rows, and `scales` what they are on.
    """
    rng = np.random.default_rng(0)
    count = 400 + 4 * sum(part.shape[1] for part in seen)
    totals = np.hstack([_made_up(part, scale, count, rng) for part, scale in zip(seen, scales, strict=True)])
    try:
        with np.errstate(all="ignore"):
            predictions = combine(totals)
    except ValueError:  # it takes only totals like those that occur, as no sum does
        return None
    candidates: dict[Scale, list[Scale]] = {"target": ["log", _LOG1P], "probability": ["log_odds"]}
    fits = (_fit(totals, predictions, scale) for scale in [task.unit, *candidates.get(task.unit, [])])
    return next(filter(None, fits), None)


def find_link(combine: Combine, seen: np.ndarray, task: Task) -> Sum | None:
    """A lone member's own scale, where the prediction only rises or only falls along it over the totals `seen`."""
    if seen.shape[1] > 1:
        return None
    grid = np.linspace(seen.min(), seen.max(), _GRID)
    predictions = combine(grid[:, None])[:, 0]
    # Turned so that a positive value raises the prediction.
    sign = 1 if predictions[-1] >= predictions[0] else -1
    grid = sign * grid[::sign]
    predictions = predictions[::sign]
    if not (np.diff(predictions) >= -1e-6 * np.abs(predictions).max()).all():
        return None

    def forward(totals: np.ndarray) -> np.ndarray:
        return combine(sign * totals.reshape(-1, 1)).reshape(totals.shape)

    inverse = partial(np.interp, xp=np.maximum.accumulate(predictions), fp=grid)
    link = Link.named("transformed" if task.kind == "regression" else "uncalibrated", forward, inverse)
    return Sum(link, np.full((1, 1), float(sign)), np.zeros(1))


def _made_up(seen: np.ndarray, scale: Scale, count: int, rng: np.random.Generator) -> np.ndarray:
    """Totals among and well beyond those seen, so that a limit or a bend out there is found too."""
    width = seen.shape[1]
    if scale == "probability":
        return rng.dirichlet(np.full(max(width, 2), 0.5), count)[:, :width]
    low, high = seen.min(axis=0), seen.max(axis=0)
    reach = np.where(high > low, 2 * (high - low), 1) * np.geomspace(0.02, 1, count)[:, None]
    return (low + high) / 2 + reach * rng.uniform(-1, 1, (count, width))


def _fit(totals: np.ndarray, predictions: np.ndarray, scale: Scale) -> Sum | None:
    """The least-squares weights that give the predictions from the totals on a scale; None unless they fit exactly."""
    with np.errstate(all="ignore"):
        wanted = _undone(predictions, scale)
    usable = np.isfinite(wanted).all(axis=1)
    if usable.sum() < 2 * totals.shape[1] + 20:
        return None
    middle = totals[usable].mean(axis=0)
    level = wanted[usable].mean(axis=0)
    weights = np.linalg.lstsq(totals[usable] - middle, wanted[usable] - level, rcond=1e-11)[0]
    found = Sum(scale, weights, level - middle @ weights)
    with np.errstate(all="ignore"):
        rebuilt = to_prediction(found.weighted(totals) + found.offset, scale)
    if np.allclose(rebuilt, predictions, 1e-9, 1e-10 * np.median(np.abs(predictions))):
        return found
    return None


def _undone(predictions: np.ndarray, scale: Scale) -> np.ndarray:
    """The totals on a scale that give these predictions; NaN where rounding has lost them."""
    if scale == "log":
        return np.log(predictions)
    if scale == "log1p":
        return np.log1p(np.where(predictions > _NEAREST_CERTAINTY - 1, predictions, np.nan))
    if scale != "log_odds":
        return predictions
    is_binary = predictions.shape[1] == 1
    shares = np.hstack([1 - predictions, predictions]) if is_binary else predictions
    logs = np.log(np.where(shares > _NEAREST_CERTAINTY, shares, np.nan))
    if is_binary:
        return np.diff(logs)
    return logs - logs.mean(axis=1, keepdims=True)
