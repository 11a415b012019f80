"""Gates on a metric: overall, in every group, or on the gap between groups."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.errors import InputError
from reportgen.results.gates import Extent, Scope
from reportgen.results.record import Record
from reportgen.results.task import Task
from reportgen.review.gates import scope
from reportgen.review.gates.base import Context, Gate, NotEvaluable, Reading, check_limits, check_name
from reportgen.stats.metrics import ALL_METRICS, metrics_for

_ELSEWHERE = {
    "calibration_error": ("calibration", (0.0, 1.0)),
    "calibration_bias": ("calibration", (-1.0, 1.0)),
    "calibration_slope": ("calibration", (-np.inf, np.inf)),
    "calibration_intercept": ("calibration", (-np.inf, np.inf)),
    "gini": ("thresholds", (-1.0, 1.0)),
    "ks": ("thresholds", (0.0, 1.0)),
}
"""The analysis and the bounds of each metric that `performance` does not give."""
BUILT_IN_NAMES = {*ALL_METRICS, *_ELSEWHERE}
_SIGNED = ("bias", "calibration_bias", "calibration_intercept")
_OF_A_GROUP = ["group", "rows", "basis", "value", "low", "high"]


def known_metrics(task: Task, *, elsewhere: bool = False) -> dict[str, tuple[float, float]]:
    """The bounds of each metric that a task of this kind can have; `elsewhere`, those of other analyses too."""
    # A metric of probabilities is no misspelling for a model that gives scores; its gate is not evaluable.
    fullest = task.model_copy(update={"unit": "probability", "favourable": 0})
    known = {name: described.bounds for name, described in metrics_for(fullest).items()}
    if task.kind != "regression":
        known["brier"] = (0, 2) if task.kind == "multiclass" else (0, 1)
        known |= {name: bounds for name, (_, bounds) in _ELSEWHERE.items() if elsewhere}
    return known


def metric_bounds(metric: str, task: Task, *, elsewhere: bool = False) -> tuple[float, float]:
    """The least and most that a metric can be. Raises an InputError if the task has no such metric."""
    known = known_metrics(task, elsewhere=elsewhere)
    check_name(metric, known, f"a {task.kind} model has no metric", key="metric")
    if metric == "favourable_rate" and task.favourable is None:
        raise InputError(
            "it is not known which decision is the favourable one. Set model.favourable_class.", key="metric"
        )
    return known[metric]


class MetricGate(Gate):
    """Passes when a metric is within `min`, `max` or both."""

    kind = "metric"
    example = "{metric: roc_auc, min: 0.8}"
    has_interval = True

    metric: str
    """A metric's name, as in the table `performance.metrics`."""
    min: float | None = None
    """The least that the metric may be."""
    max: float | None = None
    """The most that it may be, which for a bias with no `min` holds on both sides of zero."""
    interval: bool = False
    """Hold the whole 95% interval to the limit, not only the value."""

    def model_post_init(self, context: Any) -> None:
        if self.min is None and self.max is None:
            raise InputError(f"this gate also needs a limit, as in {self.example}.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError(f"no value is at least {self.min:g} and at most {self.max:g}.", key="min")

    def check(self, context: Context) -> None:
        bounds = metric_bounds(self.metric, context.task, elsewhere=self.kind == "metric")
        check_limits(self.metric, bounds, {"min": self.min, "max": self.max})

    def source(self, task: Task) -> str:
        if self.analysis:
            return self.analysis
        if self.metric in _ELSEWHERE and self.metric not in metrics_for(task):
            analysis, _ = _ELSEWHERE[self.metric]
            return analysis
        return "performance"

    def limits(self) -> tuple[float | None, float | None]:
        if self.metric in _SIGNED and self.min is None and self.max is not None and self.max > 0:
            return -self.max, self.max
        if self.metric in _SIGNED and self.max is None and self.min is not None and self.min < 0:
            return self.min, -self.min
        return self.min, self.max

    def read(self, record: Record) -> Reading:
        value, line = self._nearest_to_failing(self.lines(record, "metrics", metric=self.metric))
        return Reading(value, dict(line.reindex(["value", "low", "high"])), self._ids(record))

    def clearly_fails(self, record: Record) -> bool:
        return self._any_is_beyond(self.lines(record, "metrics", metric=self.metric))

    def _ids(self, record: Record) -> list[Extent]:
        return scope.ids(record, self.data) if self.interval else []

    def _any_is_beyond(self, lines: pd.DataFrame) -> bool:
        """Whether the whole interval of some line lies outside the limits."""
        low, high = lines.reindex(columns=["low", "high"]).to_numpy(float).T
        least, most = np.array(self.limits(), dtype=float)
        return bool(((high < least) | (low > most)).any())

    def _nearest_to_failing(self, lines: pd.DataFrame) -> tuple[float, pd.Series]:
        """Of some estimates, the value or end of an interval with the least room, and its line."""
        columns = ["low", "high"] if self.interval else ["value", "value"]
        ends = lines.reindex(columns=columns).to_numpy(float)
        if np.isnan(ends).any():
            raise NotEvaluable("undefined" if lines["value"].hasnans else "no_interval")
        # A limit that is not set is NaN here, and leaves endless room.
        least, most = np.array(self.limits(), dtype=float)
        room = np.column_stack([ends[:, 0] - least, most - ends[:, 1]])
        place, side = divmod(int(np.nan_to_num(room, nan=np.inf).argmin()), 2)
        return ends[place, side], lines.iloc[place]


class _ByGroup(Gate):
    analysis = "slices"
    has_interval = True

    metric: str
    """A metric's name, as in the table `performance.metrics`."""
    by: str
    """A column of the test data, whose groups are compared."""

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        return {"slices": {"every_group": self.by}}

    def _groups(self, record: Record) -> tuple[pd.DataFrame, dict[str, Any], Extent]:
        """The lines of the groups in which the metric is defined, how the groups were made, and their extent."""
        lines = self.lines(record, "metrics", column=self.by, metric=self.metric)
        is_defined = lines["value"].notna()
        beyond_data = list(lines.loc[~lines["measurable"], "group"])
        left_undefined = list(lines.loc[lines["measurable"] & ~is_defined, "group"])
        extent = Extent(
            of="groups", asked=len(lines), seen=is_defined.sum(), excused=len(beyond_data), names=left_undefined
        )
        if not is_defined.any():
            raise NotEvaluable("undefined", extent)
        facts: dict[str, Any] = self.result(record).facts
        details = {"left_out": beyond_data, "pooled": facts["pooled"][self.by], "banded": self.by in facts["banded"]}
        return lines[is_defined], details, extent


class GroupGate(_ByGroup, MetricGate):
    """Passes when a metric is within the limits in every group."""

    kind = "group"
    example = "{metric: recall, by: COLUMN, min: 0.6}"

    def read(self, record: Record) -> Reading:
        lines, details, groups = self._groups(record)
        value, line = self._nearest_to_failing(lines)
        return Reading(value, details | dict(line.reindex(_OF_A_GROUP)), [groups, *self._ids(record)])

    def clearly_fails(self, record: Record) -> bool:
        return self._any_is_beyond(self.lines(record, "metrics", column=self.by, metric=self.metric))


class GapGate(_ByGroup):
    """Passes when the highest group's value less the lowest's is small enough."""

    kind = "gap"
    example = "{metric: recall, by: COLUMN, max_gap: 0.15}"

    max_gap: float = Field(ge=0)
    """The most that the metric may differ between two groups."""

    def check(self, context: Context) -> None:
        lowest, highest = metric_bounds(self.metric, context.task)
        check_limits(f"a gap in {self.metric}", (0, highest - lowest), {"max_gap": self.max_gap})

    def read(self, record: Record) -> Reading:
        lines, details, groups = self._groups(record)
        if len(lines) < 2:
            raise NotEvaluable("one_group", groups)
        order = lines.sort_values("value", kind="stable").reindex(columns=_OF_A_GROUP)
        lowest = dict(order.iloc[0])
        highest = dict(order.iloc[-1])
        details |= dict(self._gap(record)[["low", "high"]]) | {"lowest": lowest, "highest": highest}
        return Reading(highest["value"] - lowest["value"], details, [groups])

    def clearly_fails(self, record: Record) -> bool:
        return bool(self._gap(record)["low"] > self.max_gap)

    def _gap(self, record: Record) -> pd.Series:
        return self.lines(record, "gaps", column=self.by, metric=self.metric).iloc[0]


class RatioGate(_ByGroup):
    """Passes when every group gets the favourable decision often enough, beside the reference group."""

    kind = "ratio"
    example = "{metric: favourable_rate, by: COLUMN, min_ratio: 0.8}"

    min_ratio: float = Field(gt=0)
    """The least that a group's rate may be, as a share of the reference group's."""

    def check(self, context: Context) -> None:
        if self.metric != "favourable_rate":
            raise InputError("min_ratio is for favourable_rate. For another metric, use max_gap.", key="metric")
        metric_bounds(self.metric, context.task)
        if self.min_ratio > 1:
            remedy = f"For {self.min_ratio:g}%, write {self.min_ratio / 100:g}."
            raise InputError(f"the reference group's own ratio is 1, so this could not pass. {remedy}", key="min_ratio")

    @property
    def judges_parts(self) -> bool:
        """False, since the months of the window hold only the rows that have an outcome."""
        return False

    def source(self, task: Task) -> str:
        # Those who were refused may never have an outcome.
        return "current_groups" if self.data == "current" else "slices"

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        needed = super().needs(context)
        if self.data == "current":
            needed["current_groups"] = {}
        return needed

    def rows(self, record: Record) -> Scope:
        if self.data == "current":
            return scope.of_window(record)
        return super().rows(record)

    def limits(self) -> tuple[float | None, float | None]:
        return self.min_ratio, None

    def read(self, record: Record) -> Reading:
        lines, details, groups = self._groups(record)
        if len(lines) < 2:
            raise NotEvaluable("one_group", groups)
        ratios = self.lines(record, "ratios", "no_reference", column=self.by)
        if ratios["ratio"].hasnans:
            raise NotEvaluable("undefined", groups)
        if self.by not in record.reference_groups:
            ratios = pd.concat([ratios, self._against_better_groups(ratios, lines)])
        lowest = ratios.iloc[ratios["ratio"].argmin()]
        details |= dict(lowest[["group", "rows", "rate", "reference", "reference_rate", "low", "high"]])
        return Reading(lowest["ratio"], details, [groups])

    def _against_better_groups(self, ratios: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
        """The reference group's own ratio to each group that is so far ahead of it, beyond chance, as to fail it.

        A reference that no one named is only the largest group, which may be the one that fares worst.
        """
        ahead = ratios[(ratios["low"] > 1) & (ratios["ratio"] * self.min_ratio > 1)]
        return ahead.assign(
            group=ahead["reference"],
            rows=ahead["reference"].map(groups.set_index("group")["rows"]),
            rate=ahead["reference_rate"],
            reference=ahead["group"],
            reference_rate=ahead["rate"],
            ratio=1 / ahead["ratio"],
            low=1 / ahead["high"],
            high=1 / ahead["low"],
        )
