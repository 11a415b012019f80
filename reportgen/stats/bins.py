"""Weighted quantiles, and the bins that they cut."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def weighted_quantiles(values: np.ndarray, weight: np.ndarray, shares: Any) -> np.ndarray:
    """The quantiles that numpy's "inverted_cdf" gives, at a tenth of the cost for each of many small calls."""
    order = np.argsort(values)
    order = order[weight[order] > 0]
    reached = np.cumsum(weight[order], dtype=float)
    return values[order[np.searchsorted(reached / reached[-1], shares)]]


def equal_bins(values: np.ndarray, weight: np.ndarray, most: int, *, rows: int) -> np.ndarray:
    """Each value's bin, from the lowest up. Bins weigh about the same, keep ties together, and hold `rows` or more."""
    count = int(np.clip(np.count_nonzero(weight) // rows, 1, most))
    edges = np.unique(weighted_quantiles(values, weight, np.arange(1, count + 1) / count))[:-1]
    codes = np.searchsorted(edges, values)
    sizes = np.bincount(codes, weight > 0)
    merged, place, held = [], 0, 0
    for size, left in zip(sizes, sizes.sum() - sizes.cumsum(), strict=True):
        merged.append(place)
        held += size
        if held >= rows and left >= rows:
            place, held = place + 1, 0
    return np.array(merged)[codes]


def rows_by_code(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code that occurs, in rising order, and the places that hold it."""
    # numpy sorts narrow integers in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
    for code, rows in enumerate(np.split(order, np.cumsum(np.bincount(codes))[:-1])):
        if len(rows):
            yield code, rows
