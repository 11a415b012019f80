"""The shape of a feature's curve, for putting it into words."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.results.marks import OFF_AXIS

_SLACK = 0.15
"""The share of its height that a curve may give back, or have left to go, and still count as steady or as level."""
_MOST_OF_IT = 0.7
"""The share of its height by which an uneven curve's ends must differ for it to rise or fall on the whole."""
_LEVEL_STRETCH = 0.4
"""The share of the axis that a level stretch must cover to be told of."""


@dataclass(frozen=True)
class Trend:
    shape: str
    """flat, levels (of categories or two values), rises, falls, peak or dip."""
    start: Any
    end: Any
    """The lines of the curve between which it moves; for levels, a peak or a dip, its lowest and its highest."""
    is_steady: bool = True
    starts_late: bool = False
    ends_early: bool = False


def trend_of(curve: Rows, kind: str) -> Trend:
    """The shape of one output's curve, which has a `value` and a `mean` in each line."""
    points = [line for line in curve if line.value not in OFF_AXIS] or list(curve)
    lowest = min(points, key=_height)
    highest = max(points, key=_height)
    span = highest.mean - lowest.mean
    if span <= 1e-12 * max(abs(lowest.mean), abs(highest.mean)):
        return Trend("flat", lowest, highest)
    if kind == "category" or len(points) == 2:
        return Trend("levels", lowest, highest)
    change = points[-1].mean - points[0].mean
    if abs(change) < _MOST_OF_IT * span:
        rise_above_ends = highest.mean - max(points[0].mean, points[-1].mean)
        fall_below_ends = min(points[0].mean, points[-1].mean) - lowest.mean
        return Trend("peak" if rise_above_ends >= fall_below_ends else "dip", lowest, highest)
    return _along(points, change, is_number=kind == "number")


def _along(points: list[Any], change: float, *, is_number: bool) -> Trend:
    """The trend of a curve whose ends differ by `change`, less any long level stretch at either end."""
    progress = [(point.mean - points[0].mean) / change for point in points]
    setback = max(best - now for best, now in zip(accumulate(progress, max), progress, strict=True))
    start = points[0]
    end = points[-1]
    if is_number:
        stretch = _LEVEL_STRETCH * (end.value - start.value)
        first_moved = next(place for place, done in enumerate(progress) if abs(done) > _SLACK)
        last_short = max(place for place, done in enumerate(progress) if abs(1 - done) > _SLACK)
        if points[first_moved - 1].value - start.value >= stretch:
            start = points[first_moved - 1]
        if end.value - points[last_short + 1].value >= stretch:
            end = points[last_short + 1]
    shape = "rises" if change > 0 else "falls"
    return Trend(shape, start, end, setback <= _SLACK, start is not points[0], end is not points[-1])


def _height(line: Any) -> float:
    return line.mean
