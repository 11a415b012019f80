"""How precise the values are, the bars and dots that are drawn, and one case's waterfall."""

from collections import Counter
from collections.abc import Collection
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.drivers import RankingView
from reportgen.render.views.explanations.cases import of_case

_CLASSES = 12
_CLASS_FEATURES = 5


class View(RankingView):
    def select(self) -> None:
        self.step_unit = "points" if self.facts.scale == "probability" else "number"
        self.first = self.tables["ranking"][0]
        self.ranking = {line.feature: line for line in self.tables["ranking"]}
        self.linked = self.facts.scale not in ("probability", "score", "target")
        self.is_probability = self.facts.scale == "probability"
        # A report that does not say how many rows there were took no account of the background's sampling.
        if self.facts.get("background_total") is None:
            self.precision = "unknown" if self.facts.exact else "sampled"
            self.case_precision = "unknown"
        else:
            self.precision = "exact" if self.facts.exact else "sampled"
            self.case_precision = "exact" if self.facts.cases_exact else "sampled"

    def by_class(self) -> SimpleNamespace:
        """The leading features of the classes that move most, in the classes' own order."""
        classes = self.in_class_order(self.tables["importance"], "output").grouped("output")
        drawn = sorted(range(len(classes)), key=lambda place: -classes[place].total("mean"))[:_CLASSES]
        lines = [classes[place].by("mean", falling=True)[:_CLASS_FEATURES] for place in sorted(drawn)]
        return SimpleNamespace(lines=lines, highest=max(own.largest("mean", "high") for own in lines))

    def swarm(self) -> Rows:
        points = self.in_class_order(self.tables["points"], "output")
        most = 8 if len(points.distinct("output")) == 1 else 6
        return points.where(feature=points.distinct("feature")[:most])

    def first_for(self, output: Any) -> Any:
        """The line of the feature that moves one class most."""
        return self.tables["importance"].where(output=output).by("mean", falling=True)[0]

    @staticmethod
    def most_dots(points: Rows) -> int:
        """The largest number of dots that one feature has in one chart."""
        return max(Counter((dot.feature, dot.output) for dot in points).values(), default=0)

    def dependence(self) -> Rows:
        points = self.tables["points"]
        dots = points.where(output=points.distinct("output")[:1], kind=["number", "date", "category"])
        return dots.where(feature=dots.distinct("feature")[:3])

    def waterfall(self, case: Any, leading: int = 6, also: Collection[str] = ()) -> SimpleNamespace:
        """A case's way from the average: a step for each leading feature or one in `also`, and one for the rest."""
        steps = self._steps(case, leading, also)
        start = self.tables["baseline"].one(output=case.output)
        ends = list(accumulate(steps.column("value"), initial=start.value))
        like = steps.largest("value")
        dwarfed = self.facts.scale != "probability" and abs(start.value) > 100 * like
        if self.linked and not dwarfed:
            like = max(like, abs(ends[0]), abs(ends[-1]))
        return SimpleNamespace(steps=steps, start=start, ends=ends, like=like, dwarfed=dwarfed)

    def _steps(self, case: Any, leading: int, also: Collection[str]) -> Rows:
        if "cases" not in self.tables:
            return of_case(self.tables["steps"], case)
        ranked = of_case(self.tables["cases"], case).by("value", size=True, falling=True)
        named = [line for place, line in enumerate(ranked) if place < leading or line.feature in also]
        others = Rows(line for line in ranked[leading:] if line.feature not in also)
        if len(others) < 2:
            return ranked
        rest = SimpleNamespace(feature=None, band=None, features=len(others), value=others.total("value"))
        return Rows([*named, rest])

    def largest_step(self, case: Any) -> Any:
        return self.waterfall(case).steps.having("feature").by("value", size=True, falling=True).one()
