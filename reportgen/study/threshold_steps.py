"""The thresholds that a reader can move between, with the confusion counts and the gaps between groups at each.

Two thresholds differ by the people whose scores lie between them, so subtraction would tell those people's outcomes.
A threshold is therefore saved only where enough people, or none, lie between it and each of its neighbours. A column's
gaps are saved at those where that holds within each of its groups too.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.privacy.people import count_people
from reportgen.results.shapes import Column, fields
from reportgen.rounding import round_range, significant
from reportgen.stats.bins import rows_by_code, weighted_quantiles
from reportgen.stats.comparisons import Dependence, widest_gap
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate, wilson
from reportgen.stats.metrics import ALL_METRICS
from reportgen.study.partitions import Partition, groups_of
from reportgen.study.study import Study

COUNTS = {
    "true_positives": Column("Positive rows that are picked."),
    "false_negatives": Column("Positive rows that are not."),
    "false_positives": Column("Other rows that are picked."),
    "true_negatives": Column("Other rows that are not."),
}
GAPS = fields(
    "column metric",
    threshold="One of the steps.",
    gap="The highest group's value less the lowest's.",
    low="The lower end of its 95% interval, from each group's Wilson interval.",
    high="The upper end.",
    lowest_group="The lowest group.",
    lowest="Its value.",
    lowest_rows="Its rows.",
    lowest_basis="Those that the value rests on: for recall, those of the positive class.",
    highest_group="The highest group.",
    highest="Its value.",
    highest_rows="Its rows.",
    highest_basis="Those that the value rests on.",
)

_EVEN_STEPS = 25
_SELECTED = (0.002, 0.005, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.9)
_MOST_TRIED = 20
_MOST_GROUPS = 1000


class Steps:
    """`tried` are the thresholds whose results are saved anyway, the one in use among them."""

    def __init__(self, study: Study, tried: Sequence[float]) -> None:
        self._study, scored = study, study.scored
        order = self._order = np.argsort(scored.predictions[:, 0], kind="stable")
        self._scores, self._truth, self._weight = scored.predictions[order], scored.truth()[order], scored.weight[order]
        self._people = None if study.policy.people is None else study.policy.people[order]
        assert study.task.threshold is not None
        self._in_use = study.task.threshold
        wanted = self._outwards(tried)[:_MOST_TRIED]
        others = self._outwards(set(self._round()) - set(tried))
        self._cuts = {threshold: self._cut(threshold) for threshold in [*tried, *others]}
        everyone = np.zeros(len(scored), dtype=int)
        kept = self._apart(wanted, everyone, [self._in_use])
        self.thresholds = sorted({self._in_use, *kept, *self._apart(others, everyone, tried)})

    def _outwards(self, thresholds: Iterable[float]) -> list[float]:
        return sorted(thresholds, key=lambda threshold: (abs(threshold - self._in_use), threshold))

    def _cut(self, threshold: float) -> int:
        """How many of the rows, from the lowest score up, are not picked."""
        task = self._study.task.model_copy(update={"threshold": threshold})
        return int((task.decide(self._scores) != task.positive).sum())

    def _round(self) -> list[float]:
        """Even steps across the scores, and some more where the rows crowd into less than a step."""
        scores = self._scores[:, 0]
        cuts = weighted_quantiles(scores, self._weight, 1 - np.array([*_SELECTED, 0.998]))
        if not (width := float(np.ptp(cuts)) / _EVEN_STEPS):
            return []
        start, end = round_range(float(cuts.min()), width)
        step = significant(end - start, 3)
        even = [significant(round(start + step * place, 14), 12) + 0.0 for place in range(1, _EVEN_STEPS + 1)]
        crowded = [significant(float(cut), 2) for cut in cuts if abs(cut) < step]
        return [threshold for threshold in even + crowded if scores[0] < threshold < scores[-1]]

    def _apart(self, wanted: Iterable[float], groups: np.ndarray, saved: Iterable[float]) -> Iterator[float]:
        """Those thresholds that can be saved beside `saved`, each in its turn."""
        cuts, size = sorted({0, len(groups), *(self._cuts[one] for one in saved)}), int(groups.max()) + 1

        def is_safe(start: int, end: int) -> bool:
            band, counted = groups[start:end], self._weight[start:end] > 0
            people = None if self._people is None else self._people[start:end][counted]
            return bool((count_people(band[counted], size, people)[band] >= self._study.policy.fewest).all())

        for threshold in wanted:
            place = bisect_left(cuts, cut := self._cuts[threshold])
            if cuts[place] == cut or (is_safe(cuts[place - 1], cut) and is_safe(cut, cuts[place])):
                insort(cuts, cut)
                yield threshold

    def table(self, measure: Callable[[float], dict]) -> pd.DataFrame:
        """What `measure` gives at each step, with the counts of rows as they are, unweighted."""
        lines = []
        for threshold in self.thresholds:
            left, picked = np.split(self._truth, [self._cuts[threshold]])
            counts = picked.sum(), left.sum(), (~picked).sum(), (~left).sum()
            lines.append(measure(threshold) | dict(zip(COUNTS, counts, strict=True)))
        return pd.DataFrame(lines).assign(in_use=[threshold == self._in_use for threshold in self.thresholds])

    def gaps(self) -> pd.DataFrame:
        columns = {name: groups_of(self._study, name, _MOST_GROUPS) for name in self._study.test.groups}
        return pd.DataFrame([(name, *line) for name in columns for line in self._gaps(columns[name])], columns=[*GAPS])

    def _gaps(self, partition: Partition) -> Iterator[tuple]:
        """A line of `GAPS`, but for its column, for each rate and each threshold that these groups allow."""
        study, groups = self._study, partition.codes[self._order]
        if len(np.unique(groups)) < 2:
            return
        thresholds = sorted(self._apart(self._outwards(self.thresholds), groups, [self._in_use]))
        # How many of the thresholds pick each row.
        passed = np.searchsorted([self._cuts[one] for one in thresholds], np.arange(len(groups)), side="right")
        members = list(rows_by_code(groups))
        bases = {"selection_rate": True, "recall": self._truth, "false_positive_rate": ~self._truth}
        for metric, base in bases.items():
            counted = base & (self._weight > 0)
            present = [(code, rows) for code, rows in members if counted[rows].any()]
            if len(present) < 2:
                continue
            rates = np.array([self._rates(rows[counted[rows]], passed, len(thresholds)) for _, rows in present])
            places = [self._order[rows] for _, rows in present]
            # Groups that share clusters mostly move together, so to leave that out errs on the wide side.
            freedom = study.design.dependence(ALL_METRICS[metric], study.scored, places).freedom
            sizes = [(len(rows), int(counted[rows].sum())) for _, rows in present]
            for threshold, estimates in zip(thresholds, rates.swapaxes(0, 1), strict=True):
                line = [metric, threshold, *widest_gap(estimates, Dependence(freedom=freedom))]
                for end in estimates[:, 0].argsort(kind="stable")[[0, -1]]:
                    line += [partition.labels[present[end][0]], estimates[end, 0], *sizes[end]]
                yield tuple(line)

    def _rates(self, rows: np.ndarray, passed: np.ndarray, steps: int) -> list[Estimate]:
        """The share of some rows that each step picks, with Wilson's interval."""
        design, own = SampleDesign.of(self._study.design.take(self._order[rows])), passed[rows]
        total, *picked = np.cumsum(np.bincount(own, design.weight, steps + 1)[::-1])[::-1]
        size = design.effective_rows()
        return [wilson(one / total, size / design.design_effect(own > step)) for step, one in enumerate(picked)]
