"""Imputation spikes: a model that fills gaps with one value can learn that this value means "missing".

Rows that truly hold the value are then treated as if it were missing. A spike is found from behaviour
alone: missing predicts like one value, and the curve there stands clear of both its sides.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.results.rounding import rounded
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate, normal_interval
from reportgen.study.columns.blanks import blank, takes_blanks
from reportgen.study.study import Study

_MOST_FEATURES = 12
_FEWEST_VALUES = 12
_SEARCH_ROWS = 12
_TRIES = 100
_ZOOMS = 3
_ZOOM_HALF_WIDTH = 8
_CURVE_POINTS = 33
_SIDE = 2
"""The sides of a point are this many steps along the curve, so about 6% of the rows away."""
_ALIKE_WITHIN = 0.1
"""A missing value must predict like the spike's value, to within this share of the jump."""
_TIMES_ROUGHNESS = 2
"""The jump must be so many times the 90th percentile of those elsewhere on the curve,"""
_ERRORS = 4
"""and so many standard errors."""


@dataclass(frozen=True)
class Spike:
    feature: str
    value: float
    """Rounded, since a median may be one person's own value."""
    output: int
    jump: Estimate
    """The average prediction at the value, less that at the nearer in height of its two sides."""
    size: float
    """The jump, in standard deviations of the predictions."""
    grid: np.ndarray
    curve: np.ndarray
    rows: int


def find_spikes(study: Study, features: list[str], least_size: float) -> list[Spike]:
    """The features' spikes of at least this size, the largest first."""
    incomplete = [name for name in features if _could_spike(study, name)]
    if len(incomplete) > _MOST_FEATURES:
        incomplete = sorted(incomplete, key=study.ranking.index)[:_MOST_FEATURES]
    incomplete = [name for name in incomplete if study.profile(name).has_missing or takes_blanks(study, [name])]
    if not incomplete:
        return []
    data = study.rows(study.affordable(10 * _CURVE_POINTS * len(incomplete), most=200, least=30))
    grids = {name: _around(study, name, value) for name, value in _fill_values(study, incomplete).items()}
    varied = study.engine.vary(data.X, (_with_blank(study, name, grid) for name, (grid, _) in grids.items()))
    spikes = [_spike(study, data, name, *grids[name], answers) for name, answers in zip(grids, varied, strict=True)]
    return sorted((spike for spike in spikes if spike and spike.size >= least_size), key=lambda spike: -spike.size)


def _could_spike(study: Study, feature: str) -> bool:
    """Whether the feature has gaps and many values. Among a few, one that stands apart is nothing strange."""
    profile = study.profile(feature)
    has_gaps = profile.has_missing or study.pool.X[feature].hasnans
    return has_gaps and profile.kind == "number" and len(np.unique(_known(study, feature))) >= _FEWEST_VALUES


def _known(study: Study, feature: str) -> np.ndarray:
    numbers = study.profile(feature).numbers(study.pool.X[feature])
    return numbers[np.isfinite(numbers)]


def _with_blank(study: Study, feature: str, numbers: np.ndarray) -> Change:
    profile = study.profile(feature)
    if pd.api.types.is_integer_dtype(profile.column):
        numbers = numbers.round()
    return Change(pd.concat([profile.typed(numbers), blank(study, feature)], ignore_index=True).to_frame())


def _guesses(study: Study, feature: str) -> np.ndarray:
    """Values to try: what imputers fill in, what that may have been in unseen training data, and the whole range."""
    whole = study.profile(feature).numbers((study.inputs.train or study.test).column(feature))
    whole = whole[np.isfinite(whole)]
    known = _known(study, feature)
    distinct, counts = np.unique(known, return_counts=True)
    errors = np.linspace(-4, 4, _TRIES) / np.sqrt(len(known))
    guesses = [
        [np.median(whole), whole.mean(), distinct[counts.argmax()], 0],
        np.quantile(known, (0.5 + 0.5 * errors).clip(0, 1)),
        known.mean() + known.std() * errors,
        np.quantile(known, np.linspace(0, 1, _TRIES), method="nearest"),
    ]
    return pd.unique(np.concatenate(guesses).clip(distinct[0], distinct[-1]))


def _fill_values(study: Study, features: list[str]) -> dict[str, float]:
    """For each feature, the value that predicts most like a missing one. The search closes in on its best guess."""
    rows = study.rows(_SEARCH_ROWS).X
    best = {}
    tries = {name: _guesses(study, name) for name in features}
    for _ in range(1 + _ZOOMS):
        varied = study.engine.vary(rows, [_with_blank(study, name, values) for name, values in tries.items()])
        closer = {}
        for (name, values), answers in zip(tries.items(), varied, strict=True):
            gaps = np.abs(answers[:, :-1] - answers[:, -1:]).sum(axis=(0, 2))
            value = values[gaps.argmin()]
            best[name] = value
            if gaps.min() > 0:
                ordered = np.unique(values)
                place = np.searchsorted(ordered, value)
                ends = ordered.take([place - _ZOOM_HALF_WIDTH, place + _ZOOM_HALF_WIDTH], mode="clip")
                closer[name] = np.append(value, np.linspace(ends[0], ends[1], _TRIES))
        tries = closer
    return best


def _around(study: Study, feature: str, value: float) -> tuple[np.ndarray, int]:
    """A grid through the value, with its other points at even shares of the rows, and the value's place in it."""
    known = _known(study, feature)
    others = known[known != value]
    step = 1 / _CURVE_POINTS
    shares = np.mean(others < value) + step * np.arange(-_CURVE_POINTS, _CURVE_POINTS + 1)
    shares = np.delete(shares, _CURVE_POINTS)
    points = np.quantile(others, shares[(shares > 0.02) & (shares < 0.98)], method="nearest")
    low, high = study.case_profile(feature).printable_range or (value, value)
    points = rounded(np.unique(points.clip(low, high)))
    grid = np.union1d(points, [value])
    return grid, int(np.searchsorted(grid, value))


def _spike(study: Study, data: Dataset, feature: str, grid: np.ndarray, at: int, answers: np.ndarray) -> Spike | None:
    """The spike at place `at` of the grid, from (rows, grid + missing, outputs) answers; None if it is not clear."""
    if not _SIDE <= at < len(grid) - _SIDE:
        return None
    curves = np.average(answers[:, :-1], axis=0, weights=data.weight)
    # The middle one of two steps and zero: the lesser step of a peak or a dip, and nothing on a slope.
    middle = curves[_SIDE:-_SIDE]
    jumps = np.median([middle - curves[: -2 * _SIDE], middle - curves[2 * _SIDE :], 0 * middle], axis=0)
    output = int(np.abs(jumps[at - _SIDE]).argmax())
    curve = curves[:, output]
    own = answers[:, at, output]
    side = min(at - _SIDE, at + _SIDE, key=lambda place: abs(curve[place] - curve[at]))
    jump = jumps[at - _SIDE, output]
    _, error = SampleDesign.of(data).mean_and_error(own - answers[:, side, output])
    unlike = np.average(np.abs(own - answers[:, -1, output]), weights=data.weight)
    elsewhere = np.abs(np.arange(len(jumps)) + _SIDE - at) > _SIDE
    roughness = np.quantile(np.abs(jumps[elsewhere, output]), 0.9) if elsewhere.any() else 0
    if abs(jump) <= max(_ERRORS * error, _TIMES_ROUGHNESS * roughness, unlike / _ALIKE_WITHIN):
        return None
    spread = np.sqrt(np.cov(study.scored.predictions[:, output], aweights=study.scored.weight, ddof=0))
    value = rounded(grid[at - 1 : at + 2])
    value = value[np.abs(value - grid[at]).argmin()]
    grid = np.concatenate([grid[:at], [value], grid[at + 1 :]])
    size = abs(jump) / (spread or np.inf)
    return Spike(feature, value, output, normal_interval(jump, error), size, grid, curve, len(data))
