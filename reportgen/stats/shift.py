"""How far apart two distributions over the same bands are."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.stats.intervals import Z95, effective_rows

_FEWEST_EXPECTED = 5
_ONE_SIDED = 1e-4
_USUAL_BANDS = 21


class Shares(NamedTuple):
    shares: np.ndarray
    rows: float
    """The number of equally weighted rows that they are worth."""


class Shift(NamedTuple):
    psi: float
    low: float
    high: float
    p_value: float


def shares_of(codes: np.ndarray, bands: int, weight: np.ndarray) -> Shares:
    return Shares(np.bincount(codes, weight, bands) / weight.sum(), effective_rows(weight))


def pooled_bands(before: np.ndarray, after: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """For each band, the band that it is counted in, so that each expects at least five rows on both sides (Cochran).

    `before` and `after` are rows by band. A thin band joins the other thin ones of its pool, and a pool that is still
    thin the next. One whose rows are far too one-sided for chance stays apart however thin it is.
    """
    from scipy.special import betainc

    def is_thin(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        tails = betainc(np.maximum(new, 1e-9), old + 1, later), betainc(np.maximum(old, 1e-9), new + 1, 1 - later)
        return ((old + new) * min(later, 1 - later) < _FEWEST_EXPECTED) & (
            np.minimum(*tails) > _ONE_SIDED / len(before)
        )

    later = after.sum() / (before.sum() + after.sum())
    band = pd.factorize(np.where(is_thin(before, after), pools, -1 - np.arange(len(pools))))[0]
    old, new = np.bincount(band, before), np.bincount(band, after)
    for thin in np.flatnonzero(is_thin(old, new)):
        others = np.setdiff1d(np.flatnonzero(old + new), thin)
        if len(others) and is_thin(old[thin], new[thin]):
            host = others[np.searchsorted(others, thin).clip(max=len(others) - 1)]
            band[band == thin] = host
            old[[host, thin]], new[[host, thin]] = (old[host] + old[thin], 0), (new[host] + new[thin], 0)
    return band


def shift(before: Shares, after: Shares) -> Shift:
    """The population stability index, its 95% interval, and Pearson's test that nothing moved.

    An empty band counts as half a row. Sampling alone gives a PSI above zero: scaled by the rows it is a
    noncentral chi-square (Yurdakul 2018), whose root is nearly normal, and the interval is for what lies beneath.
    """
    from scipy.special import chdtrc

    pooled = (before.shares * before.rows + after.shares * after.rows) / (before.rows + after.rows)
    used = pooled > 0
    freedom, size = int(used.sum()) - 1, 1 / (1 / before.rows + 1 / after.rows)
    if not freedom:
        return Shift(0.0, 0.0, 0.0, 1.0)
    pearson = size * ((after.shares - before.shares)[used] ** 2 / pooled[used]).sum()
    old, new = (
        np.where(one.shares > 0, one.shares, np.minimum(0.5 / one.rows, pooled))[used] for one in (before, after)
    )
    psi = float((new - old) @ np.log(new / old))

    def variance(own: np.ndarray, other: np.ndarray, rows: float) -> float:
        slope = np.log(own / other) - other / own
        return own @ (slope - np.average(slope, weights=own)) ** 2 / rows

    # The root's spread is 1 for a small shift; a large one leaves bands thin, and the delta method says more.
    spread = np.sqrt(size * (variance(old, new, before.rows) + variance(new, old, after.rows)) / (4 * psi or 1))
    floor = (freedom - 1) / 2
    root = np.sqrt(max(size * psi - floor, 0)) + np.array([-Z95, Z95]) * max(spread, 1)
    low, high = (root.clip(0) ** 2 - floor).clip(0) / size
    # Sampling adds to the index for each band, which with hundreds of categories would alone pass any usual limit.
    psi = max(psi - max(freedom - _USUAL_BANDS, 0) / size, 0.0)
    return Shift(psi, min(low, psi), max(high, psi), float(chdtrc(freedom, pearson)))
