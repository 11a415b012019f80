"""Gates on what a feature does: its direction, its importance and its drift."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.errors import InputError, suggest
from reportgen.results.gates import Extent, Scope
from reportgen.results.record import Record
from reportgen.results.subject import WindowInfo
from reportgen.review.gates import scope
from reportgen.review.gates.base import Context, Gate, NotEvaluable, Reading, check_limits, check_name


def _sample(gate: Gate, record: Record) -> Extent:
    """The rows that a gate's analysis drew."""
    facts: dict[str, Any] = gate.result(record).facts
    return scope.sample(facts["rows"], gate.rows(record))


class DirectionGate(Gate):
    """Passes when a feature's partial dependence goes one way, or is flat."""

    kind = "direction"
    example = "{feature: NAME, direction: decreasing}"
    analysis = "partial_dependence"

    feature: str
    """The feature to judge."""
    direction: Literal["increasing", "decreasing"]
    """The way that the average prediction must move as the feature rises."""
    tolerance: float = Field(0.1, ge=0, lt=1)
    """The largest move against `direction`, anywhere in the data's range, as a share of the drawn curve's range."""
    output: Annotated[str, BeforeValidator(str)] | None = None
    """The class whose curve `direction` is about, where there are more than two."""

    def check(self, context: Context) -> None:
        if context.task.kind == "multiclass" and self.output is None:
            raise InputError(
                f"name the class that must move this way, as `output`; {suggest('', context.task.outputs)}"
            )
        check_name(self.output, context.task.outputs, "the report has no curve for", key="output")
        check_name(self.feature, context.features, "the model has no feature", key="feature")

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        return {"partial_dependence": {"whole_range": self.feature}}

    def limits(self) -> tuple[float | None, float | None]:
        return None, self.tolerance

    def read(self, record: Record) -> Reading:
        """The largest move against the direction, as a share of the curve's range: 0 if monotone, 1 if reversed."""
        wanted = {"feature": self.feature, "direction": self.direction, "output": self.output}
        line = self.lines(record, "reversals", "no_order", **wanted).iloc[0]
        details = dict(line[["output", "start", "end", "start_at", "end_at", "at_extremes", "tried"]].dropna())
        return Reading(line["share"], details, [_sample(self, record)])


class ShareGate(Gate):
    """Passes when the model relies little on a feature, or on a named group of features."""

    kind = "share"
    example = "{feature: NAME, max_share: 0.05}"
    analysis = "permutation_importance"

    feature: str
    """The feature to judge."""
    max_share: float
    """The most that the feature may have of all permutation importance."""

    def check(self, context: Context) -> None:
        known = None if context.features is None else [*context.features, *context.feature_sets]
        check_name(self.feature, known, "the model has no feature", key="feature")
        check_limits("a share", (0, 1), {"max_share": self.max_share})
        for name, members in context.feature_sets.items():
            if self.feature in members and self.feature not in context.feature_sets:
                raise InputError(f"it is shuffled as part of {name!r}, so name that instead.", key="feature")

    def read(self, record: Record) -> Reading:
        if not self.lines(record, "scores")["share"].any():
            raise NotEvaluable("no_importance")
        return Reading(self.lines(record, "scores", feature=self.feature)["share"].iloc[0], {}, [_sample(self, record)])


class DriftGate(Gate):
    """Passes when no feature has drifted far, which takes training or current data to tell."""

    kind = "drift"
    example = "{max_drift: 0.2}"
    analysis = "drift"

    max_drift: float = Field(ge=0)
    """The most that a feature's population stability index may be."""
    feature: str | None = None
    """The feature to judge. Default: all of them."""

    def check(self, context: Context) -> None:
        check_name(self.feature, context.features, "the model has no feature", key="feature")

    def rows(self, record: Record) -> Scope:
        later = scope.of_window(record) if "current" in record.data else scope.of_test_rows(record)
        return later.including(*scope.columns(record, "train", ["weight"]))

    def read(self, record: Record) -> Reading:
        """The largest PSI in the window, unless that passes and a part's whole interval is above the limit."""
        lines = self.lines(record, "features", feature=self.feature)
        features = Extent(of="features", asked=len(lines), seen=lines["psi"].count())
        worst = lines.sort_values("psi", ascending=False, kind="stable").iloc[0]
        peaks = self.result(record).tables["peaks"]
        failing = peaks[peaks["feature"].isin(lines["feature"]) & (peaks["low"] > self.max_drift)]
        if worst["psi"] > self.max_drift or failing.empty:
            return Reading(float(worst["psi"]), {"feature": worst["feature"]}, [features])
        peak = failing.sort_values("psi", ascending=False, kind="stable").iloc[0]
        part = scope.Part(WindowInfo(**peak[["rows", "since", "until"]].dropna()), float(worst["psi"]))
        return Reading(float(peak["psi"]), {"feature": peak["feature"]}, [features], part)
