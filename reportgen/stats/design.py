"""How a set of rows was sampled, and so how far what is measured on them would move in another sample."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from reportgen.stats.intervals import (
    Estimate,
    effective_rows,
    normal_interval,
    percentile_interval,
    student_factor,
    wilson,
)
from reportgen.stats.metrics import Metric
from reportgen.stats.pseudo_rows import pseudo_sums, widened
from reportgen.stats.scored import Scored

DRAWS = 1000

_MOST_UNITS = 2000
_FEW_EVENTS = 30


class Rows(Protocol):
    """A `Scored` or a `Dataset`."""

    @property
    def weight(self) -> np.ndarray: ...

    @property
    def clusters(self) -> np.ndarray | None: ...


class SampleDesign:
    """The weights of some rows, and every standard error and 95% interval on those rows.

    The row is the unit of sampling, whatever its weight. Everything that one design resamples is paired, draw for
    draw. Many rows are first put at random into 2,000 units, which are as independent as the rows, so the cost
    does not grow with draws times rows.
    """

    def __init__(
        self,
        weight: np.ndarray,
        clusters: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
        draws: int = DRAWS,
    ) -> None:
        self.weight, self.clusters, self._rng, self._draws = weight, clusters, rng or np.random.default_rng(0), draws

    @classmethod
    def of(cls, rows: Rows, rng: np.random.Generator | None = None, draws: int = DRAWS) -> "SampleDesign":
        """The design of a `Scored` or a `Dataset`. Only resampling and halving use `rng`."""
        return cls(rows.weight, rows.clusters, rng, draws)

    def take(self, rows: np.ndarray) -> "SampleDesign":
        """The design of the rows picked by a mask or by places."""
        clusters = None if self.clusters is None else self.clusters[rows]
        return SampleDesign(self.weight[rows], clusters, self._rng, self._draws)

    def effective_rows(self, values: np.ndarray | None = None) -> Any:
        """How many independent rows of equal weight would give as steady a mean of (rows, ...) `values`."""
        return effective_rows(self.weight)

    def error(self, influence: np.ndarray) -> Any:
        """The standard error of statistics on which the rows have this (rows, ...) influence."""
        return np.sqrt(np.einsum("r...,r...->...", influence, influence))

    def unit_influence(self, influence: np.ndarray) -> np.ndarray:
        """The influence of each of at most 2,000 units. The product of two such is their statistics' covariance."""
        return np.bincount(self._unit, influence, self._units)

    def mean_and_error(self, values: np.ndarray) -> tuple[Any, Any]:
        """The weighted mean of (rows, ...) values, and its standard error."""
        share = self.weight / self.weight.sum()
        # Measured from the first row, so that the mean of a constant is exact.
        influence = np.subtract(values, values[0], dtype=float)
        offset = np.tensordot(share, influence, 1)
        influence -= offset
        influence *= share.reshape(-1, *[1] * offset.ndim)
        return values[0] + offset, self.error(influence)

    def mean(self, values: np.ndarray, *, least: float = -np.inf) -> Estimate:
        """The weighted mean of (rows, ...) values, and a normal interval that stops at `least`."""
        return normal_interval(*self.mean_and_error(values), least=least)

    def rate(self, hits: np.ndarray) -> Estimate:
        """The weighted share of rows that are marked, and Wilson's interval."""
        return wilson(min(float(np.average(hits, weights=self.weight)), 1), self.effective_rows(hits))

    def halves(self) -> np.ndarray:
        """0 or 1 for each row, at random and in equal numbers."""
        return self._rng.permutation(len(self.weight)) % 2

    def resampled_weights(self) -> np.ndarray:
        """The rows' weights in each resample, as (draws, rows). For a statistic of few rows that is no `Metric`."""
        rows = len(self.weight)
        return self._rng.multinomial(rows, np.full(rows, 1 / rows), self._draws) * self.weight

    def log_interval(self, value: float, draws: np.ndarray) -> Estimate:
        """A skewed, positive statistic's interval from its resamples: a normal one for its logarithm."""
        draws = np.log(draws[draws > 0])
        if not value or len(draws) < 2:
            return Estimate(value, value, value)
        factor = np.exp(normal_interval(0, np.ptp(np.quantile(draws, [0.1587, 0.8413])) / 2).high)
        return Estimate(value, value / factor, value * factor)

    def estimate(self, metric: Metric, scored: Scored) -> Estimate:
        """A metric of these rows, and its interval."""
        sums = self._sums(metric, scored)
        value, draws = float(metric.of_sums(sums.sum(axis=0))), metric.of_sums(self._counts @ sums)
        estimate = percentile_interval(value, draws)
        if np.isnan(value):
            return estimate
        if metric.bounds != (0, 1):
            estimate = widened(estimate, metric.of_sums, sums, pseudo_sums(metric, scored))
            return Estimate(*np.clip(estimate, *metric.bounds).tolist())
        size = self._trials(metric, scored, value, draws)
        # Resampling 12 hits out of 12 would claim certainty.
        return wilson(value, size) if min(value, 1 - value) * size < _FEW_EVENTS else estimate

    def difference(self, metric: Metric, old: Scored, new: Scored) -> Estimate:
        """The metric of `new` less that of `old`, which both predict these rows, and its interval."""

        def change(sums: np.ndarray) -> np.ndarray:
            was, now = np.split(sums, 2, axis=-1)
            return metric.of_sums(now) - metric.of_sums(was)

        sums = np.hstack([self._sums(metric, old), self._sums(metric, new)])
        value = float(change(sums.sum(axis=0)))
        if np.isnan(value) or _alike(old, new):
            return Estimate(value, value, value)
        pseudo = np.hstack([pseudo_sums(metric, old, 0), pseudo_sums(metric, new, 1)])
        draws = change(self._counts @ sums)
        if metric.reads == "ranks":
            # Satterthwaite's degrees of freedom for a sum of the classes' means.
            sizes = _class_sizes(new)
            freedom = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1).clip(1)).sum()
            draws = value + (draws - value) * student_factor(freedom)
        estimate, span = widened(percentile_interval(value, draws), change, sums, pseudo), np.ptp(metric.bounds)
        return Estimate(*np.clip(estimate, -span, span).tolist())

    @property
    def _units(self) -> int:
        return min(len(self.weight), _MOST_UNITS)

    @cached_property
    def _unit(self) -> np.ndarray:
        """Each row's unit: itself, or where there are more rows than units, one drawn at random."""
        rows = len(self.weight)
        return np.arange(rows) if rows == self._units else self._rng.integers(self._units, size=rows, dtype=np.int32)

    @cached_property
    def _counts(self) -> np.ndarray:
        """How often each unit is in each resample, as (draws, units)."""
        shape = draws, units = self._draws, self._units
        drawn = self._rng.integers(units, size=shape) + units * np.arange(draws)[:, None]
        return np.bincount(drawn.ravel(), minlength=draws * units).reshape(shape).astype(float)

    def _sums(self, metric: Metric, scored: Scored) -> np.ndarray:
        """The metric's weighted terms, as (units, terms)."""
        return np.array([np.bincount(self._unit, self.weight * term, self._units) for term in metric.terms(scored)]).T

    def _trials(self, metric: Metric, scored: Scored, value: float, draws: np.ndarray) -> float:
        """How many tosses of a coin would give a share as steady as this metric."""
        if metric.is_rate:
            _, base = metric.terms(scored)
            return effective_rows(self.weight * base)
        # What a mean over the classes rests on. It stands in where the resamples hardly vary.
        sizes = _class_sizes(scored)
        balanced, variance = len(sizes) ** 2 / (1 / sizes).sum(), np.nanvar(draws)
        return min(value * (1 - value) / variance, 1.5 * balanced) if 0 < value < 1 and variance > 0 else balanced


def _class_sizes(scored: Scored) -> np.ndarray:
    """The effective rows of each class that has any."""
    weight, squares = (np.bincount(scored.y, scored.weight**power) for power in (1, 2))
    return weight[weight > 0] ** 2 / squares[weight > 0]


def _alike(old: Scored, new: Scored) -> bool:
    """Whether two models have one threshold, and predictions that differ by no more than rounding."""
    return old.task.threshold == new.task.threshold and np.allclose(old.predictions, new.predictions, 1e-12, 0)
