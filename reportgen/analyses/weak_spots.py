"""Segments of one or two conditions where the model does worse than its own predictions would suggest.

Every model errs more on its close calls, so a segment is set against other rows with like predictions.
Segments found on each half of the rows are tested, and all their numbers measured, on the other half.
Finding none does not show that there is none: a small or intricate one is missed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.inputs.bundle import Inputs
from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.results.task import Task
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins
from reportgen.stats.comparisons import critical_z
from reportgen.stats.design import SampleDesign
from reportgen.stats.scored import Scored
from reportgen.stats.segments import Banded, Search
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.columns.bands import Bands
from reportgen.study.partitions import safe_bands

_SEGMENT = "feature", "other_feature"
RULES = {
    "weak_spot": Rule(
        "warning",
        1.5,
        _SEGMENT,
        when="A segment's error is clearly higher than that of other rows with similar predictions, and over "
        "`threshold` times as high.",
    ),
    "biased_spot": Rule(
        "warning",
        0.5,
        _SEGMENT,
        when="A segment's outcomes clearly differ from those of rows with similar predictions, and from its own "
        "predictions, by more than `threshold` standard deviations of the residual.",
    ),
    "hard_spot": Rule(
        "note",
        1.75,
        _SEGMENT,
        when="A segment's error is clearly higher than that of all other rows, and over `threshold` times as high, as "
        "happens in sound models too.",
    ),
}

_CANDIDATES = 2
"""The segments that are tested, of each kind and on each half."""
_SUREST = 0.98
"""Log loss counts no mistake as surer than this, so that one row cannot make a segment."""
_CONDITIONS = ["feature", "band", "negated", "other_feature", "other_band", "other_negated"]
_NUMBERS = ["share", "rows", "value", "low", "high", "expected", "predicted"]

_SPOT = statistics(
    "feature band other_feature low high",
    negated="Whether the rows are those outside the band.",
    other_band=Column("The second condition's band.", "name"),
    other_negated="Whether it is negated.",
    share="The segment's share of the rows.",
    rows="The rows that it was measured on.",
    value="Its error, or its outcome.",
    expected="The same for rows with similar predictions.",
    predicted="A biased segment's mean prediction.",
)
SHAPE = Shape(
    statistics(rows="The number of test rows used."),
    {
        "segments": _SPOT
        | statistics(
            kind="The finding's code.",
            size="How far it is from like rows, in the form that its finding's threshold has.",
            z="The difference from like rows, in standard errors.",
        )
    },
    dict.fromkeys(RULES, _SPOT),
)


class Options(Settings):
    min_rows: int = Field(30, ge=10)
    """The fewest test rows that a segment may hold."""


class _Choice(NamedTuple):
    label: str
    negated: bool
    bands: np.ndarray


@dataclass(frozen=True)
class _Measure:
    """Something about each row, to be compared among like rows."""

    design: SampleDesign
    like: np.ndarray
    """Each row's bin."""
    tested: np.ndarray
    shown: np.ndarray
    """What readers are told of, which may be plainer than what is tested."""
    offset: np.ndarray | float = 0.0
    """The part of `shown` that is expected of a row before any comparison."""

    def means(self, values: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        """For each row, the mean over some rows of its bin; its own value where there are none."""
        weight = self.design.weight * among
        totals = np.bincount(self.like, weight * values)[self.like]
        weights = np.bincount(self.like, weight)[self.like]
        return np.divide(totals, weights, out=values.astype(float), where=weights > 0)

    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's distance from its bin's mean, and the variance there."""
        residual = self.tested - self.means(self.tested)
        return residual, self.means(residual**2)


def by_default(inputs: Inputs) -> bool:
    return bool(inputs.test.features) and _errors_are_comparable(inputs.task)


def _errors_are_comparable(task: Task) -> bool:
    """False for a count, a cost or a quantile, whose errors follow the outcome's spread even in a true model."""
    return not (task.family or task.exposure or task.quantile)


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not study.features:
        raise NotApplicable("no_values")
    if not _errors_are_comparable(study.task):
        raise NotApplicable("objective")
    sample = study.reference
    if not sample.weight.all():
        sample = sample.take(np.flatnonzero(sample.weight))
    if len(sample) < 3 * options.min_rows:
        raise NotApplicable("too_few_rows")
    bands = {name: safe_bands(study.profile(name), 10, levels=30) for name in study.features}
    choices = [list(_choices(feature_bands)) for feature_bands in bands.values()]
    banded = Banded(
        np.array([feature_bands.codes(sample.X[name]).astype(np.int8) for name, feature_bands in bands.items()]),
        [np.array([choice.bands for choice in some]) for some in choices],
    )
    confirmed = list(_confirmed(study, sample, banded, options.min_rows // 2, rng))

    lines = []
    taken = np.zeros(len(sample), dtype=bool)
    for line in sorted(confirmed, key=lambda line: (list(RULES).index(line["kind"]), -line["z"])):
        rows = banded.members(line["segment"])
        if taken[rows].mean() < 0.5:
            line |= {"other_feature": None, "other_band": None, "other_negated": False}
            for prefix, (feature, place) in zip(("", "other_"), line["segment"], strict=False):
                choice = choices[feature][place]
                line[f"{prefix}feature"] = study.features[feature]
                line[f"{prefix}band"] = choice.label
                line[f"{prefix}negated"] = choice.negated
            lines.append(line | {"share": np.average(rows, weights=sample.weight)})
            taken |= rows
    found = {
        kind: [{key: line[key] for key in _CONDITIONS + _NUMBERS} for line in lines if line["kind"] == kind]
        for kind in RULES
    }
    table = pd.DataFrame(lines, columns=["kind", *_CONDITIONS, *_NUMBERS, "size", "z"])
    return Evidence({"segments": table}, {"rows": len(sample)}, found)


def _choices(bands: Bands) -> Iterator[_Choice]:
    """Each band that can be named; and runs of a number's bands, or all but one category."""
    labels = bands.labels
    places = np.arange(len(bands.labels))
    named = [place for place, label in enumerate(labels) if label not in (RARE, TEXT)]
    for place in named:
        yield _Choice(labels[place], False, places == place)
        if not bands.span and len(named) > 3 and labels[place] != MISSING:
            yield _Choice(labels[place], True, places != place)
    if not bands.span:
        return
    count = len(named) - 1
    for start in range(count):
        for stop in range(start + 2, count + 1):
            # Every run in the middle would give chance too many tries.
            reaches_one_end = (start == 0) != (stop == count)
            is_even = start > 0 and start % 2 == 0 and stop % 2 == 0
            if reaches_one_end or is_even:
                yield _Choice(bands.span(start, stop), False, (places >= start) & (places < stop))


def _measures(scored: Scored) -> dict[str, _Measure]:
    """What marks each kind of segment: errors beside like predictions, outcomes beside them, and errors alone."""
    task = scored.task
    design = SampleDesign.of(scored)
    predicted = scored.predictions.max(axis=1)
    like = equal_bins(predicted, scored.weight, 20, rows=25)
    if task.classes:
        error = (scored.decided != scored.y).astype(float)
    else:
        error = np.abs(predicted - scored.y)
    loss = error
    if task.kind == "binary":
        # A bin across the threshold would mix errors of opposite kinds.
        like = 2 * like + scored.decided
    if task.unit == "probability":
        # Log loss tells a confident mistake from a close one, and so needs about half the rows.
        loss = -np.log(np.clip(scored.chance_of_truth, 1 - _SUREST, 1))
    measures = {"weak_spot": _Measure(design, like, loss, error)}
    if task.kind != "multiclass" and task.unit != "score":
        measures["biased_spot"] = _Measure(design, like, scored.truth() - predicted, scored.truth(), predicted)
    return measures | {"hard_spot": _Measure(design, np.zeros_like(like), loss, error)}


def _confirmed(study: Study, sample: Dataset, banded: Banded, fewest: int, rng: np.random.Generator) -> Iterator[dict]:
    """The numbers of each segment that is found on one half of the rows and holds on the other."""
    scored = study.scored_sample(sample)
    people = study.policy.people(sample)
    half = SampleDesign.of(scored, rng).halves()
    sides = [
        (replace(banded, codes=banded.codes[:, half == side]), _measures(scored.take(half == side))) for side in (0, 1)
    ]
    for side in 1, 0:
        seen, to_find = sides[1 - side]
        unseen, to_confirm = sides[side]
        for kind, measure in to_find.items():
            search = Search(
                seen, measure.design.weight, *measure.residuals(), fewest, either_sign=kind == "biased_spot"
            )
            for segment in search.candidates(_CANDIDATES):
                rows = unseen.members(segment)
                if rows.sum() >= fewest and people.suffice(people.take(half == side).among(rows)):
                    result = _measured(to_confirm[kind], rows, kind, is_share=bool(study.task.classes))
                    result["z"] *= np.sign((search.weight * search.residual)[seen.members(segment)].sum())
                    if result["z"] > critical_z(2 * _CANDIDATES) and result["size"] > study.thresholds[kind]:
                        yield {"kind": kind, "segment": segment, **result}


def _measured(measure: _Measure, rows: np.ndarray, kind: str, *, is_share: bool) -> dict[str, float]:
    """A segment's `value` beside what is `expected` of like rows, with the `size` of the gap and its `z`."""
    weight = measure.design.weight
    residual, variance = measure.residuals()
    # Only the contrast with other rows of a bin counts. The larger variance allows for a segment's own spread.
    contrast = weight * (rows - measure.means(rows))
    noise = max(np.sqrt(contrast**2 @ variance), measure.design.error(contrast * residual))
    z = contrast @ residual / noise if noise > 1e-9 * (weight @ np.abs(measure.shown)) else 0.0

    segment = measure.design.take(rows)
    if is_share:
        value, low, high = segment.rate(measure.shown[rows])
    else:
        value, low, high = segment.mean(measure.shown[rows])
    others = measure.offset + measure.means(measure.shown - measure.offset, ~rows)
    expected = np.average(others[rows], weights=weight[rows])
    if is_share:
        expected = np.clip(expected, 0, 1)
    size = value
    unit = expected
    predicted = np.nan
    if kind == "biased_spot":
        predicted = np.average(np.asarray(measure.offset)[rows], weights=weight[rows])
        # A segment that only escapes an error made everywhere else is not the one at fault.
        size = abs(np.median([value - expected, value - predicted, 0]))
        unit = np.sqrt(np.average(variance[rows], weights=weight[rows]))
    size /= max(unit, 1e-9 * size) or 1
    compared = {"expected": expected, "predicted": predicted}
    return {"rows": int(rows.sum()), "value": value, "low": low, "high": high, **compared, "size": size, "z": z}
