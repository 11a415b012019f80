"""One case's LIME terms."""

from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


class View(SectionView):
    def terms(self, case: Any) -> tuple[Rows, Any, list[Any]]:
        """Its terms, its fit, and those of its terms that may be chance alone."""
        terms = self.tables["weights"].where(row=case.row, output=case.output)
        fit = self.tables["fits"].one(row=case.row, output=case.output)
        return terms, fit, [term for term in terms if abs(term.weight) < 3 * term.std]
