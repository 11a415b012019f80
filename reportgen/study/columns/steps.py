"""The bins within which a function of the rows is flat along one feature, found from its answers alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.results.marks import MISSING, RARE, number_text
from reportgen.results.rounding import significant
from reportgen.study.columns.bands import Edge
from reportgen.study.columns.profile import Profile

_SEARCH = 64, 5
"""Into how many parts the gap around an edge is cut, and how many times."""


@dataclass(frozen=True)
class Anchored:
    """A function of rows, tried on one row with a feature at a time varied."""

    total: Callable[[pd.DataFrame], np.ndarray]
    """A number for each row, such as its points."""
    anchor: pd.DataFrame
    """The row whose features are varied."""

    def at(self, values: pd.Series) -> np.ndarray:
        """The anchor's total with each of a feature's values."""
        rows = self.anchor.iloc[np.zeros(len(values), int)].reset_index(drop=True)
        rows[values.name] = values.reset_index(drop=True)
        return self.total(rows)

    def steps(self, column: pd.Series) -> np.ndarray:
        """What each row's value adds to the anchor's total, free of rounding noise."""
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        distinct = pd.concat([column.iloc[np.unique(codes, return_index=True)[1]], self.anchor[column.name]])
        totals = self.at(distinct)
        return (totals[:-1] - totals[-1]).round(8)[codes]


def bins_of(anchored: Anchored, profile: Profile, points: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each bin's name and its rows' places: ranges in order, or categories from the fewest points up."""
    column = profile.column
    present = np.flatnonzero(profile.column.notna())
    numbers = profile.numbers(column)[present] if profile.kind == "number" else None
    if numbers is not None and len(np.unique(points[present])) < len(np.unique(numbers)):
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(points[present][order])) + 1
        edges = _edges(anchored, profile, numbers[order][starts - 1], numbers[order][starts])
        names = [_range(start, end) for start, end in pairwise([None, *edges, None])]
        yield from zip(names, np.split(present[order], starts), strict=True)
    else:
        yield from _bins_of_values(profile, present, points[present], numbers)
    if profile.has_missing:
        yield MISSING, np.flatnonzero(column.isna())


def _bins_of_values(
    profile: Profile, present: np.ndarray, points: np.ndarray, numbers: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray]]:
    """A bin for each number, or for the categories that earn the same points; the rare ones last."""
    column = profile.column
    is_named = column.isin(profile.commonest(len(column))).to_numpy()[present]
    lines = pd.DataFrame({"place": present, "points": points, "rare": ~is_named})
    lines["value"] = 0 if numbers is None else numbers
    for (is_rare, *_), part in lines.groupby(["rare", "value", "points"]):
        values = profile.in_order(column.iloc[part["place"]].unique().tolist())
        name = RARE if is_rare else ", ".join(map(_value_text, values))
        yield name, part["place"].to_numpy()


def _value_text(value: object) -> str:
    return number_text(significant(value, 4)) if isinstance(value, float) else str(value)


def _edges(anchored: Anchored, profile: Profile, below: np.ndarray, above: np.ndarray) -> list[Edge]:
    """The point between each `below` and `above` at which the model's answer changes, found by repeated subdivision."""
    if not len(below):
        return []
    parts, rounds = _SEARCH
    each = np.arange(len(below))
    own = anchored.at(profile.typed(below))

    def stays(values: np.ndarray) -> np.ndarray:
        return np.isclose(anchored.at(profile.typed(values.ravel())).reshape(values.shape), own, 0, 1e-8)

    for _ in range(rounds):
        grid = np.linspace(below, above, parts + 1)
        first = stays(grid).argmin(axis=0)
        below, above = grid[first - 1, each], grid[first, each]
    edges = np.array([significant(edge, 6) for edge in np.where((below <= 0) & (above >= 0), 0, above)])
    is_exact = np.abs(edges - above) <= 2 * (above - below)
    are_closed = stays(edges) & is_exact
    return list(map(Edge, edges.tolist(), are_closed.tolist()))


def _range(start: Edge | None, end: Edge | None) -> str:
    """A bin's name, such as "≤ 25" or "(25; 40]". An end that is None is unbounded."""
    if start and end:
        opening = "(" if start.closed else "["
        closing = "]" if end.closed else ")"
        return f"{opening}{number_text(start.value)}; {number_text(end.value)}{closing}"
    if start:
        sign = ">" if start.closed else "≥"
        return f"{sign} {number_text(start.value)}"
    if end:
        sign = "≤" if end.closed else "<"
        return f"{sign} {number_text(end.value)}"
    return "(−∞; ∞)"
