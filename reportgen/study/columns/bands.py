"""Partitions of a column's values into bands that have a label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.results.marks import INFINITE, MISSING, RARE, pooled_label
from reportgen.stats.bins import bin_codes


@dataclass(frozen=True)
class Bands:
    """The last band is the missing values, whether or not there are any."""

    labels: list[str]
    codes: Callable[[pd.Series], np.ndarray]
    """Each value's place in `labels`."""
    span: Callable[[int, int], str] | None = None
    """One label for the ordered bands from a start up to a stop, such as "≤ 5" for "≤ 2" and "3 – 5"."""


class Edge(NamedTuple):
    """Where one band of numbers ends and the next begins."""

    value: float
    closed: bool = True
    """Whether the value itself belongs to the band below."""


_BELOW_ALL = Edge(-np.inf)
_ABOVE_ALL = Edge(np.inf, closed=False)


def level_places(levels: pd.Series | pd.Index, column: pd.Series, *, other: int = -1, missing: int = -1) -> np.ndarray:
    """Each value's place among the levels."""
    codes, distinct = pd.factorize(column)
    known = pd.Index(levels, dtype=object).get_indexer(pd.Index(distinct, dtype=object))
    return np.append(np.where(known < 0, other, known), missing)[codes]


def value_bands(
    values: np.ndarray, limits: np.ndarray, numbers: Callable[[pd.Series], np.ndarray], text: Callable[[float], str]
) -> Bands:
    """A band for each of a few rising values, and one for any other. `limits` are they, as `numbers` gives them."""
    labels = [text(value) for value in values]

    def codes(column: pd.Series) -> np.ndarray:
        found = numbers(column)
        place = bin_codes(limits, found).clip(max=len(limits) - 1)
        other, missing = len(limits), len(limits) + 1
        return np.select([limits[place] == found, np.isnan(found)], [place, missing], other)

    def span(start: int, stop: int) -> str:
        if start and stop < len(labels):
            return f"{labels[start]} – {labels[stop - 1]}"
        if start:
            return f"> {labels[start - 1]}"
        return f"≤ {labels[stop - 1]}"

    return Bands([*labels, RARE, MISSING], codes, span)


def range_bands(
    edges: list[Edge],
    limits: np.ndarray,
    numbers: Callable[[pd.Series], np.ndarray],
    text: Callable[[float], str],
    *,
    step: float,
) -> Bands:
    """The bands between rising edges. `step` leads from one possible value to the next, or is 0 for fractions."""
    limits = np.where([edge.closed for edge in edges], limits, np.nextafter(limits, -np.inf, dtype=limits.dtype))

    def codes(column: pd.Series) -> np.ndarray:
        found = numbers(column)
        places = bin_codes(limits, found)
        places[np.isnan(found)] = len(edges) + 1
        return places

    def span(start: int, stop: int) -> str:
        # An infinite value is a band of its own, and the band beside it reads as if it were the last.
        if start == stop:
            return ""
        if edges[start : start + 1] == [_BELOW_ALL]:
            return pooled_label(filter(None, [INFINITE[0], span(start + 1, stop)]))
        if edges[max(stop - 2, 0) : stop - 1] == [_ABOVE_ALL]:
            return pooled_label(filter(None, [span(start, stop - 1), INFINITE[1]]))
        low = edges[start - 1] if start else _BELOW_ALL
        high = edges[stop - 1] if stop <= len(edges) else _ABOVE_ALL
        follows_one_value = Edge(low.value, closed=False) in edges
        return _range_label(low, high, text, step, follows_one_value)

    return Bands([*(span(place, place + 1) for place in range(len(edges) + 1)), MISSING], codes, span)


def _range_label(low: Edge, high: Edge, text: Callable[[float], str], step: float, follows_one_value: bool) -> str:
    """The label of the values between two edges, such as "≤ 5", "3 – 5" or "> 0 – 2.5"."""
    if low == _BELOW_ALL and high == _ABOVE_ALL:
        return RARE
    if low == _BELOW_ALL:
        sign = "≤" if high.closed else "<"
        return f"{sign} {text(high.value)}"
    if high == _ABOVE_ALL:
        sign = ">" if low.closed else "≥"
        return f"{sign} {text(low.value)}"
    first = text(low.value + step if low.closed else low.value)
    last = text(high.value if high.closed else high.value - step)
    if first == last:
        return first
    # Fractions have no next value to name, so a sign says that an end is left out.
    if not step and low.closed and follows_one_value:
        first = f"> {first}"
    if not step and not high.closed:
        last = f"< {last}"
    return f"{first} – {last}"
