"""How far apart two distributions over the same bands are."""

from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.stats.intervals import Z95

_FEWEST_EXPECTED = 5
_ONE_SIDED = 1e-4
"""The chance, over all bands, below which a thin band's split between the sides is no accident."""
_CLEARLY = 4.5
"""The standard errors by which new categories must have grown to be a band of their own."""
_USUAL_BANDS = 21
"""The most bands that a number has. The noise of any beyond these is taken off the index."""
_MOST_ALIGNED = 1.25


class Shares(NamedTuple):
    shares: np.ndarray
    rows: float
    """The number of equally weighted rows that they are worth."""
    freedom: float
    """The part of a chi-square's degrees of freedom that clusters leave."""
    lone: np.ndarray
    """Marks the bands that a single row or cluster holds."""


class Shift(NamedTuple):
    psi: float
    low: float
    high: float
    p_value: float


def _is_thin(old: np.ndarray, new: np.ndarray, later: float, bands: int) -> np.ndarray:
    """Marks the bands that expect under five rows on a side (Cochran), unless they are far too one-sided for chance."""
    from scipy.special import betainc

    tails = betainc(np.maximum(new, 1e-9), old + 1, later), betainc(np.maximum(old, 1e-9), new + 1, 1 - later)
    return ((old + new) * min(later, 1 - later) < _FEWEST_EXPECTED) & (np.minimum(*tails) > _ONE_SIDED / bands)


def _rare_categories(rows: np.ndarray, lone: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(2, pools) rows from those of (2, categories): one pool, or the new and the known if the new have clearly grown.

    An earlier row or cluster that is `lone` in its category was new to the others, which gives the share to expect
    (Good 1953).
    """
    new = rows * np.array([lone, rows[0] == 0])
    growth = new[1] / totals[1] - new[0] / totals[0]
    pools = [new, rows - new] if growth.sum() > _CLEARLY * np.linalg.norm(growth) else [rows]
    return np.column_stack([pool.sum(axis=1) for pool in pools])


def pooled(before: Shares, after: Shares, *, ordered: bool) -> tuple[Shares, Shares]:
    """The shares with thin bands joined: rare categories to each other, and what is still thin to the next band."""
    totals = np.array([before.rows, after.rows])
    rows = np.array([before.shares, after.shares]) * totals[:, None]
    later = after.rows / totals.sum()
    is_thin = partial(_is_thin, later=later, bands=rows.shape[1])
    if not ordered:
        thin = is_thin(*rows)
        rows = np.hstack([_rare_categories(rows[:, thin], before.lone[thin], totals), rows[:, ~thin]])
    bands = []
    held = np.zeros(2)
    for band, is_enough in zip(rows.T, ~is_thin(*rows), strict=True):
        held = held + band
        if is_enough or not is_thin(*held):
            bands.append(held)
            held = np.zeros(2)
    # A few clusters can make every band thin, and a single band would claim that nothing can have moved.
    if len(bands) < 2 and np.count_nonzero(before.shares + after.shares) <= _USUAL_BANDS:
        return before, after
    old, new = np.array([*bands[:-1], sum(bands[-1:], held)]).T / totals[:, None]
    none = np.zeros(len(bands) or 1, dtype=bool)
    return before._replace(shares=old, lone=none), after._replace(shares=new, lone=none)


def shift(before: Shares, after: Shares) -> Shift:
    """The population stability index, its 95% interval, and Pearson's test that nothing moved.

    An empty band counts as half a row. Sampling alone gives a PSI above zero: scaled by the rows it is a
    noncentral chi-square (Yurdakul 2018), whose root is nearly normal, and the interval is for what lies beneath.
    """
    from scipy.special import chdtrc

    both = (before.shares * before.rows + after.shares * after.rows) / (before.rows + after.rows)
    used = both > 0
    freedom = used.sum() - 1.0
    size = 1 / (1 / before.rows + 1 / after.rows)
    if not freedom:
        return Shift(0.0, 0.0, 0.0, 1.0)
    left = min(before.freedom, after.freedom)
    freedom = max(freedom * left, 1)
    pearson = size * ((after.shares - before.shares)[used] ** 2 / both[used]).sum()
    old = np.where(before.shares > 0, before.shares, np.minimum(0.5 / before.rows, both))[used]
    new = np.where(after.shares > 0, after.shares, np.minimum(0.5 / after.rows, both))[used]
    psi = float((new - old) @ np.log(new / old))

    def variance(own: np.ndarray, other: np.ndarray, rows: float) -> float:
        slope = np.log(own / other) - other / own
        return own @ (slope - np.average(slope, weights=own)) ** 2 / rows

    # The root's spread is 1 for a small shift; a large one leaves bands thin, and the delta method says more.
    spread = np.sqrt(size * (variance(old, new, before.rows) + variance(new, old, after.rows)) / (4 * psi or 1))
    # Where clusters move the bands together, a real shift tends to lie the way in which they vary most.
    spread = max(spread, 1) * min(1 / left, _MOST_ALIGNED)
    floor = (freedom - 1) / 2
    root = np.sqrt(max(size * psi - floor, 0)) + np.array([-Z95, Z95]) * spread
    low, high = (root.clip(0) ** 2 - floor).clip(0) / size
    # Sampling adds to the index for each band, which with hundreds of categories would alone pass any usual limit.
    psi = max(psi - max(freedom - _USUAL_BANDS, 0) / size, 0.0)
    return Shift(psi, min(low, psi), max(high, psi), float(chdtrc(freedom, pearson)))
