"""Observed against expected: overall, and by band of prediction, group, leading feature, grade and period.

A ratio shows an error at any base rate, where a gap in points hides one in rare outcomes. Columns are taken one at a
time, so an error that takes two of them to see is left to `weak_spots`.
"""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.analyses.outcomes import breakdowns
from reportgen.analyses.outcomes.levels import LEVEL, Levels
from reportgen.analyses.outcomes.master_scale import check_master_scale, on_master_scale
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.differencing import set_apart
from reportgen.privacy.pooling import Partition
from reportgen.results.marks import MISSING, RARE, SMALL_GROUP, TEXT
from reportgen.runtime.progress import advance
from reportgen.settings import OneOrMore, Settings
from reportgen.stats.bins import narrowed
from reportgen.stats.comparisons import FALSE_ALARMS, critical_z, differences
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, categories, only, statistics
from reportgen.study.current import has_enough_outcomes

RULES = {
    "miscalibrated": Rule(
        "warning",
        0.1,
        when="Observed is clearly off from expected by a factor of more than 1 + `threshold`, or a band of predictions "
        "is off as a group would be.",
    ),
    "off_in_training": Rule(
        "warning",
        0.1,
        when="On the training rows, observed is clearly off from expected by a factor of more than 1 + `threshold`.",
    ),
    "miscalibrated_group": Rule(
        "warning",
        0.25,
        ("column", "group"),
        when="A group, a band of a leading feature or a period is clearly off by a factor of more than 1 + "
        "`threshold`, and clearly off from the total's ratio too, as far if that is off itself.",
    ),
    "grade_too_low": Rule(
        "warning",
        0.1,
        ("grade",),
        when="A grade clearly fails Jeffreys' test, with more than 1 + `threshold` times the expected outcomes.",
    ),
    "grade_order": Rule(
        "warning", None, ("grade",), when="A grade has clearly lower outcomes than one with lower predictions."
    ),
    "grade_concentration": Rule(
        "note", 0.3, when="One grade holds more than `threshold` of the rows, and more than twice an even share."
    ),
}

_LINE = LEVEL | statistics(off="Whether it is clearly off, by more than its rule allows.")
_GRADES = categories(grade="A grade.") | _LINE
_GRADES |= statistics(p_value="One-sided, that too few were predicted; for probabilities, Jeffreys' test.")
_FOUND = only(LEVEL, "output observed expected ratio low high predicted actual")
SHAPE = Shape(
    statistics(
        period="day, week, month, quarter or year.",
        grades="The column of grades.",
        master_scale="What is tested against `grade_rates`: the grades, or for a mere score all.",
        concentration="The sum of the grades' squared shares (Herfindahl's index).",
        ordered="Whether the mean outcome never falls from one grade to the next.",
    ),
    {
        "overall": _LINE,
        "bands": statistics(band="The band of predictions, from 1 for the lowest.") | _LINE,
        "groups": statistics("column group")
        | _LINE
        | statistics(
            leading="Whether the column is here as a leading feature.",
            exposure="The group's exposure; without any, its weight.",
            baseline_ratio="Observed over what the baseline expects.",
        ),
        "grades": _GRADES,
        "periods": statistics(start="The period's first day.") | _LINE,
    },
    {
        "miscalibrated": _FOUND | statistics(band="The band of predictions that is off; empty where the total is."),
        "off_in_training": _FOUND,
        "miscalibrated_group": _FOUND | statistics("column group", period="The period's length, if the group is one."),
        "grade_too_low": _FOUND | only(_GRADES, "grade p_value"),
        "grade_order": only(_GRADES, "grade actual")
        | categories(other="A grade with lower predictions.")
        | statistics(other_actual="Its higher mean outcome."),
        "grade_concentration": only(_GRADES, "grade share"),
    },
)

_POOLS = [RARE, TEXT]


class Options(Settings):
    by: OneOrMore[str] = Field([])
    """Any columns of the data to total by, beside `data.groups` and the leading features."""
    grades: str | None = None
    """A column of rating grades, to back-test."""
    grade_rates: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field({})
    """The master scale: each grade's stated probability, which it is then tested against."""
    features: int = Field(8, ge=0, le=200)
    """How many leading features to total by."""
    bands: int = Field(10, ge=2, le=100)
    """Bands of equal size that the predictions are cut into."""

    @field_validator("grade_rates")
    @classmethod
    def _covers_the_grades(cls, rates: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        if rates and not info.data.get("grades"):
            raise InputError("name the column of grades too, in `grades`.")
        if rates and (inputs := (info.context or {}).get("inputs")):
            check_master_scale(inputs, info.data["grades"], rates)
        return rates


def by_default(inputs: Inputs) -> bool:
    return (inputs.task.unit != "score" or inputs.task.gives_probabilities) and not inputs.task.quantile


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    has_own = by_default(study.inputs)
    if not has_own and not options.grade_rates:
        raise NotApplicable("quantile" if study.task.quantile else "no_probabilities")
    if not has_enough_outcomes(study, study.test, study.test.weight > 0):
        raise NotApplicable("too_few_rows")
    graded = on_master_scale(study, options.grades, options.grade_rates)
    levels = Levels(study.scored.as_probabilities() if has_own else graded)
    overall = levels.overall
    is_clear = overall["p_value"] < FALSE_ALARMS / len(overall)
    overall = overall.assign(off=is_clear & levels.are_off(overall, study.thresholds["miscalibrated"]))
    is_total_off = overall["off"].any()
    tables, period = _tables(study, levels, Levels(graded) if options.grade_rates else levels, options)
    tables["overall"] = overall

    columns = tables["groups"]["column"].nunique()
    columns += len([name for name in ("bands", "periods") if len(tables[name]) > 1])
    for name in "groups", "bands", "periods":
        tables[name] = _judged_parts(study, levels, tables[name], columns, name, is_total_off=is_total_off)
    tables["grades"] = _judged_grades(study, levels, tables["grades"])

    facts: dict[str, Any] = {"period": period, "grades": None, "concentration": None, "ordered": None}
    if options.grade_rates:
        facts["master_scale"] = "grades" if has_own else "all"
    else:
        facts["master_scale"] = None
    found = _level_findings(study, levels, tables, period)
    found["off_in_training"] = _off_in_training(study) if has_own else []
    grades = tables["grades"][~tables["grades"]["grade"].isin([*_POOLS, MISSING])]
    if len(grades):
        concentration = float(((grades["share"] / grades["share"].sum()) ** 2).sum())
        facts |= {"grades": options.grades, "concentration": concentration}
        facts["ordered"] = grades["actual"].is_monotonic_increasing
        found |= _grade_findings(study, grades)
    return Evidence({name: tables[name][list(columns)] for name, columns in SHAPE.tables.items()}, facts, found)


def _judged_parts(
    study: Study, levels: Levels, lines: pd.DataFrame, columns: int, table: str, *, is_total_off: bool
) -> pd.DataFrame:
    """The lines of groups, bands or periods, marked as `off` and as parts that `stands_out` from the total."""
    if table == "groups":
        parts = lines.groupby("column")["rows"].transform("size")
    else:
        parts = len(lines)
    # Each of the `columns` gets an equal part of the chance of a false alarm, so a long one costs a short one no power.
    chance = FALSE_ALARMS / np.maximum(parts * columns, 1)
    threshold = study.thresholds["miscalibrated_group"]
    stands_out = lines["p_value_beyond"] < chance
    is_off = (lines["p_value"] < chance) & levels.are_off(lines, threshold) & (lines["rows"] >= SMALL_GROUP)
    if not is_total_off:
        # An overall error that is allowed is in every part, and must not tip the one that chance moved furthest.
        is_off &= stands_out
        if table == "bands":
            is_off &= levels.are_off(lines, threshold, beyond_overall=True)
    return lines.assign(off=is_off, stands_out=stands_out)


def _judged_grades(study: Study, levels: Levels, grades: pd.DataFrame) -> pd.DataFrame:
    """The lines of the grades, marked as `off` where clearly and much too few outcomes were predicted."""
    is_clear = grades["p_value"] < FALSE_ALARMS / max(len(grades), 1)
    is_large = levels.are_off(grades, study.thresholds["grade_too_low"])
    return grades.assign(off=is_clear & is_large & (grades["rows"] >= SMALL_GROUP))


def _off_in_training(study: Study) -> list[dict[str, Any]]:
    """The values of the output whose total is most clearly off on the training rows, if any is."""
    if study.inputs.train is None or study.parent or study.training_predictions is None:
        return []
    sample, predictions = study.training_predictions
    if sample.y is None or not has_enough_outcomes(study, sample, sample.weight > 0):
        return []
    levels = Levels(Scored(study.task, sample.y, predictions, sample.weight, sample.clusters).as_probabilities())
    is_clear = levels.overall["p_value"] < FALSE_ALARMS / len(levels.overall)
    is_large = levels.are_off(levels.overall, study.thresholds["off_in_training"])
    return _clearest(levels.overall.assign(off=is_clear & is_large))[:1]


def _beside_baseline(study: Study, partition: Partition | None, lines: pd.DataFrame) -> pd.DataFrame:
    """A partition's lines with their `exposure` and `baseline_ratio`."""
    lines = lines.assign(exposure=lines["share"] * study.scored.weight.sum(), baseline_ratio=np.nan)
    if not (partition and study.baseline and by_default(study.baseline.inputs)) or len(study.task.outputs) > 1:
        return lines
    old = study.baseline.scored
    size = len(partition.labels)
    expected = pd.Series(np.bincount(partition.codes, old.weight * old.expected[:, 0], size), partition.labels)
    expected = expected.groupby(level=0).sum()
    ratio = lines["observed"] / lines["group"].map(expected.where(expected > 0))
    return lines.assign(baseline_ratio=ratio.where(lines["ratio"].notna()))


def _tables(
    study: Study, levels: Levels, of_grades: Levels, options: Options
) -> tuple[dict[str, pd.DataFrame], str | None]:
    """The totals by each partition, and the periods' length. With several classes, only by the columns named."""
    published = list(map(narrowed, breakdowns.published_elsewhere(study)))
    is_single = len(study.task.outputs) == 1

    def totals(partition: Partition | None, name: str) -> pd.DataFrame:
        study.test.release_memory()
        if partition:
            partition = set_apart(partition, published, study.people, named_by_first=name == "start")
            published.append(narrowed(partition.codes))
        lines = of_grades.by(partition, one_sided=True) if name == "grade" else levels.by(partition)
        lines = lines.rename(columns={"part": name})
        if name == "group":
            lines = _beside_baseline(study, partition, lines)
        # The second test takes two more passes over the rows, and only a part that is clearly and far off needs it.
        is_suspect = (lines["p_value"] < FALSE_ALARMS) & levels.are_off(lines, study.thresholds["miscalibrated_group"])
        may_be_blamed = name != "grade" and is_suspect.any()
        return lines.assign(p_value_beyond=levels.p_values_beyond_overall(partition) if may_be_blamed else np.nan)

    # In order of precedence: a later partition has parts joined where it comes too near an earlier one.
    named = list(dict.fromkeys([*study.test.groups, *options.by]))
    groups = [totals(breakdowns.by_column(study, name), "group").assign(column=name, leading=False) for name in named]
    calendar, period = breakdowns.by_period(study) if is_single else (None, None)
    periods = totals(calendar, "start")
    if options.grades and is_single:
        grades = breakdowns.by_grade(study, of_grades.scored, options.grades)
    else:
        grades = None
    tables = {
        "periods": periods[periods["start"] != MISSING],
        "grades": totals(grades, "grade"),
        "bands": totals(breakdowns.by_prediction(study, levels.scored, options.bands) if is_single else None, "band"),
    }
    has_features = study.inputs.model and is_single and options.features
    leading = (study.parent or study).leading(options.features) if has_features else []
    for name in leading:
        if name in (*named, options.grades):
            continue
        lines = totals(breakdowns.by_feature(study, name), "group")
        if len(lines) > 1:
            groups.append(lines.assign(column=name, leading=True))
        advance(0.7 / len(leading))
    groups = [lines for lines in groups if len(lines)] or [totals(None, "group").assign(column="", leading=False)]
    return tables | {"groups": pd.concat(groups, ignore_index=True)}, period


def _clearest(lines: pd.DataFrame, *names: str) -> list[dict[str, Any]]:
    """The finding's values, and some more `names`, of each line that is off, the clearest first."""
    off = lines[lines["off"].astype(bool)].sort_values("p_value", kind="stable")
    return off[[*names, *_FOUND]].to_dict("records")


def _level_findings(
    study: Study, levels: Levels, tables: dict[str, pd.DataFrame], period: str | None
) -> dict[str, Any]:
    overall = _clearest(tables["overall"].assign(band=None), "band")
    groups = tables["groups"]
    periods = tables["periods"]
    parts = [groups[~groups["group"].isin(_POOLS)].assign(period=None)]
    if len(periods) > 1:
        parts.append(periods.rename(columns={"start": "group"}).assign(column="period", period=period, leading=False))
    found = []
    for lines in parts:
        # Where the total is off, a part that is only as far off adds nothing.
        if overall:
            is_large = levels.are_off(lines, study.thresholds["miscalibrated_group"], beyond_overall=True)
            lines = lines[is_large & lines["stands_out"].astype(bool)]
        found += _clearest(lines, "column", "group", "period", "leading")
    found.sort(key=lambda values: values.pop("leading"))
    return {"miscalibrated": (overall or _clearest(tables["bands"], "band"))[:1], "miscalibrated_group": found}


def _grade_findings(study: Study, grades: pd.DataFrame) -> dict[str, Any]:
    found: dict[str, Any] = {"grade_too_low": _clearest(grades, "grade", "p_value"), "grade_order": []}
    judged = grades[grades["rows"] >= SMALL_GROUP]
    gap, error = differences(judged[["actual", "actual_low", "actual_high"]].to_numpy(float))
    sureness = np.triu(gap / np.maximum(error, 1e-300))
    for later in np.flatnonzero((sureness > critical_z(len(judged) * (len(judged) - 1) // 2)).any(axis=0)):
        line = judged.iloc[later]
        other = judged.iloc[sureness[:, later].argmax()]
        values = {"other": other["grade"], "other_actual": other["actual"]}
        found["grade_order"].append(dict(line[["grade", "actual"]]) | values)
    largest = grades.loc[grades["share"].idxmax()]
    # Among a few grades, one must hold a large share.
    if largest["share"] > max(study.thresholds["grade_concentration"], 2 / len(grades)):
        found["grade_concentration"] = dict(largest[["grade", "share"]])
    return found
