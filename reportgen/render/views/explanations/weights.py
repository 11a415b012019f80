"""The columns and the words that are ranked."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        lines = self.tables[self.facts.kind]
        self.first = lines.one()
        self.rankings = [some[: self.facts.top] for is_word in (False, True) if (some := lines.where(is_word=is_word))]
