"""What the Markdown documents select from a report."""

from reportgen.render.templating.rows import Rows
from reportgen.render.templating.sections import Section


class Digest:
    def __init__(self, sections: dict[str, Section]) -> None:
        self._sections = sections
        self.skipped = [section for section in sections.values() if section.status == "skipped"]
        # The answer about single cases only introduces figures, which Markdown does not have.
        told = [section for section in sections.values() if section.key != "cases"]
        self.explanations = [section for section in told if section.topic in ("behaviour", "cases")]
        self.evaluations = [section for section in told if section not in self.explanations]

    @property
    def changed_groups(self) -> Rows:
        """The groups whose predictions differ most from the baseline's; none if nothing differs."""
        baseline = self._sections["baseline"]
        groups = baseline.tables["groups"].having("value") if baseline.facts.paired else Rows([])
        if groups.largest("value"):
            return groups.by("value", falling=True)[:5]
        return Rows([])
