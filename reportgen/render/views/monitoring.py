"""What the monitoring report selects: the current rows' counts, key numbers and sections."""

from typing import TYPE_CHECKING, Any

from reportgen.render.views.overview import Overview

if TYPE_CHECKING:
    from reportgen.render.templating.sections import Section

_OF_OUTCOMES = "current.outcomes", "current.calibration"


class Monitoring:
    """What rests on the sections is read afresh, since one may turn out not to be drawable."""

    def __init__(self, report: Any, overview: Overview, sections: dict[str, "Section"]) -> None:
        self._overview = overview
        self._sections = sections
        current = report.data.get("current")
        self.rows = current.rows if current else 0
        self.pending = current.pending if current else None
        """The rows with no outcome yet; None where the report does not say."""
        self.known = 0 if self.pending is None else self.rows - self.pending
        self.pending_share = (self.pending or 0) / (self.rows or 1)
        self.stability = self._some("drift")
        self.estimates = self._some("estimated_performance")
        self.outcomes = self._some(*_OF_OUTCOMES)
        self.groups = self._some("current_groups", "current.slices")
        told = self.outcomes + self.groups
        self.performance = [
            section for section in sections.values() if section.data == "current" and section not in told
        ]
        self.window = current and current.window

    def _some(self, *keys: str) -> list["Section"]:
        return [self._sections[key] for key in keys if key in self._sections]

    @property
    def shown(self) -> list["Section"]:
        return self.stability + self.estimates + self.outcomes + self.performance + self.groups

    @property
    def cited(self) -> list["Section"]:
        """The other sections that a finding, a gate or an error points to."""
        return [section for section in self._sections.values() if section not in self.shown and section.is_cited]

    @property
    def in_brief(self) -> list["Section"]:
        """Those that it may give a line to: any of its own, and any that was skipped."""
        own = self.shown + self.cited
        return [section for section in self._sections.values() if section in own or section.status == "skipped"]

    @property
    def measured(self) -> "Section | None":
        return self._overview.done("current.performance")

    @property
    def key_numbers(self) -> list[tuple[Any, ...]]:
        """Each metric's name, its current value and interval, measured or else estimated, and its value at test."""
        if self.measured:
            test = self._overview.done("performance")
            then = {line.metric: line.value for line in test.tables["metrics"]} if test else {}
            lines = self.measured.view.key_numbers
            return [(line.metric, line.value, line.low, line.high, then.get(line.metric)) for line in lines]
        estimated = self._overview.done("estimated_performance")
        lines = estimated.tables["estimates"][:4] if estimated else []
        return [(line.metric, line.estimate, line.low, line.high, line.test) for line in lines]
