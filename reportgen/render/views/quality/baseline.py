"""The changes from the baseline that are told and drawn."""

from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import judged_metrics

_MOST_GROUPS = 8


def _name(model: dict[str, Any]) -> str:
    if model.get("function"):
        if model["file"]:
            return f"{model['file'].removesuffix('.py')}:{model['function']}"
        return model["function"]
    return model["file"] or model["name"]


class View(SectionView):
    def select(self) -> None:
        facts = self.facts
        tables = self.tables
        self.model = facts.model and _name(facts.model)
        self.metrics = tables["metrics"].where(metric=judged_metrics(self.task))
        self.lead = self.metrics.one()
        moved = self.metrics.where(verdict=["better", "worse"]).column("metric")
        self.printed = self.for_print(self.metrics, also=moved)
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
            self.most_moved = self.groups[:12] if self.groups.largest("value") else Rows([])
        self.shifts = [finding.values["change"] for finding in self.findings if finding.code == "total_shift"]
        self.has_prices = "impact" in tables and self.task.kind == "regression" and facts.verdict != "same"
        """Whether the changes in its amounts are drawn. A classifier's section shows who is swapped."""
        self.has_swaps = "swaps" in tables and tables["swaps"][0].newly_flagged > 0
        if "importance" in tables:
            self.shift = tables["importance"].by("change", falling=True, size=True).one()
            self.importance = tables["importance"][:10]
        if "effects" in tables:
            self.effects = tables["effects"][:4]
            self.curves = tables["curves"].where(feature=self.effects.column("feature"))
            self.panels = [(effect, self.curves.where(feature=effect.feature)) for effect in self.effects]
            self.same_curves = self.effects[0].gap <= 1e-9 * self.curves.largest("new")

    def largest(self, table: str, *names: str) -> list[Any]:
        """The line of all the rows, and those of the few groups in which some columns are largest, in order."""
        whole, *groups = self.tables[table]
        ranked = sorted(groups, key=lambda line: -sum(abs(getattr(line, name) or 0) for name in names))
        return [whole, *(line for line in groups if line in ranked[:_MOST_GROUPS])]

    def like(self, line: Any) -> float:
        """A number with enough decimals to show a metric's change, for all of its line to share."""
        large = max(abs(line.old), abs(line.new))
        if line.verdict == "same":
            return line.new
        return max(min(large, 10 * abs(line.change)), large / 100)
