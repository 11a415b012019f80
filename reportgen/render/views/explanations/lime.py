"""One case's LIME terms."""

from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        self.is_local = self.facts.get("neighbourhood") == "local"
        self.has_ranges = "least" in self.tables["weights"].names

    def terms(self, case: Any) -> tuple[Rows, Any, list[Any]]:
        """Its terms, its fit, and those of its terms that may be chance alone."""
        terms = self.tables["weights"].where(row=case.row, output=case.output)
        fit = self.tables["fits"].one(row=case.row, output=case.output)
        return terms, fit, [term for term in terms if getattr(term, "by_chance", abs(term.weight) < 3 * term.std)]

    def signs(self, term: Any, noise: list[Any]) -> str:
        """The marks of its footnotes, which stay on the line of its last word."""
        marks = {"*": self.is_local and term.both_ways, "‡": self.is_local and term.needs_others, "†": term in noise}
        return "".join(f"\N{NO-BREAK SPACE}{sign}" for sign, applies in marks.items() if applies)

    def whisker(self, term: Any) -> tuple[float, float]:
        return (term.least, term.most) if self.has_ranges else (term.weight - term.std, term.weight + term.std)

    def limits(self, terms: Rows) -> tuple[float, ...]:
        return *terms.extent("weight", *(["least", "most"] if self.has_ranges else [])), 0

    def unit_of(self, feature: str) -> str | None:
        return info.unit if (info := self.report.features.get(feature)) else None
