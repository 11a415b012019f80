"""The model against a baseline model, on the same rows.

Both are scored in the same resamples, so the luck of the rows, which they share, drops out of
each difference. It says nothing of how either would differ if it were trained again.
"""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses import partial_dependence, performance, permutation_importance
from reportgen.analyses.baseline import impact
from reportgen.inputs.bundle import Inputs
from reportgen.results.record import Result
from reportgen.review.comparison import Pair, side_by_side
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import DRAWS, SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.ranking import rates_by_band
from reportgen.stats.scored import Scored
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, only, statistics
from reportgen.study.effects import GRID_VALUE
from reportgen.study.partitions import groups_of

RULES = {
    "worse_than_baseline": Rule(
        "warning", when="The leading metric is worse than the baseline's, beyond the interval of their difference."
    ),
    "total_shift": Rule(
        "warning", 0.1, when="The predicted total clearly differs from the baseline's, by more than `threshold` of it."
    ),
}

_TINY = 1e-12
_LARGE_CHANGE = 0.2

_SIDES = statistics(old="The baseline's value.", new="The model's value.")
SHAPE = Shape(
    statistics(
        verdict="By the leading metric: better, mixed (better, but worse in another), worse, same, unclear or unknown.",
        paired="Whether both were scored on the same rows.",
        same_data="Whether the test data is the same.",
        model="The baseline model.",
        created="The earlier report's date.",
        rows="Its test rows.",
        threshold="Its threshold.",
        importance_metrics="Each side's importance metric.",
        importance_rows="Each side's rows for it.",
        curve_rows="Each side's rows for partial dependence.",
        flipped="The share of decisions that differ.",
        flipped_rows="Their number.",
        mended="The share that are now right.",
        broken="The share that are now wrong.",
        moved="The mean change in prediction.",
        raised="For counts and costs, the share of the exposure whose prediction is over a fifth higher.",
        lowered="The share whose prediction is over a fifth lower.",
        extremes="The change in the total of the rows whose predictions fall most and rise most, and their shares.",
        swapped_rates="The share of positives among the rows that are newly flagged, and newly cleared.",
    ),
    {
        "metrics": _SIDES
        | statistics("metric low high", change="New less old.", verdict="better, worse, changed, same or unclear."),
        "importance": _SIDES
        | statistics(
            "feature",
            change="The change in its share.",
            old_place="Its rank in the baseline.",
            new_place="Its rank now.",
        ),
        "effects": statistics(
            "feature kind output", gap="The widest gap between the curves.", at=Column("Where that is.", "name")
        ),
        "curves": _SIDES | GRID_VALUE | statistics("feature output"),
        "flips": statistics(
            old="The class that the baseline decides.",
            new="The class that the model decides.",
            rows="The rows whose decision went from `old` to `new`.",
            share="Their share.",
        ),
        "groups": statistics("column group", rows="Its rows.", value="Its share of changed decisions, or mean change."),
        "impact": impact.IMPACT,
        "changes": impact.CHANGES,
        "swaps": impact.SWAPS,
        "double_lift": performance.BANDS | statistics(old="The baseline's mean prediction."),
    },
    {"worse_than_baseline": _SIDES | statistics("metric"), "total_shift": only(impact.IMPACT, "change")},
)


class Options(Settings):
    draws: int = Field(DRAWS, ge=100, le=20_000)
    """Bootstrap resamples behind each interval."""


def by_default(inputs: Inputs) -> bool:
    return inputs.baseline is not None


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if (earlier := study.baseline) is None:
        raise NotApplicable("no_baseline")
    old = earlier.scored
    new = study.scored
    results = {name: study.result(name) for name in ("permutation_importance", "partial_dependence")}
    tables, facts = side_by_side(
        _paired(old, new, SampleDesign.of(new, rng, options.draws)),
        study.task,
        {"permutation_importance": _importance(earlier, study), "partial_dependence": _curves(earlier, study)},
        results,
        same_unit=old.task.unit == new.task.unit,
    )
    facts |= {
        "paired": True,
        "same_data": True,
        "model": earlier.model.info.identity,
        "rows": len(new),
        "threshold": old.task.threshold,
    }
    if study.task.kind == "regression":
        moved = np.abs(new.predictions - old.predictions)[:, 0]
        facts["moved"] = np.average(moved, weights=new.weight)
        if "gini" in metrics_for(study.task):
            was = old.predictions[:, 0]
            now = new.predictions[:, 0]
            # Rounded, or a tariff that is a multiple of the other would be cut into bands by its last digit.
            order = np.log(now.clip(_TINY) / was.clip(_TINY)).round(5)
            tables["double_lift"] = rates_by_band(new, performance.lift_bands(study, order), rng, old=was)
            facts["raised"] = np.average(now > (1 + _LARGE_CHANGE) * was, weights=new.weight)
            facts["lowered"] = np.average(now < (1 - _LARGE_CHANGE) * was, weights=new.weight)
    else:
        moved = old.decided != new.decided
        kinds = {"flipped": moved, "mended": moved & (new.decided == new.y), "broken": moved & (old.decided == new.y)}
        facts |= {name: np.average(rows, weights=new.weight) for name, rows in kinds.items()}
        facts["flipped_rows"] = int(moved.sum())
        tables["flips"] = _flips(old, new)
    tables["groups"] = _by_group(study, moved)
    lead = tables["metrics"].iloc[0]
    if lead["verdict"] == "worse":
        found = {"worse_than_baseline": dict(lead[["metric", "old", "new"]])}
    else:
        found = {}
    if impact.have_totals(old, new):
        tables["impact"] = impact.totals(study, old, new)
        tables["changes"], extremes = impact.single_changes(study, old, new)
        facts |= extremes
        change = tables["impact"]["change"].iloc[0]
        if abs(change) > study.thresholds["total_shift"] and impact.is_clear(study, old, new):
            found["total_shift"] = {"change": change}
    if study.task.kind == "binary":
        tables["swaps"], rates = impact.swaps(study, old, new)
        facts |= rates
    return Evidence(tables, facts, found)


def _paired(old: Scored, new: Scored, design: SampleDesign) -> list[Pair]:
    """Each metric that both models have, with its difference from the same resamples."""
    return [
        Pair(name, design.estimate(metric, old), design.estimate(metric, new), design.difference(metric, old, new))
        for name, metric in metrics_for(new.task).items()
        if name in metrics_for(old.task)
    ]


def _importance(earlier: Study, study: Study) -> Result | None:
    """The baseline's permutation importance, with the model's own metric, rows and shuffles."""
    name = "permutation_importance"
    own = study.result(name)
    if not own or own.facts["metric"] in metrics_for(study.task).keys() - metrics_for(earlier.task).keys():
        return None
    options = permutation_importance.Options.model_validate(
        {key: own.facts[key] for key in ("metric", "rows", "repeats", "groups")}
    )
    groups = {}
    for group, members in options.groups.items():
        if kept := [member for member in members if member in earlier.features]:
            groups[group] = kept
    evidence = permutation_importance.run(earlier, options.model_copy(update={"groups": groups}), study.rng(name))
    return Result(facts=evidence.facts, tables=evidence.tables)


def _curves(earlier: Study, study: Study) -> Result | None:
    """The baseline's partial dependence, on the model's own rows and grids."""
    own = study.result("partial_dependence")
    if not own or earlier.task.unit != study.task.unit:
        return None
    drawn = [name for name in own.tables["effects"]["feature"] if name in earlier.features]
    if not drawn:
        return None
    given: dict[str, Any] = {"rows": own.facts["rows"], "grid": own.facts["grid"]}
    if not own.facts["named"]:
        drawn = drawn[: partial_dependence.affordable_curves(earlier, **given)]
    options = partial_dependence.Options.model_validate(given | {"features": drawn})
    evidence = partial_dependence.run(earlier, options, study.rng("partial_dependence"))
    return Result(facts=evidence.facts, tables=evidence.tables)


def _flips(old: Scored, new: Scored) -> pd.DataFrame:
    """Each way in which a decision changed, the commonest first."""
    classes = new.task.classes
    moves = old.decided * len(classes) + new.decided
    rows = np.bincount(moves)
    shares = np.bincount(moves, new.weight / new.weight.sum())
    lines = []
    for move in np.argsort(-shares, kind="stable"):
        was, now = divmod(move, len(classes))
        if rows[move] and was != now:
            lines.append((classes[was], classes[now], rows[move], shares[move]))
    table = pd.DataFrame(lines, columns=["old", "new", "rows", "share"], dtype=object)
    return table.astype({"rows": int, "share": float})


def _by_group(study: Study, moved: np.ndarray) -> pd.DataFrame:
    """Each group's share of changed decisions, or the mean size of its change in prediction."""
    lines = []
    weight = study.scored.weight
    for column in study.test.groups:
        partition = groups_of(study, column)
        for place, rows in rows_by_code(partition.codes):
            value = np.average(moved[rows], weights=weight[rows]) if weight[rows].any() else np.nan
            lines.append((column, partition.labels[place], len(rows), value))
    return pd.DataFrame(lines, columns=["column", "group", "rows", "value"])
