"""Whether features and predictions are spread as before, and whether performance holds over time.

Features are compared one at a time, so a change in how they move together is missed. A shift says
that the rows differ, not that the model is worse on them.
"""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dataset import Dataset
from reportgen.privacy.people import FEWEST_PEOPLE, count_people, people_of
from reportgen.progress import advance
from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.intervals import Bootstrap
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.shift import Shift, pooled_bands, shares_of, shift
from reportgen.study import Evidence, NotApplicable, Rule, Study
from reportgen.study.partitions import fewest_rows, safe_bands
from reportgen.study.periods import PERIOD_ROWS, DatedRows, Timeline, timeline_of
from reportgen.study.profile import Profile
from reportgen.study.study import REFERENCE_ROWS

RULES = {
    "drift": Rule("warning", 0.1, ("feature",)),
    "score_drift": Rule("warning", 0.1),
    "decline": Rule("warning", 0.05),
}


class Options(Settings):
    bands: int = Field(10, ge=2, le=100)
    """Bands of equal size that each number is cut into."""
    periods: int = Field(24, ge=2, le=200)
    """The most periods to follow the metrics over: days, weeks, months, quarters or years, whichever fit."""


def by_default(inputs: Inputs) -> bool:
    return inputs.train is not None or inputs.current is not None or inputs.test.dates is not None


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    inputs = study.inputs
    if not by_default(inputs):
        raise NotApplicable("nothing_to_compare")
    before, after = inputs.train or inputs.test, inputs.current or inputs.test
    compared = before is not after
    features = _features(study, before, after, options.bands) if compared else []
    table = pd.DataFrame(features, columns=["feature", *Shift._fields, "band", "before", "after"])
    table = table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table), 1), importance=np.nan)
    if importance := study.result("permutation_importance") if features else None:
        table["importance"] = table["feature"].map(importance.tables["scores"].set_index("feature")["share"])

    current = _current(study)
    tables = {
        "features": table.sort_values(["clear", "psi"], ascending=False, kind="stable"),
        "score": _score(study, current, options.bands),
    }
    timeline = _timeline(study, current, options.periods)
    tables["periods"] = _periods(study, timeline, rng)
    tables["change"] = _change(study, current, timeline, rng)
    known = inputs.current_outcomes
    moved = table["clear"] & (table["psi"] > study.thresholds["drift"])
    facts = {
        "before": study.background_source if compared else None,
        "after": "current" if inputs.current else "test",
        "moved": int(moved.sum()),
        "threshold": study.thresholds["drift"],
        "period": timeline.period if len(tables["periods"]) else None,
        "pending": len(inputs.current) - len(known.y) if inputs.current and known else None,
    }
    return Evidence(tables, facts, _findings(study, tables, table[moved]))


def _category_codes(profile: Profile, before: pd.Series, after: pd.Series) -> tuple[list[np.ndarray], Any, np.ndarray]:
    """Each side's codes, a function for a code's label, and the pool of each: whether its category is new or known.

    A category that only one earlier row holds counts as new, since it was to the other rows (Good 1953).
    """
    sides = [pd.factorize(column) for column in (before, after)]
    places, levels = pd.factorize(np.concatenate([np.asarray(distinct, dtype=object) for _, distinct in sides]))
    own = np.split(places, [len(sides[0][1])])
    codes = [np.append(place, len(levels))[found] for place, (found, _) in zip(own, sides, strict=True)]
    earlier = np.bincount(codes[0], minlength=len(levels) + 1)
    # Such a row and a later one of its category are each known to the other's side, but only the first was new.
    is_lone = (earlier == 1) & (np.bincount(codes[1], minlength=len(earlier)) < FEWEST_PEOPLE)
    is_lone[-1] = False
    codes[0] = np.where(is_lone[codes[0]], len(earlier), codes[0])

    def label(code: int) -> str:
        if code == len(levels):
            return MISSING
        return TEXT if profile.kind == "text" else RARE if code > len(levels) else profile.text(levels[code])

    return codes, label, np.append(earlier == 0, True).astype(int)


def _compare(study: Study, profile: Profile, most: int, *sides: tuple[pd.Series, Dataset]) -> tuple[Any, ...]:
    """The shift between two columns of two datasets, and the band that moved most with its two shares."""
    (earlier, _), (later, _) = sides
    if profile.is_ordered:
        bands = safe_bands(profile, most, levels=0)
        codes, label = [bands.codes(earlier), bands.codes(later)], bands.labels.__getitem__
        pools = np.arange(len(bands.labels))
    else:
        codes, label, pools = _category_codes(profile, earlier, later)
    fine = [shares_of(one, len(pools), data.weight) for one, (_, data) in zip(codes, sides, strict=True)]
    band = pooled_bands(*(one.shares * one.rows for one in fine), pools)
    before, after = (one._replace(shares=np.bincount(band, one.shares)) for one in fine)
    people = [count_people(one, len(pools), people_of(data.ids)) for one, (_, data) in zip(codes, sides, strict=True)]
    nameable = np.maximum(*people) >= fewest_rows(study)
    # The bands that may not be named are shown as one, last.
    old, new = (np.append(one.shares * nameable, one.shares @ ~nameable) for one in fine)
    moved = int(np.abs(new - old).argmax())
    return *shift(before, after), RARE if moved == len(pools) else label(moved), old[moved], new[moved]


def _features(study: Study, before: Dataset, after: Dataset, most: int) -> list[tuple]:
    sample, lines = study.background(REFERENCE_ROWS), []
    for name in study.features:
        profile = study.profile_of(sample.X[name], sample, kind=study.inputs.kinds.get(name), exact=False)
        lines.append((name, *_compare(study, profile, most, *((data.column(name), data) for data in (before, after)))))
        advance(0.8 / len(study.features))
    return lines


def _current(study: Study) -> np.ndarray | None:
    data = study.inputs.current
    return study.predictions(data) if data and study.can_predict(data) else None


def _score(study: Study, current: np.ndarray | None, most: int) -> pd.DataFrame:
    """Current rows are set against test rows, since a model answers for its training rows with more confidence."""
    roles, sides = ("test", "current"), [(study.scored.predictions, study.test)]
    if study.inputs.current and current is not None:
        sides.append((current, study.inputs.current))
    elif not study.inputs.current and study.training_predictions:
        sample, predictions = study.training_predictions
        roles, sides = ("train", "test"), [(predictions, sample), *sides]
    lines = []
    for place, output in enumerate(study.task.outputs if len(sides) == 2 else ()):
        columns = [(pd.Series(predictions[:, place]), data) for predictions, data in sides]
        step = len(columns[0][1]) // REFERENCE_ROWS + 1
        profile = Profile(columns[0][0][::step], columns[0][1].weight[::step])
        means = (np.average(column, weights=data.weight) for column, data in columns)
        lines.append((output, *_compare(study, profile, most, *columns)[: len(Shift._fields)], *roles, *means))
    table = pd.DataFrame(lines, columns=["output", *Shift._fields, "before", "after", "mean_before", "mean_after"])
    return table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table), 1)).sort_values("psi", ascending=False)


def _current_scored(study: Study, predictions: np.ndarray | None) -> Scored | None:
    """The current rows whose outcome is known."""
    data, known = study.inputs.current, study.inputs.current_outcomes
    if not data or known is None or predictions is None:
        return None
    return Scored(study.task, known.y, predictions[known.places], data.weight[known.places])


def _timeline(study: Study, predictions: np.ndarray | None, most: int) -> Timeline:
    """The test rows, and the current ones that have an outcome, by period."""
    parts = [DatedRows(study.scored, study.test.dates, study.test.ids)]
    data, known = study.inputs.current, study.inputs.current_outcomes
    if data and known and (current := _current_scored(study, predictions)):
        parts.append(
            DatedRows(current, *(None if one is None else one.take(known.places) for one in (data.dates, data.ids)))
        )
    return timeline_of(parts, most, fewest_rows(study))


def _periods(study: Study, timeline: Timeline, rng: np.random.Generator) -> pd.DataFrame:
    lines = []
    for place, rows in rows_by_code(timeline.codes):
        part, bootstrap = timeline.scored.take(rows), Bootstrap(len(rows), rng)
        for name, metric in metrics_for(study.task).items():
            lines.append((timeline.starts[place], len(rows), name, *bootstrap.estimate(metric, part)))
    return pd.DataFrame(lines, columns=["start", "rows", "metric", "value", "low", "high"])


def _change(study: Study, predictions: np.ndarray | None, timeline: Timeline, rng: np.random.Generator) -> pd.DataFrame:
    """The leading metric on test and current rows, or else on the earlier and later half of the test rows."""
    parts = {}
    if current := _current_scored(study, predictions):
        parts = {"test": study.scored, "current": current}
    elif len(timeline.scored):
        later = timeline.later_half()
        parts = {"earlier": timeline.scored.take(~later), "later": timeline.scored.take(later)}
    name, metric = next(iter(metrics_for(study.task).items()))
    lines = [
        (part, len(scored), name, *Bootstrap(len(scored), rng).estimate(metric, scored))
        for part, scored in parts.items()
        if min(map(len, parts.values())) >= PERIOD_ROWS
    ]
    return pd.DataFrame(lines, columns=["part", "rows", "metric", "value", "low", "high"])


def _findings(study: Study, tables: dict[str, pd.DataFrame], moved: pd.DataFrame) -> dict[str, Any]:
    found: dict[str, Any] = {}
    score = tables["score"]
    score = score[score["clear"] & (score["psi"] > study.thresholds["score_drift"]) & (score["after"] == "current")]
    if len(score):
        found["score_drift"] = dict(score.iloc[0][["output", "psi", "mean_before", "mean_after"]])
    shifted = moved.sort_values("psi", ascending=False, kind="stable")[["feature", "psi", "band", "before", "after"]]
    found["drift"] = shifted.assign(predictions="score_drift" in found).to_dict("records")
    if len(change := tables["change"]):
        fall, error = differences(change[["value", "low", "high"]].to_numpy(dtype=float))
        if fall[0, 1] > max(study.thresholds["decline"], critical_z(1) * error[0, 1]):
            before, after = change["value"]
            found["decline"] = dict(change.iloc[1][["metric", "part"]]) | {"before": before, "after": after}
    return found
