"""Whether a case's explanations stand side by side."""

from reportgen.render.templating.fitting import length
from reportgen.render.views.section import SectionView

_LONGEST_BESIDE = 36
"""The longest name of a feature that suits half of a page's width."""


class View(SectionView):
    def select(self) -> None:
        names = (info.label or name for name, info in self.report.features.items())
        self.columns = 2 if max(map(length, names), default=0) <= _LONGEST_BESIDE else 1
