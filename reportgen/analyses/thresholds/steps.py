"""The thresholds that a reader can move between, with the confusion counts and the gaps between groups at each.

A threshold is a step only where the privacy policy allows a cut. A column's gaps leave out its tiny groups, and
are given at those steps where the policy allows a cut within each of the others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.privacy.pooling import Partition, spaced_cuts
from reportgen.results.marks import SMALL_GROUP
from reportgen.results.rounding import round_range, significant
from reportgen.results.shapes import Column, statistics
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import Dependence, widest_gap
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate, wilson
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Scored, from_the_top
from reportgen.study.partitions import groups_of
from reportgen.study.study import Study

COUNTS = statistics(
    true_positives="Positive rows that are picked.",
    false_negatives="Positive rows that are not.",
    false_positives="Other rows that are picked.",
    true_negatives="Other rows that are not.",
)
GAPS = statistics(
    "column metric",
    threshold="One of the steps.",
    gap="The highest group's value less the lowest's, among groups of 30 rows or more.",
    low="The lower end of its 95% interval, from each group's Wilson interval.",
    high="The upper end.",
    lowest_group=Column("The lowest group.", "name"),
    lowest="Its value; empty where the totals less both groups would describe a tiny one.",
    lowest_rows="Its rows.",
    lowest_basis="Those that the value rests on: for recall, those of the positive class.",
    highest_group=Column("The highest group.", "name"),
    highest="Its value.",
    highest_rows="Its rows.",
    highest_basis="Those that the value rests on.",
)

_FEWEST_STEPS = 25
_MOST_STEPS = 100
_ONE_POINT = 0.01
_SELECTED = (0.002, 0.005, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.9)
_MOST_TRIED = 20
_MOST_GROUPS = 1000


class Steps:
    """The slider's steps. `tried` are the thresholds whose results are saved anyway, the one in use among them."""

    def __init__(self, study: Study, tried: Sequence[float]) -> None:
        self._study = study
        self._ranking = study.scored.ranking()
        assert study.task.threshold is not None
        self._in_use = study.task.threshold
        wanted = self._outwards(tried)[:_MOST_TRIED]
        others = self._outwards(set(self._round()) - set(tried))
        tasks = {value: study.task.model_copy(update={"threshold": value}) for value in [*tried, *others]}
        levels = {threshold: self._ranking.left_out(task) for threshold, task in tasks.items()}
        edges = sorted({0, len(self._ranking.scores), *levels.values()})
        self._size = len(edges) - 1
        self._bands = np.repeat(np.arange(self._size, dtype=np.int16), np.diff(edges))[self._ranking.level]
        """Each row's band between two thresholds, from the lowest score up."""
        self._cuts = {threshold: edges.index(count) for threshold, count in levels.items()}
        """The first band that each threshold picks."""
        kept = self._apart(wanted, [self._in_use])
        self.thresholds = sorted({self._in_use, *kept, *self._apart(others, tried)})

    def _outwards(self, thresholds: Iterable[float]) -> list[float]:
        return sorted(thresholds, key=lambda threshold: (abs(threshold - self._in_use), threshold))

    def _round(self) -> list[float]:
        """Even steps across the scores, and some more where the rows crowd into less than a step."""
        sign = self._study.task.sign
        lowest, highest = sorted(sign * self._ranking.scores[[0, -1]])
        cuts = sign * self._ranking.quantiles(1 - np.array([*_SELECTED, 0.998]))
        span = float(np.ptp(cuts))
        if not span:
            return []
        is_probability = self._study.task.unit == "probability"
        if is_probability and span >= _FEWEST_STEPS * _ONE_POINT:
            start = 0.0
            step = _ONE_POINT
        else:
            start, end = round_range(float(cuts.min()), span / (_FEWEST_STEPS if is_probability else _MOST_STEPS))
            step = significant(end - start, 3)
        even = [significant(round(start + step * place, 14), 12) + 0.0 for place in range(1, _MOST_STEPS + 1)]
        crowded = [significant(float(cut), 2) for cut in cuts if abs(cut) < step]
        return [threshold for threshold in even + crowded if lowest < threshold < highest]

    def _apart(self, wanted: list[float], fixed: Iterable[float], groups: np.ndarray | None = None) -> list[float]:
        """Those thresholds that can be saved beside the `fixed` ones, each in its turn. A group of -1 is left out."""
        cuts = [self._cuts[value] for value in wanted]
        fixed_cuts = [self._cuts[value] for value in fixed]
        bands = self._bands
        people = self._study.people
        if groups is not None and (groups < 0).any():
            is_kept = groups >= 0
            bands = bands[is_kept]
            people = people.take(is_kept)
            groups = groups[is_kept]
        kept = spaced_cuts(bands, cuts, people, fixed=fixed_cuts, groups=groups)
        return [threshold for threshold in wanted if self._cuts[threshold] in kept]

    def table(self, measure: Callable[[Scored], dict]) -> pd.DataFrame:
        """What `measure` gives for the rows as each step decides them, with the counts of rows, unweighted."""
        study = self._study
        rows = np.bincount(2 * self._bands + study.scored.truth(), minlength=2 * self._size).reshape(-1, 2)
        cuts = {threshold: self._cuts[threshold] for threshold in self.thresholds}
        lines = []
        for cut, scored in zip(cuts.values(), study.design.at_thresholds(study.scored, self._bands, cuts), strict=True):
            true_negatives, false_negatives = rows[:cut].sum(axis=0)
            false_positives, true_positives = rows[cut:].sum(axis=0)
            counts = true_positives, false_negatives, false_positives, true_negatives
            lines.append(measure(scored) | dict(zip(COUNTS, counts, strict=True)))
        return pd.DataFrame(lines).assign(in_use=[threshold == self._in_use for threshold in self.thresholds])

    def gaps(self) -> pd.DataFrame:
        columns = {name: groups_of(self._study, name, _MOST_GROUPS) for name in self._study.test.groups}
        return pd.DataFrame([(name, *line) for name in columns for line in self._gaps(columns[name])], columns=[*GAPS])

    def _gaps(self, partition: Partition) -> Iterator[tuple]:
        """A line of `GAPS`, but for its column, for each rate and each threshold that these groups allow."""
        study = self._study
        truth = self._study.scored.truth()
        members = [(code, rows) for code, rows in rows_by_code(partition.codes) if len(rows) >= SMALL_GROUP]
        if len(members) < 2:
            return
        is_kept = np.isin(partition.codes, [code for code, _ in members])
        codes = np.where(is_kept, partition.codes.astype(int), -1)
        thresholds = sorted(self._apart(self._outwards(self.thresholds), [self._in_use], codes))
        bases = {"selection_rate": np.ones_like(truth), "recall": truth, "false_positive_rate": ~truth}
        for metric, base in bases.items():
            counted = base & (study.scored.weight > 0)
            present = [(code, rows) for code, rows in members if counted[rows].any()]
            if len(present) < 2:
                continue
            # The totals less both of two groups would follow the tiny ones person by person.
            hides_ends = study.people.are_protected and len(present) == 2 and counted[~is_kept].any()
            rates = np.array([self._rates(rows[counted[rows]], thresholds) for _, rows in present])
            places = [rows for _, rows in present]
            # Groups that share clusters mostly move together, so to leave that out errs on the wide side.
            freedom = study.design.dependence(ALL_METRICS[metric], study.scored, places).freedom
            sizes = [(len(rows), int(counted[rows].sum())) for _, rows in present]
            for threshold, estimates in zip(thresholds, rates.swapaxes(0, 1), strict=True):
                gap = np.array(widest_gap(estimates, Dependence(freedom=freedom)))
                values = estimates[:, 0]
                ends = values.argsort(kind="stable")[[0, -1]]
                if hides_ends and threshold != self._in_use:
                    gap = gap.round(3)
                    values = np.full(len(values), np.nan)
                line = [metric, threshold, *gap]
                for end in ends:
                    line += [partition.labels[present[end][0]], values[end], *sizes[end]]
                yield tuple(line)

    def _rates(self, rows: np.ndarray, thresholds: list[float]) -> list[Estimate]:
        """The share of some rows that each threshold picks, with Wilson's interval."""
        design = SampleDesign.of(self._study.design.take(rows))
        bands = self._bands[rows]
        picked = from_the_top(np.bincount(bands, design.weight, self._size + 1))
        cuts = np.array([self._cuts[threshold] for threshold in thresholds])
        is_picked = np.arange(self._size) >= cuts[:, None]
        sizes = design.effective_rows_by_cell(bands, is_picked.astype(float))
        return [wilson(picked[cut] / picked[0], size) for cut, size in zip(cuts, sizes, strict=True)]
