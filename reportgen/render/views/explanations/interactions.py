"""The pairs that are named and drawn."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        self.notable = self.tables["pairs"].where(notable=True)[:4]
        self.first = self.notable.one()
