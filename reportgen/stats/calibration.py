"""Outcomes against the probabilities given to them, in bins of equal size (Naeini et al. 2015)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.stats.bins import blocks, rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate, normal_interval

BIN_ROWS = 10

_DRAWS = 400
_HALVINGS = 20
_SUREST = 1e-10
_STEPS = 60
_LONGEST_STEP = 1.5
"""The furthest that one step of Newton's method may move a coefficient."""


def calibration(
    predicted: np.ndarray, happened: np.ndarray, design: SampleDesign, codes: np.ndarray, rng: np.random.Generator
) -> tuple[pd.DataFrame, Estimate]:
    """Each bin's mean probability and observed rate, and the calibration error: the mean gap between the two."""
    lines = []
    sizes = []
    bins = [rows for _, rows in rows_by_code(codes)]
    for rows in bins:
        part = design.take(rows)
        forecast = np.average(predicted[rows], weights=part.weight).clip(0, 1)
        lines.append((len(rows), part.weight.sum() / design.weight.sum(), forecast, *part.rate(happened[rows])))
        sizes.append(part.effective_rows(happened[rows]))
    curve = pd.DataFrame(lines, columns=["rows", "share", "predicted", "observed", "low", "high"])
    influences = (
        design.weight[rows] * (happened[rows] - rate) for rows, rate in zip(bins, curve["observed"], strict=True)
    )
    noise = rng.standard_normal((_DRAWS, len(bins))) @ np.linalg.cholesky(design.correlation(bins, influences)).T
    return curve, _error(curve, np.array(sizes), noise)


def _error(curve: pd.DataFrame, size: np.ndarray, noise: np.ndarray) -> Estimate:
    """The calibration error, and an interval of the true errors that could have given it.

    Noise alone gives an error above zero, so a bootstrap's interval would never reach a perfect model's. Instead
    the gaps are scaled up and down, and each bin's outcomes drawn afresh, with (draws, bins) standard normal `noise`.
    """
    share, predicted, observed = curve[["share", "predicted", "observed"]].to_numpy().T
    gap = observed - predicted
    value = float(share @ np.abs(gap))
    even = np.where(gap < 0, -1.0, 1.0)

    def seen(gaps: np.ndarray | float, quantile: float) -> float:
        """A quantile of the error that samples would show, were these the true gaps."""
        rate = np.clip(predicted + gaps, 0.5 / size, 1 - 0.5 / size)
        return float(np.quantile(np.abs(gaps + noise * np.sqrt(rate * (1 - rate) / size)) @ share, quantile))

    def bound(quantile: float, shape: np.ndarray, error: float) -> float:
        """The true error, spread over the bins as `shape` is, for which `error` is that quantile of what is seen."""
        low = 0.0
        high = error + 2 / np.sqrt(size.min())
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if seen(middle * shape, quantile) < error:
                low = middle
            else:
                high = middle
        return low

    # Noise adds least to gaps of one size, so those allow the highest true error.
    # An error below a perfect model's usual one is luck, and must not buy a tighter limit.
    low = bound(0.975, gap / value if value else even, value)
    high = bound(0.025, even, max(value, seen(0, 0.5)))
    return Estimate(value, min(low, value), min(max(high, value), 1))


def recalibration(predicted: np.ndarray, happened: np.ndarray, design: SampleDesign) -> tuple[Estimate, Estimate]:
    """The calibration slope, and the intercept with the slope held at 1, from logistic regressions on the log-odds.

    They are 1 and 0 for a calibrated model (Cox 1958). A slope under 1 means that the probabilities are too extreme.
    """
    from scipy.special import logit

    log_odds = logit(predicted.clip(_SUREST, 1 - _SUREST))
    centre = design.weight @ log_odds / design.weight.sum()
    return (
        _last_coefficient(lambda own: (np.array([np.ones(len(own)), own - centre]), 0), log_odds, happened, design),
        _last_coefficient(lambda own: (np.ones((1, len(own))), own), log_odds, happened, design),
    )


def _last_coefficient(
    model: Callable[[np.ndarray], tuple[np.ndarray, Any]],
    log_odds: np.ndarray,
    happened: np.ndarray,
    design: SampleDesign,
) -> Estimate:
    """A logistic regression's last coefficient, with a sandwich interval; NaN where Newton's method finds no best fit.

    `model` gives the (columns, rows) and the offset for some rows' log-odds.
    """
    from scipy.special import expit

    def parts(coefficients: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each block of rows: its columns, and its weighted variances and residuals."""
        for rows in blocks(len(log_odds)):
            X, offset = model(log_odds[rows])
            weight = design.weight[rows]
            fitted = expit(offset + coefficients @ X)
            yield X, weight * fitted * (1 - fitted), weight * (happened[rows] - fitted)

    coefficients = np.zeros(len(model(log_odds[:1])[0]))
    for _ in range(_STEPS):
        sums = [((X * variance) @ X.T, X @ residual) for X, variance, residual in parts(coefficients)]
        curvature = np.sum([block for block, _ in sums], axis=0)
        gradient = np.sum([block for _, block in sums], axis=0)
        if np.linalg.eigvalsh(curvature)[0] <= 1e-12 * design.weight.sum():
            break
        inverse = np.linalg.inv(curvature)
        step = inverse @ gradient
        if np.abs(step).max() < 1e-7:
            influence = np.concatenate([inverse[-1] @ X * residual for X, _, residual in parts(coefficients)])
            return normal_interval(float(coefficients[-1] + step[-1]), design.error(influence))
        # A full step can overshoot where the outcome is rare.
        coefficients += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
    return Estimate(np.nan, np.nan, np.nan)


def log_odds_shift(chances: np.ndarray, weight: np.ndarray, mean: float) -> float:
    """What must be added to every row's log-odds for the chances to have this weighted mean."""
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    log_odds = chances.clip(_SUREST, 1 - _SUREST)
    logit(log_odds, out=log_odds)
    mean = np.clip(mean, _SUREST, 1 - _SUREST)
    whole = weight.sum()

    def excess(shift: float) -> float:
        return sum(weight[rows] @ expit(log_odds[rows] + shift) for rows in blocks(len(weight))) / whole - mean

    return brentq(excess, -60, 60, xtol=1e-4)
