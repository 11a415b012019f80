"""The cases whose reasons are listed."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        cases = self.overview.done("cases")
        self.cases = cases.tables["list"] if cases else []
