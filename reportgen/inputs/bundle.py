"""Everything that a run is about, checked and matched up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from reportgen.data.columns.kinds import ColumnKind
from reportgen.data.dataset import Dataset
from reportgen.models.model import Model
from reportgen.results.subject import EvaluationInfo
from reportgen.results.task import Task

T = TypeVar("T")


class Outcomes(NamedTuple):
    """The outcomes of those rows that have one."""

    places: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Baseline:
    """A second model for the same task, and the test rows in the form that it takes."""

    model: Model
    test: Dataset
    kinds: Mapping[str, ColumnKind]
    current: Dataset | None = None
    """The current rows in that form, where some have an outcome and they hold its features."""
    fold_models: Mapping[Any, Model] = field(default_factory=dict)


@dataclass(frozen=True)
class Inputs:
    task: Task
    model: Model | None
    """None where the data brings its own predictions."""
    test: Dataset
    train: Dataset | None = None
    current: Dataset | None = None
    """Recent rows to check for drift; their `y` is None, since some outcomes may be pending."""
    current_outcomes: Outcomes | None = None
    baseline: Baseline | None = None
    kinds: Mapping[str, ColumnKind] = field(default_factory=dict)
    """What each feature is."""
    group_kinds: Mapping[str, ColumnKind] = field(default_factory=dict)
    group_features: Mapping[str, list[str]] = field(default_factory=dict)
    """For each group column, the features that are that column, or a set of dummies that it belongs to."""
    window: str | None = None
    """How much of the current data counts as now."""
    breakdowns: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Further columns to total outcomes by, for "test" and "current"."""
    seen_in_training: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For "id" and "cluster": marks the test rows whose value the training data has too."""
    splitter: Any = None
    """For cross-validation, the number of folds or a scikit-learn splitter; None where the rows name their folds."""
    needs_threshold: bool = False
    """Whether the task's threshold only holds the place of one that is to be set from the predictions."""
    evaluation: EvaluationInfo = field(default_factory=EvaluationInfo)
    fold_models: Mapping[Any, Model] = field(default_factory=dict)
    """By fold, the model that was fitted without it."""
    followed: Dataset | None = None
    """With a horizon, the test rows as they were: with those that were lost before it, and with every event."""
    followed_in_training: Dataset | None = None
    """The same for the training rows."""
    _made: dict[Callable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, make: Callable[["Inputs"], T]) -> T:
        """What `make` gives for these inputs. It is kept, since finding it out may take calls to the model."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    @property
    def has_folds(self) -> bool:
        """Whether the test rows are training rows, to be judged by cross-validation."""
        return self.splitter is not None or self.test.folds is not None

    def with_task(self, **changes: Any) -> "Inputs":
        """The inputs with these changes to the task, in the model and its folds' models too."""
        task = self.task.model_copy(update=changes)
        fold_models = {fold: replace(model, task=task) for fold, model in self.fold_models.items()}
        return replace(self, task=task, model=self.model and replace(self.model, task=task), fold_models=fold_models)

    def with_baseline_task(self, **changes: Any) -> "Inputs":
        """The inputs with these changes to the baseline's task, if there is a baseline."""
        if self.baseline is None:
            return self
        own = self.of_baseline().with_task(**changes)
        assert own.model
        return replace(self, baseline=replace(self.baseline, model=own.model, fold_models=own.fold_models))

    def of_baseline(self) -> "Inputs":
        """The inputs with the baseline as their model, and only the test rows."""
        assert self.baseline
        model = self.baseline.model
        test = self.baseline.test
        kinds = self.baseline.kinds
        fold_models = self.baseline.fold_models
        evaluation = EvaluationInfo(widening=self.evaluation.widening if fold_models else 1)
        return Inputs(model.task, model, test, kinds=kinds, evaluation=evaluation, fold_models=fold_models)

    def noting(self, **facts: Any) -> "Inputs":
        """The inputs with more facts in their `evaluation`."""
        return replace(self, evaluation=self.evaluation.model_copy(update=facts))

    def with_test_rows(self, places: np.ndarray, **changes: Any) -> "Inputs":
        """The inputs with only the test rows at some rising places, and with new values for some of their fields."""

        def part(data: Dataset) -> Dataset:
            kept = data if len(places) == len(data) else data.subset(places)
            facts = {"rows": len(places), "weighted": data.info.weighted or "weight" in changes}
            return replace(kept, info=data.info.model_copy(update=facts), **changes)

        breakdowns = {role: table.take(places) if role == "test" else table for role, table in self.breakdowns.items()}
        return replace(
            self,
            test=part(self.test),
            baseline=self.baseline and replace(self.baseline, test=part(self.baseline.test)),
            breakdowns=breakdowns,
            seen_in_training={role: marks[places] for role, marks in self.seen_in_training.items()},
        )

    def unpacked(self) -> "Inputs":
        """The inputs with each table's features in its `X`, unless they are on disk."""
        train = self.train and self.train.unpacked()
        current = self.current and self.current.unpacked()
        return replace(self, test=self.test.unpacked(), train=train, current=current)
