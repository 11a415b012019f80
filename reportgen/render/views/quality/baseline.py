"""The changes from the baseline that are told and drawn."""

from typing import Any

from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import judged_metrics


class View(SectionView):
    def select(self) -> None:
        facts, tables = self.facts, self.tables
        self.model = facts.model and (facts.model["file"] or facts.model["name"])
        self.metrics = tables["metrics"].where(metric=judged_metrics(self.task))
        self.lead = self.metrics.one()
        # The page leads with the leading metric, and gives the trade-off after it.
        self.verdict = self.lead.verdict if facts.verdict == "mixed" else facts.verdict
        self.double_lift = tables["double_lift"] if len(tables.get("double_lift", ())) > 1 else None
        self.other_changes = {
            kind: metrics
            for kind in ("worse", "better")
            if (metrics := tables["metrics"].where(verdict=kind).column("metric")) and kind != self.lead.verdict
        }
        if facts.paired:
            self.groups = tables["groups"].having("value").by("value", falling=True)
            self.most_moved = self.groups[: 12 if self.groups.largest("value") else 0]
        if "importance" in tables:
            self.shift = tables["importance"].by("change", falling=True, size=True).one()
            self.importance = tables["importance"][:10]
        if "effects" in tables:
            self.effects = tables["effects"][:4]
            self.curves = tables["curves"].where(feature=self.effects.column("feature"))
            self.panels = [(effect, self.curves.where(feature=effect.feature)) for effect in self.effects]
            self.same_curves = self.effects[0].gap <= 1e-9 * self.curves.largest("new")

    def like(self, line: Any) -> float:
        """A number with enough decimals to show a metric's change, for all of its line to share."""
        large = max(abs(line.old), abs(line.new))
        return line.new if line.verdict == "same" else max(min(large, 10 * abs(line.change)), large / 100)
