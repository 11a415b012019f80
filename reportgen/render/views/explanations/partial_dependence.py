"""The features and classes whose curves are drawn."""

from typing import Any

from reportgen.render.charts.specs import Marks
from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.results.axes import LINEAR, scale_for


class View(SectionView):
    def select(self) -> None:
        effects, outputs = self.tables["effects"], self.task.outputs
        self.leading = effects[: 24 if self.facts.named else 6].column("feature")
        options = self.report.config["suite"]["partial_dependence"]
        self.drawn = effects.where(feature=self.leading + options.get("also", []) + options.get("whole_range", []))
        self.outputs = list(outputs if len(outputs) <= 6 else effects.distinct("output"))[:6]
        self.several = self.task.kind == "multiclass"

    def page(self, start: int) -> tuple[Rows, int]:
        """One figure's features, and how many stand side by side."""
        shown = self.drawn[start : start + 4]
        return shown, min(len(self.drawn), 2)

    def surfaces(self) -> list[tuple[Any, Rows]]:
        cells = self.tables["pairs"].where
        pairs = self.tables["surfaces"][:8]
        return [(one, cells(feature=one.feature, other_feature=one.other_feature, output=one.output)) for one in pairs]

    def curves(self, effects: Rows) -> Rows:
        return self.tables["curves"].where(feature=effects.column("feature"), output=self.outputs)

    def look(self, effect: Any, beside: Rows) -> dict[str, Any]:
        """The arguments of `chart.plot` for one feature, on the axis that it shares with others."""
        own, mark = self.curves(Rows([effect])), Marks()
        lines = [mark.line(own.where(output=name), "value", "mean", series) for series, name in enumerate(self.outputs)]
        return {
            "layers": lines if self.several else [mark.band(own, "value", "low", "high"), *lines],
            "y_limits": self.curves(beside).extent(*(["mean"] if self.several else ["low", "high"])),
            "y_scale": scale_for(self.curves(beside).column("mean")) if self.task.unit == "target" else LINEAR,
            "floor": self.tables["distribution"].where(feature=effect.feature),
            "kind": effect.kind,
            "y_unit": self.unit,
        }
