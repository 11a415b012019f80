"""How far a metric would move on other rows from the same source. The row is the unit, whatever its weight."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from reportgen.stats.metrics import Metric
from reportgen.stats.pseudo_rows import pseudo_sums, tail_factor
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
    """The metric, and each row's influence on it. The influences' squares add up to its variance."""
    remaining, values, total = iter(metric.terms(scored)), [], np.zeros(len(scored))
    while part := list(islice(remaining, metric.terms_per_class)):
        terms = np.array(part, dtype=float) * scored.weight
        sums = terms.sum(axis=1)
        steps = np.diag(1e-6 * np.abs(terms).sum(axis=1))
        with np.errstate(divide="ignore", invalid="ignore"):
            above, below = metric.combine(np.array([sums + steps, sums - steps]))
            slopes = (above - below) / (2 * steps.diagonal())
        total += np.where(np.isfinite(slopes), slopes, 0) @ terms
        values += [value] if np.isfinite(value := metric.of_sums(sums)) else []
    return (float(np.mean(values)), total / len(values)) if values else (np.nan, total)


def _widened(
    estimate: Estimate, statistic: Callable[[np.ndarray], np.ndarray], sums: np.ndarray, pseudo: np.ndarray
) -> Estimate:
    """The interval, with each side's reach added in squares to that of z² pseudo-observations.

    They are like the most influential of the (units, terms) `sums`, or like the `pseudo` rows if those move it more.
    Without such rows the outcome is a number and has no bound, so the units' tail is extrapolated.
    """
    total, value, ends = sums.sum(axis=0), estimate.value, []
    seen, unseen = (np.nan_to_num(statistic(total + added) - value) for added in (sums, Z95**2 * pseudo))
    for sign, end in (-1, estimate.low), (1, estimate.high):
        moves, factor = (sign * unseen).clip(0), 1 if len(pseudo) else tail_factor(sign * seen)
        # The resamples already allow for a unit as far out as the other side's furthest.
        factor -= min((-sign * seen).max() / ((sign * seen).max() or 1), factor)
        furthest = sign * (statistic(total + Z95**2 * factor * sums[(sign * seen).argmax()]) - value)
        reach = max(moves @ moves / (moves.sum() or 1), np.nan_to_num(furthest))
        ends.append(value + sign * float(np.hypot(end - value, reach)))
    return Estimate(value, *ends)


def _class_sizes(scored: Scored) -> np.ndarray:
    """The effective rows of each class that has any."""
    weight, squares = (np.bincount(scored.y, scored.weight**power) for power in (1, 2))
    return weight[weight > 0] ** 2 / squares[weight > 0]


def _student_factor(sizes: np.ndarray) -> float:
    """Student's 97.5% point over the normal one, for a sum of means of samples of these sizes (Satterthwaite)."""
    from scipy.special import stdtrit

    return stdtrit((1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1).clip(1)).sum(), 0.975) / Z95


def _trials(metric: Metric, scored: Scored, value: float, draws: np.ndarray) -> float:
    """How many tosses of a coin would give a share as steady as this metric."""
    if metric.is_rate:
        _, base = metric.terms(scored)
        return effective_rows(scored.weight * base)
    sizes = _class_sizes(scored)
    # What a mean over the classes rests on. It stands in where the resamples hardly vary.
    balanced = len(sizes) ** 2 / (1 / sizes).sum()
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

    def _sums(self, metric: Metric, scored: Scored) -> np.ndarray:
        """The metric's weighted terms, as (units, terms)."""
        units = self._shape[1]
        return np.array([np.bincount(self._unit, scored.weight * term, units) for term in metric.terms(scored)]).T

    def estimate(self, metric: Metric, scored: Scored) -> Estimate:
        """The metric and its interval."""
        sums = self._sums(metric, scored)
        value, draws = float(metric.of_sums(sums.sum(axis=0))), metric.of_sums(self._counts @ sums)
        estimate = percentile_interval(value, draws)
        if np.isnan(value):
            return estimate
        if metric.bounds != (0, 1):
            estimate = _widened(estimate, metric.of_sums, sums, pseudo_sums(metric, scored))
            return Estimate(*np.clip(estimate, *metric.bounds).tolist())
        size = _trials(metric, scored, value, draws)
        # Resampling 12 hits out of 12 would claim certainty.
        return wilson(value, size) if min(value, 1 - value) * size < _FEW_EVENTS else estimate

    def difference(self, metric: Metric, old: Scored, new: Scored) -> Estimate:
        """The metric of `new` less that of `old`, on the same rows, and its interval."""

        def change(sums: np.ndarray) -> np.ndarray:
            was, now = np.split(sums, 2, axis=-1)
            return metric.of_sums(now) - metric.of_sums(was)

        sums = np.hstack([self._sums(metric, old), self._sums(metric, new)])
        value = float(change(sums.sum(axis=0)))
        if np.isnan(value) or (old.task.threshold == new.task.threshold and _alike(old.predictions, new.predictions)):
            return Estimate(value, value, value)
        pseudo = np.hstack([pseudo_sums(metric, old, 0), pseudo_sums(metric, new, 1)])
        draws = change(self._counts @ sums)
        if metric.reads == "ranks":
            draws = value + (draws - value) * _student_factor(_class_sizes(new))
        estimate, span = _widened(percentile_interval(value, draws), change, sums, pseudo), np.ptp(metric.bounds)
        return Estimate(*np.clip(estimate, -span, span).tolist())


def _alike(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether two sets of predictions differ by no more than rounding."""
    return np.allclose(old, new, rtol=1e-12, atol=0)
