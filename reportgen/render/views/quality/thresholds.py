"""The thresholds and the band that the answer names."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        self.in_use = self.tables["table"].one(in_use=True)
        self.cheapest = self.tables["table"].one(cheapest=True) if self.facts.priced else None
        table = self.tables["table"]
        self.benefit = (
            max(table.extent("net_benefit")[1], 0) if "net_benefit" in table.names and not self.facts.priced else 0
        )
        """The highest net benefit, where that is shown."""
        self.gini, self.ks = self.tables["metrics"]
