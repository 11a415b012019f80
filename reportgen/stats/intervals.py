"""How far a metric would move on other rows from the same source. The row is the unit, whatever its weight."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.stats.metrics import Metric
from reportgen.stats.scored import Scored

Z95 = 1.959963984540054

_MOST_UNITS = 2000
_FEW_EVENTS = 30


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def effective_rows(weight: np.ndarray) -> float:
    """How many equally weighted rows would give as steady a mean (Kish)."""
    return float(weight.sum() ** 2 / (weight @ weight)) if weight.any() else 0.0


def wilson(rate: float, rows: float) -> Estimate:
    centre = (rate * rows + Z95**2 / 2) / (rows + Z95**2)
    half_width = Z95 * np.sqrt(rate * (1 - rate) * rows + Z95**2 / 4) / (rows + Z95**2)
    return Estimate(rate, max(0.0, min(rate, centre - half_width)), min(1.0, max(rate, centre + half_width)))


def percentile_interval(value: float, draws: np.ndarray) -> Estimate:
    draws = draws[np.isfinite(draws)]
    if np.isnan(value) or not len(draws):
        return Estimate(value, np.nan, np.nan)
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value, min(float(low), value), max(float(high), value))


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (rows, ...) values, and its standard error."""
    share = weight / weight.sum()
    mean = np.tensordot(share, values, 1)
    squares = values - mean
    return mean, np.sqrt(np.tensordot(share**2, np.square(squares, out=squares), 1))


def assign_units(rows: int, units: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's unit: itself, or where there are more rows than units, one drawn at random."""
    return np.arange(rows) if rows <= units else rng.integers(units, size=rows, dtype=np.int32)


def influence(metric: Metric, scored: Scored) -> tuple[float, np.ndarray]:
    """The metric, and how far each row pulls it. The pulls' squares add up to its variance."""
    terms = np.array(list(metric.terms(scored)), dtype=float) * scored.weight
    sums = terms.sum(axis=1)
    steps = np.diag(1e-6 * np.abs(terms).sum(axis=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        above, below = metric.combine(np.array([sums + steps, sums - steps]))
        slopes = (above - below) / (2 * steps.diagonal())
    return float(metric.of_sums(sums)), np.where(np.isfinite(slopes), slopes, 0) @ terms


def _trials(metric: Metric, scored: Scored, value: float, draws: np.ndarray) -> float:
    """How many tosses of a coin would give a share as steady as this metric."""
    if metric.is_rate:
        _, base = metric.terms(scored)
        return effective_rows(scored.weight * base)
    weight, squares = (np.bincount(scored.y, scored.weight**power) for power in (1, 2))
    # What a mean over the classes rests on. It stands in where the resamples hardly vary.
    balanced = np.count_nonzero(weight) ** 2 / (squares[weight > 0] / weight[weight > 0] ** 2).sum()
    variance = np.nanvar(draws)
    return min(value * (1 - value) / variance, 1.5 * balanced) if 0 < value < 1 and variance > 0 else balanced


class Bootstrap:
    """Resamples of a set of rows. Metrics drawn from one instance are paired, draw for draw.

    Many rows are first dealt at random into units, and the units are resampled: they are as
    independent as the rows, and the cost no longer grows with draws times rows.
    """

    def __init__(self, rows: int, rng: np.random.Generator, draws: int = 1000) -> None:
        self._unit = assign_units(rows, _MOST_UNITS, rng)
        self._shape = draws, min(rows, _MOST_UNITS)
        self._rng = rng

    @cached_property
    def _counts(self) -> np.ndarray:
        draws, units = self._shape
        drawn = self._rng.integers(units, size=self._shape) + units * np.arange(draws)[:, None]
        return np.bincount(drawn.ravel(), minlength=draws * units).reshape(self._shape).astype(float)

    def draws(self, metric: Metric, scored: Scored, rows: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The metric, and its value in each resample. `scored` is all the rows, or those that `rows` picks."""
        unit = self._unit if rows is None else self._unit[rows]
        sums = np.array([np.bincount(unit, scored.weight * term, self._shape[1]) for term in metric.terms(scored)]).T
        return float(metric.of_sums(sums.sum(axis=0))), metric.of_sums(self._counts @ sums)

    def estimate(self, metric: Metric, scored: Scored, rows: np.ndarray | None = None) -> Estimate:
        value, draws = self.draws(metric, scored, rows)
        if metric.bounds == (0, 1) and not np.isnan(value):
            size = _trials(metric, scored, value, draws)
            # Resampling 12 hits out of 12 would claim certainty.
            if min(value, 1 - value) * size < _FEW_EVENTS:
                return wilson(value, size)
        return percentile_interval(value, draws)
