"""The shifts and the periods that are told and drawn."""

from reportgen.render.views.section import SectionView

_OVER_TIME = {
    "binary": ["roc_auc", "selection_rate"],
    "multiclass": ["roc_auc", "accuracy"],
    "regression": ["r2", "bias"],
}


class View(SectionView):
    def select(self) -> None:
        facts, features = self.facts, self.tables["features"]
        self.largest = features.by("psi", falling=True)[:5]
        self.shifts = features[: min(max(facts.moved, 5), 10)] if features else features
        self.weighed = bool(self.shifts.having("importance"))
        self.shows_shifts = bool(features and (facts.moved or facts.after == "current"))
        change = self.tables["change"]
        self.change = change if len(change) == len(change.having("value")) else []
        self.periods = {
            metric: lines
            for metric in _OVER_TIME[self.task.kind]
            if (lines := self.tables["periods"].where(metric=metric).having("low"))
        }
