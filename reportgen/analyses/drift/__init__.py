"""Whether features and predictions are spread as before, and whether performance holds over time.

Features are compared one at a time, so a change in how they move together is missed. A shift says
that the rows differ, not that the model is worse on them.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses.drift.shifts import ColumnShift, Side
from reportgen.inputs.bundle import Inputs
from reportgen.results.shapes import Fields
from reportgen.runtime.progress import advance
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored, joined
from reportgen.stats.yardstick import has_fallen, yardstick
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, only, statistics
from reportgen.study.columns.profile import Profile
from reportgen.study.current import (
    current_predictions,
    current_window,
    outcome_window,
    pending_outcomes,
    scored_by_part,
    timeline,
    window_to_describe,
)
from reportgen.study.periods import MOST_PERIODS, PERIOD_ROWS, latest_periods, timeline_of
from reportgen.study.study import REFERENCE_ROWS

RULES = {
    "drift": Rule(
        "warning",
        0.1,
        ("feature",),
        when="A feature has clearly shifted, with a population stability index (PSI) above `threshold`; or in one "
        "month of the window, with its whole interval above that.",
    ),
    "score_drift": Rule(
        "warning",
        0.1,
        when="Predictions have shifted likewise, from the test to the current data.",
    ),
    "decline": Rule(
        "warning",
        0.05,
        when="ROC AUC, R², D² or Gini is clearly lower, by more than `threshold`, on the current data, in its latest "
        "period, or on the later half of the test rows.",
    ),
}

_SHIFT = statistics("low high p_value", psi="The population stability index.", clear="Whether it is beyond chance.")
_FEATURES = _SHIFT | statistics(
    "feature",
    band="The band that moved most.",
    before="Its earlier share.",
    after="Its later share.",
    importance="The feature's share of permutation importance.",
)
_SCORE = _SHIFT | statistics(
    "output",
    before="The earlier data.",
    after="The later data.",
    mean_before="The earlier mean prediction.",
    mean_after="The later mean prediction.",
)
_ESTIMATE = statistics("metric value low high", rows="The rows with an outcome.")
_SUBJECT = statistics(
    feature="A feature; empty on the lines of the predictions.",
    output="The class or target, on the lines of the predictions.",
)
_STABILITY = _SUBJECT | statistics(start="The period's first day.", rows="Its current rows.")
_STABILITY |= only(_SHIFT, "psi low high p_value")
_PEAKS = _SUBJECT | statistics(
    since="The first day of the month in the window that has most surely shifted; empty for rows with no date.",
    until="Its last day.",
    rows="Its current rows.",
)
_PEAKS |= _SHIFT | only(_FEATURES, "band before after")
_WHEN = statistics(
    since="The first day of the current rows that show it; empty where all do.",
    until="Their last day, where they are a month of the window.",
    in_part="Whether those rows are a part of the window.",
)
SHAPE = Shape(
    only(_SCORE, "before after")
    | statistics(
        since="The first day of the window of current rows that is judged; empty where all are.",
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
        "peaks": _PEAKS,
        "stability": _STABILITY,
        "periods": _ESTIMATE | statistics(start="The period's first day."),
        "change": _ESTIMATE | statistics(part="test, current, latest, earlier or later."),
    },
    {
        "drift": only(_FEATURES, "feature psi band before after")
        | _WHEN
        | statistics(predictions="Whether these shifted too."),
        "score_drift": only(_SCORE, "output psi mean_before mean_after") | _WHEN,
        "decline": statistics(
            "metric", part="current, latest or later.", before="The earlier value.", after="The later value."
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
    calendar = None
    before = Side(study, inputs.train or inputs.test)
    after = Side(study, inputs.test)
    if inputs.current:
        calendar = timeline_of([inputs.current], options.periods, study.policy)
        after = Side(study, inputs.current, calendar, study.once(current_window))
    compared = before.data is not after.data
    of_features = _Lines()
    of_score = _Lines()
    if compared:
        _compare_features(study, before, after, options.bands, of_features)
    _compare_predictions(study, after, options.bands, of_score)

    features = _tested(of_features.now, _FEATURES)
    if compared and (importance := study.result("permutation_importance")):
        features["importance"] = features["feature"].map(importance.tables["scores"].set_index("feature")["share"])
    tables = {
        "features": features.sort_values(["clear", "psi"], ascending=False, kind="stable"),
        "score": _tested(of_score.now, _SCORE).sort_values("psi", ascending=False),
        "peaks": _tested(of_score.peaks + of_features.peaks, _PEAKS, parts=len(after.parts)),
        "stability": pd.DataFrame(of_score.by_period + of_features.by_period, columns=list(_STABILITY)),
        "periods": _periods(study, rng),
        "change": _change(study, rng),
    }
    found = _shift_findings(study, tables, after.since) | _decline(study, tables["change"])
    has_outcomes = inputs.current and inputs.current_outcomes
    facts = {
        "before": study.background_source if compared else None,
        "after": "current" if inputs.current else "test",
        "moved": len(found["drift"]),
        "threshold": study.thresholds["drift"],
        "period": study.once(timeline).period if len(tables["periods"]) else None,
        "pending": pending_outcomes(study, study.once(outcome_window).whole) if has_outcomes else None,
        "since": after.since,
        "window_rows": len(after.now.design.weight) if after.since else None,
        "stability_period": calendar.period if calendar and after.periods else None,
    }
    return Evidence(tables, facts, found)


@dataclass
class _Lines:
    """The lines of the tables on some columns' shifts."""

    now: list[dict[str, Any]] = field(default_factory=list)
    peaks: list[dict[str, Any]] = field(default_factory=list)
    by_period: list[dict[str, Any]] = field(default_factory=list)

    def add(self, shifts: ColumnShift, subject: dict[str, Any], **more: Any) -> None:
        self.now.append(subject | shifts.now() | more)
        self.by_period += [subject | line for line in shifts.by_period()]
        if peak := shifts.peak():
            self.peaks.append(subject | peak)


def _tested(lines: list[dict[str, Any]], columns: Fields, parts: int = 1) -> pd.DataFrame:
    """The lines as a table, each marked `clear` or not. Each may be the most extreme of several `parts`."""
    table = pd.DataFrame(lines, columns=list(columns))
    return table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table) * parts, 1))


def _compare_features(study: Study, before: Side, after: Side, most: int, lines: _Lines) -> None:
    sample = study.background(REFERENCE_ROWS)
    for name in study.features:
        profile = study.profile_of(sample.X[name], sample, kind=study.inputs.kinds.get(name), strict=True)
        columns = [side.data.column(name) for side in (before, after)]
        lines.add(ColumnShift(profile, most, (before, after), columns), {"feature": name})
        advance(0.8 / len(study.features))


def _compare_predictions(study: Study, after: Side, most: int, lines: _Lines) -> None:
    """Add the lines on the predictions' shift.

    Current rows are set against test rows, since a model answers for its training rows with more confidence.
    """
    if (current := study.once(current_predictions)) is not None:
        roles = {"before": "test", "after": "current"}
        sides = (Side(study, study.test), after)
        predictions = (study.scored.predictions, current)
        described = window_to_describe(study)
    elif study.inputs.train and not study.inputs.current and study.training_predictions:
        sample, on_training = study.training_predictions
        roles = {"before": "train", "after": "test"}
        sides = (Side(study, sample), Side(study, study.test))
        predictions = (on_training, study.scored.predictions)
        described = np.arange(len(study.test))
    else:
        return
    for place, output in enumerate(study.task.outputs):
        columns = [pd.Series(predicted[:, place]) for predicted in predictions]
        step = len(columns[0]) // REFERENCE_ROWS + 1
        profile = Profile(columns[0][::step], sides[0].data.weight[::step])
        earlier, later = predictions
        means = {
            "mean_before": np.average(earlier[:, place], weights=sides[0].data.weight),
            "mean_after": np.average(later[described, place], weights=sides[1].data.weight[described]),
        }
        shifts = ColumnShift(profile, most, sides, columns)
        lines.add(shifts, {"output": str(output)}, output=output, **roles, **means)


def _dated(study: Study) -> Scored:
    """The rows of the study's timeline."""
    line = study.once(timeline)
    return joined([scored.take(line.places[line.parts == part]) for part, scored in enumerate(scored_by_part(study))])


def _periods(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    """Every metric in each period of the timeline."""
    lines = []
    line = study.once(timeline)
    scored = _dated(study)
    for place, rows in rows_by_code(line.codes):
        part = scored.take(rows)
        design = SampleDesign.of(part, rng)
        for name, metric in metrics_for(study.task).items():
            lines.append((line.starts[place], len(rows), name, *design.estimate(metric, part)))
    return pd.DataFrame(lines, columns=["start", "rows", "metric", "value", "low", "high"])


def _change(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    """One metric on test rows, current ones and the latest of those; or else on each half of the test rows."""
    parts = _earlier_and_later(study)
    lines = []
    name = yardstick(study.task).over_time
    for part, scored in parts.items():
        # These are resampled as `performance` resamples them, so that one number has one interval.
        if part == "test":
            design = study.design
        elif part == "current":
            design = SampleDesign.of(scored, study.rng("performance"), study.draws)
        else:
            design = SampleDesign.of(scored, rng, study.draws)
        lines.append((part, len(scored), name, *design.estimate(metrics_for(study.task)[name], scored)))
    return pd.DataFrame(lines, columns=["part", "rows", "metric", "value", "low", "high"])


def _earlier_and_later(study: Study) -> dict[str, Scored]:
    """The rows of each part that `_change` compares, the earliest first; none if one has too few."""
    parts = {}
    line = study.once(timeline)
    _, *with_outcomes = scored_by_part(study)
    if with_outcomes:
        current = with_outcomes[0]
        parts = {"test": study.scored, "current": current}
        own = line.parts == 1
        if own.any():
            latest = latest_periods(line.codes[own])
            if not latest.all():
                parts["latest"] = current.take(line.places[own][latest])
    elif len(line.days):
        later = line.later_half()
        parts = {"earlier": study.scored.take(line.places[~later]), "later": study.scored.take(line.places[later])}
    if any(len(scored) < PERIOD_ROWS for scored in parts.values()):
        return {}
    return parts


def _shifted(now: pd.DataFrame, peaks: pd.DataFrame, key: str, threshold: float, since: str | None) -> list[dict]:
    """The lines of those features or outputs that have shifted in the window or a part of it, the furthest first."""
    in_whole = now[now["clear"] & (now["psi"] > threshold)].assign(since=since, until=None, in_part=False)
    found = {str(line[key]): line for line in in_whole.to_dict("records")}
    for peak in peaks[peaks[key].notna() & peaks["clear"]].to_dict("records"):
        # A month has fewer rows and is the worst of several, so its whole interval must be beyond the threshold. If the
        # window has shifted too, the month is named only where it is clearly the worse.
        bar = found[peak[key]]["high"] if peak[key] in found else threshold
        if peak["low"] > bar:
            found[peak[key]] = peak | {"in_part": True}
    return sorted(found.values(), key=lambda line: -line["psi"])


def _shift_findings(study: Study, tables: dict[str, pd.DataFrame], since: str | None) -> dict[str, Any]:
    score = tables["score"][tables["score"]["after"] == "current"]
    predictions = _shifted(score, tables["peaks"], "output", study.thresholds["score_drift"], since)
    features = _shifted(tables["features"], tables["peaks"], "feature", study.thresholds["drift"], since)
    found = {"score_drift": predictions[:1], "drift": [line | {"predictions": bool(predictions)} for line in features]}
    return {
        code: [{name: line.get(name) for name in SHAPE.findings[code]} for line in lines]
        for code, lines in found.items()
    }


def _decline(study: Study, change: pd.DataFrame) -> dict[str, Any]:
    """The finding `decline`, for the first part of `change` that is clearly and much worse than the earliest."""
    fall, error = differences(change[["value", "low", "high"]].to_numpy(dtype=float))
    for place in range(1, len(change)):
        before = change["value"].iloc[0]
        metric, part, after = change.iloc[place][["metric", "part", "value"]]
        is_clear = fall[0, place] > critical_z(len(change) - 1) * error[0, place]
        if is_clear and has_fallen(metric, before, after, study.thresholds["decline"]):
            return {"decline": {"metric": metric, "part": part, "before": before, "after": after}}
    return {}
