"""The thresholds and the band that the answer names."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        self.in_use = self.tables["table"].one(in_use=True)
        self.cheapest = self.tables["table"].one(cheapest=True) if self.facts.priced else None
        self.gini, self.ks = self.tables["metrics"]
