"""The metrics, classes and mistakes that are shown."""

from typing import Any

from reportgen.render.templating.fitting import length
from reportgen.render.views.section import SectionView

_KEY_NUMBERS = {
    "binary": ["roc_auc", "accuracy", "recall", "precision"],
    "multiclass": ["accuracy", "balanced_accuracy", "f1", "roc_auc"],
    "regression": ["r2", "rmse", "mae", "bias"],
}


class View(SectionView):
    def select(self) -> None:
        self.metric = {line.metric: line for line in self.tables["metrics"]}
        self.key_numbers = [self.metric[name] for name in _KEY_NUMBERS[self.task.kind]]
        if self.task.kind == "multiclass":
            self.few = len(self.task.classes) <= 8
            self.hardest = self.tables["classes"].by("recall")[:10]
            mistakes = self.tables["confusion"].where(right=False).by("rows", falling=True)[:10]
            self.mistakes = [cell for cell in mistakes if cell.rows]

    def confusion(self) -> list[tuple[Any, Any]]:
        return [(label, self.tables["confusion"].where(actual=label)) for label in self.task.classes]

    def columns(self, names: list[str]) -> int:
        """How many panels stand side by side: one where the confusion matrix needs the page's width."""
        longest = max([10, *map(length, " ".join(names).split())])
        return 1 if self.few and (len(names) + 1) * longest > 52 else 2
