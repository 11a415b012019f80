"""Gates on what a feature does: its direction, its importance and its drift."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from reportgen.errors import InputError, suggest
from reportgen.results.record import Record
from reportgen.review.gates.base import Gate, NotEvaluable, Reading, Scope, check_limits, check_name


class DirectionGate(Gate):
    """Passes when a feature's partial dependence goes one way, or is flat."""

    kind, example, analysis = "direction", "{feature: NAME, direction: decreasing}", "partial_dependence"

    feature: str
    """The feature to judge."""
    direction: Literal["increasing", "decreasing"]
    """The way that the average prediction must move as the feature rises."""
    tolerance: float = Field(0.1, ge=0, lt=1)
    """The largest move against `direction`, as a share of the curve's whole range."""
    output: Annotated[str, BeforeValidator(str)] | None = None
    """The class whose curve `direction` is about, where there are more than two."""

    def check(self, scope: Scope) -> None:
        if scope.task.kind == "multiclass" and self.output is None:
            raise InputError(f"name the class that must move this way, as `output`; {suggest('', scope.task.outputs)}")
        check_name(self.output, scope.task.outputs, "the report has no curve for", key="output")
        check_name(self.feature, scope.features, "the model has no feature", key="feature")

    def needs(self, scope: Scope) -> dict[str, dict[str, str]]:
        return {"partial_dependence": {"also": self.feature}}

    def limits(self) -> tuple[float | None, float | None]:
        return None, self.tolerance

    def read(self, record: Record) -> Reading:
        """The largest move against the direction, as a share of the curve's range: 0 if monotone, 1 if reversed."""
        if self.lines(record, "effects", "no_order", feature=self.feature)["kind"].iloc[0] not in ("number", "date"):
            raise NotEvaluable("no_order")
        points = self.lines(record, "curves", feature=self.feature, output=self.output).dropna(subset="value")
        if len(points) < 2:
            raise NotEvaluable("no_order")
        mean = points["mean"].to_numpy(float)
        rising = mean if self.direction == "increasing" else -mean
        setback = np.maximum.accumulate(rising) - rising
        end = int(setback.argmax())
        if setback[end] <= 1e-12 * np.abs(mean).max():
            return Reading(0.0, {"output": points["output"].iloc[0]})
        start = end - int(rising[end::-1].argmax())
        where = {"start_at": points["value"].iloc[start], "end_at": points["value"].iloc[end]}
        details = {"output": points["output"].iloc[0], "start": mean[start], "end": mean[end]}
        return Reading(setback[end] / np.ptp(mean), details | where)


class ShareGate(Gate):
    """Passes when the model relies little on a feature, or on a named group of features."""

    kind, example, analysis = "share", "{feature: NAME, max_share: 0.05}", "permutation_importance"

    feature: str
    """The feature to judge."""
    max_share: float
    """The most that the feature may have of all permutation importance."""

    def check(self, scope: Scope) -> None:
        known = None if scope.features is None else [*scope.features, *scope.feature_sets]
        check_name(self.feature, known, "the model has no feature", key="feature")
        check_limits("a share", (0, 1), {"max_share": self.max_share})
        for name, members in scope.feature_sets.items():
            if self.feature in members and self.feature not in scope.feature_sets:
                raise InputError(f"it is shuffled as part of {name!r}, so name that instead.", key="feature")

    def read(self, record: Record) -> Reading:
        if not self.lines(record, "scores")["share"].any():
            raise NotEvaluable("no_importance")
        return Reading(self.lines(record, "scores", feature=self.feature)["share"].iloc[0], {})


class DriftGate(Gate):
    """Passes when no feature has drifted far, which takes training or current data to tell."""

    kind, example, analysis = "drift", "{max_drift: 0.2}", "drift"

    max_drift: float = Field(ge=0)
    """The most that a feature's population stability index may be."""
    feature: str | None = None
    """The feature to judge. Default: all of them."""

    def check(self, scope: Scope) -> None:
        check_name(self.feature, scope.features, "the model has no feature", key="feature")

    def read(self, record: Record) -> Reading:
        lines = self.lines(record, "features", feature=self.feature).sort_values("psi", ascending=False, kind="stable")
        return Reading(float(lines["psi"].astype(float).iloc[0]), {"feature": lines["feature"].iloc[0]})
