"""The forms of 95% interval that `SampleDesign` chooses among."""

from typing import Any, NamedTuple

import numpy as np

Z95 = 1.959963984540054


class Estimate(NamedTuple):
    """A value and its 95% interval: numbers, or arrays of one shape."""

    value: Any
    low: Any
    high: Any


def effective_rows(weight: np.ndarray) -> float:
    """How many equally weighted rows would give as steady a mean (Kish)."""
    if not weight.any():
        return 0.0
    return float(weight.sum() ** 2 / (weight @ weight))


def wilson(rate: float, rows: float) -> Estimate:
    """A share of some independent rows, and Wilson's (1927) score interval."""
    centre = (rate * rows + Z95**2 / 2) / (rows + Z95**2)
    half_width = Z95 * np.sqrt(rate * (1 - rate) * rows + Z95**2 / 4) / (rows + Z95**2)
    return Estimate(rate, max(0.0, min(rate, centre - half_width)), min(1.0, max(rate, centre + half_width)))


def percentile_interval(value: float, draws: np.ndarray) -> Estimate:
    """The value, and the middle 95% of its resamples, stretched if need be to hold it."""
    draws = draws[np.isfinite(draws)]
    if np.isnan(value) or not len(draws):
        return Estimate(value, np.nan, np.nan)
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value, min(float(low), value), max(float(high), value))


def normal_interval(value: Any, error: Any, *, least: float = -np.inf) -> Estimate:
    """The value, and 1.96 standard errors to each side of it, stopping at `least`."""
    return Estimate(value, np.maximum(value - Z95 * error, least), value + Z95 * error)


def student_factor(freedom: float) -> float:
    """How many times as wide as a normal interval Student's is."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975)) / Z95
