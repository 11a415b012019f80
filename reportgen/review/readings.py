"""The number that each kind of gate is about, read from a report's results."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.results.gates import Kind
from reportgen.results.record import SEVERITIES, Record, Result
from reportgen.review.gate import Gate
from reportgen.stats.metrics import ALL_METRICS

Reading = tuple[float, dict[str, Any]]
"""The number, and the details that explain it."""

OTHER_METRICS = {
    "calibration_error": "calibration",
    "calibration_bias": "calibration",
    "gini": "thresholds",
    "ks": "thresholds",
}
"""The analysis behind each metric that `performance` does not give."""

_ANALYSES: dict[Kind, str] = {
    "group": "slices",
    "gap": "slices",
    "drop": "baseline",
    "top_features": "baseline",
    "flips": "baseline",
    "direction": "partial_dependence",
    "share": "permutation_importance",
    "drift": "drift",
}


class NotEvaluable(Exception):
    """The results do not hold the gate's number. The argument is a code that the templates put into words."""


def analysis_for(gate: Gate) -> str:
    """The analysis that a gate reads; none for one about findings or the card."""
    if gate.kind == "metric":
        return OTHER_METRICS.get(str(gate.metric), "performance")
    return _ANALYSES.get(gate.kind, "")


def read(gate: Gate, record: Record) -> Reading:
    if gate.kind == "findings":
        return _findings(gate, record)
    if gate.kind == "card":
        missing = [field for field in dict.fromkeys(gate.card or ()) if field not in record.card]
        return len(missing), {"missing": missing}
    result = record.results.get(analysis_for(gate))
    if result is None:
        raise NotEvaluable("no_baseline" if analysis_for(gate) == "baseline" else "undefined")
    if result.status != "done":
        raise NotEvaluable(result.status)
    return _READERS[gate.kind](gate, result)


def _lines(result: Result, table: str, obstacle: str = "undefined", **wanted: Any) -> pd.DataFrame:
    lines = result.tables.get(table, pd.DataFrame(columns=list(wanted)))
    for column, value in wanted.items():
        lines = lines if value is None else lines[lines[column].astype(str) == value]
    if lines.empty:
        raise NotEvaluable(obstacle)
    return lines


def _nearest_to_failing(gate: Gate, lines: pd.DataFrame) -> tuple[float, pd.Series]:
    """Of some estimates, the value or end of an interval with the least room, and its line."""
    ends = []
    for _, line in lines.iterrows():
        low, high = line.reindex(["low", "high"] if gate.interval else ["value", "value"]).astype(float)
        if np.isnan(low) or np.isnan(high):
            raise NotEvaluable("undefined" if pd.isna(line["value"]) else "no_interval")
        ends += [] if gate.min is None else [(low - gate.min, low, line)]
        ends += [] if gate.max is None else [(gate.max - high, high, line)]
    return min(ends, key=lambda end: end[0])[1:]


def _metric(gate: Gate, result: Result) -> Reading:
    value, line = _nearest_to_failing(gate, _lines(result, "metrics", metric=gate.metric))
    return value, dict(line.reindex(["value", "low", "high"]))


def _groups(gate: Gate, result: Result) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The groups in which the metric is defined, and the names of the others."""
    lines = _lines(result, "metrics", column=gate.by, metric=gate.metric)
    defined = lines["value"].notna()
    if not defined.any():
        raise NotEvaluable("undefined")
    return lines[defined], {"left_out": list(lines.loc[~defined, "group"])}


def _group(gate: Gate, result: Result) -> Reading:
    lines, details = _groups(gate, result)
    value, line = _nearest_to_failing(gate, lines)
    return value, details | dict(line[["group", "rows"]])


def _gap(gate: Gate, result: Result) -> Reading:
    lines, details = _groups(gate, result)
    if len(lines) < 2:
        raise NotEvaluable("one_group")
    order = lines.sort_values("value", kind="stable")[["group", "rows", "value"]]
    lowest, highest = dict(order.iloc[0]), dict(order.iloc[-1])
    return highest["value"] - lowest["value"], details | {"lowest": lowest, "highest": highest}


def _drop(gate: Gate, result: Result) -> Reading:
    line = _lines(result, "metrics", metric=gate.metric).iloc[0]
    changes = line[["low", "high"] if gate.interval else ["change"]].to_numpy(float)
    details = dict(line[["old", "new"]]) | {"same_data": result.facts["same_data"]}
    return (-ALL_METRICS[line["metric"]].better * changes).max() + 0.0, details


def _direction(gate: Gate, result: Result) -> Reading:
    """The largest move against the direction, as a share of the curve's range: 0 if monotone, 1 if reversed."""
    if _lines(result, "effects", "no_order", feature=gate.feature)["kind"].iloc[0] not in ("number", "date"):
        raise NotEvaluable("no_order")
    points = _lines(result, "curves", feature=gate.feature, output=gate.output).dropna(subset="value")
    if len(points) < 2:
        raise NotEvaluable("no_order")
    mean = points["mean"].to_numpy(float)
    rising = mean if gate.direction == "increasing" else -mean
    setback = np.maximum.accumulate(rising) - rising
    end = int(setback.argmax())
    if setback[end] <= 1e-12 * np.abs(mean).max():
        return 0.0, {"output": points["output"].iloc[0]}
    start = end - int(rising[end::-1].argmax())
    where = {"start_at": points["value"].iloc[start], "end_at": points["value"].iloc[end]}
    details = {"output": points["output"].iloc[0], "start": mean[start], "end": mean[end]}
    return setback[end] / np.ptp(mean), details | where


def _share(gate: Gate, result: Result) -> Reading:
    if not result.tables["scores"]["share"].any():
        raise NotEvaluable("no_importance")
    return _lines(result, "scores", feature=gate.feature)["share"].iloc[0], {}


def _drift(gate: Gate, result: Result) -> Reading:
    lines = _lines(result, "features", feature=gate.feature).sort_values("psi", ascending=False, kind="stable")
    return float(lines["psi"].astype(float).iloc[0]), {"feature": lines["feature"].iloc[0]}


def _top_features(gate: Gate, result: Result) -> Reading:
    lines = _lines(result, "importance", "no_importance")
    old, new = (
        list(lines[lines[side] > 0].sort_values(side, ascending=False, kind="stable")["feature"][: gate.top_features])
        for side in ("old", "new")
    )
    if not (old and new):
        raise NotEvaluable("no_importance")
    entered, left = [name for name in new if name not in old], [name for name in old if name not in new]
    return max(len(entered), len(left)), {"entered": entered, "left": left}


def _flips(gate: Gate, result: Result) -> Reading:
    share = result.facts.get("flipped")
    if not isinstance(share, float):
        raise NotEvaluable("no_baseline_model")
    return share, {}


def _findings(gate: Gate, record: Record) -> Reading:
    counted = SEVERITIES[: SEVERITIES.index(gate.findings) + 1]
    codes = [finding.code for finding in record.findings if finding.severity in counted and not finding.accepted]
    if record.errored and len(codes) <= (gate.max or 0):
        raise NotEvaluable("incomplete")
    return len(codes), {"codes": codes}


_READERS: dict[Kind, Callable[[Gate, Result], Reading]] = {
    "metric": _metric,
    "group": _group,
    "gap": _gap,
    "drop": _drop,
    "direction": _direction,
    "share": _share,
    "drift": _drift,
    "top_features": _top_features,
    "flips": _flips,
}
