"""The columns and the words that are ranked, and each feature's weight."""

import math
from itertools import groupby
from types import SimpleNamespace
from typing import Any

from reportgen.render.charts.specs import Bar, Marks
from reportgen.render.templating.rows import Rows
from reportgen.render.views.drivers import RankingView

_WORDS_EACH_WAY = 3
_USUAL_TERMS = 40
_MOST_TERMS = 600
_LARGEST_LOG = 200
_HIGH_VIF = 10


class View(RankingView):
    size = "share"

    def select(self) -> None:
        self.lines = lines = self.tables[self.facts.kind]
        self.is_scored = self.facts.get("measure") == "score"
        self.has_relativities = "relativity" in lines.names
        self.first = lines.one()
        self.lists = [some for is_word in (False, True) if (some := lines.where(is_word=is_word))]
        """The columns, and the words."""
        self.words = lines.where(is_word=True).split("feature")
        columns = lines.split("feature")
        self.ranking = {
            line.feature: SimpleNamespace(**vars(line), columns=columns.get(line.feature, Rows([])))
            for line in self.tables.get("features", ())
        }
        has_terms = self.facts.kind == "coefficients" and any(line.detail for line in lines)
        has_more = self.words or "rules" in self.tables or "shapes" in self.tables or None in columns
        is_equation = self.has_relativities or (self.facts.kind == "coefficients" and self.task.kind == "multiclass")
        self.equation = self.tables.get("equation", Rows([]))
        self.printed = self.equation[: _MOST_TERMS if "equation" in self.exhibits else _USUAL_TERMS]
        self.has_ratios = self.facts.get("link") in ("log", "log_odds", "log_hazard")
        self.overlapping = [
            feature
            for feature, terms in self.equation.split("feature").items()
            # The terms of one curve overlap with each other, and are not meant to be read alone.
            if feature and terms.largest("vif") > _HIGH_VIF and len(terms.where(form=["slope", "encoded"])) < 2
        ]
        has_own_section = self.equation or has_terms or has_more or is_equation
        if self.ranking and not (has_own_section or self.overview.drivers.key == "weights"):
            self.part_of = self.overview.drivers.key

    @staticmethod
    def ratio(coefficient: float | None) -> float | None:
        """The factor that a coefficient on a log scale stands for; None where that is too large to print."""
        if coefficient is None or abs(coefficient) > _LARGEST_LOG:
            return None
        return math.exp(coefficient)

    def points(self, line: Any) -> float:
        """What a term adds to the score, under the task's scaling."""
        scaling = self.task.scaling
        if self.task.favourable == self.task.positive:
            towards_safety = line.coefficient
        else:
            towards_safety = -line.coefficient
        start = scaling.at_even_odds if line.form == "intercept" else 0
        return start + scaling.pdo * towards_safety / math.log(2)

    @staticmethod
    def direction(line: Any) -> float:
        """Above zero where the feature or category that a coefficient is named after raises the prediction.

        Zero where that is not known: its column does not follow the feature, or formats 1 and 2 do not say.
        """
        if hasattr(line, "trend"):
            return line.weight * line.trend
        return line.weight if line.detail else 0

    def effect_bar(self, line: Any) -> Bar | str:
        """The bar of a coefficient's effect: leftwards if it lowers the prediction, and faint if that is not known."""
        if line.effect is None:
            return ""
        size = abs(line.effect)
        direction = self.direction(line)
        if direction < 0:
            return Marks().bar(-size)
        return Marks().bar(size, "up" if direction > 0 else "faint")

    def strongest_words(self, feature: str) -> SimpleNamespace:
        """A text feature's words that push `up` and `down` most, for the `output` of its strongest."""
        words = self.words[feature]
        if self.facts.kind != "coefficients":
            return SimpleNamespace(leading=words[: 2 * _WORDS_EACH_WAY].column("detail"), up=[], down=[])
        own = words.where(output=words[0].output)
        up = [line.detail for line in own if line.weight > 0][:_WORDS_EACH_WAY]
        down = [line.detail for line in own if line.weight < 0][:_WORDS_EACH_WAY]
        return SimpleNamespace(leading=[], up=up, down=down, output=words[0].output)

    def conditions(self, steps: Rows) -> list[Rows]:
        """A rule's lines, column by column."""
        return [Rows(lines) for _, lines in groupby(steps, lambda step: (step.feature, step.detail))]
