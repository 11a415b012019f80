"""How a set of rows was sampled, and so how far what is measured on them would move in another sample."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from reportgen.stats.bins import totals
from reportgen.stats.cell_totals import CellTotals
from reportgen.stats.clusters import Clusters, Support
from reportgen.stats.comparisons import Dependence
from reportgen.stats.intervals import (
    Z95,
    Estimate,
    effective_rows,
    normal_interval,
    percentile_interval,
    student_factor,
    wilson,
)
from reportgen.stats.metrics import ALL_METRICS, Metric, influence
from reportgen.stats.pseudo_rows import ANY_TAIL, TAIL_OF_COSTS, pseudo_sums, widened
from reportgen.stats.ratios import Level, level_of_amount, level_of_number, level_of_rate, with_long_tails
from reportgen.stats.scored import Scored
from reportgen.stats.shift import Shares

DRAWS = 1000

_MOST_UNITS = 2000
"""The most units that are resampled."""
_DRAWS_AT_ONCE = 50
_FEW_EVENTS = 30
"""With fewer hits or misses than this, a share gets Wilson's interval in place of the bootstrap's."""
_FUNCTION_DRAWS = 30, 100
"""The fewest and the most resamples on which an owner's function is called."""
_ROWS_TO_RESAMPLE = 20_000_000


class Rows(Protocol):
    """A `Scored` or a `Dataset`."""

    @property
    def weight(self) -> np.ndarray: ...

    @property
    def clusters(self) -> np.ndarray | None: ...


@dataclass
class _Confusion:
    """The weight in the cells of a confusion matrix: in all, in each unit and in each resample."""

    totals: CellTotals
    sums: np.ndarray
    """(units, cells)"""
    resampled: np.ndarray | None = None
    """(draws, cells)"""


class SampleDesign:
    """The weights and clusters of some rows, and every standard error and 95% interval on those rows.

    The cluster, or else the row, is what was sampled, whatever its weight. Everything that one design resamples is
    paired, draw for draw. More than 2,000 are first put at random into that many units, which are as independent,
    so the cost does not grow with draws times rows.
    """

    def __init__(
        self,
        weight: np.ndarray,
        clusters: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
        draws: int = DRAWS,
        widening: float = 1,
    ) -> None:
        self.widening = widening
        """A factor on every standard error, for noise that resampling these rows does not show."""
        self.weight = weight
        self.clusters = clusters
        self._rng = rng or np.random.default_rng(0)
        self._draws = draws
        self._last_confusion: tuple[weakref.ref, _Confusion] | None = None

    @classmethod
    def of(cls, rows: Rows, rng: np.random.Generator | None = None, draws: int = DRAWS) -> "SampleDesign":
        """The design of a `Scored` or a `Dataset`. Only resampling and halving use `rng`.

        Rows that are all of one cluster, as where the groups are the clusters, speak of that cluster alone.
        """
        has_several = rows.clusters is not None and (rows.clusters != rows.clusters[:1]).any()
        return cls(rows.weight, rows.clusters if has_several else None, rng, draws, getattr(rows, "widening", 1))

    def take(self, rows: np.ndarray) -> "SampleDesign":
        """The design of the rows picked by a mask or by places."""
        clusters = None if self.clusters is None else self.clusters[rows]
        return SampleDesign(self.weight[rows], clusters, self._rng, self._draws, self.widening)

    def effective_rows(self, values: np.ndarray | None = None) -> Any:
        """How many independent rows of equal weight would give as steady a mean of (rows, ...) `values`.

        Without values, the rows of a cluster are taken to be unrelated.
        """
        rows = self._kish_rows / self.widening**2
        if values is None:
            return rows
        return rows / self.design_effect(values)

    def shares(self, codes: np.ndarray, bands: int) -> Shares:
        """Each band's share of the weight, and what a chi-square test of the shares must allow for."""
        rows = np.bincount(codes, minlength=bands)
        weight = rows if self._is_unweighted else np.bincount(codes, self.weight, bands)
        shares = weight / weight.sum()
        if not self._clusters:
            return Shares(shares, self.effective_rows(), 1, rows == 1)
        effect, unequal = self._clusters.band_effects(codes, self._unit)
        lone = self._clusters.sole_holders(codes, bands)
        return Shares(shares, self.effective_rows() / effect, 1 / unequal, lone)

    def design_effect(self, values: np.ndarray) -> Any:
        """How many times the clusters raise the variance of a mean of (rows, ...) values (Korn and Graubard 1998)."""
        if self._clusters and self.weight.any():
            return self._clusters.design_effect(self._mean(values)[1])[()]
        return 1

    def error(self, influence: np.ndarray) -> Any:
        """The standard error of statistics on which the rows have this (rows, ...) influence.

        With few clusters it is enlarged, so that normal intervals and tests made with it are Student's.
        """
        if self._clusters:
            influence = self._clusters.correction * self._clusters.totals(influence)
        return self.widening * np.sqrt(np.einsum("r...,r...->...", influence, influence))

    def unit_influence(self, influence: np.ndarray) -> np.ndarray:
        """The influence of each of at most 2,000 units. The product of two such is their statistics' covariance."""
        return self._correction() * np.bincount(self._unit, influence, self._units)

    def correlation(self, groups: Sequence[np.ndarray], influences: Iterable[np.ndarray]) -> np.ndarray:
        """The correlations among statistics of separate groups of rows, from each group's places and influence."""
        if not self._clusters:
            return np.eye(len(groups))
        pairs = zip(groups, influences, strict=True)
        totals = np.array([np.bincount(self._unit[rows], own, self._units) for rows, own in pairs], dtype=float)
        totals /= np.linalg.norm(totals, axis=1, keepdims=True).clip(1e-300)
        # Shrunk, since a few clusters can show a perfect correlation by chance.
        correlation = totals @ totals.T * (1 - 1 / self._clusters.effective_count)
        np.fill_diagonal(correlation, 1)
        return correlation

    def dependence(self, metric: Metric, scored: Scored, groups: Sequence[np.ndarray]) -> Dependence:
        """What a comparison of a metric among groups, each given by its rows' places, must allow for."""
        if not self._clusters:
            return Dependence()
        parts = [scored.take(rows) for rows in groups]
        own = [SampleDesign.of(part)._support(metric, part) for part in parts]
        freedom = np.array([clusters.freedom if clusters else np.inf for clusters in own])
        return Dependence(self.correlation(groups, (influence(metric, part)[1] for part in parts)), freedom)

    def mean_and_error(self, values: np.ndarray) -> tuple[Any, Any]:
        """The weighted mean of (rows, ...) values, and its standard error."""
        mean, influence = self._mean(values)
        return mean, self.error(influence)

    def mean(self, values: np.ndarray, *, least: float = -np.inf) -> Estimate:
        """The weighted mean of (rows, ...) values, and a normal interval that stops at `least`."""
        return normal_interval(*self.mean_and_error(values), least=least)

    def mean_by_cell(self, scored: Scored, values: np.ndarray) -> Estimate:
        """The `mean` of something that has one value for each of a binary task's `confusion_cells`."""
        cells = self._confusion(scored).totals
        mean = np.average(values, weights=cells.weight)
        variance = cells.variance((values - mean) / cells.weight.sum())
        return normal_interval(mean, self._correction() * np.sqrt(variance))

    def effective_rows_by_cell(self, cell: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """The `effective_rows` of several shares. `hits` is (shares, cells), with a 1 for each cell that one counts."""
        rows = np.full(len(hits), self.effective_rows())
        if not self._clusters:
            return rows
        size = hits.shape[1]
        return rows / CellTotals.of(cell, size, self.weight, self._clusters).design_effect(hits, np.ones(size))

    def at_thresholds(self, scored: Scored, bands: np.ndarray, cuts: Mapping[float, int]) -> Iterator[Scored]:
        """A binary task's rows as each threshold in turn decides them. One pass gives all their confusion matrices.

        `bands` are the rows' bands of score, and `cuts` has the first band that each threshold flags.
        """
        count = int(bands.max()) + 1
        by_band = self._tallied(2 * bands.astype(np.int16) + scored.y.astype(np.int8), 2 * count)
        resampled = self._redrawn(by_band.sums)
        for threshold, cut in cuts.items():
            decided = scored.at_threshold(threshold)
            members = _confusion_members(count, cut, scored.task.positive)
            cells = _Confusion(by_band.totals.merged(members), by_band.sums @ members, resampled @ members)
            self._last_confusion = weakref.ref(decided), cells
            yield decided

    def rate(self, hits: np.ndarray) -> Estimate:
        """The weighted share of rows that are marked, and Wilson's interval."""
        return wilson(min(float(np.average(hits, weights=self.weight)), 1), self.effective_rows(hits))

    def level(self, outcomes: np.ndarray, predictions: np.ndarray, *, event: float = 0, signed: bool = False) -> Level:
        """The mean outcome, with its interval and test given the predictions. Outcomes are marks, or numbers.

        `event` is what one would add to the total of numbers that are all zero. `signed` ones may be below zero.
        """
        share = self.weight / self.weight.sum()
        actual = float(share @ outcomes)
        predicted = float(share @ predictions)
        if signed:
            _, error = self.mean_and_error(outcomes - predictions)
            level = level_of_number(predicted, actual, error)
        else:
            # A ratio's influence: each outcome less its prediction, once the predictions are scaled to the right total.
            if predicted > 0:
                influence = predictions * (actual / predicted)
            else:
                influence = np.full(len(share), actual)
            np.subtract(outcomes, influence, out=influence)
            influence *= share
            variance = self.error(influence) ** 2
            if outcomes.dtype == bool:
                rows = self._binomial_rows(outcomes, share, actual, variance)
                level = level_of_rate(min(predicted, 1), min(actual, 1), rows)
            else:
                step = max(influence.max(), 0) if actual else event / self.weight.sum()
                level = level_of_amount(predicted, actual, variance, step)
        if not self._clusters:
            return level
        return with_long_tails(level, self._clusters.freedom)

    def _binomial_rows(self, marks: np.ndarray, share: np.ndarray, rate: float, variance: float) -> float:
        """The number of independent rows n at which a rate p has this variance: n = p(1 − p) / variance.

        Two rows of the rarer kind are added above and below the line, or where there are none it would be 0/0.
        """
        rarer = share[marks] if rate < 0.5 else share[~marks]
        usual = share @ share
        step = (rarer @ rarer + usual**2) / (rarer.sum() + usual)
        rate = min(rate, 1)
        return (rate * (1 - rate) + 2 * step) / (variance + 2 * step**2 * self.design_effect(marks))

    def halves(self) -> np.ndarray:
        """0 or 1 for each row, at random, in equal numbers of whole clusters."""
        return self._for_rows(self._rng.permutation(self._sampled) % 2)

    def resampled_weights(self) -> np.ndarray:
        """The rows' weights in each resample, as (draws, rows). For a statistic of few rows that is no `Metric`."""
        counts = self._rng.multinomial(self._sampled, np.full(self._sampled, 1 / self._sampled), self._draws)
        return self._for_rows(counts) * self.weight

    def log_interval(self, value: float, draws: np.ndarray) -> Estimate:
        """A skewed, positive statistic's interval from its resamples: a normal one for its logarithm."""
        draws = np.log(draws[draws > 0])
        if not value or len(draws) < 2:
            return Estimate(value, value, value)
        # These quantiles lie one standard deviation to each side, and one wild resample does not move them.
        error = self._correction() * np.ptp(np.quantile(draws, [0.1587, 0.8413])) / 2
        factor = np.exp(Z95 * error)
        return Estimate(value, value / factor, value * factor)

    def estimate(self, metric: Metric, scored: Scored) -> Estimate:
        """A metric of these rows, and its interval."""
        if metric.function:
            return self._bootstrapped(lambda rows: metric(scored.take(rows)))
        if metric is ALL_METRICS["observed_over_expected"] and self.weight.any() and (scored.y >= 0).all():
            event = scored.task.family == "poisson"
            return Estimate(*self.level(scored.truth(), scored.expected[:, 0], event=event).ratios())
        sums = self._sums(metric, scored)
        value = float(metric.of_sums(sums.sum(axis=0)))
        draws = self._stretched(value, metric.of_sums(self._resampled(sums, metric, scored)), metric, scored)
        estimate = percentile_interval(value, draws)
        if np.isnan(value):
            return estimate
        if metric.bounds != (0, 1):
            estimate = self._widened(estimate, metric.of_sums, sums, metric, scored)
        else:
            trials = self._trials(metric, scored, value, draws)
            # Resampling 12 hits out of 12 would claim certainty.
            if min(value, 1 - value) * trials < _FEW_EVENTS:
                estimate = wilson(value, trials)
        return Estimate(*np.clip(estimate, *metric.bounds).tolist())

    def difference(self, metric: Metric, old: Scored, new: Scored) -> Estimate:
        """The metric of `new` less that of `old`, which both predict these rows, and its interval."""

        if metric.function:
            return self._bootstrapped(lambda rows: metric(new.take(rows)) - metric(old.take(rows)))

        def change(sums: np.ndarray) -> np.ndarray:
            was, now = np.split(sums, 2, axis=-1)
            return metric.of_sums(now) - metric.of_sums(was)

        sums = self._sums(metric, old, new)
        value = float(change(sums.sum(axis=0)))
        if np.isnan(value) or _alike(old, new):
            return Estimate(value, value, value)
        draws = self._stretched(value, change(self._redrawn(sums)), metric, new)
        if metric.reads == "ranks" and new.task.classes:
            # Satterthwaite's degrees of freedom for a sum of the classes' means.
            sizes = _class_sizes(new)
            freedom = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1).clip(1)).sum()
            draws = value + (draws - value) * student_factor(freedom)
        estimate = self._widened(percentile_interval(value, draws), change, sums, metric, old, new)
        span = np.ptp(metric.bounds)
        return Estimate(*np.clip(estimate, -span, span).tolist())

    def _bootstrapped(self, statistic: Callable[[np.ndarray], float]) -> Estimate:
        """Any statistic of the rows at some places, with a normal interval from its spread over resamples."""
        places = np.flatnonzero(self.weight)
        value = statistic(places)
        count = int(np.clip(_ROWS_TO_RESAMPLE // max(len(places), 1), *_FUNCTION_DRAWS))
        draws = np.array([statistic(places.repeat(counts[self._unit[places]])) for counts in self._counts[:count]])
        draws = draws[np.isfinite(draws)]
        if np.isnan(value) or len(draws) < count / 2:
            return Estimate(value, np.nan, np.nan)
        freedom = min(len(draws), max(self.effective_rows(), 2)) - 1
        return normal_interval(value, float(self._correction() * student_factor(freedom) * draws.std(ddof=1)))

    def _mean(self, values: np.ndarray) -> tuple[Any, np.ndarray]:
        """The weighted mean of (rows, ...) values, and the rows' influence on it."""
        share = self.weight / self.weight.sum()
        # Measured from a row that has weight, so that the mean of a constant is exact.
        origin = values[self.weight.argmax()]
        influence = np.subtract(values, origin, dtype=float)
        offset = np.tensordot(share, influence, 1)
        influence -= offset
        influence *= share.reshape(-1, *[1] * offset.ndim)
        return origin + offset, influence

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weight == 1).all())

    @cached_property
    def _kish_rows(self) -> float:
        return effective_rows(self.weight)

    @cached_property
    def _clusters(self) -> Clusters | None:
        """The rows' clusters; None where every row stands alone."""
        if self.clusters is None:
            return None
        clusters = Clusters(pd.factorize(self.clusters)[0], self.weight)
        return clusters if clusters.count < len(self.weight) else None

    def _support(self, metric: Metric, scored: Scored) -> Clusters | None:
        """The clusters, weighted by how much the metric rests on each row."""
        if not self._clusters or metric.reads == "values" or scored.task.kind == "regression":
            return self._clusters
        if metric.is_rate:
            _, base = metric.terms(scored)
            return Clusters(self._clusters.codes, self.weight * base)
        return Clusters(self._clusters.codes, self.weight / np.bincount(scored.y, self.weight).clip(1e-300)[scored.y])

    def _correction(self) -> float:
        """The factor on a standard error, for refitting and for few clusters."""
        return self.widening * (self._clusters.correction if self._clusters else 1)

    def _metric_effect(self, metric: Metric, scored: Scored) -> float:
        """The design effect of a metric."""
        clusters = self._support(metric, scored)
        if not clusters:
            return 1
        return float(clusters.design_effect(influence(metric, scored)[1]))

    def _stretched(self, value: float, draws: np.ndarray, metric: Metric, scored: Scored) -> np.ndarray:
        """A metric's resamples, spread out by the `widening` and the correction for few clusters."""
        support: Support | None
        if self._clusters and _is_rate_of_cells(metric, scored):
            # The same as below, without a pass over the rows.
            support = self._confusion(scored).totals.support(_cell_terms(metric, scored)[:, 1])
        else:
            support = self._support(metric, scored)
        factor = self.widening * (support.correction if support else 1)
        if factor == 1:
            return draws
        return value + (draws - value) * factor

    def _for_rows(self, values: np.ndarray) -> np.ndarray:
        """Values for each of (..., rows), from values for each of what was sampled."""
        if not self._clusters:
            return values
        return values[..., self._clusters.codes]

    @property
    def _sampled(self) -> int:
        """The number of things that were sampled: clusters, or else rows."""
        if self._clusters:
            return self._clusters.count
        return len(self.weight)

    @property
    def _units(self) -> int:
        return min(self._sampled, _MOST_UNITS)

    @cached_property
    def _unit(self) -> np.ndarray:
        """Each row's unit: its cluster or itself, or where those are too many, one drawn at random."""
        if self._sampled == self._units:
            return self._for_rows(np.arange(self._sampled))
        return self._for_rows(self._rng.integers(self._units, size=self._sampled, dtype=np.int32))

    @cached_property
    def _counts(self) -> np.ndarray:
        """How often each unit is in each resample, as (draws, units)."""
        units = self._units
        counts = np.empty((self._draws, units), np.uint8)
        for some in _in_blocks(counts):
            drawn = self._rng.integers(units, size=some.shape) + units * np.arange(len(some))[:, None]
            some[:] = np.bincount(drawn.ravel(), minlength=some.size).reshape(some.shape)
        return counts

    def _redrawn(self, sums: np.ndarray) -> np.ndarray:
        """The totals of (units, terms) sums in each resample, as (draws, terms)."""
        return np.concatenate([some.astype(float) @ sums for some in _in_blocks(self._counts)])

    def _sums(self, metric: Metric, *sides: Scored) -> np.ndarray:
        """The metric's weighted terms for one model or two, as (units, terms)."""
        if _reads_cells(metric, sides[0]):
            return np.hstack([self._confusion(side).sums @ _cell_terms(metric, side) for side in sides])
        summed = partial(totals, self._unit, self._units, self.weight)
        return np.array([sums for scored in sides for sums in map(summed, metric.terms(scored))]).T

    def _resampled(self, sums: np.ndarray, metric: Metric, scored: Scored) -> np.ndarray:
        """`_redrawn` for a metric's `_sums`. Those that follow from a confusion matrix share one product."""
        if not _reads_cells(metric, scored):
            return self._redrawn(sums)
        cells = self._confusion(scored)
        if cells.resampled is None:
            cells.resampled = self._redrawn(cells.sums)
        return cells.resampled @ _cell_terms(metric, scored)

    def _confusion(self, scored: Scored) -> _Confusion:
        """The sums in a binary task's four cells. Those of the rows that were last asked about are kept."""
        if not self._last_confusion or self._last_confusion[0]() is not scored:
            self._last_confusion = weakref.ref(scored), self._tallied(scored.confusion_cell, 4)
        return self._last_confusion[1]

    def _tallied(self, cell: np.ndarray, size: int) -> _Confusion:
        """The weight in `size` cells, from each row's `cell`."""
        sums = totals(size * self._unit + cell, size * self._units, self.weight, np.ones(len(cell), bool))
        return _Confusion(CellTotals.of(cell, size, self.weight, self._clusters), sums.reshape(-1, size))

    def _widened(
        self, estimate: Estimate, statistic: Callable, sums: np.ndarray, metric: Metric, *sides: Scored
    ) -> Estimate:
        """The interval widened by pseudo-observations, each of which stands for as many rows as vary together."""
        pseudo = np.hstack([pseudo_sums(metric, scored, side) for side, scored in enumerate(sides)])
        copies = 1.0
        if clusters := self._support(metric, sides[-1]):
            sums = SampleDesign(self.weight)._sums(metric, *sides)
            copies = max(self._metric_effect(metric, sides[-1]) / clusters.correction**2, 1)
        are_costs = sides[-1].task.family is not None
        events = int(np.count_nonzero(sides[-1].y)) if are_costs else len(self.weight)
        tail = TAIL_OF_COSTS if are_costs and not metric.is_squared else ANY_TAIL
        return widened(estimate, statistic, sums, pseudo, copies, events, tail)

    def _trials(self, metric: Metric, scored: Scored, value: float, draws: np.ndarray) -> float:
        """How many tosses of a coin would give a share as steady as this metric."""
        if _is_rate_of_cells(metric, scored):
            cells = self._confusion(scored).totals
            hits, base = _cell_terms(metric, scored).T.astype(float)
            effect = cells.design_effect(hits, base) if self._clusters else 1
            return cells.support(base).effective_rows / self.widening**2 / effect
        if metric.is_rate:
            hits, base = metric.terms(scored)
            among = SampleDesign(self.weight * base, widening=self.widening)
            among._clusters = self._clusters and Clusters(self._clusters.codes, among.weight)
            return among.effective_rows(hits)
        # What a mean over the classes rests on. It stands in where the resamples hardly vary.
        sizes = _class_sizes(scored) / self._metric_effect(metric, scored) / self.widening**2
        balanced = len(sizes) ** 2 / (1 / sizes).sum()
        variance = np.nanvar(draws)
        if 0 < value < 1 and variance > 0:
            return min(value * (1 - value) / variance, 1.5 * balanced)
        return balanced


def _in_blocks(counts: np.ndarray) -> list[np.ndarray]:
    return np.split(counts, range(_DRAWS_AT_ONCE, len(counts), _DRAWS_AT_ONCE))


def _confusion_members(bands: int, cut: int, positive: int) -> np.ndarray:
    """(bands × 2 classes, 4): a 1 for the cell that each falls in, where the bands from `cut` up are flagged."""
    band, actual = np.divmod(np.arange(2 * bands), 2)
    decided = np.where(band >= cut, positive, 1 - positive)
    return np.eye(4)[2 * actual + decided]


def _reads_cells(metric: Metric, scored: Scored) -> bool:
    """Whether the metric follows from a two-by-two confusion matrix, so that one pass over the rows serves them all."""
    return metric.reads == "decisions" and scored.task.kind == "binary"


def _is_rate_of_cells(metric: Metric, scored: Scored) -> bool:
    return metric.is_rate and _reads_cells(metric, scored)


def _cell_terms(metric: Metric, scored: Scored) -> np.ndarray:
    return np.column_stack([*metric.terms(scored.confusion_cells)])


def _class_sizes(scored: Scored) -> np.ndarray:
    """The effective rows of each class that has any."""
    weight, squares = scored.class_weights
    return weight[weight > 0] ** 2 / squares[weight > 0]


def _alike(old: Scored, new: Scored) -> bool:
    """Whether two models have one threshold, and predictions that differ by no more than rounding."""
    is_decided_alike = old.task.threshold == new.task.threshold and new.recorded is None
    return is_decided_alike and np.allclose(old.predictions, new.predictions, 1e-12, 0)
