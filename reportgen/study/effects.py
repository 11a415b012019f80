"""What each row would be given if one feature were set to each value of a grid."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.level_order import own_order
from reportgen.engine.base import Change
from reportgen.results.axes import scale_for
from reportgen.results.marks import number_text
from reportgen.results.shapes import categories, statistics
from reportgen.runtime.progress import advance
from reportgen.study.columns.bands import level_places
from reportgen.study.columns.profile import Profile
from reportgen.study.contract import NotApplicable
from reportgen.study.study import Study

GRID_VALUE = categories(value="The feature's value, or ∞; empty for missing.")
DISTRIBUTION = categories(value="A category, or ∞.") | statistics(
    "feature",
    start="Where a bar begins.",
    end="Where it ends.",
    share="Its share of the test rows.",
)
_HISTOGRAM_BARS = 24
_MOST_KEPT = 4_000_000
MOST_LEVELS = 500
"""The commonest categories that are searched for the most extreme."""


@dataclass(frozen=True)
class Trace:
    feature: str
    grid: pd.Series
    predictions: np.ndarray
    """(rows, grid points, outputs)"""


def traces(study: Study, data: Dataset, features: list[str], size: int) -> Iterator[Trace]:
    """The ICE curves of each feature that has values to try; free text and identifiers have none."""
    key = (data.X.index.to_numpy().tobytes(), size, *features)
    latest = study.once(_latest)
    if key in latest:
        yield from latest[key]
        advance(1)
        return
    _try_levels(study, [name for name in features if _has_more_levels(study.profile(name), size)])
    grids = {name: grid_of(study, name, size, infinite=True) for name in features}
    grids = {name: grid for name, grid in grids.items() if grid.notna().any()}
    if not grids:
        raise NotApplicable("no_values")
    varied = study.engine.vary(data.X, (Change(grid.to_frame()) for grid in grids.values()))
    kept = []
    is_small = len(data) * sum(map(len, grids.values())) * len(study.task.outputs) <= _MOST_KEPT
    for (name, grid), predictions in zip(grids.items(), varied, strict=True):
        if not study.profile(name).is_ordered:
            order = reading_order(study.profile(name), grid, np.tensordot(data.weight, predictions, 1))
            grid = grid.iloc[order].reset_index(drop=True)
            predictions = predictions[:, order]
        trace = Trace(name, grid, predictions)
        yield trace
        if is_small:
            kept.append(trace)
        advance(1 / len(grids))
    latest.clear()
    if is_small:
        latest[key] = kept


def _latest(study: Study) -> dict[tuple, list[Trace]]:
    """The curves last traced, which partial dependence and ICE share when they ask for the same."""
    return {}


def grid_of(study: Study, feature: str, size: int, *, infinite: bool = False) -> pd.Series:
    """Up to `size` values to try, and then missing. Of too many categories: the most extreme and the commonest."""
    profile = study.profile(feature)
    if not _has_more_levels(profile, size):
        return profile.grid(size, infinite=infinite)
    levels = profile.commonest(MOST_LEVELS)
    means = _try_levels(study, [feature])[feature]
    rising = np.argsort(_widest(means), kind="stable")
    each_end = max(size // 6, 1)
    places = pd.unique(np.concatenate([rising[:each_end], rising[-each_end:], np.arange(len(levels))]))[:size]
    values = profile.in_order([levels[place] for place in places])
    if profile.has_missing:
        values.append(None)
    return profile.typed(values)


def _has_more_levels(profile: Profile, size: int) -> bool:
    return not profile.is_ordered and len(profile.commonest(MOST_LEVELS)) > size


def _try_levels(study: Study, features: list[str]) -> dict[str, np.ndarray]:
    """The (levels, outputs) mean predictions over a few rows of each category, for these features and earlier ones."""
    known = study.once(_level_means)
    # Features that are tried on the same rows share a call to the encoder.
    by_rows: dict[int, dict[str, Change]] = defaultdict(dict)
    for name in (name for name in features if name not in known):
        levels = study.profile(name).typed(study.profile(name).commonest(MOST_LEVELS))
        by_rows[study.affordable(30 * len(levels), most=50, least=5)][name] = Change(levels.to_frame())
    for count, changes in by_rows.items():
        data = study.rows(count)
        for name, answers in zip(changes, study.engine.vary(data.X, changes.values()), strict=True):
            known[name] = np.tensordot(data.weight, answers, 1)
    return known


def _level_means(study: Study) -> dict[str, np.ndarray]:
    return {}


def _widest(curves: np.ndarray) -> np.ndarray:
    """Of (points, outputs) curves, the one that moves most. Rounded, so that ties are ties under any engine."""
    curve = curves[:, np.ptp(curves, axis=0).argmax()]
    return np.round((curve - curve.min()) / (np.ptp(curve) or 1), 6)


def reading_order(profile: Profile, grid: pd.Series, curves: np.ndarray) -> np.ndarray:
    """The grid's places as they are drawn: in the values' own order, or else by rising effect. Missing stays last."""
    order = np.arange(len(grid))
    levels = grid.dropna()
    if not profile.is_ordered:
        own = own_order(profile.commonest(MOST_LEVELS), profile.column.dtype)
        if own is None:
            keys = _widest(curves[: len(levels)])
        else:
            keys = level_places(pd.Index(own, dtype=object), levels)
        order[: len(levels)] = np.argsort(keys, kind="stable")
    return order


def distribution(study: Study, grids: dict[str, pd.Series]) -> pd.DataFrame:
    """Where the test data lies under each curve: a histogram's bars, or each category's share."""
    weight = study.reference.weight / study.reference.weight.sum()
    lines: list[tuple] = []
    for name, grid in grids.items():
        profile = study.profile(name)
        if profile.is_ordered:
            points = profile.numbers(grid)
            numbers = profile.numbers(profile.column)
            if np.isfinite(points).any():
                edges = _histogram_edges(profile, points[np.isfinite(points)])
                shares, _ = np.histogram(numbers, edges, weights=weight)
                lines += [(name, None, *bar) for bar in zip(edges, edges[1:], shares, strict=False)]
            lines += [
                (name, number_text(end), None, None, weight @ (numbers == end)) for end in points[np.isinf(points)]
            ]
        else:
            levels = grid.dropna()
            place = level_places(levels, profile.column)
            shares = np.bincount(place + 1, weight, len(levels) + 1)[1:]
            lines += [
                (name, level, None, None, part) for level, part in zip(profile.saved(levels), shares, strict=True)
            ]
        if profile.has_missing:
            lines.append((name, None, None, None, weight @ profile.column.isna().to_numpy()))
    table = pd.DataFrame(lines, columns=["feature", "value", "start", "end", "share"], dtype=object)
    return table.astype({"start": float, "end": float, "share": float})


def _histogram_edges(profile: Profile, grid: np.ndarray) -> np.ndarray:
    low = grid[0]
    high = grid[-1]
    scale = scale_for(grid if profile.kind == "number" else ())
    start, end = scale.forward([low, high])
    even = scale.inverse(np.linspace(start, end, _HISTOGRAM_BARS + 1))
    even[[0, -1]] = low, high
    if not profile.is_whole and high > low:
        return even
    if scale.is_log:
        return np.append(np.unique(even[:-1].round()) - 0.5, high + 0.5)
    # Bars of whole width, or some would hold more possible values than others.
    width = np.ceil((high - low + 1) / _HISTOGRAM_BARS)
    return np.arange(low - 0.5, high + width, width)
