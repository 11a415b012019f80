"""The features and classes whose curves are drawn, each over its individual curves where those are known."""

from typing import Any

from reportgen.render.charts.specs import Layer, Marks
from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.render.views.trends import Trend, trend_of
from reportgen.results.axes import LINEAR, scale_for

_PANELS = 6
_NAMED_PANELS = 24
_SLIGHT = 0.01
"""The share of the largest effect below which a curve's shape is not worth telling."""


class View(SectionView):
    def select(self) -> None:
        effects = self.tables["effects"]
        outputs = self.task.outputs
        self.effect_of = {effect.feature: effect for effect in effects}
        self._curves = self.tables["curves"].split("feature")
        self.several = self.task.kind == "multiclass"
        moved_most = effects.distinct("output")[:6]
        self.outputs = [output for output in outputs if len(outputs) <= 6 or output in moved_most]
        self.spikes = {spike.feature: spike for spike in self.tables.get("spikes", ())}

        self._options = options = self.report.config["suite"]["partial_dependence"]
        ranked = list(self.overview.drivers.view.ranking) if self.overview.drivers else []
        features = [name for name in dict.fromkeys([*ranked, *self.effect_of]) if name in self.effect_of]
        self.leading = features[: _NAMED_PANELS if self.facts.named else _PANELS]
        wanted = {*self.leading, *options.get("also", []), *options.get("whole_range", []), *self.spikes}
        self.drawn = Rows(self.effect_of[name] for name in features if name in wanted)

        ice = self.overview.done("ice")
        self.ice = {}
        """The individual curves by feature, where they are of the class that the panel's sentence names."""
        if ice:
            for feature, lines in ice.view.lines.items():
                if feature in self.effect_of and ice.view.output_of[feature] == self.effect_of[feature].output:
                    self.ice[feature] = lines

    @property
    def has_threshold(self) -> bool:
        """Whether the threshold lies within the panels' axis."""
        return any(layer.mark == "guide" for layer in self.look(self.drawn[0], self.drawn, in_full=True)["layers"])

    @property
    def has_pairs_to_print(self) -> bool:
        """Whether the pairs were asked for, or stand for an interaction that matters."""
        interactions = self.overview.done("interactions")
        return "pairs" in self._options or bool(interactions and interactions.view.has_found)

    def in_brief(self, count: int) -> Rows:
        """The effects for a slide: those that a finding or an unmet gate is about, and then the widest."""
        concerns = [concern for concern in self.overview.concerns_on(self.key) if concern.state != "passed"]
        cited = [concern.about.get("feature") for concern in concerns]
        features = [name for name in dict.fromkeys([*cited, *self.effect_of]) if name in self.effect_of]
        return Rows(self.effect_of[name] for name in features[:count])

    def surfaces(self) -> list[tuple[Any, Rows]]:
        cells = self.tables["pairs"].where
        pairs = self.tables["surfaces"][:8]
        return [
            (pair, cells(feature=pair.feature, other_feature=pair.other_feature, output=pair.output)) for pair in pairs
        ]

    def extent(self, curves: Rows) -> tuple[float, float]:
        """The lowest and the highest point that is drawn of some curves. One class's curve has a band."""
        if self.several:
            return curves.extent("mean")
        return curves.extent("low", "high")

    def curves(self, effects: Rows) -> Rows:
        return Rows(line for effect in effects for line in self._curves[effect.feature].where(output=self.outputs))

    def trend(self, feature: str, output: Any) -> Trend:
        return trend_of(self._curves[feature].where(output=output), self.effect_of[feature].kind)

    def widest_for(self, output: Any) -> Any:
        """Of the drawn effects, the one that moves a class most."""

        def height(effect: Any) -> float:
            trend = self.trend(effect.feature, output)
            return abs(trend.end.mean - trend.start.mean)

        return max(self.drawn, key=height)

    def is_slight(self, trend: Trend) -> bool:
        return abs(trend.end.mean - trend.start.mean) < _SLIGHT * self.tables["effects"][0].range

    def is_reversed(self, feature: str) -> bool:
        """Whether a gate found that the curve does not keep its direction."""
        gates = self.overview.unmet_gates_on("partial_dependence")
        return any(gate.rule.get("feature") == feature and gate.value for gate in gates)

    def spike_point(self, feature: str) -> Rows:
        """The point of a feature's own curve at its spike; none if its grid misses that value."""
        spike = self.spikes.get(feature)
        if spike:
            return self._curves[feature].where(value=spike.value, output=spike.output)
        return Rows([])

    def look(self, effect: Any, beside: Rows, *, in_full: bool = False) -> dict[str, Any]:
        """The arguments of `chart.plot` for one feature, on the axis that it shares with others.

        `in_full` adds the individual curves, the threshold and any spike.
        """
        own = self.curves(Rows([effect]))
        shared = self.curves(beside)
        mark = Marks()
        layers: list[Layer] = [] if self.several else [mark.band(own, "value", "low", "high")]
        layers += [
            mark.line(own.where(output=name), "value", "mean", series) for series, name in enumerate(self.outputs)
        ]
        heights = list(self.extent(shared))
        amounts = shared.column("mean")
        if in_full:
            individual = [line.plain for curve in beside for line in self.ice.get(curve.feature, ())]
            heights += individual
            amounts += individual
            if effect.feature in self.ice and effect.output in self.outputs:
                series = self.outputs.index(effect.output)
                layers.append(mark.faint(self.ice[effect.feature], "value", "plain", "line", series))
            if self.task.kind == "binary" and min(heights) < self.task.threshold < max(heights):
                layers.append(mark.level(self.task.threshold))
            if point := self.spike_point(effect.feature):
                layers.append(mark.points(point, "value", "mean", 1))
        return {
            "layers": layers,
            "y_limits": (min(heights), max(heights)),
            "y_scale": scale_for(amounts) if self.task.unit == "target" else LINEAR,
            "floor": self.tables["distribution"].where(feature=effect.feature),
            "kind": effect.kind,
            "y_unit": self.unit,
        }
