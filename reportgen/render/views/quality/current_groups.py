"""Each group's rate of a decision now, beside that at test."""

from types import SimpleNamespace
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.results.marks import host_of

_MOST_LINES = 14


class View(SectionView):
    def select(self) -> None:
        self.metric = "selection_rate" if self.task.favourable is None else "favourable_rate"
        slices = self.overview.done("slices")
        at_test = _by_group(slices.tables["metrics"].where(metric=self.metric)) if slices else {}
        ratios = _by_group(self.tables["ratios"])
        self.lines = [
            SimpleNamespace(**vars(line), at_test=at_test.get(key), against=ratios.get(key))
            for key, line in _by_group(self.tables["metrics"].where(metric=self.metric).having("value")).items()
        ]
        named = [
            (finding.values["column"], finding.values[end]) for finding in self.findings for end in ("group", "other")
        ]
        ranked = sorted(self.lines, key=lambda line: ((line.column, line.group) not in named, -line.rows))
        self.printed = [line for line in self.lines if line in ranked[:_MOST_LINES]]
        columns = [lines.by("value") for lines in Rows(self.lines).where(small=False).grouped("column")]
        self.widest = max(columns, key=_spread, default=Rows([]))
        """The groups of the column in which they differ most, from the lowest rate up."""


def _by_group(lines: Rows) -> dict[tuple[str, str], Any]:
    """The lines by column and group, whether or not small groups have joined it."""
    return {(line.column, host_of(line.group)): line for line in lines}


def _spread(rising: Rows) -> float:
    return float(rising[-1].value - rising[0].value)
