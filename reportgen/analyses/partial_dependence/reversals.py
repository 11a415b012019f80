"""How far a feature's partial dependence goes against each direction, over the whole range of the data."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.results.shapes import statistics
from reportgen.study.effects import Trace
from reportgen.study.study import Study

REVERSALS = statistics(
    "feature output",
    direction="increasing or decreasing.",
    share="The largest move against that direction, as a share of the drawn curve's range, and at most 1.",
    start_at="Where the largest such move among the values that may be shown begins.",
    end_at="Where it ends.",
    start="The mean prediction at its beginning.",
    end="The mean prediction at its end.",
    at_extremes="Whether a larger one reaches the few most extreme values, which are not shown.",
    tried="The values tried, from the lowest in any table to the highest.",
)

_INNER_VALUES = 300
_OUTER_VALUES = 50
"""The most to try at each end, beyond the values that may be shown."""
_WORTH_DRAWING = 0.05
"""A reversal that is larger by this share than the usual grid shows is added to the drawn curve."""
_SIGNS = {"increasing": 1, "decreasing": -1}


class _Setback(NamedTuple):
    """The largest fall of a curve, and the places where it starts and ends."""

    size: float
    start: int
    end: int


def _largest_fall(curve: np.ndarray) -> _Setback:
    below_peak = np.maximum.accumulate(curve) - curve
    end = int(below_peak.argmax())
    if below_peak[end] <= 1e-12 * np.abs(curve).max():
        return _Setback(0.0, 0, 0)
    start = end - int(curve[end::-1].argmax())
    return _Setback(float(below_peak[end]), start, end)


def _share(setback: _Setback, span: float) -> float:
    """A setback as a share of the drawn curve's `span`, and at most 1.

    The span is not that of all values tried, since one outlier can stretch that until no reversal counts.
    """
    if not setback.size:
        return 0.0
    return setback.size / max(span, setback.size)


def _outer_values(study: Study, feature: str, inner: np.ndarray) -> np.ndarray:
    """The rising values, in any table, that lie below or above those of `inner`."""
    profile = study.profile(feature)
    inputs = study.inputs
    tables = filter(None, (inputs.test, inputs.train, inputs.current))
    numbers = np.concatenate([profile.numbers(data.column(feature)) for data in tables])
    ends = []
    for beyond in np.unique(numbers[numbers < inner[0]]), np.unique(numbers[numbers > inner[-1]]):
        ranks = np.linspace(0, len(beyond) - 1, min(len(beyond), _OUTER_VALUES))
        ends.append(beyond[ranks.round().astype(int)])
    return np.concatenate(ends)


def _traced(study: Study, data: Dataset, grid: pd.Series) -> Trace:
    (predictions,) = study.engine.vary(data.X, [Change(grid.to_frame())])
    return Trace(str(grid.name), grid, predictions)


def find_reversals(study: Study, data: Dataset, usual: Trace) -> tuple[list[dict[str, Any]], Trace]:
    """The lines of `REVERSALS` for an ordered feature, and its trace with the ends of any that the grid missed."""
    profile = study.profile(usual.feature)
    drawn = profile.numbers(usual.grid.dropna())
    inner = np.union1d(drawn, profile.numbers(profile.grid(_INNER_VALUES, whole_range=True).dropna()))
    values = np.union1d(inner, _outer_values(study, usual.feature, inner))
    if len(values) < 2:
        return [], usual
    means = np.average(_traced(study, data, profile.typed(values)).predictions, axis=0, weights=data.weight)
    is_inner = np.isin(values, inner)
    is_drawn = np.isin(values, drawn)
    printed = profile.saved(profile.typed(inner))

    lines = []
    missed = []
    for output, curve in zip(study.task.outputs, means.T, strict=True):
        span = float(np.ptp(curve[is_drawn]))
        for direction, sign in _SIGNS.items():
            line = {"feature": usual.feature, "output": output, "direction": direction, "tried": len(values)}
            shown = _largest_fall(sign * curve[is_inner])
            share = _share(shown, span)
            overall = _share(_largest_fall(sign * curve), span)
            if shown.size:
                line |= {"start_at": printed[shown.start], "start": curve[is_inner][shown.start]}
                line |= {"end_at": printed[shown.end], "end": curve[is_inner][shown.end]}
            if share > _share(_largest_fall(sign * curve[is_drawn]), span) + _WORTH_DRAWING:
                missed += [inner[shown.start], inner[shown.end]]
            at_extremes = overall > share + 1e-9
            # With all its digits, the share could be solved for one person's extreme value.
            line |= {"share": math.ceil(100 * overall) / 100 if at_extremes else share, "at_extremes": at_extremes}
            lines.append(line)
    if not missed:
        return lines, usual
    grid = list(np.union1d(drawn, missed))
    if profile.has_missing:
        grid.append(None)
    return lines, _traced(study, data, profile.typed(grid))
