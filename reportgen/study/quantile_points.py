"""Dots for charts of a number against a feature's own value.

They are not rows: they are quantiles of the number within narrow bands of the feature, as many for each band as its
weight earns. So they honour weights, and no record can be put together from them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.rounding import significant
from reportgen.study.profile import Profile

_MOST_DOTS = 400
_GRID = 40
_LEVELS = 10


def quantile_points(profile: Profile, column: pd.Series, weight: np.ndarray, numbers: np.ndarray) -> Iterator[dict]:
    """For each column of (rows, columns) numbers: where each dot is `at`, its `level` from 0 to 1, and its `value`."""
    # An outlier's dot would stand alone, and for a linear model give its value away.
    if profile.is_ordered and (usual := weight * ~profile.is_extreme(column)).any():
        weight = usual / usual.sum()
    band, labels = _bands(profile, column)
    shares = np.bincount(band, weight, len(labels))
    counts = np.ceil(shares * min(_MOST_DOTS, len(weight)) - 1e-9).astype(int)
    level = (np.cumsum(shares) - shares / 2) / (shares[:-1].sum() or 1) if profile.is_ordered else shares * np.nan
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
    if not profile.is_ordered:
        bands = profile.bands(0, levels=_LEVELS)
        return bands.codes(column), [*bands.labels[:-1], None]
    grid = profile.grid(_GRID).dropna()
    positions, numbers = profile.numbers(grid), profile.numbers(column)
    band = np.searchsorted((positions[1:] + positions[:-1]) / 2, numbers)
    return np.where(np.isnan(numbers) | (len(grid) == 0), len(grid), band), [*profile.saved(grid), None]
