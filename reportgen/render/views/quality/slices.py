"""The gap that the answer speaks of, and the columns, groups and metrics that are shown."""

from functools import cached_property
from itertools import product
from math import hypot
from types import SimpleNamespace
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.gates import view_of_gate
from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import judged_metrics

_CANDIDATES = 20
_MOST_RATIOS = 10
_ENDS = "group", "other"
_ALSO_SHOWN = {"binary": ["roc_auc"], "multiclass": ["balanced_accuracy", "roc_auc"], "regression": ["bias", "r2"]}


class View(SectionView):
    def select(self) -> None:
        self._gates = self.overview.unmet_gates_on(self.key)
        self._rules = [gate.rule for gate in self._gates if gate.status != "not_evaluable"]
        self._select_gaps()
        if self.leading:
            self._select_groups(self.leading)
        self._select_columns()
        self.metrics = self._metrics()
        moving = self.tables["influence"].column("column") if "influence" in self.tables else []
        self.untold_inputs = [column for column in self.facts.inputs if column not in moving]
        self.ratios = self.tables.get("ratios", Rows([]))
        is_gated = any(view_of_gate(gate).needs_ratios for gate in self.overview.gates_on(self.key))
        self.prints_ratios = bool(is_gated or self.report.reference_groups or "group_ratios" in self.exhibits)
        self.lowest_ratios = self._lowest_ratios()

    def _select_gaps(self) -> None:
        """The gap that leads is a gate's, or else a finding's, or else the surest."""
        facts = self.facts
        gaps = self.tables["gaps"].having("gap")
        # The table gives the rate of favourable decisions as its twin, the selection rate.
        concerns = [(rule["by"], rule["metric"].replace("favourable_rate", "selection_rate")) for rule in self._rules]
        concerns += [(found["column"], found["metric"]) for found in facts.flagged]
        self.has_concerns = bool(concerns)
        self.room_for_gaps = max(2 - len(concerns), 0)
        """How many gaps the answer names, after those of the gates and findings."""
        watched = gaps.where(metric=facts.watched, column=facts.columns)
        pairs = sorted(map(self._surest_pair, watched), key=lambda pair: -pair.sureness)
        self.clear = [pair for pair in pairs if pair.gap.low and (pair.gap.column, pair.gap.metric) not in concerns]
        """For each gap that is beyond chance and that no finding or gate tells of, two groups that show it."""
        self.are_alike = not facts.flagged and not any(gap.low for gap in gaps.where(metric=facts.watched))
        of_concerns = (gaps.one(column=column, metric=metric) for column, metric in concerns)
        first = next(filter(None, of_concerns), None)
        self.leading = self._surest_pair(first) if first else next(iter(self.clear or pairs), None)
        self.widest = self.leading and self.leading.gap

    def _select_groups(self, leading: SimpleNamespace) -> None:
        """A slide has room for five groups: those at the leading gap's ends, and then the largest."""
        gap = leading.gap
        self.compared = self._compared(gap)
        if self._rules:
            ends = [gap.lowest_group, gap.highest_group]
        else:
            ends = [leading.low.group, leading.high.group]
        for found in self.facts.flagged[:1]:
            if found["column"] == gap.column:
                ends += [found[end] for end in _ENDS]
        kept = list(dict.fromkeys(ends + self.compared.by("rows", falling=True).column("group")))
        self.on_slide = self.compared.where(group=kept[:5]).by("value", falling=True)

    def _select_columns(self) -> None:
        """The first three columns get a table, as does any that a finding, a gate or a clear gap is about."""
        named = self.facts.columns[:3]
        named += [found["column"] for found in self.facts.flagged]
        named += [rule["by"] for rule in self._rules]
        named += [pair.gap.column for pair in self.clear[:2]]
        self.columns = list(dict.fromkeys(named))
        self.every_column = list(self._lines)
        self.most = 8 if len(self.columns) == 1 else 5
        others = self.tables["gaps"].where(metric=self.facts.watched[0]).having("gap")
        self.other_gaps = [gap for gap in others if gap.column not in self.columns][:6]

    def _metrics(self) -> list[str]:
        """The watched metrics, then those that suit the task, then two of the owner's."""
        if self.task.family or self.task.quantile:
            usual = judged_metrics(self.task)[:3]
        else:
            usual = _ALSO_SHOWN[self.task.kind]
        own = [metric.name for metric in self.task.own_metrics[:2]]
        return list(dict.fromkeys(self.facts.watched + usual + own))

    def _lowest_ratios(self) -> list[Any]:
        """The lines to print: each column's lowest, and then the lowest of all, in the table's order."""
        ranked = self.ratios.by("ratio")
        lowest = [lines[0] for lines in ranked.grouped("column")]
        printed = [*lowest, *(line for line in ranked if line not in lowest)][:_MOST_RATIOS]
        return [line for line in self.ratios if line in printed]

    def _compared(self, gap: Any) -> Rows:
        return self._lines[gap.column].where(metric=gap.metric).having("value")

    @cached_property
    def _lines(self) -> dict[str, Rows]:
        return self.tables["metrics"].split("column")

    def _surest_pair(self, gap: Any) -> SimpleNamespace:
        """The `low` and the `high` group whose difference is largest beside their intervals, and that ratio.

        The widest gap of all is often between the smallest groups, and so the least sure.
        """
        lines = self._compared(gap)
        judged = lines.having("low")
        if not gap.low and len(large := judged.where(small=False)) > 1:
            judged = large
        best = SimpleNamespace(
            gap=gap, low=lines.one(group=gap.lowest_group), high=lines.one(group=gap.highest_group), sureness=0.0
        )
        for low, high in product(judged.by("high")[:_CANDIDATES], judged.by("low", falling=True)[:_CANDIDATES]):
            margin = hypot(low.high - low.value, high.value - high.low)
            sureness = (high.value - low.value) / max(margin, 1e-12)
            if sureness > best.sureness:
                best = SimpleNamespace(gap=gap, low=low, high=high, sureness=sureness)
        return best

    def is_told(self, proxy: Any) -> bool:
        """Whether a finding names a proxy."""
        told = [
            (finding.values["feature"], finding.values["column"])
            for finding in self.findings
            if finding.code == "proxy"
        ]
        return (proxy.feature, proxy.column) in told

    def other_proxies(self, found: Any) -> list[str]:
        """The features that come next after a finding's own in revealing its column, as many as it counts."""
        lines = self.tables["proxies"].where(column=found.column, clear=True)
        features = [line.feature for line in lines if line.feature != found.feature]
        is_one_column = len(self.tables["proxies"].distinct("column")) == 1
        if is_one_column and features and lines[0].feature == found.feature:
            return features[: found.count - 1]
        return []

    def block(self, column: str, metrics: list[str], most: int) -> SimpleNamespace:
        """One column's `rows`. The `printed` are the largest `most`, the worst three, and any that the text names."""
        lines, gaps = (self.tables[name].where(column=column, metric=metrics) for name in ("metrics", "gaps"))
        groups = lines.where(metric=metrics[0])
        worst_first = self.task.kind == "regression" and not self.task.quantile
        kept = groups.by("rows", falling=True)[:most].column("group")
        kept += groups.where(small=False).by("value", falling=worst_first)[:3].column("group")
        flagged = [found for found in self.facts.flagged if found["column"] == column]
        kept += [found[end] for found in flagged for end in _ENDS]
        told = [metrics[0], *(found["metric"] for found in flagged)]
        for gap in self.tables["gaps"].where(column=column, metric=told):
            kept += [gap.lowest_group, gap.highest_group]
        kept += [end.group for pair in self.clear[:2] if pair.gap.column == column for end in (pair.low, pair.high)]
        for gate in self._gates:
            if gate.rule.get("by") == column:
                kept += [group["group"] for group in view_of_gate(gate).groups]
        cells = {(line.group, line.metric): line for line in lines}
        ordered = groups.by("value", falling=worst_first) if len(groups) > most else groups
        rows = [(group, [cells[group.group, name] for name in metrics]) for group in ordered]
        return SimpleNamespace(
            rows=rows,
            printed=[row for row in rows if len(groups) <= most or row[0].group in kept],
            gaps=[gaps.one(metric=name) for name in metrics],
            like={name: lines.where(metric=name).largest("value") for name in metrics},
        )

    def proxies(self) -> list[tuple[Any, list[Any]]]:
        """For each column, the feature that reveals most about it, and the others that reveal much."""
        columns = self.tables["proxies"].grouped("column")[:4]
        return [
            (lines[0], [proxy for proxy in lines.where(clear=True)[1:] if proxy.roc_auc > 0.7]) for lines in columns
        ]
