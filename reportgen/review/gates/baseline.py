"""Gates on what has changed since the baseline."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.errors import InputError
from reportgen.results.record import Record, Result
from reportgen.review.gates import scope
from reportgen.review.gates.base import Context, Gate, NotEvaluable, Reading, check_limits
from reportgen.review.gates.metrics import metric_bounds
from reportgen.stats.metrics import direction


class _AgainstBaseline(Gate):
    analysis = "baseline"

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        """Nothing: giving a baseline is what turns the comparison on."""
        return {}

    def result(self, record: Record) -> Result:
        if "baseline" not in record.results:
            raise NotEvaluable("no_baseline")
        return super().result(record)


class DropGate(_AgainstBaseline):
    """Passes when a metric is not much worse than the baseline's."""

    kind = "drop"
    example = "{metric: roc_auc, max_drop: 0.01}"
    has_interval = True

    metric: str
    """A metric's name, as in the table `performance.metrics`."""
    max_drop: float
    """The most that the metric may be worse than the baseline's, or below zero the gain that is asked for."""
    interval: bool = False
    """Hold the whole 95% interval to the limit, not only the value."""
    other_rows: bool = False
    """Accept a baseline report that rests on other test rows, although easier rows can then hide a drop."""

    def check(self, context: Context) -> None:
        lowest, highest = metric_bounds(self.metric, context.task)
        if not direction(self.metric, context.task):
            raise InputError(f"neither more nor less {self.metric} is better. Give it a min and a max.", key="max_drop")
        check_limits(f"a drop in {self.metric}", (lowest - highest, highest - lowest), {"max_drop": self.max_drop})

    def read(self, record: Record) -> Reading:
        line = self.lines(record, "metrics", metric=self.metric).iloc[0]
        is_same_data = self.result(record).facts["same_data"]
        if not is_same_data and not self.other_rows:
            raise NotEvaluable("other_rows")
        details = dict(line[["old", "new"]]) | {"same_data": is_same_data}
        if self.interval:
            drops = self._drops(record, ["low", "high"])
            extents = scope.ids(record, self.data)
        else:
            drops = self._drops(record, ["change"])
            extents = []
        # Adding zero turns −0 into 0.
        return Reading(drops.max() + 0.0, details, extents)

    def clearly_fails(self, record: Record) -> bool:
        return bool(self._drops(record, ["low", "high"]).min() > self.max_drop)

    def _drops(self, record: Record, columns: list[str]) -> np.ndarray:
        """The metric's change, or the ends of its interval, counted so that worse is positive."""
        changes = self.lines(record, "metrics", metric=self.metric).iloc[0][columns].to_numpy(float)
        return -direction(self.metric, record.task) * changes


class FlipsGate(_AgainstBaseline):
    """Passes when few decisions differ from the baseline model's."""

    kind = "flips"
    example = "{max_flips: 0.05}"

    max_flips: float
    """The largest share of decisions that may differ from the baseline model's."""

    def check(self, context: Context) -> None:
        if context.task.kind == "regression":
            raise InputError("a regression makes no decisions. Use max_drop on a metric.", key="max_flips")
        check_limits("a share", (0, 1), {"max_flips": self.max_flips})

    def read(self, record: Record) -> Reading:
        share = self.result(record).facts.get("flipped")
        if not isinstance(share, float):
            raise NotEvaluable("no_baseline_model")
        return Reading(share, {})


class TopFeaturesGate(_AgainstBaseline):
    """Passes when the leading features are much the same as the baseline's."""

    kind = "top_features"
    example = "{top_features: 5, max_changed: 1}"

    top_features: int = Field(ge=1)
    """How many leading features to compare with the baseline's."""
    max_changed: int
    """How many of them may be new among the leaders."""

    def check(self, context: Context) -> None:
        check_limits("the number of changes", (0, self.top_features), {"max_changed": self.max_changed})

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        return {"permutation_importance": {}}

    def read(self, record: Record) -> Reading:
        lines = self.lines(record, "importance", "no_importance")
        old = self._leaders(lines, "old")
        new = self._leaders(lines, "new")
        if not (old and new):
            raise NotEvaluable("no_importance")
        entered = [name for name in new if name not in old]
        left = [name for name in old if name not in new]
        facts: dict[str, Any] = self.result(record).facts
        details = {"entered": entered, "left": left, "same_data": facts["same_data"]}
        _, rows = facts["importance_rows"]
        return Reading(max(len(entered), len(left)), details, [scope.sample(rows, self.rows(record))])

    def _leaders(self, importance: pd.DataFrame, side: str) -> list[str]:
        """The leading features of the "old" or the "new" model, among those that it uses."""
        used = importance[importance[side] > 0]
        ranked = used.sort_values(side, ascending=False, kind="stable")
        return list(ranked["feature"][: self.top_features])
