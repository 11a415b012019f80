"""Metrics, each written as a function of weighted sums over rows.

That one form gives the value, a bootstrap by matrix product, and each row's influence. The rank
metrics (ROC AUC, Gini, average precision) are not such sums, so their terms are first-order expansions
about the data in hand: the value is exact, and resampling them is right to first order (DeLong 1988).
"""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

import numpy as np

from reportgen.results.task import OwnMetric, Task
from reportgen.stats.bins import blocks
from reportgen.stats.scored import Scored, from_the_top

_EPSILON = np.finfo(float).eps


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / sums[..., 1]


@dataclass(frozen=True)
class Metric:
    terms: Callable[[Scored], Iterable[np.ndarray]]
    """Arrays with a number for each row."""
    combine: Callable[[np.ndarray], np.ndarray] = _ratio
    """From (..., terms) weighted sums to the metric; NaN where it is undefined."""
    better: int = 1
    """1 if higher is better, -1 if lower is, 0 if neither."""
    bounds: tuple[float, float] = (0, 1)
    is_rate: bool = False
    """Whether it is the share of some rows (the first term) among others (the second)."""
    reads: Literal["decisions", "ranks", "values"] = "decisions"
    """What it takes from the predictions."""
    is_squared: bool = False
    """Whether it squares a regression's errors, and so has a far longer tail than they do."""
    terms_per_class: int | None = None
    """Set where it is a mean over the classes, whose terms come class by class."""
    ideal: float | None = None
    """The value to be near, where neither more nor less is better."""
    function: Callable[..., Any] | None = None
    """An owner's function, which is no sum: it has no terms, and is called again for each resample."""

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            value = self.combine(sums)
        return np.where(np.isfinite(value), np.clip(value, *self.bounds), np.nan)

    def __call__(self, scored: Scored) -> float:
        if self.function:
            # As for the built-in metrics, rows on which it cannot be worked out leave it undefined.
            with suppress(ValueError, ArithmeticError):
                return own_value(self.function, scored)
            return np.nan
        return float(self.of_sums(np.array([scored.weight @ term for term in self.terms(scored)])))


def own_value(function: Callable[..., Any], scored: Scored) -> float:
    """What an owner's function gives for some rows; NaN if that is not finite.

    Outcomes are 1 for the positive class and 0 for the other, or the labels of several classes, or numbers.
    """
    task = scored.task
    if task.kind == "multiclass":
        y = np.asarray(task.classes)[scored.y]
        predictions = scored.predictions
    else:
        y = scored.truth().astype(int if task.classes else float)
        predictions = scored.predictions[:, 0]
    weights = {"sample_weight": scored.weight.copy()} if takes_weights(function) else {}
    with warnings.catch_warnings(action="ignore"):
        value = float(function(y, predictions.copy(), **weights))
    return value if np.isfinite(value) else np.nan


def takes_weights(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _mean(loss: Callable[[Scored], np.ndarray]) -> Callable[[Scored], Iterable[np.ndarray]]:
    return lambda scored: (loss(scored), np.ones(len(scored), bool))


def _rate(pair: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]], better: int = 1) -> Metric:
    """A binary rate. `pair` takes who is positive and who is called so, and gives the hits and the base."""
    return Metric(
        lambda scored: pair(scored.truth(), scored.decided == scored.task.positive), better=better, is_rate=True
    )


def _mean_over_classes(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.where(counted & np.isfinite(values), values, 0).sum(axis=-1) / counted.sum(axis=-1)


def _by_class(sums: np.ndarray, terms: int) -> np.ndarray:
    """(terms, ..., classes) from sums that come class by class."""
    return np.moveaxis(sums.reshape(*sums.shape[:-1], sums.shape[-1] // terms, terms), -1, 0)


def _confusion_terms(scored: Scored) -> Iterator[np.ndarray]:
    for label in range(len(scored.task.classes)):
        actual = scored.y == label
        called = scored.decided == label
        yield from (actual & called, actual, called)


def _macro(kind: str, sums: np.ndarray) -> np.ndarray:
    """The mean over the classes that occur. A call for another class counts against the true one's recall."""
    hits, actual, called = _by_class(sums, 3)
    base = {"recall": actual, "precision": called, "f1": (actual + called) / 2}[kind]
    return _mean_over_classes(hits / base, actual > 0)


def _f1_terms(scored: Scored) -> Iterable[np.ndarray]:
    actual = scored.truth()
    called = scored.decided == scored.task.positive
    return 2.0 * (actual & called), actual.astype(float) + called


def _auc_terms(scored: Scored) -> Iterator[np.ndarray]:
    """Four terms for each output: the positive rows' placements, those rows, and the same for the negative rows.

    A placement is the share of the other side that a row is rightly ranked against. Each side's mean placement is the
    AUC (DeLong 1988), so half of the AUC is taken off each, and the two means add up to it.
    """
    for output in range(scored.predictions.shape[1]):
        ranking = scored.ranking(output)
        positive, negative = scored.sides(output)
        positives = ranking.positives
        negatives = ranking.negatives
        outranks = _share_below(negatives)
        half = positives @ outranks / (positives.sum() or 1) / 2
        yield _at_rows(outranks, ranking.level, positive, less=half)
        yield positive
        del outranks
        yield _at_rows(_share_below(positives[::-1])[::-1], ranking.level, negative, less=half)
        yield negative


def _share_below(weights: np.ndarray) -> np.ndarray:
    """The share of the weight below each level, with half of its own."""
    shares = np.cumsum(weights)
    shares -= weights / 2
    shares /= weights.sum() or 1
    return shares


def _at_rows(by_level: np.ndarray, level: np.ndarray, side: np.ndarray, *, less: float) -> np.ndarray:
    term = by_level[level]
    term -= less
    term *= side
    return term


def _auc(sums: np.ndarray) -> np.ndarray:
    outranks, positives, outranked_by, negatives = _by_class(sums, 4)
    return _mean_over_classes(outranks / positives + outranked_by / negatives, (positives > 0) & (negatives > 0))


def _average_precision_terms(scored: Scored) -> Iterable[np.ndarray]:
    """Each row's first-order share of the sum of precisions, and the positive rows by which that sum is divided.

    A positive row adds the precision at its own score, and raises the precision of every positive row below it. Any row
    lowers those.
    """
    ranking = scored.ranking()
    positive = scored.truth()
    # In place, since there may be as many levels as rows.
    called = from_the_top(ranking.positives + ranking.negatives)
    np.maximum(called, np.finfo(float).tiny, out=called)
    precision = from_the_top(ranking.positives)
    precision /= called
    per_call = np.divide(ranking.positives, called, out=called)
    as_any = np.cumsum(per_call * precision)
    as_positive = np.add(precision, np.cumsum(per_call, out=per_call), out=precision)
    del called, per_call
    term = np.empty(len(scored))
    for rows in blocks(len(scored)):
        term[rows] = positive[rows] * as_positive[ranking.level[rows]] - as_any[ranking.level[rows]]
    return term, positive


def _squared_miss(scored: Scored) -> np.ndarray:
    if scored.task.kind == "binary":
        return (1 - scored.chance_of_truth) ** 2
    return (scored.predictions**2).sum(axis=1) - 2 * scored.chance_of_truth + 1


def _error(scored: Scored) -> np.ndarray:
    return scored.predictions[:, 0] - scored.y


def _r2_terms(scored: Scored) -> Iterable[np.ndarray]:
    # Centred on a value of its own, so that a large mean costs no digits and a constant target is exactly zero.
    centred = scored.y - scored.y[:1].sum()
    return _error(scored) ** 2, centred**2, centred, np.ones(len(scored), bool)


def _r2(sums: np.ndarray) -> np.ndarray:
    return 1 - sums[..., 0] / (sums[..., 1] - sums[..., 2] ** 2 / sums[..., 3])


def _deviance(y: np.ndarray, predicted: np.ndarray, power: float) -> np.ndarray:
    """Tweedie's unit deviance. A prediction of zero or less counts as barely above it, as in log loss."""
    predicted = np.maximum(predicted, _EPSILON)
    above_zero = np.where(y > 0, y, 1.0)
    if power == 1:
        return 2 * (y * np.log(above_zero / predicted) - y + predicted)
    if power == 2:
        return 2 * (np.log(predicted / above_zero) + y / predicted - 1)
    own = np.where(y > 0, above_zero ** (2 - power), 0) / ((1 - power) * (2 - power))
    return 2 * (own - y * predicted ** (1 - power) / (1 - power) + predicted ** (2 - power) / (2 - power))


def own_loss(scored: Scored) -> np.ndarray:
    """Each row's pinball loss or deviance, whichever the task has."""
    task = scored.task
    predicted = scored.predictions[:, 0]
    if task.quantile:
        return (scored.y - predicted) * np.where(scored.y < predicted, task.quantile - 1, task.quantile)
    assert task.power
    return _deviance(scored.y, predicted, task.power)


def _d2_terms(scored: Scored) -> Iterable[np.ndarray]:
    # The best constant is a minimum of the loss, so holding it fixed over resamples is right to first order.
    counted = scored.y[scored.weight > 0]
    varies = len(counted) > 0 and np.ptp(counted) > 0
    of_constant = own_loss(scored.without_skill()) if varies else np.zeros(len(scored))
    return own_loss(scored), of_constant


def _macro_metric(kind: str) -> Metric:
    return Metric(_confusion_terms, partial(_macro, kind), terms_per_class=3)


_LOSS = partial(Metric, better=-1, bounds=(0, np.inf), reads="values")

_CLASSES = {
    "roc_auc": Metric(_auc_terms, _auc, reads="ranks", terms_per_class=4),
    "accuracy": Metric(_mean(lambda scored: scored.decided == scored.y), is_rate=True),
    "balanced_accuracy": _macro_metric("recall"),
}
_BINARY = {
    "recall": _rate(lambda actual, called: (actual & called, actual)),
    "precision": _rate(lambda actual, called: (actual & called, called)),
    "f1": Metric(_f1_terms),
    "specificity": _rate(lambda actual, called: (~actual & ~called, ~actual)),
    "false_positive_rate": _rate(lambda actual, called: (~actual & called, ~actual), better=-1),
    "selection_rate": _rate(lambda actual, called: (called, np.ones_like(called)), better=0),
    "average_precision": Metric(_average_precision_terms, reads="ranks"),
}
_FAVOURABLE = {
    "favourable_rate": Metric(_mean(lambda scored: scored.decided == scored.task.favourable), better=0, is_rate=True)
}
_MULTICLASS = {kind: _macro_metric(kind) for kind in ("recall", "precision", "f1")}
_PROBABILITIES = {
    "log_loss": _LOSS(_mean(lambda scored: -np.log(np.clip(scored.chance_of_truth, _EPSILON, 1 - _EPSILON)))),
    "brier": _LOSS(_mean(_squared_miss)),
}
_REGRESSION = {
    "r2": Metric(_r2_terms, _r2, bounds=(-np.inf, 1), reads="values", is_squared=True),
    "rmse": _LOSS(_mean(lambda scored: _error(scored) ** 2), lambda sums: np.sqrt(_ratio(sums)), is_squared=True),
    "mae": _LOSS(_mean(lambda scored: np.abs(_error(scored)))),
    "bias": Metric(_mean(_error), better=0, bounds=(-np.inf, np.inf), reads="values"),
}
_LEVEL = {"observed_over_expected": _LOSS(lambda scored: (scored.truth(), scored.expected[:, 0]), better=0, ideal=1)}
_RATES = {"gini": Metric(_auc_terms, lambda sums: 2 * _auc(sums) - 1, bounds=(-1, 1), reads="ranks"), **_LEVEL}
_D2 = Metric(_d2_terms, lambda sums: 1 - _ratio(sums), bounds=(-np.inf, 1), reads="values")
_FAMILY = {"deviance": _LOSS(_mean(own_loss)), "d2": _D2, **_RATES}
_COVERAGE = Metric(_mean(lambda scored: scored.y <= scored.predictions[:, 0]), better=0, is_rate=True, reads="values")
_QUANTILE = {"pinball": _LOSS(_mean(own_loss)), "d2": _D2, "coverage": _COVERAGE}

ALL_METRICS = {
    **_CLASSES,
    **_MULTICLASS,
    **_BINARY,
    **_FAVOURABLE,
    **_PROBABILITIES,
    **_REGRESSION,
    **_FAMILY,
    **_QUANTILE,
}
"""For looking up names and directions when the task is not known."""


def metrics_for(task: Task) -> dict[str, Metric]:
    """The metrics that mean something for a task: first the one that sums it up best, and last the owner's own."""
    return _built_in(task) | {own.name: _own(own) for own in task.own_metrics}


def direction(name: str, task: Task) -> int:
    """1 if more of a metric is better, -1 if less is, and 0 if neither."""
    return (ALL_METRICS | metrics_for(task))[name].better


def _own(metric: OwnMetric) -> Metric:
    better = 1 if metric.higher_is == "better" else -1
    return Metric(lambda _: (), better=better, bounds=(-np.inf, np.inf), reads="values", function=metric.function)


def _built_in(task: Task) -> dict[str, Metric]:
    if task.quantile:
        return {**_QUANTILE, "coverage": replace(_COVERAGE, ideal=task.quantile), **_REGRESSION}
    if task.kind == "regression":
        if task.family:
            return _FAMILY | _REGRESSION
        return _REGRESSION | (_RATES if task.exposure else {})
    if task.kind == "binary":
        particular = _BINARY
        of_probabilities = _LEVEL
    else:
        particular = _MULTICLASS
        of_probabilities = {}
    metrics = _CLASSES | particular
    if task.gives_probabilities:
        metrics |= _PROBABILITIES | of_probabilities
    if task.favourable is None:
        return metrics
    return metrics | _FAVOURABLE


def influence(metric: Metric, scored: Scored) -> tuple[float, np.ndarray]:
    """The metric, and each row's influence on it. The influences' squares add up to its variance.

    A row's influence is its weighted terms times the metric's slope in each sum, which is found by central differences.
    """
    remaining = iter(metric.terms(scored))
    values = []
    total = np.zeros(len(scored))
    while part := list(islice(remaining, metric.terms_per_class)):
        terms = np.array(part, dtype=float) * scored.weight
        sums = terms.sum(axis=1)
        steps = np.diag(1e-6 * np.abs(terms).sum(axis=1))
        with np.errstate(divide="ignore", invalid="ignore"):
            above, below = metric.combine(np.array([sums + steps, sums - steps]))
            slopes = (above - below) / (2 * steps.diagonal())
        total += np.where(np.isfinite(slopes), slopes, 0) @ terms
        value = metric.of_sums(sums)
        if np.isfinite(value):
            values.append(value)
    if values:
        return (float(np.mean(values)), total / len(values))
    return np.nan, total
