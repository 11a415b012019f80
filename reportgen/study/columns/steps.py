"""The bins within which a function of the rows is flat along one feature, found from its answers alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.results.marks import MISSING, RARE, number_text
from reportgen.results.rounding import significant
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
    column, present = profile.column, np.flatnonzero(profile.column.notna())
    numbers = profile.numbers(column)[present] if profile.kind == "number" else None
    if numbers is not None and len(np.unique(points[present])) < len(np.unique(numbers)):
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(points[present][order])) + 1
        edges = _edges(anchored, profile, numbers[order][starts - 1], numbers[order][starts])
        yield from zip(map(_range, pairwise([None, *edges, None])), np.split(present[order], starts), strict=True)
    else:
        is_named = column.isin(profile.commonest(len(column))).to_numpy()[present]
        lines = pd.DataFrame({"place": present, "points": points[present], "rare": ~is_named})
        keys = ["rare", "points"] if numbers is None else ["rare", "value", "points"]
        for (rare, *_), part in lines.assign(value=0 if numbers is None else numbers).groupby(keys):
            names = profile.in_order(column.iloc[part["place"]].unique().tolist())
            words = (number_text(significant(name, 4)) if isinstance(name, float) else str(name) for name in names)
            yield RARE if rare else ", ".join(words), part["place"].to_numpy()
    if profile.has_missing:
        yield MISSING, np.flatnonzero(column.isna())


def _edges(anchored: Anchored, profile: Profile, below: np.ndarray, above: np.ndarray) -> list[tuple[float, bool]]:
    """Where the model's answer leaves that of each `below`, and whether the edge itself is in the lower bin."""
    if not len(below):
        return []
    (parts, rounds), each = _SEARCH, np.arange(len(below))
    own = anchored.at(profile.typed(below))

    def stays(values: np.ndarray) -> np.ndarray:
        return np.isclose(anchored.at(profile.typed(values.ravel())).reshape(values.shape), own, 0, 1e-8)

    for _ in range(rounds):
        grid = np.linspace(below, above, parts + 1)
        first = stays(grid).argmin(axis=0)
        below, above = grid[first - 1, each], grid[first, each]
    edges = np.array([significant(edge, 6) for edge in np.where((below <= 0) & (above >= 0), 0, above)])
    is_exact = np.abs(edges - above) <= 2 * (above - below)
    return list(zip(edges.tolist(), (stays(edges) & is_exact).tolist(), strict=True))


def _range(ends: tuple[tuple[float, bool] | None, tuple[float, bool] | None]) -> str:
    start, end = ends
    if start and end:
        return f"{'[('[start[1]]}{number_text(start[0])}; {number_text(end[0])}{')]'[end[1]]}"
    if start:
        return f"{'≥>'[start[1]]} {number_text(start[0])}"
    return f"{'<≤'[end[1]]} {number_text(end[0])}" if end else "(−∞; ∞)"
