"""Dots for charts of a number against a feature's own value.

They are not rows: they are quantiles of the number within narrow bands of the feature, as many for each band as its
weight earns. So they honour weights, and no record can be put together from them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.results.marks import RARE, TEXT
from reportgen.results.rounding import significant
from reportgen.study.columns.bands import level_places
from reportgen.study.columns.profile import Profile
from reportgen.study.effects import MOST_LEVELS, reading_order

_MOST_DOTS = 400
_GRID = 40
_LEVELS = 8
"""As many as a small chart holds, with the one for all others."""


def quantile_points(profile: Profile, column: pd.Series, weight: np.ndarray, numbers: np.ndarray) -> Iterator[dict]:
    """For each column of (rows, columns) numbers: where each dot is `at`, its `level` from 0 to 1, and its `value`."""
    # An outlier's dot would stand alone, and for a linear model give its value away.
    if profile.is_ordered:
        usual = np.where(profile.is_extreme(column), 0, weight)
        if usual.any():
            weight = usual / usual.sum()
        band, labels = _bands(profile, column)
    else:
        band, labels = _levels(profile, column, weight, numbers[:, 0])
    shares = np.bincount(band, weight, len(labels))
    counts = np.ceil(shares * min(_MOST_DOTS, len(weight)) - 1e-9).astype(int)
    if profile.is_ordered:
        level = (np.cumsum(shares) - shares / 2) / (shares[:-1].sum() or 1)
    else:
        level = np.full(len(shares), np.nan)
    level[-1] = np.nan
    own = np.repeat(np.arange(len(labels)), counts)
    # With the rows in order of band and then of number, one running total of weight holds every band's quantiles.
    turn = np.arange(len(own)) - (np.cumsum(counts) - counts)[own]
    marks = (np.cumsum(shares) - shares)[own] + shares[own] * (turn + 0.5) / counts[own]
    places = {"at": np.array(labels, dtype=object)[own], "level": level.round(3)[own]}
    for values in numbers.T:
        order = np.lexsort((values, band))
        found = values[order[np.searchsorted(np.cumsum(weight[order]), marks)]]
        yield places | {"value": np.array([significant(value, 3) for value in found.tolist()])}


def _bands(profile: Profile, column: pd.Series) -> tuple[np.ndarray, list]:
    """Each row's band, and where each band is drawn. The last is the missing values."""
    grid = profile.grid(_GRID, infinite=True).dropna()
    positions = profile.numbers(grid)
    numbers = profile.numbers(column)
    # An infinite position becomes the largest float, so that only infinite values are nearest to it.
    halves = np.nan_to_num(positions) / 2
    band = np.searchsorted(halves[1:] + halves[:-1], numbers)
    return np.where(np.isnan(numbers) | (len(grid) == 0), len(grid), band), [*profile.saved(grid), None]


def _levels(profile: Profile, column: pd.Series, weight: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, list]:
    """Each row's band, and the bands' names: the most extreme and commonest categories, the others, and missing."""
    levels = pd.Index(profile.commonest(MOST_LEVELS), dtype=object)
    place = level_places(levels, column, other=len(levels)) + 1
    shares = np.bincount(place, weight, len(levels) + 2)[1:]
    totals = np.bincount(place, weight * values, len(levels) + 2)[1:]
    kept = np.flatnonzero(shares[:-1] > 0)
    means = totals / np.where(shares > 0, shares, 1)
    if np.count_nonzero(shares) > _LEVELS:
        extremes = kept[[means[kept].argmin(), means[kept].argmax()]]
        kept = pd.unique(np.concatenate([extremes, kept]))[: _LEVELS - 1]
    if len(kept):
        kept = kept[reading_order(profile, profile.typed(list(levels[kept])), means[kept, None])]
    band = level_places(levels[kept], column, other=len(kept), missing=len(kept) + 1)
    return band, [*map(profile.text, levels[kept]), TEXT if profile.kind == "text" else RARE, None]
