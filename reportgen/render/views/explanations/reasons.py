"""The cases whose reasons are listed, and the notes that those need."""

from typing import Any

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        cases = self.overview.done("cases")
        self.cases = cases.tables["list"] if cases else []
        self.numbered = list(enumerate(self.cases, 1))
        tables = [self.tables[name] for name in ("principal", "against_approved") if name in self.tables]
        self.any_tied = any(map(self.is_tied, (line for table in tables for line in table)))
        self.any_refused = "against_approved" in self.tables and any(map(self.is_refused, self.cases))
        self.any_sized = "flips" in self.tables and any(map(self.is_sized, self.tables["flips"]))

    def is_refused(self, case: Any) -> bool:
        return case.decided != self.task.classes[self.task.favourable]

    @staticmethod
    def is_tied(line: Any) -> bool:
        return getattr(line, "tied", False)

    @staticmethod
    def is_sized(line: Any) -> bool:
        """Whether a change comes with a range for its size."""
        return getattr(line, "change_to", None) is not None
