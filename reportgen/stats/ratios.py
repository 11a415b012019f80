"""Mean outcomes against mean predictions, with intervals and tests that hold when there are few events or none."""

from typing import NamedTuple

import numpy as np

from reportgen.stats.intervals import student_factor

_TAILS = np.array([0.025, 0.975])


class Level(NamedTuple):
    """The mean outcome of some rows with its 95% interval, given their predictions."""

    predicted: float
    actual: float
    low: float
    high: float
    p_value: float
    """Two-sided, against the predictions being right on average."""

    def ratios(self) -> tuple[float, float, float]:
        """Observed over expected, and its interval; NaN where nothing was expected."""
        divisor = self.predicted if self.predicted > 0 else np.nan
        return self.actual / divisor, self.low / divisor, self.high / divisor


def jeffreys_test(rate: float, predicted: float, rows: float) -> float:
    """The one-sided p-value that a predicted rate is too low: Jeffreys' posterior chance of a rate below it."""
    from scipy.special import betainc

    return float(betainc(rate * rows + 0.5, (1 - rate) * rows + 0.5, predicted))


def level_of_rate(predicted: float, rate: float, rows: float) -> Level:
    """The rate among some independent rows, with Jeffreys' interval and the binomial mid-p-value."""
    from scipy.special import betainc, betaincinv

    hits = rate * rows
    misses = (1 - rate) * rows
    low, high = betaincinv(hits + 0.5, misses + 0.5, _TAILS).tolist()

    def as_many(some: float, others: float, chance: float) -> float:
        reached = betainc(some, others + 1, chance) if some else 1
        return float(reached + (betainc(some + 1, others, chance) if others else 0)) / 2

    tail = min(as_many(hits, misses, predicted), as_many(misses, hits, 1 - predicted))
    return Level(predicted, rate, min(low, rate), max(high, rate), min(2 * tail, 1))


def level_of_amount(predicted: float, mean: float, variance: float, step: float) -> Level:
    """A mean count or cost, with Fay and Feuer's (1997) gamma interval and its test.

    The upper end allows for one more event, which would raise the mean by `step`. For plain Poisson counts that gives
    Garwood's exact interval.
    """
    from scipy.special import gammainc, gammaincc, gammaincinv

    def gamma(centre: float, spread: float) -> tuple[float, float]:
        scale = max(spread / centre, 1e-12 * centre)
        return centre / scale, scale

    if not mean + step:
        return Level(predicted, mean, 0.0, np.nan, np.nan)
    shape, scale = gamma(mean + step, variance + step**2)
    low = 0.0
    high = gammaincinv(shape, _TAILS[1]) * scale
    tail = gammaincc(shape, max(predicted, 0) / scale)
    if mean:
        shape, scale = gamma(mean, variance)
        low = gammaincinv(shape, _TAILS[0]) * scale
        tail = min(tail, gammainc(shape, max(predicted, 0) / scale))
    return Level(predicted, mean, float(low), float(high), float(min(2 * tail, 1)))


def shortfall_test(predicted: float, mean: float, variance: float) -> float:
    """The two-sided p-value of so low a mean, were it a gamma variable with the predicted mean and this variance."""
    from scipy.special import gammainc

    if not variance:
        return 0.0
    return float(min(2 * gammainc(predicted**2 / variance, mean * predicted / variance), 1))


def level_of_number(predicted: float, mean: float, error: float) -> Level:
    """A mean of numbers of either sign, with the normal interval and test."""
    from scipy.special import ndtr, ndtri

    low, high = (mean + ndtri(_TAILS) * error).tolist()
    z = abs(mean - predicted) / max(error, 1e-12 * max(abs(mean), abs(predicted)), 1e-300)
    return Level(predicted, mean, low, high, float(2 * ndtr(-z)))


def with_long_tails(level: Level, freedom: float) -> Level:
    """The level with Student's p-value, where its variance comes from few clusters and is already enlarged for 95%."""
    from scipy.special import ndtri, stdtr

    return level._replace(p_value=float(2 * stdtr(freedom, ndtri(level.p_value / 2) * student_factor(freedom))))
