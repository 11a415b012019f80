"""What two sets of results say side by side. "Old" is the baseline, and "new" the model under review."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.results.marks import INFINITE
from reportgen.results.record import Record, Result
from reportgen.results.task import Task
from reportgen.stats.comparisons import unpaired_difference
from reportgen.stats.intervals import Estimate
from reportgen.stats.metrics import metrics_for
from reportgen.stats.yardstick import yardstick

Results = Mapping[str, Result | None]

_UNNAMED = "target"
_NEARER = 0.02
"""How much nearer to its ideal a ratio or a coverage must be to count as better."""


class Pair(NamedTuple):
    """One metric of both models."""

    metric: str
    old: Estimate
    new: Estimate
    change: Estimate


def check_comparable(old: Task, new: Task, *, key: str = "") -> None:
    """Refuse two tasks with different targets or classes, whose numbers would only look comparable."""

    targets = {old.target, new.target} - {_UNNAMED}
    if old.kind != new.kind or _class_names(old) != _class_names(new) or len(targets) > 1:
        problem = f"the earlier report predicts {_in_words(old)}, and this one {_in_words(new)}"
        raise InputError(f"{problem}. Compare reports with the same target and positive class.", key=key)
    if bool(old.exposure) != bool(new.exposure):
        raise InputError("only one of the reports has data.exposure, so one is of rates and one of totals.", key=key)
    if old.horizon != new.horizon:
        raise InputError("the reports differ in data.horizon, so they are about different outcomes.", key=key)
    for setting in "power", "quantile":
        was = getattr(old, setting)
        now = getattr(new, setting)
        if was and now and was != now:
            problem = (
                f"the earlier report's {setting} is {was:g} and this one's {now:g}, so their losses differ in kind"
            )
            raise InputError(f"{problem}. Give the earlier model itself as the baseline.", key=key)


def _class_names(task: Task) -> set[str]:
    return set(map(str, task.outputs)) if task.classes else set()


def _in_words(task: Task) -> str:
    """What a task predicts, as in: 'default' being 1 (binary)."""
    if not task.classes:
        return f"{task.target!r} ({task.kind})"
    classes = " or ".join(map(repr, task.outputs))
    return f"{task.target!r} being {classes:.200} ({task.kind})"


def have_same_rows(old: Record, new: Record) -> bool:
    """Whether two reports were tested on the same rows with the same weights.

    Models with other features have other fingerprints, so one file that is read in the same way counts too.
    """
    was = old.data["test"]
    now = new.data["test"]
    if was.fingerprint and was.fingerprint == now.fingerprint:
        return True

    def source(record: Record) -> tuple[Any, ...]:
        info = record.data["test"]
        settings: Any = record.config.get("data", {})
        return info.sha256, info.rows, record.task.exposure, settings.get("weight"), settings.get("sheet")

    return bool(was.sha256) and source(old) == source(new)


def compare_reports(old: Record, new: Record) -> Result:
    """The `baseline` result as far as two reports give it. With no rows to pair, its intervals are wide."""
    before = _table(old.results, "performance.metrics")
    after = _table(new.results, "performance.metrics")
    pairs = _unpaired(before, after, new.task)
    tables, facts = side_by_side(pairs, new.task, old.results, new.results, same_unit=old.task.unit == new.task.unit)
    facts |= {
        "paired": False,
        "same_data": have_same_rows(old, new),
        "model": old.model and old.model.identity,
        "created": old.created.date().isoformat(),
        "rows": old.data["test"].rows,
        "threshold": old.task.threshold,
    }
    return Result(facts=facts, tables=tables)


def change_in_total(compared: Result) -> float:
    """From two reports on the same rows, the share by which the predicted total moved; NaN if they do not tell."""
    level = compared.tables["metrics"].query("metric == 'observed_over_expected' and new > 0")
    if level.empty or not compared.facts["same_data"]:
        return np.nan
    return float(level["old"].item() / level["new"].item() - 1)


def side_by_side(
    pairs: list[Pair], task: Task, old: Results, new: Results, *, same_unit: bool
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Tables and facts from the two sides' metrics, the leading one first, and from their explanations."""
    lines = [(pair.metric, pair.old.value, pair.new.value, *pair.change, _verdict(pair, task)) for pair in pairs]
    table = pd.DataFrame(lines, columns=["metric", "old", "new", "change", "low", "high", "verdict"])
    table = table[table["change"].notna()]
    tables = {"metrics": table}
    facts = {
        "verdict": _overall(list(table["verdict"])),
        "importance_metrics": _on_both_sides("permutation_importance", "metric", old, new),
        "importance_rows": _on_both_sides("permutation_importance", "rows", old, new),
        "curve_rows": _on_both_sides("partial_dependence", "rows", old, new),
    }
    if all(facts["importance_metrics"]):
        name = "permutation_importance.scores"
        tables["importance"] = _importance(_table(old, name), _table(new, name))
    if same_unit:
        tables |= _overlay(old, new)
    return tables, facts


def _on_both_sides(analysis: str, fact: str, old: Results, new: Results) -> list[Any]:
    """One fact of the old and of the new results; None where a side lacks it."""
    results = old.get(analysis), new.get(analysis)
    return [result.facts.get(fact) if result else None for result in results]


def _table(results: Results, name: str) -> pd.DataFrame:
    analysis, _, table = name.partition(".")
    if result := results.get(analysis):
        return result.tables.get(table, pd.DataFrame())
    return pd.DataFrame()


def _unpaired(old: pd.DataFrame, new: pd.DataFrame, task: Task) -> list[Pair]:
    """The metrics that both tables have, the leading one first, compared as if their rows were unrelated."""
    if old.empty or new.empty:
        return []
    was, now = (table.set_index("metric")[["value", "low", "high"]].astype(float) for table in (old, new))
    shared = [name for name in metrics_for(task) if name in was.index and name in now.index]
    # A loss moves with the luck of the rows, which is not shared here; a share of the loss hardly does.
    shared.sort(key=lambda name: name != yardstick(task).skill)
    sides = {name: (Estimate(*was.loc[name]), Estimate(*now.loc[name])) for name in shared}
    return [Pair(name, *both, unpaired_difference(*both)) for name, both in sides.items()]


def _verdict(pair: Pair, task: Task) -> str:
    """What became of a metric: "same", "unclear", "better", "worse", or "changed" where neither way is better."""
    name, old, new, change = pair
    if np.isclose(new.value, old.value, rtol=1e-9, atol=0):
        return "same"
    if not (change.low > 0 or change.high < 0):
        return "unclear"
    metric = metrics_for(task)[name]
    if metric.ideal is not None:
        # Two models' totals nearly always differ clearly, so the one that is further off must be clearly off too.
        gain = abs(old.value - metric.ideal) - abs(new.value - metric.ideal)
        further = old if gain > 0 else new
        if abs(gain) > _NEARER and not further.low <= metric.ideal <= further.high:
            return "better" if gain > 0 else "worse"
    if not metric.better or name in yardstick(task).misleading:
        return "changed"
    return "better" if metric.better * change.value > 0 else "worse"


def _overall(verdicts: list[str]) -> str:
    """The leading metric's verdict, or "mixed" for a gain in it that costs another. A loss in it is always "worse"."""
    if not verdicts:
        return "unknown"
    if set(verdicts) == {"same"}:
        return "same"
    if verdicts[0] == "better" and "worse" in verdicts:
        return "mixed"
    if verdicts[0] not in ("better", "worse"):
        return "unclear"
    return verdicts[0]


def _importance(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Each feature's share and place on both sides; none where a side lacks the feature."""
    sides = {"new": new.set_index("feature")["share"], "old": old.set_index("feature")["share"]}
    table = pd.concat(sides, axis=1).astype(float).rename_axis("feature")
    places = table.rank(ascending=False, method="min").add_suffix("_place")
    table = table.assign(change=table["new"].fillna(0) - table["old"].fillna(0), **places)
    order = table[["old", "new"]].max(axis=1).sort_values(ascending=False, kind="stable").index
    return table.loc[order].reset_index()


def _overlay(old: Results, new: Results) -> dict[str, pd.DataFrame]:
    """The tables `effects` and `curves`: for each feature, both curves of the output where they lie furthest apart."""
    old_curves = _table(old, "partial_dependence.curves")
    new_curves = _table(new, "partial_dependence.curves")
    if old_curves.empty or new_curves.empty:
        return {}
    old_kinds = _table(old, "partial_dependence.effects").set_index("feature")["kind"]
    kinds = _table(new, "partial_dependence.effects").set_index("feature")["kind"]
    if new_curves["output"].nunique() == 1:
        old_curves = old_curves.assign(output=new_curves["output"].iloc[0])
    earlier = dict(list(old_curves.groupby(["feature", old_curves["output"].astype(str)], sort=False)))

    effects: dict[str, dict[str, Any]] = {}
    curves = {}
    for (feature, output), curve in new_curves.groupby(["feature", "output"], sort=False):
        kind = kinds[feature]
        if (feature, str(output)) not in earlier or old_kinds[feature] != kind:
            continue
        before = _at_values(earlier[feature, str(output)], curve["value"], kind)
        gaps = np.abs(curve["mean"].to_numpy(float) - before)
        if not np.isfinite(gaps).any():
            continue
        widest = np.nanargmax(gaps)
        if feature not in effects or gaps[widest] > effects[feature]["gap"]:
            at = curve["value"].iloc[widest]
            effects[feature] = {"feature": feature, "kind": kind, "output": output, "gap": gaps[widest], "at": at}
            curves[feature] = curve[["feature", "value", "output"]].assign(old=before, new=curve["mean"])
    if not effects:
        return {}
    order = sorted(effects, key=lambda feature: -effects[feature]["gap"])
    return {
        "effects": pd.DataFrame([effects[feature] for feature in order], dtype=object),
        "curves": pd.concat([curves[feature] for feature in order]),
    }


def _at_values(curve: pd.DataFrame, values: pd.Series, kind: str) -> np.ndarray:
    """A curve read at another's values: between its own points along a straight line, and never beyond them."""
    known = {None if pd.isna(value) else value: mean for value, mean in zip(curve["value"], curve["mean"], strict=True)}
    heights = np.array([known.get(None if pd.isna(value) else value, np.nan) for value in values], dtype=float)
    points = curve[curve["value"].notna() & ~curve["value"].isin(INFINITE)]
    if kind not in ("number", "date") or points.empty:
        return heights

    def numbers(column: pd.Series) -> np.ndarray:
        if kind == "date":
            column = pd.to_datetime(column, utc=True).map(pd.Timestamp.timestamp)
        return column.astype(float)

    present = (values.notna() & ~values.isin(INFINITE)).to_numpy()
    heights[present] = np.interp(numbers(values[present]), numbers(points["value"]), points["mean"], np.nan, np.nan)
    return heights
