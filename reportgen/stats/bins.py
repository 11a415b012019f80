"""Weighted quantiles, the bins that they cut, and totals by bin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_BLOCK_ROWS = 1 << 16
_FEW_EDGES = 64


def blocks(rows: int) -> Iterator[slice]:
    """Slices that cover the rows. Work on one stays in the processor's cache, and needs no long arrays of its own."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))


def totals(codes: np.ndarray, size: int, weight: np.ndarray, term: np.ndarray) -> np.ndarray:
    """The weighted total of a term for each of `size` codes."""
    parts = (np.bincount(codes[rows], weight[rows] * term[rows], size) for rows in blocks(len(codes)))
    return sum(parts, np.zeros(size))


def bin_codes(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's bin, as `np.searchsorted` gives it. For many values and few edges, comparing is much quicker."""
    if len(edges) > _FEW_EDGES or len(values) < 2000:
        return np.searchsorted(edges, values)
    codes = np.empty(len(values), np.intp)
    for rows in blocks(len(values)):
        codes[rows] = len(edges) - (values[rows] <= edges[:, None]).sum(axis=0, dtype=np.uint8)
    return codes


def quantile_places(weight: np.ndarray, shares: Any) -> np.ndarray:
    """The first places at which the running total of the weights reaches each share."""
    reached = np.cumsum(weight, dtype=float)
    reached /= reached[-1]
    return np.searchsorted(reached, shares)


def weighted_quantiles(values: np.ndarray, weight: np.ndarray, shares: Any) -> np.ndarray:
    """The quantiles that numpy's "inverted_cdf" gives, at a tenth of the cost for each of many small calls."""
    if (weight == weight[:1]).all():
        places = quantile_places(weight, shares)
        return np.sort(values)[places]
    order = np.argsort(values)
    if not weight.all():
        order = order[weight[order] > 0]
    return values[order[quantile_places(weight[order], shares)]]


def equal_bins(values: np.ndarray, weight: np.ndarray, most: int, *, rows: int) -> np.ndarray:
    """Each value's bin, from the lowest up. Bins weigh about the same, keep ties together, and hold `rows` or more."""
    count = int(np.clip(np.count_nonzero(weight) // rows, 1, most))
    edges = np.unique(weighted_quantiles(values, weight, np.arange(1, count + 1) / count))[:-1]
    codes = bin_codes(edges, values)
    sizes = np.bincount(codes) if weight.all() else np.bincount(codes, weight > 0)
    merged = []
    place = 0
    held = 0
    for size, left in zip(sizes, sizes.sum() - sizes.cumsum(), strict=True):
        merged.append(place)
        held += size
        if held >= rows and left >= rows:
            place += 1
            held = 0
    if merged[-1] == len(merged) - 1:
        return codes
    return np.array(merged)[codes]


def narrowed(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 up, in the narrowest type that holds them."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0)), copy=False)


def rows_by_code(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code that occurs, in rising order, and the places that hold it."""
    ends = np.cumsum(np.bincount(codes))
    # numpy sorts narrow integers in linear time.
    order = np.argsort(narrowed(codes), kind="stable")
    for code, rows in enumerate(np.split(order, ends[:-1])):
        if len(rows):
            yield code, rows
