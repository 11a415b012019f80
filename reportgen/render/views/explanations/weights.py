"""The columns and the words that are ranked."""

from itertools import groupby

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        lines = self.tables[self.facts.kind]
        self.is_scored = self.facts.get("measure") == "score"
        self.has_relativities = "relativity" in lines.names
        self.first = lines.one()
        self.rankings = [some[: self.facts.top] for is_word in (False, True) if (some := lines.where(is_word=is_word))]

    def conditions(self, steps: Rows) -> list[Rows]:
        """A rule's lines, column by column."""
        return [Rows(lines) for _, lines in groupby(steps, lambda step: (step.feature, step.detail))]
