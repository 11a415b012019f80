"""The trials that the answer names, and the numbers whose decimals a column shares."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    is_check = True

    def select(self) -> None:
        trials = self.tables["trials"]
        self.noise = trials.one(kind="noise")
        self.blanks = trials.one(kind="blanks")
        self.like = trials.largest("moved")
        self.change_like = max(abs(self.facts.value or 0), trials.largest("change"))
