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
from reportgen.privacy.people import count_people, people_of
from reportgen.progress import advance
from reportgen.results.marks import RARE, TEXT
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.shift import Shift, pooled, shift
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, fields, only
from reportgen.study.partitions import safe_bands
from reportgen.study.periods import PERIOD_ROWS, DatedRows, Timeline, timeline_of
from reportgen.study.profile import Profile
from reportgen.study.study import REFERENCE_ROWS

RULES = {
    "drift": Rule("warning", 0.1, ("feature",)),
    "score_drift": Rule("warning", 0.1),
    "decline": Rule("warning", 0.05),
}

_SHIFT = fields("low high p_value", psi="The population stability index.", clear="Whether it is beyond chance.")
_FEATURES = _SHIFT | fields(
    "feature",
    band="The band that moved most.",
    before="Its earlier share.",
    after="Its later share.",
    importance="The feature's share of permutation importance.",
)
_SCORE = _SHIFT | fields(
    "output",
    before="The earlier data.",
    after="The later data.",
    mean_before="The earlier mean prediction.",
    mean_after="The later one.",
)
_ESTIMATE = fields("metric value low high", rows="The rows with an outcome.")
SHAPE = Shape(
    only(_SCORE, "before after")
    | fields(
        moved="Features that have clearly shifted.",
        threshold="The PSI that counts as stable.",
        period="day, week, month, quarter or year.",
        pending="Current rows with no outcome yet.",
    ),
    {
        "features": _FEATURES,
        "score": _SCORE,
        "periods": _ESTIMATE | fields(start="The period's first day."),
        "change": _ESTIMATE | fields(part="test, current, earlier or later."),
    },
    {
        "drift": only(_FEATURES, "feature psi band before after") | fields(predictions="Whether these shifted too."),
        "score_drift": only(_SCORE, "output psi mean_before mean_after"),
        "decline": fields("metric", part="current or later.", before="The earlier value.", after="The later one."),
    },
)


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


def _every_category(*sides: pd.Series) -> tuple[list[np.ndarray], list[Any]]:
    """Each side's codes, and the values that either holds, with None last for missing."""
    each = [pd.factorize(column) for column in sides]
    places, levels = pd.factorize(np.concatenate([np.asarray(distinct, dtype=object) for _, distinct in each]))
    own = np.split(places, [len(each[0][1])])
    return [np.append(place, len(levels))[codes] for place, (codes, _) in zip(own, each, strict=True)], [*levels, None]


def _compare(study: Study, profile: Profile, most: int, *sides: tuple[pd.Series, Dataset]) -> tuple[Any, ...]:
    """The shift between two columns of two datasets, and the band that moved most with its two shares."""
    columns, datasets = zip(*sides, strict=True)
    if profile.is_ordered:
        bands = safe_bands(profile, most, levels=0)
        codes, names = list(map(bands.codes, columns)), bands.labels
    else:
        codes, names = _every_category(*columns)
    coded = list(zip(codes, datasets, strict=True))
    before, after = (SampleDesign.of(data).shares(one, len(names)) for one, data in coded)
    people = np.maximum(*(count_people(one, len(names), people_of(data.ids)) for one, data in coded))
    nameable = people >= study.policy.fewest
    if profile.kind == "text":
        nameable[:-1] = False
    # The bands that may not be named are shown as one, last.
    old, new = (np.append(one.shares * nameable, one.shares @ ~nameable) for one in (before, after))
    moved = int(np.abs(new - old).argmax())
    if moved == len(names):
        label = TEXT if profile.kind == "text" else RARE
    else:
        label = names[moved] if profile.is_ordered else profile.text(names[moved])
    return *shift(*pooled(before, after, ordered=profile.is_ordered)), label, old[moved], new[moved]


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
    clusters = None if data.clusters is None else data.clusters[known.places]
    return Scored(study.task, known.y, predictions[known.places], data.weight[known.places], clusters)


def _timeline(study: Study, predictions: np.ndarray | None, most: int) -> Timeline:
    """The test rows, and the current ones that have an outcome, by period."""
    parts = [DatedRows(study.scored, study.test.dates, study.test.ids)]
    data, known = study.inputs.current, study.inputs.current_outcomes
    if data and known and (current := _current_scored(study, predictions)):
        parts.append(
            DatedRows(current, *(None if one is None else one.take(known.places) for one in (data.dates, data.ids)))
        )
    return timeline_of(parts, most, study.policy.fewest)


def _periods(study: Study, timeline: Timeline, rng: np.random.Generator) -> pd.DataFrame:
    lines = []
    for place, rows in rows_by_code(timeline.codes):
        part = timeline.scored.take(rows)
        design = SampleDesign.of(part, rng)
        for name, metric in metrics_for(study.task).items():
            lines.append((timeline.starts[place], len(rows), name, *design.estimate(metric, part)))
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
    designs = {part: study.design if part == "test" else SampleDesign.of(one, rng) for part, one in parts.items()}
    lines = [
        (part, len(scored), name, *designs[part].estimate(metric, scored))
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
