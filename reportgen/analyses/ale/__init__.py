"""Accumulated local effects: a feature's effect, added up from small steps near each row's own value.

Apley and Zhu 2020. No row is moved far, so it holds where correlated features make partial dependence
extrapolate. Each step is measured on different rows, so the distance between far points is nobody's own change.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses.ale.overlap import banded, cross_table, outside
from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.results.long_tables import along, long_form, stack
from reportgen.runtime.progress import advance
from reportgen.settings import Feature, OneOrMore, Settings
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate, normal_interval
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.columns.bands import level_places
from reportgen.study.effects import DISTRIBUTION, GRID_VALUE, distribution, grid_of, reading_order

RULES = {
    "correlated_features": Rule(
        "note",
        0.25,
        ("feature",),
        when="Varying an influential feature alone puts at least `threshold` of the rows outside the data.",
    ),
}

_DEFAULT_FEATURES = 15
_FEWEST_IN_STEP = 5
_COMPARED_ROWS = 300
_MATTERS = 0.1
"""A feature matters if its effect is at least this share of the largest."""

_POINT = GRID_VALUE | statistics("feature", effect="The effect there, centred on the rows' average.")
_OUTSIDE = statistics(
    "feature",
    partner="The feature that it is most tied to.",
    share="The share of rows that varying it alone puts outside the data.",
    tied="Whether that reaches the threshold.",
)
SHAPE = Shape(
    statistics(
        rows="The number of test rows used.",
        drawn="The features drawn.",
        tied="The influential ones that move with another.",
        left_out="Those with no steps.",
    ),
    {
        "curves": _POINT
        | statistics("output low high", step="The point's place in the order that was stepped through."),
        "effects": statistics("feature kind output", range="The curve's range."),
        "outside": _OUTSIDE,
        "dependence": _POINT,
        "distribution": DISTRIBUTION,
    },
    {"correlated_features": _OUTSIDE},
)


class Options(Settings):
    features: OneOrMore[Feature] | None = Field(None, min_length=1)
    """Features to draw, up to 12. Default: up to two of the leading 15 that move together with another feature."""
    bins: int = Field(20, ge=1, le=1000)
    """The most steps along one feature."""
    rows: int | None = Field(None, ge=2)
    """Test rows to use. Default: 2,000, fewer for a slow model."""


@dataclass(frozen=True)
class _Path:
    """The points that a feature is stepped through, and where each row lies among them."""

    grid: pd.Series
    position: np.ndarray
    """Each row's place along the grid, which can lie between two points; NaN if it is not on it."""

    @property
    def step(self) -> np.ndarray:
        """Each row's step. Step k leads from point k to point k + 1, and takes the rows up to and at that point."""
        return (np.ceil(np.nan_to_num(self.position)).astype(int) - 1).clip(0)


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    features = list(dict.fromkeys(options.features or study.leading(_DEFAULT_FEATURES)))
    data = study.rows(options.rows or study.affordable(10 * len(features), most=2000, least=200))
    codes, design = banded(study, features)
    share = design.weight / design.weight.sum()
    found = {name: _path(study, data, name, options.bins, codes, share) for name in features}
    paths = {name: path for name, path in found.items() if path}
    if not paths:
        raise NotApplicable("no_steps")

    changes = (Change(path.grid.to_frame(), path.step[:, None] + np.arange(2)) for path in paths.values())
    curves = []
    lines = []
    by_feature = {}
    for (name, path), answers in zip(paths.items(), study.engine.vary(data.X, changes), strict=True):
        effect, low, high = _accumulated(path, answers[:, 1] - answers[:, 0], SampleDesign.of(data))
        order = reading_order(study.profile(name), path.grid, effect)
        keys = {
            "feature": name,
            "value": along(study.profile(name).saved(path.grid.iloc[order]), 1),
            "output": along(study.task.outputs),
        }
        curves.append(long_form(**keys, effect=effect[order], low=low[order], high=high[order], step=order[:, None]))
        output = int(np.ptp(effect, axis=0).argmax())
        by_feature[name] = output
        lines.append((name, study.profile(name).kind, study.task.outputs[output], np.ptp(effect[:, output])))
        advance(1 / len(paths))

    ties = outside(features, codes, design)
    ties["tied"] = ties["share"] >= study.thresholds["correlated_features"]
    effects = pd.DataFrame(lines, columns=["feature", "kind", "output", "range"], dtype=object)
    effects = effects.sort_values("range", ascending=False, kind="stable")
    influential = effects.loc[effects["range"] > _MATTERS * effects["range"].max(), ["feature"]]
    tied = influential.merge(ties[ties["tied"]])
    drawn = list(paths)[:12] if options.features else list(tied["feature"][:2])
    tables = {"curves": stack(curves), "effects": effects, "outside": ties}
    if drawn:
        tables["dependence"] = _dependence(study, data, {name: paths[name] for name in drawn}, by_feature)
        tables["distribution"] = distribution(study, {name: paths[name].grid for name in drawn})
    facts = {
        "rows": len(data),
        "drawn": drawn,
        "tied": list(tied["feature"]),
        "left_out": [name for name in options.features or () if name not in paths],
    }
    return Evidence(tables, facts, {"correlated_features": tied[["feature", "partner", "share"]].to_dict("records")})


def _path(
    study: Study, data: Dataset, feature: str, bins: int, codes: dict[str, np.ndarray], share: np.ndarray
) -> _Path | None:
    """The grid and each row's place on it; None if no two values have rows enough to step between."""
    profile = study.profile(feature)
    column = data.X[feature]
    counted = data.weight > 0
    grid = grid_of(study, feature, bins + 1).dropna()
    if len(grid) < 2:
        return None
    if profile.is_ordered:
        numbers = profile.numbers(column)
        edges = profile.numbers(grid)
        below = np.searchsorted(np.sort(numbers[counted & (numbers >= edges[0])]), edges, side="right")
        kept = [0]
        passed = 0
        for place in range(1, len(edges)):
            if below[place] - passed >= _FEWEST_IN_STEP:
                kept.append(place)
                passed = below[place]
        grid = grid.iloc[kept]
        position = np.interp(numbers, edges[kept], np.arange(len(kept)), left=np.nan, right=np.nan)
    else:
        grid = grid.iloc[_order_by_similarity(study, feature, grid, codes, share)]
        # Rows at no point of the grid have the place −1.
        counts = np.bincount(level_places(grid, column)[counted] + 1, minlength=len(grid) + 1)[1:]
        grid = grid[counts >= _FEWEST_IN_STEP]
        places = level_places(grid, column)
        position = np.where(places < 0, np.nan, places)
    if len(grid) > 1:
        return _Path(grid, np.where(counted, position, np.nan))
    return None


def _order_by_similarity(
    study: Study, feature: str, levels: pd.Series, codes: dict[str, np.ndarray], share: np.ndarray
) -> np.ndarray:
    """An order of categories in which neighbours have like rows: the main axis of their other features' spreads."""
    if len(levels) == 2 or len(codes) == 1 or getattr(levels.dtype, "ordered", False):
        return np.arange(len(levels))
    place = level_places(levels, study.rows(len(share)).X[feature])
    place = np.append(np.where(place < 0, len(levels), place), len(levels))
    spreads = []
    for name in codes:
        if name == feature:
            continue
        table = cross_table(place, np.append(codes[name], 0), np.append(share, 0))[:-1]
        table = table / table.sum(axis=1, keepdims=True).clip(1e-300)
        spreads.append(table.cumsum(axis=1) if study.profile(name).is_ordered else table)
    spread = np.hstack(spreads)
    axis = np.linalg.svd(spread - spread.mean(axis=0), full_matrices=False)[0][:, 0]
    return np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")


def _masses(path: _Path, weight: np.ndarray) -> np.ndarray:
    """Each grid point's share of the rows; one between two points is split between them."""
    on = ~np.isnan(path.position)
    step = path.step[on]
    size = len(path.grid)
    upper = (path.position[on] - step) * weight[on]
    return (np.bincount(step, weight[on] - upper, size) + np.bincount(step + 1, upper, size)) / weight[on].sum()


def _accumulated(path: _Path, differences: np.ndarray, design: SampleDesign) -> Estimate:
    """The (points, outputs) curve, centred on the rows' average, and its interval."""
    on = ~np.isnan(path.position)
    step = path.step
    count = len(path.grid) - 1
    means = []
    influence = np.zeros(differences.shape)
    for place in range(count):
        rows = on & (step == place)
        share = design.weight[rows] / design.weight[rows].sum()
        means.append(share @ differences[rows])
        influence[rows] = share[:, None] * (differences[rows] - means[-1]) / np.sqrt(max(1 - share @ share, 0.5))
    masses = _masses(path, design.weight)
    # Each point is the sum of the steps before it, less the rows' average of such sums.
    adding = np.tri(count + 1, count, -1)
    adding -= masses @ adding
    effect = adding @ np.array(means)
    of_steps = np.array([design.error(point[step, None] * influence) for point in adding])
    # The average that the curve is centred on has an error too.
    of_centre = np.sqrt(masses @ effect**2 / design.take(on).effective_rows(effect[step[on]]))
    return normal_interval(effect, np.hypot(of_steps, of_centre))


def _dependence(study: Study, data: Dataset, paths: dict[str, _Path], outputs: dict[str, int]) -> pd.DataFrame:
    """Partial dependence at the same points and centred alike, to draw beside each curve."""
    sample = study.rows(min(len(data), _COMPARED_ROWS))
    parts = []
    varied = study.engine.vary(sample.X, (Change(path.grid.to_frame()) for path in paths.values()))
    for (name, path), answers in zip(paths.items(), varied, strict=True):
        mean = np.average(answers[:, :, outputs[name]], axis=0, weights=sample.weight)
        centred = mean - _masses(path, data.weight) @ mean
        parts.append(long_form(feature=name, value=along(study.profile(name).saved(path.grid)), effect=centred))
    return stack(parts)
