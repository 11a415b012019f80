"""The base of an analysis's view, and finding a view by the analysis's name."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views import explanations, quality


class SectionView:
    """What a section's template has as `view`. It is made only for an analysis that gave results."""

    is_check = False
    """Whether it looks for a fault, and so takes only a line unless it raises a finding or `has_found` something."""
    has_found = False
    part_of: str | None = None
    """The analysis whose section tells of this one too."""

    def __init__(self, section: Any, context: Any) -> None:
        self.key = section.key
        self.facts = section.facts
        self.tables = section.tables
        self.findings = section.raised
        self.report = context["report"]
        self.task = context["task"]
        self.overview = context["overview"]
        self.document = context["output"].template
        self.exhibits = self.report.purpose.exhibits
        """What the purpose has printed whole."""
        is_probability = self.task.unit == "probability"
        self.unit = "percent" if is_probability else "number"
        """That of an axis of predictions."""
        self.step_unit = "points" if is_probability else "number"
        """That of differences between predictions."""
        self.select()

    def select(self) -> None:
        """Sets the attributes that the template reads."""

    def for_print(self, metrics: Rows, also: Sequence[str] = ()) -> Rows:
        """The lines of the purpose's metrics, with the first, the owner's own, and any that a gate or finding is on."""
        purpose = self.report.purpose
        if not purpose.metrics:
            return metrics
        cited = [concern.about.get("metric") for concern in self.overview.concerns_on(self.key)]
        own = [metric.name for metric in self.task.own_metrics]
        kept = metrics.where(metric=[*purpose.metrics, *purpose.key_numbers, *also, *cited, *own])
        if not kept:
            return metrics
        return Rows(line for line in metrics if line is metrics[0] or line in kept)

    def in_class_order(self, lines: Rows, column: str) -> Rows:
        """The lines in the order in which the classes of a column are shown."""
        return Rows(sorted(lines, key=lambda line: self.task.outputs.index(getattr(line, column))))

    @staticmethod
    def in_pairs(panels: list[Any]) -> list[tuple[Any, int]]:
        """Each panel, and how many stand in its row: an odd one at the end has the page's width."""
        rows = [panels[start : start + 2] for start in range(0, len(panels), 2)]
        return [(panel, len(row)) for row in rows for panel in row]


def view_of(analysis: str) -> type[SectionView]:
    for package in quality, explanations:
        if any(module.name == analysis for module in iter_modules(package.__path__)):
            return import_module(f"{package.__name__}.{analysis}").View
    return SectionView
