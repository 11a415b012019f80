"""The segments that are named and listed."""

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


class View(SectionView):
    is_check = True

    def select(self) -> None:
        self.first = self.tables["segments"].one()
        is_weak = self.first and self.first.kind != "hard_spot"
        self.listed = self.tables["segments"][:6] if is_weak else Rows([])
        """Empty, unless the model does worse in one than on other rows with similar predictions."""
        self.has_found = bool(self.listed)
