"""Segments of one or two conditions where the model does worse than its own predictions would suggest.

Every model errs more on its close calls, so a segment is set against all rows with similar predictions.
Segments are found on one half of the rows; they are tested, and every number is measured, on the other.
Finding none does not show that there is none: a small or intricate one is missed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs import Inputs
from reportgen.results.marks import RARE, TEXT
from reportgen.settings import Settings
from reportgen.stats.association import halves
from reportgen.stats.comparisons import critical_z
from reportgen.stats.intervals import Z95, Estimate, effective_rows, weighted_mean, wilson
from reportgen.stats.scored import Scored
from reportgen.stats.segments import Condition, Search, Segment, members
from reportgen.study import Evidence, NotApplicable, Rule, Study
from reportgen.study.partitions import equal_bins, safe_bands
from reportgen.study.profile import FEWEST_ROWS

RULES = {"weak_spot": Rule("warning", 1.5), "biased_spot": Rule("warning", 0.5), "hard_spot": Rule("note", 2)}

_CANDIDATES = 3
_COLUMNS = ["kind", "feature", "band", "other_feature", "other_band", "share", "rows", "value", "low", "high"]


class Options(Settings):
    min_rows: int = Field(30, ge=2 * FEWEST_ROWS)
    """The fewest test rows that a segment may hold."""


@dataclass(frozen=True)
class _Measure:
    """Something about each row, what rows like it show on average, and its variance among them."""

    values: np.ndarray
    expected: np.ndarray
    variance: np.ndarray


def by_default(inputs: Inputs) -> bool:
    return bool(inputs.test.features)


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    sample = study.reference.take(np.flatnonzero(study.reference.weight))
    if not study.features:
        raise NotApplicable("no_values")
    if len(sample) < 3 * options.min_rows:
        raise NotApplicable("too_few_rows")
    bands = [safe_bands(study.profile(name), 10, levels=30) for name in study.features]
    codes = np.array(
        [one.codes(sample.X[name]).astype(np.int8) for one, name in zip(bands, study.features, strict=True)]
    )
    ranges = [
        _ranges(one.labels, study.profile(name).is_ordered) for one, name in zip(bands, study.features, strict=True)
    ]
    scored, held_out = study.scored_sample(sample), halves(len(sample), rng) == 1
    seen, unseen, fewest = scored.take(~held_out), scored.take(held_out), options.min_rows // 2
    to_find, to_confirm, seen_codes = _measures(seen), _measures(unseen), codes[:, ~held_out]

    lines, taken = [], np.zeros(len(sample), dtype=bool)
    for kind, measure in to_find.items():
        residual = measure.values - measure.expected
        search = Search(seen_codes, ranges, seen.weight, residual, measure.variance, fewest, kind == "biased_spot")
        for segment in search.candidates(_CANDIDATES):
            rows = members(segment, codes)
            direction = np.sign((seen.weight * residual)[rows[~held_out]].sum())
            if rows[held_out].sum() < fewest or taken[rows].mean() > 0.5:
                continue
            result = _confirm(kind, to_confirm[kind], unseen, rows[held_out], direction)
            if result["z"] > critical_z(2 * _CANDIDATES) and result["size"] > study.thresholds[kind]:
                named = _named(study, segment, [one.labels for one in bands])
                lines.append({"kind": kind, **named, "share": np.average(rows, weights=scored.weight), **result})
                taken |= rows

    table = pd.DataFrame(lines, columns=[*_COLUMNS, "expected", "size", "z"])
    found = {kind: dict(part.iloc[0][[*_COLUMNS[1:], "expected"]]) for kind, part in table.groupby("kind", sort=False)}
    return Evidence({"segments": table}, {"rows": len(sample), "confirmed_on": len(unseen)}, found)


def _ranges(labels: list[str], is_ordered: bool) -> np.ndarray:
    """Each band that can be named, and each run of a number's bands."""
    ranges = [(place, place + 1) for place, label in enumerate(labels) if label not in (RARE, TEXT)]
    ordered = len(ranges) - 1 if is_ordered else 0
    runs = [(start, stop) for start in range(ordered) for stop in range(start + 2, ordered + 1)]
    return np.array(ranges + [run for run in runs if run != (0, ordered)])


def _band(labels: list[str], condition: Condition) -> str:
    """One label for a run of bands, such as "≤ 5" for "≤ 2" and "3 – 5"."""
    _, start, stop = condition
    if stop - start == 1:
        return labels[start]

    def end(label: str) -> str:
        return label.rpartition(" ")[2]

    if start == 0:
        return f"≤ {end(labels[stop - 1])}"
    if labels[stop - 1].startswith("> "):
        return f"> {end(labels[start - 1])}"
    return f"{labels[start].partition(' ')[0]} – {end(labels[stop - 1])}"


def _named(study: Study, segment: Segment, labels: list[list[str]]) -> dict[str, str | None]:
    names = [text for one in segment for text in (study.features[one.feature], _band(labels[one.feature], one))]
    return dict(zip(_COLUMNS[1:5], [*names, None, None], strict=False))


def _among(values: np.ndarray, like: np.ndarray, weight: np.ndarray) -> _Measure:
    def mean(numbers: np.ndarray) -> np.ndarray:
        return (np.bincount(like, weight * numbers) / np.bincount(like, weight))[like]

    expected = mean(values)
    return _Measure(values, expected, mean((values - expected) ** 2))


def _measures(scored: Scored) -> dict[str, _Measure]:
    """What each kind of segment is high in: errors beside like predictions, outcomes beside them, and errors alone."""
    task, weight, predicted = scored.task, scored.weight, scored.predictions.max(axis=1)
    like = equal_bins(predicted, weight, 20, rows=25)
    if task.kind == "regression":
        error = np.abs(predicted - scored.y)
    else:
        error = (scored.decided != scored.y).astype(float)
        if task.kind == "binary":
            # A bin across the threshold would mix rows whose errors are of opposite kinds.
            like = pd.factorize(2 * like + scored.decided)[0]
    measures = {"weak_spot": _among(error, like, weight)}
    if task.kind != "multiclass" and task.unit != "score":
        miss = _among(scored.truth() - predicted, like, weight)
        measures["biased_spot"] = _Measure(scored.truth().astype(float), predicted + miss.expected, miss.variance)
    return measures | {"hard_spot": _among(error, np.zeros(len(scored), dtype=int), weight)}


def _confirm(kind: str, measure: _Measure, scored: Scored, rows: np.ndarray, direction: float) -> dict[str, float]:
    weight = scored.weight[rows]
    value, error = map(float, weighted_mean(measure.values[rows], weight))
    excess, own_error = map(float, weighted_mean((measure.values - measure.expected)[rows], weight))
    usual_error = np.sqrt(weight**2 @ measure.variance[rows]) / weight.sum()
    expected = value - excess
    if kind == "biased_spot":
        size = abs(excess) / (np.sqrt(np.average(measure.variance[rows], weights=weight)) or np.inf)
    else:
        size = value / (expected or np.inf)
    estimate = Estimate(value, value - Z95 * error, value + Z95 * error)
    if scored.task.classes:
        estimate = wilson(min(value, 1), effective_rows(weight))
    z = direction * excess / (max(own_error, usual_error) or np.inf)
    return {"rows": int(rows.sum()), **estimate._asdict(), "expected": expected, "size": size, "z": z}
