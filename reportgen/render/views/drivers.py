"""The lines of the table of what drives the model, which reads several analyses."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

from reportgen.render.charts.specs import Bar, Marks
from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


class RankingView(SectionView):
    """The view of an analysis that ranks the features. That of `overview.drivers` gives the table."""

    ranking: dict[str, Any]
    """Each feature's line, the most important first."""
    size = "mean"
    """The column that they are ranked by."""

    @property
    def is_first(self) -> bool:
        """Whether its own section has the table."""
        return self.overview.drivers is not None and self.overview.drivers.view is self

    @cached_property
    def highest(self) -> float:
        return Rows(self.ranking.values()).largest(self.size)

    def bar(self, line: Any) -> Bar:
        interval = getattr(line, "low", None), getattr(line, "high", None)
        return Marks().bar(getattr(line, self.size), whisker=interval)

    @cached_property
    def drivers(self) -> Rows:
        """A line for each `feature`, with its line from each of the analyses, or None."""
        rankings = {}
        for key in "permutation_importance", "shap", "weights":
            section = self.overview.done(key)
            rankings[key] = section.view.ranking if section else {}
        return Rows(
            SimpleNamespace(feature=feature, **{key: lines.get(feature) for key, lines in rankings.items()})
            for feature in self.ranking
        )

    def leading(self, count: int) -> Rows:
        """The first `count` drivers. A text feature whose words are known takes the last place if it has no other."""
        weights = self.overview.done("weights")
        texts = [line for line in self.drivers if weights and line.feature in weights.view.words][:1]
        first = list(self.drivers[:count])
        if texts and texts[0] not in first:
            return Rows(first[: count - 1] + texts)
        return Rows(first)
