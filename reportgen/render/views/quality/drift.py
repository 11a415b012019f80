"""The shifts and the periods that are told and drawn."""

from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import yardstick

_BESIDE = "selection_rate", "accuracy", "coverage", "observed_over_expected", "bias"
"""The first of these that a task has is followed over time, beside the metric of its skill."""


class View(SectionView):
    def select(self) -> None:
        facts = self.facts
        features = self.tables["features"]
        self.largest = features.by("psi", falling=True)[:5]
        self.peak = self._peak()
        self.shifts = features[: min(max(facts.moved, 5), 10)] if features else features
        self.weighed = bool(self.shifts.having("importance"))
        self.shows_shifts = bool(
            features and (facts.moved or facts.after == "current" or self.overview.unmet_gates_on(self.key))
        )
        self.stability = self._stability() if "stability" in self.tables else []
        self.highest = max([1.5 * facts.threshold, *(lines.largest("high") for lines in self.stability)])
        change = self.tables["change"]
        self.change = change if len(change) == len(change.having("value")) else []
        measured = self.tables["periods"].distinct("metric")
        beside = [name for name in _BESIDE if name in measured][:1]
        self.periods = {
            metric: lines
            for metric in (yardstick(self.task).over_time, *beside)
            if len(lines := self.tables["periods"].where(metric=metric).having("low")) > 1
        }
        self.is_check = "current" not in self.report.data and not self.periods
        self.has_found = bool(facts.moved)

    def _peak(self) -> Any:
        """The feature's line for the part of the window that has shifted most, if that is beyond the whole's shift."""
        peaks = self.tables["peaks"].having("feature") if "peaks" in self.tables else []
        bar = max(self.facts.threshold, self.largest.largest("psi")) if peaks else 0
        return max((peak for peak in peaks if peak.clear and peak.low > bar), key=lambda peak: peak.psi, default=None)

    def _stability(self) -> list[Rows]:
        """The periods of the predictions, and of the features that are furthest off now."""
        every = self.tables["stability"]
        panels = [every.where(output=str(line.output)) for line in self.tables["score"][:1]]
        features = [line.feature for line in (self.peak, *self.tables["features"][:3]) if line]
        panels += [every.where(feature=name) for name in dict.fromkeys(features)]
        return [lines for lines in panels if lines][:3]
