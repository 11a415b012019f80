"""The metrics, classes and mistakes that are shown."""

from typing import Any

from reportgen.render.templating.fitting import length
from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView
from reportgen.stats.yardstick import judged_metrics

_LOPSIDED = 0.8
"""The commonest class's share from which accuracy says little."""


class View(SectionView):
    def select(self) -> None:
        self.metric = {line.metric: line for line in self.tables["metrics"]}
        self.judged = self.tables["metrics"].where(metric=judged_metrics(self.task))
        self.printed = self.for_print(self.judged, also=["recall", "coverage"])
        self.is_rare = "accuracy" in self.metric and self.metric["accuracy"].no_skill > _LOPSIDED
        self.is_cross_validated = bool(self.report.evaluation.folds) and self.key == "performance"
        self.key_numbers = [self.metric[name] for name in self._key_metrics() if name in self.metric][:4]
        self.classes = list(self.task.classes)
        if self.task.kind == "binary" and self.task.positive:
            self.classes.reverse()
        if self.task.kind == "multiclass":
            self.few = len(self.task.classes) <= 8
            self.hardest = self.tables["classes"].by("recall")[:10]
            self.by_class = self.in_class_order(self.tables["classes"], "label")
            mistakes = self.tables["confusion"].where(right=False).by("rows", falling=True)
            self.mistakes = [cell for cell in mistakes if cell.rows]

    def _key_metrics(self) -> list[str]:
        """In order of preference, since a model or an earlier report may lack some."""
        task = self.task
        level = "observed_over_expected"
        if task.exposure and not (task.family or task.quantile):
            return ["r2", "rmse", "gini", level]
        if task.kind == "regression":
            return self.judged.column("metric")
        if task.kind == "multiclass":
            if self.is_rare:
                first = ["balanced_accuracy", "precision"]
            else:
                first = ["accuracy", "balanced_accuracy"]
            return [*first, "f1", "roc_auc"]
        if task.default_threshold and self.report.evaluation.matched_share is not None:
            return ["roc_auc", "average_precision"]
        if not self.is_rare and not (task.horizon and task.default_threshold):
            return ["roc_auc", "accuracy", "recall", "precision"]
        if task.default_threshold:
            return ["roc_auc", "average_precision", level, "brier", "recall", "precision"]
        return ["roc_auc", level if level in self.metric else "average_precision", "recall", "precision"]

    def confusion(self) -> list[tuple[Any, Any]]:
        """Each actual class with its cells, both in the order of `classes`."""
        cells = {(cell.actual, cell.predicted): cell for cell in self.tables["confusion"]}
        return [(actual, Rows(cells[actual, chosen] for chosen in self.classes)) for actual in self.classes]

    def codes_of(self, metric: str) -> list[str]:
        """The findings that a metric's line shows, though they do not name it."""
        if metric == "recall" and self.task.kind == "binary":
            return ["low_recall", "no_threshold"]
        return ["miscalibrated"] if metric == "coverage" else []

    def columns(self, names: list[str]) -> int:
        """How many panels stand side by side: one where the confusion matrix needs the page's width."""
        longest = max([10, *map(length, " ".join(names).split())])
        return 1 if self.few and (len(names) + 1) * longest > 52 else 2
