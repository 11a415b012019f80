"""The gap that the answer speaks of, and the columns, groups and metrics that are shown."""

from types import SimpleNamespace
from typing import Any

from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import judged_metrics

_ENDS = "group", "other"
_ALSO_SHOWN = {"binary": ["roc_auc"], "multiclass": ["balanced_accuracy", "roc_auc"], "regression": ["bias", "r2"]}


class View(SectionView):
    def select(self) -> None:
        facts, gaps = self.facts, self.tables["gaps"]
        self._gates = [gate for gate in self.report.unmet_gates if gate.analysis == "slices"]
        rules = [gate.rule for gate in self._gates if gate.status != "not_evaluable"]
        concerns = [(rule["by"], rule["metric"]) for rule in rules] + [
            (one["column"], one["metric"]) for one in facts.flagged
        ]
        column, metric = concerns[0] if concerns else (facts.columns, facts.watched[0])
        self.widest = (
            gaps.where(metric=metric, column=column).having("gap").by("gap", falling=True).by("low", falling=True).one()
        )
        if self.widest:
            self.compared = self.tables["metrics"].where(column=self.widest.column, metric=metric).having("value")
            ends = outermost = [self.widest.lowest_group, self.widest.highest_group]
            # A gate is judged on every group, so its answer must be too.
            if not rules and len(judged := self._judged()) > 1:
                ends = [judged[0].group, judged[-1].group]
            self.lowest, self.highest = (self.compared.one(group=group) for group in ends)
            self.passes_over = (self.lowest.value, self.highest.value) != self.compared.extent("value")
            is_flagged = any((one["column"], one["metric"]) == (self.widest.column, metric) for one in facts.flagged)
            # The saved interval is that of the gap between the outermost groups.
            self.is_clear = self.widest.low if ends == outermost else is_flagged or self.lowest.high < self.highest.low
            kept = list(dict.fromkeys(ends + self.compared.by("rows", falling=True).column("group")))
            self.on_slide = self.compared.where(group=kept[:5]).by("value", falling=True)
        own = judged_metrics(self.task)[:3] if self.task.family or self.task.quantile else _ALSO_SHOWN[self.task.kind]
        self.metrics = list(dict.fromkeys(facts.watched + own))
        named = facts.columns[:3] + [one["column"] for one in facts.flagged] + [rule["by"] for rule in rules]
        self.columns = list(dict.fromkeys(named))
        self.most = 8 if len(self.columns) == 1 else 5
        others = gaps.where(metric=facts.watched[0]).having("gap")
        self.other_gaps = [gap for gap in others if gap.column not in facts.columns[:3]][:6]

    def _judged(self) -> list[Any]:
        """The compared groups whose number rests on enough rows, from the lowest value up."""
        named = [one[end] for one in self.facts.flagged if one["column"] == self.widest.column for end in _ENDS]
        return [
            line
            for line in self.compared.having("low").by("value")
            if line.group in named or (getattr(line, "basis", None) or line.rows) >= self.facts.small
        ]

    def block(self, column: str, metrics: list[str], most: int) -> SimpleNamespace:
        """One column's groups: the largest `most`, the worst three, and those that a gap or a gate names."""
        lines, gaps = (self.tables[name].where(column=column, metric=metrics) for name in ("metrics", "gaps"))
        groups, worst_first = lines.where(metric=metrics[0]), self.task.kind == "regression" and not self.task.quantile
        kept = groups.by("rows", falling=True)[:most].column("group")
        kept += groups.where(small=False).by("value", falling=worst_first)[:3].column("group")
        flagged = [one for one in self.facts.flagged if one["column"] == column]
        kept += [one[end] for one in flagged for end in _ENDS]
        for gap in self.tables["gaps"].where(column=column, metric=[metrics[0], *(one["metric"] for one in flagged)]):
            kept += [gap.lowest_group, gap.highest_group]
        for details in (gate.details for gate in self._gates if gate.rule.get("by") == column):
            kept += [one.get("group") for one in (details, details.get("lowest", {}), details.get("highest", {}))]
        shown = groups.where(group=kept).by("value", falling=worst_first) if len(groups) > most else groups
        return SimpleNamespace(
            rows=[(group, [lines.one(group=group.group, metric=name) for name in metrics]) for group in shown],
            gaps=[gaps.one(metric=name) for name in metrics],
            like={name: lines.where(metric=name).largest("value") for name in metrics},
            total=len(groups),
        )

    def proxies(self) -> list[tuple[Any, list[Any]]]:
        """For each column, the feature that reveals most about it, and the others that reveal much."""
        columns = self.tables["proxies"].grouped("column")[:4]
        return [(lines[0], [one for one in lines.where(clear=True)[1:] if one.roc_auc > 0.7]) for lines in columns]
