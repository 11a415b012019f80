"""The panels of individual curves: each feature as it is, and centred."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from reportgen.render.charts.specs import Marks
from reportgen.render.views.section import SectionView
from reportgen.results.axes import LINEAR, scale_for


class View(SectionView):
    def select(self) -> None:
        self._is_named = "features" in self.report.config["suite"]["ice"]
        features = self.tables["summary"].distinct("feature")
        self.features = features if self._is_named else features[:2]
        self.lines = self.tables["lines"].split("feature") if "lines" in self.tables else {}
        self.output_of = {effect.feature: effect.output for effect in self.tables["effects"]}

    @property
    def part_of(self) -> str | None:  # type: ignore[override]
        """Partial dependence, where its panels have all the curves that this section would draw."""
        host = self.overview.done("partial_dependence")
        drawn = host.view.ice.keys() & host.view.drawn.column("feature") if host else set()
        if drawn and (drawn >= set(self.features) or not self._is_named):
            return host.key
        return None

    def like(self, effect: Any) -> float:
        return max(abs(effect.low), abs(effect.high))

    def panels(self, features: list[str]) -> Iterator[tuple[Any, str, dict[str, Any]]]:
        """Each one's effect, its form and its arguments for `chart.plot`. Panels of one form share an axis."""
        tables = self.tables
        mark = Marks()
        for feature, form in product(features, ("plain", "centered")):
            effect = tables["effects"].one(feature=feature)
            every = tables["summary"].where(form=form)
            own = every.where(feature=feature)
            if lines := tables.get("lines"):
                spread = mark.faint(lines.where(feature=feature), "value", form, "line")
                limits = lines.extent(form)
            else:
                spread = mark.band(own, "value", "low", "high")
                limits = every.extent("low", "high", "mean")
            is_amount = lines and self.unit == "number" and form == "plain"
            scale = scale_for(lines.column(form)) if is_amount else LINEAR
            layers = [spread, mark.line(own, "value", "mean")]
            yield effect, form, {"layers": layers, "y_limits": limits, "y_scale": scale}
