"""The lines that show a gate's number beside its like, for a chart."""

from types import SimpleNamespace
from typing import Any

_MOST_LINES = 5
_BY_FEATURE = {"share": ("scores", "share"), "drift": ("features", "psi")}


def evidence_lines(gate: Any, section: Any) -> list[SimpleNamespace]:
    """Each has a `name`, a `value`, its `interval`, the table's `line`, and whether the gate's number rests on it."""
    # A section's tables are of the whole window, and show nothing of a part.
    if gate.value is None or not section or not section.done or (gate.scope and gate.scope.is_part):
        return []
    rule = gate.rule
    details = gate.details
    tables = section.tables
    if gate.kind == "drop":
        return [_line(side, details[side], decisive=side == "new") for side in ("old", "new")]
    if gate.kind == "metric":
        return [_line(None, details["value"], (details.get("low"), details.get("high")), decisive=True)]
    if gate.kind in ("group", "gap"):
        lines = tables["metrics"].where(column=rule["by"], metric=rule["metric"])
        key = "group"
        value = "value"
        named = [
            described["group"]
            for described in (details, details.get("lowest"), details.get("highest"))
            if "group" in (described or ())
        ]
        order = lines.having(value).by("rows", falling=True)
    elif gate.kind == "ratio":
        lines = tables["ratios"].where(column=rule["by"])
        key = "group"
        value = "ratio"
        named = [details["group"]]
        order = lines.having(value).by(value)
    elif gate.kind in _BY_FEATURE:
        table, value = _BY_FEATURE[gate.kind]
        key = "feature"
        lines = tables[table]
        named = [rule.get("feature") or details["feature"]]
        order = lines.having(value).by(value, falling=True)
    else:
        return []
    kept = list(dict.fromkeys(named + order.column(key)))[:_MOST_LINES]
    return [
        _line(
            getattr(line_of_table, key),
            getattr(line_of_table, value),
            (line_of_table.low, line_of_table.high) if key == "group" else None,
            decisive=getattr(line_of_table, key) in named,
            line=line_of_table,
        )
        for line_of_table in order.where(**{key: kept}).by(value, falling=True)
    ]


def _line(name: Any, value: float, interval: Any = None, *, decisive: bool, line: Any = None) -> SimpleNamespace:
    return SimpleNamespace(name=name, value=value, interval=interval, decisive=decisive, line=line)
