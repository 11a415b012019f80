"""Pseudo-observations: rows that a sample could well have held, and by chance does not.

A resample holds only what the sample does, so it is too sure where a metric rests on a few events or on a long
tail. Wilson's interval for no events reaches as far as z² of them would take the rate. Fay and Feuer (1997) carry
that over to sums of unequal terms, and Agresti and Min (2005) to pairs. Here it is carried over to any metric.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.stats.intervals import Z95, Estimate
from reportgen.stats.metrics import Metric
from reportgen.stats.scored import Scored, joined

_MOST_ROWS = 1000
_FEW_EVENTS = 30


class Tail(NamedTuple):
    """How far a long tail is extrapolated."""

    rarity: float
    """The extrapolated value is this many times as rare as the start of the tail."""
    heaviest: float
    """The limit on Hill's index."""


ANY_TAIL = Tail(60, 1.5)
"""Chosen by simulation of squared, log-normal errors."""
TAIL_OF_COSTS = Tail(30, 0.75)
"""For sums of counts or costs themselves, which have half the index of their squares, and where a few dozen claims
often give far too high a one. Chosen by simulation of gamma, log-normal and compound Poisson costs."""


def pseudo_sums(metric: Metric, scored: Scored, side: int = 0) -> np.ndarray:
    """The metric's weighted terms for each pseudo-row, as (rows, terms). `side` is 0 or 1 in a pair of models."""
    if scored.task.kind == "regression":
        return _with_event(metric, scored)
    weight, squares = scored.class_weights
    if metric.reads == "decisions":
        rows = _discordant(scored, weight, side)
    else:
        rows = _relabelled(scored)
    # A rank is a place among the real rows.
    among = joined([scored, rows]) if metric.reads == "ranks" else rows
    usual = np.divide(squares, weight, out=np.full(len(weight), squares.sum() / weight.sum()), where=weight > 0)
    return np.array([usual[rows.y] * term[-len(rows) :] for term in metric.terms(among)]).T


def _with_event(metric: Metric, scored: Scored) -> np.ndarray:
    """The weighted terms of some rows, were each to have one event; none unless events are counted and few."""
    task = scored.task
    totals = scored.weight * scored.y
    events = totals[totals != 0]
    if task.family == "poisson":
        is_few = len(events) < _FEW_EVENTS
    else:
        is_few = bool(task.family or task.exposure) and not len(events)
    if task.quantile or not is_few:
        return np.zeros((0, len(list(metric.terms(scored.take(np.arange(1)))))))
    # With no cost to go by, one event might be all that is expected of the rows.
    unseen = 1 if task.family == "poisson" else scored.weight @ scored.predictions[:, 0]
    rows = _some(scored)
    added = replace(rows, y=(events.min() if len(events) else unseen) / rows.weight, weight=np.zeros(len(rows)))
    return np.array([rows.weight * term[-len(rows) :] for term in metric.terms(joined([scored, added]))]).T


def _some(scored: Scored) -> Scored:
    counted = np.flatnonzero(scored.weight)
    return scored.take(counted[:: 1 + len(counted) // _MOST_ROWS])


def _relabelled(scored: Scored) -> Scored:
    """Some of the rows, without weight, each with another class than it has."""
    rows = _some(scored)
    return replace(rows, y=(rows.y.astype(int) + 1) % len(scored.task.classes), weight=np.zeros(len(rows)))


def _discordant(scored: Scored, class_weight: np.ndarray, side: int) -> Scored:
    """Rows of the rarest and the commonest class, each of which one side gets right and the other wrong."""
    order = np.lexsort((class_weight, class_weight > 0))
    pair = order[[-max(int(np.count_nonzero(class_weight)), 2), -1]]
    return scored.with_decisions(pair.repeat(2), np.tile(pair[::-1] if side else pair, 2))


def _tail_factor(values: np.ndarray, events: int, tail: Tail) -> float:
    """How many times the largest value a larger sample would show: Weissman's (1978) quantile, by Hill's index."""
    # Measured from a low point: from the mean, a short tail would look long.
    values = values - np.quantile(values, 0.25)
    # The tail lies among the events. The step down to the rows that have none would also look like a long one.
    count = int(np.sqrt(min(len(values), events)))
    top = np.sort(values[values > 0])[::-1][: count + 1]
    if len(top) < 2:
        return 1.0
    index = min(np.log(top[:-1] / top[-1]).mean(), tail.heaviest)
    return max(top[-1] * tail.rarity**index / top[0], 1.0)


def widened(
    estimate: Estimate,
    statistic: Callable[[np.ndarray], np.ndarray],
    sums: np.ndarray,
    pseudo: np.ndarray,
    copies: float,
    events: int,
    tail: Tail,
) -> Estimate:
    """The interval, each half-width added in squares to the effect of z² pseudo-observations of `copies` rows.

    They are like the most influential of the (units, terms) `sums`, or like the `pseudo` rows if those move it more.
    Without such rows the outcome is a number and has no bound, so the units' tail is extrapolated. `events` is
    how many rows have a count or a cost; for other outcomes, all of them.
    """
    total = sums.sum(axis=0)
    value = estimate.value
    count = Z95**2 * copies
    ends = []
    # How far the statistic moves with one more copy of each unit, and with z² of each pseudo-row.
    seen = np.nan_to_num(statistic(total + sums) - value)
    unseen = np.nan_to_num(statistic(total + count * pseudo) - value)
    for sign, end in (-1, estimate.low), (1, estimate.high):
        moves = (sign * unseen).clip(0)
        factor = 1 if len(pseudo) else _tail_factor(sign * seen, events, tail)
        # The resamples already allow for a unit as far out as the other side's furthest.
        factor -= min((-sign * seen).max() / ((sign * seen).max() or 1), factor)
        furthest = sign * (statistic(total + count * factor * sums[(sign * seen).argmax()]) - value)
        effect = max(moves @ moves / (moves.sum() or 1), np.nan_to_num(furthest))
        ends.append(value + sign * float(np.hypot(end - value, effect)))
    return Estimate(value, *ends)
