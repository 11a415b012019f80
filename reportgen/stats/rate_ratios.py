"""The ratio of two independent rates, with the score interval and its test (Koopman 1984)."""

from typing import NamedTuple

import numpy as np

from reportgen.stats.intervals import Z95

_FURTHEST = 30
"""The interval's ends are looked for within e to the power of plus and minus this."""
_HALVINGS = 60


class Rates(NamedTuple):
    """Arrays of one shape, or numbers."""

    rate: np.ndarray
    rows: np.ndarray
    """How many independent rows each rate is worth."""


def rate_ratios(own: Rates, reference: Rates) -> dict[str, np.ndarray]:
    """Each `ratio` to the reference's rate, its `low` and `high`, and the two-sided `p_value` that it is 1."""
    from scipy.special import ndtr

    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(reference.rate > 0, own.rate / reference.rate, np.nan)
        low = np.where(own.rate > 0, _ratio_with_score(Z95, own, reference), 0)
        high = _ratio_with_score(-Z95, own, reference)
        p_value = 2 * ndtr(-np.abs(_score(np.ones(len(ratio)), own, reference)))
    ends = {"low": np.minimum(low, ratio), "high": np.maximum(high, ratio)}
    return {"ratio": ratio, **ends, "p_value": np.where(np.isnan(ratio), np.nan, p_value)}


def _score(ratio: np.ndarray, own: Rates, reference: Rates) -> np.ndarray:
    """The standard errors by which the rates exceed this ratio. The errors are those of the likeliest such rates."""
    hits = own.rate * own.rows
    reference_hits = reference.rate * reference.rows
    a = (own.rows + reference.rows) * ratio
    b = own.rows * ratio + hits + reference.rows + reference_hits * ratio
    c = hits + reference_hits
    # The smaller root of a p² - b p + c, in the form that loses no digits.
    likeliest = 2 * c / (b + np.sqrt((b**2 - 4 * a * c).clip(0)))
    variance = ratio * likeliest * (1 - ratio * likeliest) / own.rows
    variance += ratio**2 * likeliest * (1 - likeliest) / reference.rows
    return (own.rate - ratio * reference.rate) / np.sqrt(variance.clip(1e-300))


def _ratio_with_score(score: float, own: Rates, reference: Rates) -> np.ndarray:
    """The ratio that has this score, by bisection: the score falls as the ratio rises."""
    below = np.full(len(own.rate), -_FURTHEST)
    above = np.full(len(own.rate), _FURTHEST)
    for _ in range(_HALVINGS):
        middle = (below + above) / 2
        is_too_low = _score(np.exp(middle), own, reference) > score
        below = np.where(is_too_low, middle, below)
        above = np.where(is_too_low, above, middle)
    return np.exp(above)
