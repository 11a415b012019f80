"""The average prediction as one feature, or a pair, is set to each value of a grid (Friedman 2001).

It misleads where features are correlated, since some of the rows so made cannot occur, and it
hides effects that run in opposite directions for different rows.
"""

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reportgen.analyses.partial_dependence.reversals import REVERSALS, find_reversals
from reportgen.analyses.partial_dependence.spikes import Spike, find_spikes
from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.errors import InputError
from reportgen.results.long_tables import along, long_form, stack
from reportgen.settings import Feature, OneOrMore, Settings
from reportgen.stats.design import SampleDesign
from reportgen.study import Column, Evidence, Rule, Shape, Study, categories, statistics
from reportgen.study.effects import DISTRIBUTION, GRID_VALUE, MOST_LEVELS, distribution, grid_of, reading_order, traces

RULES = {
    "imputation_spike": Rule(
        "warning",
        0.1,
        ("feature",),
        when="A missing value predicts like one value, where the curve clearly stands out from both sides by at least "
        "`threshold` standard deviations of the predictions.",
    ),
}

_LEADING_FEATURES = 30
_MOST_FEATURES = 100
"""As many curves as a page of 2 MB has room for."""
_PAIR_GRID = 12

_CURVE = GRID_VALUE | statistics("feature output", mean="The mean prediction there.")
_SPIKES = statistics(
    "feature output low high",
    value="The value that missing ones predict like.",
    jump="How far the curve stands out there.",
    rows="The rows tried.",
)
SHAPE = Shape(
    statistics(
        rows="The number of test rows used.",
        grid="The most values tried.",
        named="Whether the features were named.",
        left_out="Those with no value to try.",
    ),
    {
        "curves": _CURVE | statistics("low high"),
        "effects": statistics(
            "feature kind output",
            shape="flat, rises, falls or mixed.",
            range="The curve's range.",
            low_at=Column("Where it is lowest.", "name"),
            low="Its height at `low_at`.",
            high_at=Column("Where it is highest.", "name"),
            high="Its height at `high_at`.",
            tried="Values tried.",
            untried="Categories not tried.",
        ),
        "distribution": DISTRIBUTION,
        "reversals": REVERSALS,
        "pairs": _CURVE | statistics("other_feature") | categories(other_value="The second feature's value."),
        "surfaces": statistics("feature other_feature output", low="The lowest mean.", high="The highest."),
        "spikes": _SPIKES,
        "spike_curves": _CURVE,
    },
    {"imputation_spike": _SPIKES},
)


class Options(Settings):
    features: OneOrMore[Feature] | None = Field(None, min_length=1)
    """Features to draw, up to 24. Default: the leading 100 (30 for a slow model) are computed, and six printed."""
    also: OneOrMore[Feature] = Field([])
    """Features to draw besides those."""
    whole_range: OneOrMore[Feature] = Field([])
    """Features to draw, and to search for reversals from their lowest value to their highest, as a gate's always is."""
    pairs: list[tuple[Feature, Feature]] | None = None
    """Pairs of features to vary together. Default: the two that `interactions` finds strongest, if any matter."""
    grid: int = Field(30, ge=2, le=1000)
    """The most values to try for one feature, though a pair tries no more than 12 of each."""
    rows: int | None = Field(None, ge=1)
    """Test rows to average over. Default: 1,000, fewer for a slow model."""

    @field_validator("pairs")
    @classmethod
    def _two_features(cls, pairs: list[tuple[str, str]] | None) -> list[tuple[str, str]] | None:
        for first, second in pairs or ():
            if first == second:
                raise InputError(f"a pair needs two different features, and {first!r} is given twice.")
        return pairs


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    leading = list(dict.fromkeys(options.features or study.leading(_LEADING_FEATURES)))
    data = study.rows(options.rows or study.affordable(len(leading) * options.grid, most=1000, least=30))
    leading = list(dict.fromkeys([*leading, *options.also, *options.whole_range]))
    # Further features get the time that is left, so that they cost the leading ones no rows.
    if options.features:
        further = []
    else:
        further = study.leading(affordable_curves(study, len(data), options.grid))
    features = list(dict.fromkeys([*leading, *further]))

    curves = []
    effects = []
    reversals = []
    grids = {}
    for trace in traces(study, data, features, options.grid):
        if trace.feature in options.whole_range and study.profile(trace.feature).is_ordered:
            lines, trace = find_reversals(study, data, trace)
            reversals += lines
        mean, low, high = SampleDesign.of(data).mean(trace.predictions)
        values = study.profile(trace.feature).saved(trace.grid)
        keys = {"feature": trace.feature, "value": along(values, 1), "output": along(study.task.outputs)}
        curves.append(long_form(**keys, mean=mean, low=low, high=high))
        effects.append(_effect(study, trace.feature, values, mean))
        grids[trace.feature] = trace.grid

    tables = {
        "curves": stack(curves),
        "effects": pd.DataFrame(effects, dtype=object).sort_values("range", ascending=False, kind="stable"),
        "distribution": distribution(study, grids),
    }
    if reversals:
        tables["reversals"] = pd.DataFrame(reversals, columns=list(REVERSALS), dtype=object)
    chosen = _interacting(study) if options.pairs is None else options.pairs
    pairs = [_pair(study, data, pair, min(options.grid, _PAIR_GRID)) for pair in dict.fromkeys(chosen)]
    if surfaces := [surface for surface in pairs if surface]:
        tables["pairs"] = stack(surfaces)
        tables["surfaces"] = _widest_surfaces(tables["pairs"])
    facts = {
        "rows": len(data),
        "grid": options.grid,
        "named": bool(options.features),
        "left_out": [name for name in features if name not in grids],
    }
    spikes = find_spikes(study, leading, study.thresholds["imputation_spike"])
    if not spikes:
        return Evidence(tables, facts)
    tables |= _spike_tables(study, spikes)
    return Evidence(tables, facts, {"imputation_spike": tables["spikes"].to_dict("records")})


def affordable_curves(study: Study, rows: int, grid: int) -> int:
    """How many features get a curve where none are named."""
    return study.affordable(rows * grid, most=_MOST_FEATURES, least=_LEADING_FEATURES)


def _interacting(study: Study) -> list[tuple[str, str]]:
    """The two strongest pairs among those whose interaction matters."""
    if not (interactions := study.result("interactions")):
        return []
    pairs = interactions.tables["pairs"]
    return list(pairs.loc[pairs["notable"], ["feature", "other_feature"]].head(2).itertuples(index=False, name=None))


def _spike_tables(study: Study, spikes: list[Spike]) -> dict[str, pd.DataFrame]:
    lines = [(spike.feature, spike.value, study.task.outputs[spike.output], *spike.jump) for spike in spikes]
    table = pd.DataFrame(lines, columns=["feature", "value", "output", "jump", "low", "high"], dtype=object)
    return {
        "spikes": table.assign(rows=spikes[0].rows),
        "spike_curves": stack(
            [long_form(feature=spike.feature, value=spike.grid, mean=spike.curve) for spike in spikes]
        ),
    }


def _effect(study: Study, feature: str, values: list, mean: np.ndarray) -> dict:
    """A curve in brief, for the output that it moves most: its kind, shape, and lowest and highest points."""
    present = len(values) - 1 if values[-1] is None else len(values)
    output = int(np.ptp(mean[:present], axis=0).argmax())
    curve = mean[:present, output]
    low = int(curve.argmin())
    high = int(curve.argmax())
    span = float(np.ptp(curve))
    profile = study.profile(feature)
    tried = present if profile.is_ordered else len(profile.commonest(max(MOST_LEVELS, present)))
    shape = "flat" if span <= 1e-12 * np.abs(curve).max() else "mixed"
    if shape == "mixed" and profile.is_ordered:
        # Monotone in the main: never giving back more than a tenth of the whole movement.
        if (np.maximum.accumulate(curve) - curve).max() <= 0.1 * span:
            shape = "rises"
            low = 0
            high = present - 1
        elif (curve - np.minimum.accumulate(curve)).max() <= 0.1 * span:
            shape = "falls"
            low = present - 1
            high = 0
    return {
        "feature": feature,
        "kind": profile.kind,
        "output": study.task.outputs[output],
        "shape": shape,
        "range": span,
        "low_at": values[low],
        "low": float(curve[low]),
        "high_at": values[high],
        "high": float(curve[high]),
        "tried": tried,
        "untried": 0 if profile.is_ordered else profile.column.nunique() - tried,
    }


def _widest_surfaces(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each pair, the output that it moves most, and that output's range."""
    keys = ["feature", "other_feature"]
    ranges = pairs.groupby([*keys, "output"], sort=False)["mean"].agg(low="min", high="max").reset_index()
    widths = ranges["high"] - ranges["low"]
    return ranges.loc[widths.groupby([ranges[key] for key in keys], sort=False).idxmax()]


def _pair(study: Study, data: Dataset, pair: tuple[str, str], size: int) -> dict[str, np.ndarray] | None:
    """The long form of a pair's mean predictions on a grid; None if either feature has no value to try."""
    first, second = (grid_of(study, name, size, infinite=True) for name in pair)
    if not (first.notna().any() and second.notna().any()):
        return None
    across, down = np.indices((len(first), len(second))).reshape(2, -1)
    values = pd.concat([first.iloc[across].reset_index(drop=True), second.iloc[down].reset_index(drop=True)], axis=1)
    (predictions,) = study.engine.vary(data.X, [Change(values)])
    mean = np.average(predictions, axis=0, weights=data.weight).reshape(len(first), len(second), -1)
    across = reading_order(study.profile(pair[0]), first, mean.mean(axis=1))
    down = reading_order(study.profile(pair[1]), second, mean.mean(axis=0))
    return long_form(
        feature=pair[0],
        value=along(study.profile(pair[0]).saved(first.iloc[across]), 2),
        other_feature=pair[1],
        other_value=along(study.profile(pair[1]).saved(second.iloc[down]), 1),
        output=along(study.task.outputs),
        mean=mean[across][:, down],
    )
