"""The totals that the answer names, and the few groups that the figure has room for."""

from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.results.marks import MISSING, RARE, SMALL_GROUP

_ROOM = 8
_ROOM_FOR_EVERY_FACTOR = 200
_FEWEST_EVENTS = 5
_REACH = 3
"""The largest ratio that the scale stretches for, unless an estimate is further out."""


def _p_value(line: Any) -> float:
    """A line's p-value, or 1 where it has none."""
    return 1 if line.p_value is None else line.p_value


class View(SectionView):
    def select(self) -> None:
        overall = self.tables["overall"]
        groups = self.tables["groups"]
        self.overall = min(overall, key=_p_value)
        self.is_total_found = any(
            finding.code == "miscalibrated"
            and finding.values["band"] is None
            and finding.values["output"] == self.overall.output
            for finding in self.findings
        )
        """Whether a finding has told of that total."""
        if len(overall) <= _ROOM:
            self.totals = self.in_class_order(overall, "output")
        else:
            self.totals = overall.by("p_value")[:_ROOM]
        self.has_ratio = bool(overall.having("ratio"))
        self.off = [line for name in ("groups", "bands", "periods", "grades") for line in self.tables[name] if line.off]
        self.columns = groups.distinct("column")
        self.judged = Rows(line for line in groups if self._is_large_enough(line))
        self.extremes = self._extremes(self.judged)
        self.extremes_may_be_chance = all(_p_value(line) * len(self.judged) > 0.05 for line in self.extremes)
        if "every_factor" in self.exhibits:
            room = _ROOM_FOR_EVERY_FACTOR
        else:
            room = max(_ROOM + 1 - len(self.totals), 5)
        self.groups = self._shown(groups, room)
        self.has_exposure = bool(self.task.exposure) and "exposure" in groups.names
        self.has_baseline = "baseline_ratio" in groups.names and bool(groups.having("baseline_ratio"))
        # Probabilities have their curve in `calibration`, and rates their lift chart in `performance`.
        drawn = self.overview.done("performance")
        is_drawn = self.task.classes or (drawn and "lift" in drawn.tables)
        self.bands = Rows([]) if is_drawn else self.tables["bands"].having("actual_high")
        self.band_limits = self.bands.extent("predicted", "actual_low", "actual_high")
        self.periods = self.tables["periods"].having("high" if self.has_ratio else "actual_high")
        self.even = 1 / max(len([grade for grade in self.tables["grades"] if grade.grade not in (RARE, MISSING)]), 1)
        self.has_doubtful_grade = any(_p_value(line) < 0.05 and not line.off for line in self.tables["grades"])
        self.centre = 1 if self.has_ratio else 0
        ends = [self.ends(line) for line in (*self.totals, *self.groups)]
        self.like = 1 if self.has_ratio else max(abs(end) for line in ends for end in line)
        self.means = Rows([*self.totals, *self.groups]).largest("actual", "predicted")
        self.across = len([lines for lines in (self.bands, self.periods) if len(lines) > 1])
        """How many charts there are."""
        if self.has_ratio:
            self.cap = max([_REACH, *(value for value, _, _ in ends if value)])
        else:
            self.cap = float("inf")

    def beside(self, line: Any) -> tuple[float | None, float | None]:
        """A line's exposure and the baseline's ratio."""
        if hasattr(line, "column"):
            return line.exposure, line.baseline_ratio
        baseline = self.overview.done("baseline") if self.key == "outcomes" else None
        expected = baseline and "impact" in baseline.tables and baseline.tables["impact"][0].old
        first = self.tables["groups"][0]
        return first.exposure / first.share, line.observed / expected if expected else None

    def _is_large_enough(self, line: Any) -> bool:
        has_events = not self.task.classes or max(line.observed, line.expected) >= _FEWEST_EVENTS
        return line.off or (line.rows >= SMALL_GROUP and has_events)

    def _extremes(self, groups: Rows) -> list[Any]:
        """The group whose outcomes are furthest above its predictions, and the one furthest below."""
        centre = 1 if self.has_ratio else 0
        defined = [line for line in groups if self.ends(line)[0] is not None]
        ranked = sorted(defined, key=lambda line: self.ends(line)[0])
        above = [line for line in ranked[-1:] if self.ends(line)[0] > centre]
        below = [line for line in ranked[:1] if self.ends(line)[0] < centre]
        return above + below

    def _shown(self, groups: Rows, room: int) -> list[Any]:
        """The groups that the section names, then those that are off, of named columns, or least likely.

        They stay in the table's order.
        """
        found = [
            (finding.values.get("column"), finding.values.get("group"), finding.values.get("output"))
            for finding in self.findings
        ]

        def urgency(place: int) -> tuple[bool, bool, bool, float]:
            line = groups[place]
            is_named = line in self.extremes or (line.column, line.group, line.output) in found
            return not is_named, not line.off, line.leading, _p_value(line)

        places = sorted(range(len(groups)), key=urgency)
        return [groups[place] for place in sorted(places[:room])]

    def ends(self, line: Any) -> tuple[Any, Any, Any]:
        """The ratio and its interval or, where there is none, actual less predicted and its interval."""
        if self.has_ratio:
            return line.ratio, line.low, line.high
        return line.actual - line.predicted, line.actual_low - line.predicted, line.actual_high - line.predicted

    def whisker(self, line: Any) -> tuple[float, float] | None:
        _, low, high = self.ends(line)
        return None if high is None else (low, min(high, self.cap))
