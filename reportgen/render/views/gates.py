"""A view for each kind of gate: how its number is written, and the lines that show it beside its like."""

from types import SimpleNamespace
from typing import Any

from reportgen.render.templating import numbers
from reportgen.render.templating.rows import Rows
from reportgen.results.marks import number_text
from reportgen.results.rounding import significant

_MOST_LINES = 5


class GateView:
    """That of a gate whose number is plain and has no chart. templates/gates/ has the words for each kind."""

    percent_sign = "%"
    """What follows a share. A difference between shares has none, since the template adds "points"."""
    is_count = False
    marks_limits = True
    """Whether its limits lie on the axis of its chart."""
    needs_ratios = False
    """Whether the table of ratios between groups must be printed."""

    def __init__(self, gate: Any) -> None:
        self.gate = gate
        self.rule = gate.rule
        self.details = gate.details

    @property
    def is_share(self) -> bool:
        return self.rule.get("metric") in numbers.RATES

    @property
    def decimals(self) -> int | None:
        """The fewest that its number has, where that is not three significant figures."""
        return 1 if self.is_share else None

    @property
    def limits(self) -> list[float]:
        return [limit for limit in (self.gate.min, self.gate.max) if limit is not None]

    @property
    def limits_as_written(self) -> list[float]:
        """The limits on the scale of the number that the page shows."""
        return self.limits

    @property
    def groups(self) -> list[dict[str, Any]]:
        """The details of each group that its number rests on."""
        return []

    @property
    def thinnest_group(self) -> dict[str, Any]:
        """Of those, the one with the fewest rows behind it."""
        return min(self.groups, key=lambda group: group.get("basis") or group["rows"])

    def number(self, value: float, is_limit: bool = False) -> str:
        """A limit or a count in full, and any other value with the digits that put it on its side of the limits."""
        factor = 100.0 if self.is_share else 1.0
        sign = self.percent_sign if self.is_share else ""
        if is_limit or self.is_count:
            return number_text(significant(factor * value, 12)) + sign
        limits = [factor * limit for limit in self.limits_as_written]
        return numbers.against(factor * value, *limits, decimals=self.decimals) + sign

    def evidence(self, section: Any) -> list[SimpleNamespace]:
        """The lines of its chart: a `name`, `value`, `interval`, the table's `line`, and whether it is `decisive`."""
        gate = self.gate
        # A section's tables are of the whole window, and show nothing of a part.
        if gate.value is None or not section or not section.done or (gate.scope and gate.scope.is_part):
            return []
        return self._lines(section.tables)

    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return []


class _LevelView(GateView):
    """A gate on a metric's own value."""

    @property
    def decimals(self) -> int | None:
        if self.rule["metric"] == "observed_over_expected":
            return 2
        return super().decimals


class MetricView(_LevelView):
    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        interval = self.details.get("low"), self.details.get("high")
        return [_line(None, self.details["value"], interval, decisive=True)]


class GroupView(_LevelView):
    @property
    def groups(self) -> list[dict[str, Any]]:
        return [self.details] if "group" in self.details else []

    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return _metric_by_group(self, tables)


class GapView(GateView):
    percent_sign = ""
    marks_limits = False

    @property
    def groups(self) -> list[dict[str, Any]]:
        return [self.details[end] for end in ("lowest", "highest") if end in self.details]

    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return _metric_by_group(self, tables)


class RatioView(GateView):
    is_share = False
    needs_ratios = True

    @property
    def groups(self) -> list[dict[str, Any]]:
        return [self.details] if "group" in self.details else []

    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        lowest_first = tables["ratios"].where(column=self.rule["by"]).having("ratio").by("ratio")
        return _leading(lowest_first, "group", "ratio", [self.details["group"]])


class DropView(GateView):
    percent_sign = ""
    marks_limits = False

    @property
    def limits_as_written(self) -> list[float]:
        # A negative loss is written as a gain, "0.02 better".
        if self.gate.value < 0:
            return [-limit for limit in self.limits]
        return self.limits

    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return [_line(side, self.details[side], decisive=side == "new") for side in ("old", "new")]


class _PercentView(GateView):
    is_share = True


class ShareView(_PercentView):
    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return _by_feature(self, tables["scores"], "share")


class DriftView(GateView):
    def _lines(self, tables: Any) -> list[SimpleNamespace]:
        return _by_feature(self, tables["features"], "psi")


class _CountView(GateView):
    is_count = True


_VIEWS: dict[str, type[GateView]] = {
    "metric": MetricView,
    "group": GroupView,
    "gap": GapView,
    "ratio": RatioView,
    "drop": DropView,
    "share": ShareView,
    "drift": DriftView,
    "direction": _PercentView,
    "flips": _PercentView,
    "findings": _CountView,
    "card": _CountView,
    "top_features": _CountView,
}


def view_of_gate(gate: Any) -> GateView:
    return _VIEWS.get(gate.kind, GateView)(gate)


def _metric_by_group(view: GateView, tables: Any) -> list[SimpleNamespace]:
    lines = tables["metrics"].where(column=view.rule["by"], metric=view.rule["metric"])
    largest_first = lines.having("value").by("rows", falling=True)
    return _leading(largest_first, "group", "value", [group["group"] for group in view.groups])


def _by_feature(view: GateView, lines: Rows, column: str) -> list[SimpleNamespace]:
    feature = view.rule.get("feature") or view.details["feature"]
    return _leading(lines.having(column).by(column, falling=True), "feature", column, [feature])


def _leading(ranked: Rows, key: str, column: str, decisive: list[Any]) -> list[SimpleNamespace]:
    """The lines whose `key` is decisive and then the first of the others, from the highest value down."""
    kept = list(dict.fromkeys(decisive + ranked.column(key)))[:_MOST_LINES]
    lines = []
    for line in ranked.where(**{key: kept}).by(column, falling=True):
        name = getattr(line, key)
        interval = (line.low, line.high) if key == "group" else None
        lines.append(_line(name, getattr(line, column), interval, decisive=name in decisive, line=line))
    return lines


def _line(name: Any, value: float, interval: Any = None, *, decisive: bool, line: Any = None) -> SimpleNamespace:
    return SimpleNamespace(name=name, value=value, interval=interval, decisive=decisive, line=line)
