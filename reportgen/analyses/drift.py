"""Whether features and predictions are spread as before, and whether performance holds over time.

Features are compared one at a time, so a change in how they move together is missed. A shift says
that the rows differ, not that the model is worse on them.
"""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.progress import advance
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored, joined
from reportgen.stats.shift import Shift
from reportgen.stats.yardstick import has_fallen, yardstick
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, fields, only
from reportgen.study.columns.profile import Profile
from reportgen.study.current import MOST_PERIODS, current_predictions, known_scored, timeline
from reportgen.study.periods import PERIOD_ROWS, latest_periods, timeline_of
from reportgen.study.shifts import Side, compare
from reportgen.study.study import REFERENCE_ROWS

RULES = {
    "drift": Rule(
        "warning",
        0.1,
        ("feature",),
        when="A feature has clearly shifted, with a population stability index (PSI) above `threshold`.",
    ),
    "score_drift": Rule(
        "warning",
        0.1,
        when="Predictions have clearly shifted from the test to the current data, with a PSI above `threshold`.",
    ),
    "decline": Rule(
        "warning",
        0.05,
        when="ROC AUC, R², D² or Gini is clearly lower, by more than `threshold`, on the current data, in its latest "
        "period, or on the later half of the test rows.",
    ),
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
_STABILITY = fields(
    feature="A feature; empty on the lines of the predictions.",
    output="The class or target, on the lines of the predictions.",
    start="The period's first day.",
    rows="Its current rows.",
) | only(_SHIFT, "psi low high p_value")
_SINCE = fields(since="The first day of the window of current rows that is judged; empty where all are.")
SHAPE = Shape(
    only(_SCORE, "before after")
    | _SINCE
    | fields(
        moved="Features that have clearly shifted.",
        threshold="The PSI that counts as stable.",
        period="day, week, month, quarter or year.",
        pending="Current rows with no outcome yet.",
        window_rows="The rows in the window.",
        stability_period="The length of the periods in `stability`.",
    ),
    {
        "features": _FEATURES,
        "score": _SCORE,
        "stability": _STABILITY,
        "periods": _ESTIMATE | fields(start="The period's first day."),
        "change": _ESTIMATE | fields(part="test, current, latest, earlier or later."),
    },
    {
        "drift": only(_FEATURES, "feature psi band before after")
        | _SINCE
        | fields(predictions="Whether these shifted too."),
        "score_drift": only(_SCORE, "output psi mean_before mean_after") | _SINCE,
        "decline": fields(
            "metric", part="current, latest or later.", before="The earlier value.", after="The later one."
        ),
    },
)


class Options(Settings):
    bands: int = Field(10, ge=2, le=100)
    """Bands of equal size that each number is cut into."""
    periods: int = Field(MOST_PERIODS, ge=2, le=200)
    """The most periods to follow the metrics over: days, weeks, months, quarters or years, whichever fit."""


def by_default(inputs: Inputs) -> bool:
    return inputs.train is not None or inputs.current is not None or inputs.test.dates is not None


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    inputs = study.inputs
    if not by_default(inputs):
        raise NotApplicable("nothing_to_compare")
    calendar = timeline_of([inputs.current], options.periods, study.policy.fewest) if inputs.current else None
    before, after = Side(inputs.train or inputs.test), Side(inputs.current or inputs.test, calendar, inputs.window)
    compared = before.data is not after.data
    features, features_by_period = _features(study, before, after, options.bands) if compared else ([], [])
    table = pd.DataFrame(features, columns=["feature", *Shift._fields, "band", "before", "after"])
    table = table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table), 1), importance=np.nan)
    if importance := study.result("permutation_importance") if features else None:
        table["importance"] = table["feature"].map(importance.tables["scores"].set_index("feature")["share"])

    score, score_by_period = _score(study, after, options.bands)
    tables = {
        "features": table.sort_values(["clear", "psi"], ascending=False, kind="stable"),
        "score": score,
        "stability": pd.DataFrame([*score_by_period, *features_by_period], columns=list(_STABILITY)),
        "periods": _periods(study, rng),
        "change": _change(study, rng),
    }
    known = inputs.current_outcomes
    moved = table["clear"] & (table["psi"] > study.thresholds["drift"])
    facts = {
        "before": study.background_source if compared else None,
        "after": "current" if inputs.current else "test",
        "moved": int(moved.sum()),
        "threshold": study.thresholds["drift"],
        "period": study.once(timeline).period if len(tables["periods"]) else None,
        "pending": len(inputs.current) - len(known.y) if inputs.current and known else None,
        "since": after.since,
        "window_rows": len(after.design.weight) if after.since else None,
        "stability_period": calendar.period if calendar and after.periods else None,
    }
    return Evidence(tables, facts, _findings(study, tables, table[moved], after.since))


def _features(study: Study, before: Side, after: Side, most: int) -> tuple[list[tuple], list[tuple]]:
    """The lines of `features`, and theirs in `stability`."""
    sample, lines, by_period = study.background(REFERENCE_ROWS), [], []
    for name in study.features:
        profile = study.profile_of(sample.X[name], sample, kind=study.inputs.kinds.get(name), exact=False)
        columns = [side.data.column(name) for side in (before, after)]
        now, periods = compare(profile, most, study.policy.fewest, (before, after), columns)
        lines.append((name, *now))
        by_period += [(name, None, *period) for period in periods]
        advance(0.8 / len(study.features))
    return lines, by_period


def _score(study: Study, after: Side, most: int) -> tuple[pd.DataFrame, list[tuple]]:
    """Current rows are set against test rows, since a model answers for its training rows with more confidence."""
    roles, pairs = ("test", "current"), [(study.scored.predictions, Side(study.test))]
    if (current := study.once(current_predictions)) is not None:
        pairs.append((current, after))
    elif not study.inputs.current and study.training_predictions:
        sample, predictions = study.training_predictions
        roles, pairs = ("train", "test"), [(predictions, Side(sample)), *pairs]
    lines, by_period = [], []
    for place, output in enumerate(study.task.outputs if len(pairs) == 2 else ()):
        columns, sides = [pd.Series(predictions[:, place]) for predictions, _ in pairs], (pairs[0][1], pairs[1][1])
        step = len(columns[0]) // REFERENCE_ROWS + 1
        profile = Profile(columns[0][::step], sides[0].data.weight[::step])
        means = (np.average(predictions[side.now, place], weights=side.design.weight) for predictions, side in pairs)
        now, periods = compare(profile, most, study.policy.fewest, sides, columns)
        lines.append((output, *now[: len(Shift._fields)], *roles, *means))
        by_period += [(None, str(output), *period) for period in periods]
    table = pd.DataFrame(lines, columns=["output", *Shift._fields, "before", "after", "mean_before", "mean_after"])
    table = table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table), 1))
    return table.sort_values("psi", ascending=False), by_period


def _dated(study: Study) -> Scored:
    """The rows of the study's timeline."""
    line, parts = study.once(timeline), filter(None, (study.scored, known_scored(study)))
    return joined([scored.take(line.places[line.parts == part]) for part, scored in enumerate(parts)])


def _periods(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    lines, line, scored = [], study.once(timeline), _dated(study)
    for place, rows in rows_by_code(line.codes):
        part = scored.take(rows)
        design = SampleDesign.of(part, rng)
        for name, metric in metrics_for(study.task).items():
            lines.append((line.starts[place], len(rows), name, *design.estimate(metric, part)))
    return pd.DataFrame(lines, columns=["start", "rows", "metric", "value", "low", "high"])


def _change(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    """One metric on test rows, current ones and the latest of those; or else on each half of the test rows."""
    parts, line = {}, study.once(timeline)
    if current := known_scored(study):
        parts, own = {"test": study.scored, "current": current}, line.parts == 1
        if own.any() and not (latest := latest_periods(line.codes[own])).all():
            parts["latest"] = current.take(line.places[own][latest])
    elif len(line.days):
        later = line.later_half()
        parts = {"earlier": study.scored.take(line.places[~later]), "later": study.scored.take(line.places[later])}
    lines, name = [], yardstick(study.task).over_time
    for part, scored in parts.items() if min(map(len, parts.values()), default=0) >= PERIOD_ROWS else ():
        # These are resampled as `performance` resamples them, so that one number has one interval.
        own_rng = study.rng("performance") if part == "current" else rng
        design = study.design if part == "test" else SampleDesign.of(scored, own_rng, study.draws)
        lines.append((part, len(scored), name, *design.estimate(metrics_for(study.task)[name], scored)))
    return pd.DataFrame(lines, columns=["part", "rows", "metric", "value", "low", "high"])


def _findings(study: Study, tables: dict[str, pd.DataFrame], moved: pd.DataFrame, since: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    score = tables["score"]
    score = score[score["clear"] & (score["psi"] > study.thresholds["score_drift"]) & (score["after"] == "current")]
    if len(score):
        found["score_drift"] = dict(score.iloc[0][["output", "psi", "mean_before", "mean_after"]]) | {"since": since}
    shifted = moved.sort_values("psi", ascending=False, kind="stable")[["feature", "psi", "band", "before", "after"]]
    found["drift"] = shifted.assign(predictions="score_drift" in found, since=since).to_dict("records")
    change = tables["change"]
    fall, error = differences(change[["value", "low", "high"]].to_numpy(dtype=float))
    for place in range(1, len(change)):
        before, (metric, part, after) = change["value"].iloc[0], change.iloc[place][["metric", "part", "value"]]
        is_clear = fall[0, place] > critical_z(len(change) - 1) * error[0, place]
        if is_clear and has_fallen(metric, before, after, study.thresholds["decline"]):
            found.setdefault("decline", {"metric": metric, "part": part, "before": before, "after": after})
    return found
