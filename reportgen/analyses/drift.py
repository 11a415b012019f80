"""Whether features and predictions are spread as before, and whether performance holds over time.

Features are compared one at a time, so a change in how they move together is missed. A shift says
that the rows differ, not that the model is worse on them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dataset import Dataset
from reportgen.progress import advance
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.intervals import Bootstrap
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.shift import Shift, shares_of, shift
from reportgen.study import Evidence, NotApplicable, Rule, Study
from reportgen.study.partitions import fewest_rows, safe_bands
from reportgen.study.profile import Profile
from reportgen.study.study import REFERENCE_ROWS

RULES = {"drift": Rule("warning", 0.1), "score_drift": Rule("warning", 0.1), "decline": Rule("warning", 0.05)}

_LEVELS = 20
_PERIOD_ROWS = 50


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
    scored, dates = _dated(study, current)
    tables["periods"], period = _periods(study, scored, dates, options.periods, rng)
    tables["change"] = _change(study, current, rng)
    moved = table["clear"] & (table["psi"] > study.thresholds["drift"])
    facts = {
        "before": study.background_source if compared else None,
        "after": "current" if inputs.current else "test",
        "moved": int(moved.sum()),
        "threshold": study.thresholds["drift"],
        "period": period,
    }
    return Evidence(tables, facts, _findings(study, tables, table[moved]))


def _compare(
    study: Study, profile: Profile, most: int, *sides: tuple[pd.Series, np.ndarray]
) -> tuple[float | str | None, ...]:
    """The shift between two weighted columns, and the band that moved most with its two shares."""
    bands = safe_bands(profile, most, levels=_LEVELS)
    codes = [bands.codes(column) for column, _ in sides]
    before, after = (shares_of(one, len(bands.labels), weight) for one, (_, weight) in zip(codes, sides, strict=True))
    rows = sum(np.bincount(one, minlength=len(bands.labels)) for one in codes)
    most_moved = int((np.abs(after.shares - before.shares) * (rows >= fewest_rows(study))).argmax())
    return *shift(before, after), bands.labels[most_moved], before.shares[most_moved], after.shares[most_moved]


def _features(study: Study, before: Dataset, after: Dataset, most: int) -> list[tuple]:
    sample, lines = study.background(REFERENCE_ROWS), []
    for name in study.features:
        profile = Profile(sample.X[name], sample.weight)
        sides = ((data.column(name), data.weight) for data in (before, after))
        lines.append((name, *_compare(study, profile, most, *sides)))
        advance(0.8 / len(study.features))
    return lines


def _current(study: Study) -> np.ndarray | None:
    data = study.inputs.current
    return study.predictions(data) if data and study.can_predict(data) else None


def _score(study: Study, current: np.ndarray | None, most: int) -> pd.DataFrame:
    """Current rows are set against test rows, since a model answers for its training rows with more confidence."""
    roles, sides = ("test", "current"), [(study.scored.predictions, study.test.weight)]
    if study.inputs.current and current is not None:
        sides.append((current, study.inputs.current.weight))
    elif not study.inputs.current and study.training_predictions:
        sample, predictions = study.training_predictions
        roles, sides = ("train", "test"), [(predictions, sample.weight), *sides]
    lines = []
    for place, output in enumerate(study.task.outputs if len(sides) == 2 else ()):
        columns = [(pd.Series(predictions[:, place]), weight) for predictions, weight in sides]
        step = len(columns[0][1]) // REFERENCE_ROWS + 1
        profile = Profile(columns[0][0][::step], columns[0][1][::step])
        means = (np.average(column, weights=weight) for column, weight in columns)
        lines.append((output, *_compare(study, profile, most, *columns)[: len(Shift._fields)], *roles, *means))
    table = pd.DataFrame(lines, columns=["output", *Shift._fields, "before", "after", "mean_before", "mean_after"])
    return table.assign(clear=table["p_value"] < FALSE_ALARMS / max(len(table), 1)).sort_values("psi", ascending=False)


def _current_scored(study: Study, predictions: np.ndarray | None) -> Scored | None:
    """The current rows whose outcome is known."""
    data, known = study.inputs.current, study.inputs.current_outcomes
    if not data or known is None or predictions is None:
        return None
    return Scored(study.task, known.y, predictions[known.places], data.weight[known.places])


def _days(dates: pd.Series) -> np.ndarray:
    return dates.dt.tz_localize(None).to_numpy().astype("datetime64[D]")


def _dated(study: Study, predictions: np.ndarray | None) -> tuple[Scored, np.ndarray]:
    """The test rows, and the current ones, that have both an outcome and a date."""
    sources = [(study.scored, study.test.dates)]
    data, known = study.inputs.current, study.inputs.current_outcomes
    if data and known and data.dates is not None and (current := _current_scored(study, predictions)):
        sources.append((current, data.dates.take(known.places)))
    parts = [
        (scored.take(dates.notna().to_numpy()), _days(dates.dropna())) for scored, dates in sources if dates is not None
    ] or [(study.scored.take(np.arange(0)), np.array([], dtype="datetime64[D]"))]
    joined = (np.concatenate([getattr(part, name) for part, _ in parts]) for name in ("y", "predictions", "weight"))
    return Scored(study.task, *joined), np.concatenate([days for _, days in parts])


def _calendars(days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The first day of each day's period, from the shortest period to the longest."""
    yield "day", days
    yield "week", days - (days.astype(int) + 3) % 7
    months = days.astype("datetime64[M]")
    yield "month", months.astype(days.dtype)
    yield "quarter", (months - months.astype(int) % 3).astype(days.dtype)
    yield "year", days.astype("datetime64[Y]").astype(days.dtype)


def _periods(
    study: Study, scored: Scored, days: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, str | None]:
    day, distinct = pd.factorize(days)
    most, lines = min(most, max(len(scored) // _PERIOD_ROWS, 2)), []
    for period, firsts in _calendars(distinct):  # noqa: B007
        starts, place = np.unique(firsts, return_inverse=True)
        if len(starts) <= most:
            break
    for start, rows in rows_by_code(place[day]):
        part, bootstrap = scored.take(rows), Bootstrap(len(rows), rng)
        for name, metric in metrics_for(study.task).items():
            if np.count_nonzero(part.weight) >= fewest_rows(study):
                lines.append((str(starts[start]), len(rows), name, *bootstrap.estimate(metric, part)))
    table = pd.DataFrame(lines, columns=["start", "rows", "metric", "value", "low", "high"])
    return table, period if lines else None


def _change(study: Study, predictions: np.ndarray | None, rng: np.random.Generator) -> pd.DataFrame:
    """The leading metric on test and current rows, or else on the earlier and later half of the test rows."""
    parts = {}
    if current := _current_scored(study, predictions):
        parts = {"test": study.scored, "current": current}
    elif study.test.dates is not None and study.test.dates.nunique() > 1:
        dates = study.test.dates
        middle = min(dates.median(), dates[dates < dates.max()].max())
        parts = {"earlier": study.scored.take((dates <= middle).to_numpy())}
        parts["later"] = study.scored.take((dates > middle).to_numpy())
    name, metric = next(iter(metrics_for(study.task).items()))
    lines = [
        (part, len(scored), name, *Bootstrap(len(scored), rng).estimate(metric, scored))
        for part, scored in parts.items()
        if min(map(len, parts.values())) >= _PERIOD_ROWS
    ]
    return pd.DataFrame(lines, columns=["part", "rows", "metric", "value", "low", "high"])


def _findings(study: Study, tables: dict[str, pd.DataFrame], moved: pd.DataFrame) -> dict[str, dict]:
    found = {}
    score = tables["score"]
    score = score[score["clear"] & (score["psi"] > study.thresholds["score_drift"]) & (score["after"] == "current")]
    if len(score):
        found["score_drift"] = dict(score.iloc[0][["output", "psi", "mean_before", "mean_after"]])
    if len(moved):
        first = moved.loc[moved["psi"].idxmax(), ["feature", "psi", "band", "before", "after"]]
        found["drift"] = dict(first) | {"count": len(moved), "predictions": "score_drift" in found}
    if len(change := tables["change"]):
        fall, error = differences(change[["value", "low", "high"]].to_numpy(dtype=float))
        if fall[0, 1] > max(study.thresholds["decline"], critical_z(1) * error[0, 1]):
            before, after = change["value"]
            found["decline"] = dict(change.iloc[1][["metric", "part"]]) | {"before": before, "after": after}
    return found
