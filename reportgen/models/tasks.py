"""Working out the task from what the model says, what it answers and what the target holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from reportgen.data.columns.levels import Levels
from reportgen.data.files.limits import MAX_CLASSES, check_limit
from reportgen.errors import InputError, suggest
from reportgen.models.predictor import Predictor
from reportgen.models.spec import ModelSpec
from reportgen.results.task import Label, Task

_ROUNDING = 1e-3
PAST_TIES = 1e-12
_SAFER = "For points where higher is safer, set model.higher_is to safer."
_BACKWARDS = -4
"""Standard errors below chance from which predictions are taken to be for another class."""
_CLEARLY_RARER = 0.2
_BINARY_SETTINGS = "positive_class", "favourable_class", "flag_share", "negatives_kept", "threshold", "scaling"


@dataclass(frozen=True)
class Answers:
    """Predictions for some test rows, with what the model says about them."""

    values: np.ndarray
    """(rows, columns)"""
    rows: pd.Index
    headings: list[Any]
    unit: str | None = None
    classes: tuple[Label, ...] | None = None
    tuned: tuple[float, Label | None] | None = None

    @classmethod
    def of(cls, answer: Any, rows: pd.Index, predictor: Predictor | None) -> Self:
        values = pd.DataFrame(np.asarray(answer).reshape(len(rows), -1)).infer_objects().to_numpy()
        told = (predictor.unit, predictor.classes, predictor.tuned) if predictor else ()
        return cls(values, rows, list(getattr(answer, "columns", [])), *told)

    @property
    def columns(self) -> int:
        return self.values.shape[1]

    @property
    def are_text(self) -> bool:
        return self.values.dtype.kind in "OU"

    def are_class_labels(self, labels: Sequence[Any]) -> bool:
        """Whether each answer is a class, with no measure of confidence."""
        if self.unit is not None or self.values.shape[1] > 1 or not labels:
            return self.unit == "label"
        if self.values.dtype.kind in "OU":
            return True
        known = Levels(labels)
        whole = self.values.dtype.kind != "f" or 2 < len(labels) <= MAX_CLASSES
        return whole and all(known.candidates(value) for value in pd.unique(self.values.ravel()).tolist())

    def are_probabilities(self) -> bool:
        values = self.values
        columns = self.values.shape[1]
        within = bool(np.all((values >= -1e-6) & (values <= 1 + 1e-6)))
        return within and (columns == 1 or np.allclose(values.sum(axis=1), 1, atol=min(_ROUNDING * 5 * columns, 0.05)))


def find_task(answers: Answers, target: str, labels: Sequence[Any], spec: ModelSpec) -> Task:
    """The task that the answers and settings imply. `labels` are the target's distinct values."""
    if spec.scaling and spec.higher_is is None and may_be_points(answers):
        spec = spec.model_copy(update={"higher_is": "safer"})
    if spec.higher_is == "safer":
        return _points_task(answers, target, labels, spec)
    if _is_regression(answers, labels, spec):
        _refuse(spec, (*_BINARY_SETTINGS, "classes"), "a regression")
        problem = "a regression needs one number for each row, but the model gives"
        if answers.are_text:
            raise InputError(f"{problem} text.", key="model")
        if answers.columns > 1:
            remedy = "If it has several targets, choose one in model.output."
            raise InputError(f"{problem} {answers.columns:,} numbers. {remedy}", key="model")
        return Task(kind="regression", target=target, unit="target")
    classes = _classes(answers, labels, spec)
    check_limit(len(classes), MAX_CLASSES, "classes", key="model")
    kind: Literal["binary", "multiclass"] = "binary" if len(classes) == 2 else "multiclass"
    if spec.task not in (None, kind):
        raise InputError(f"the model has {len(classes):,} classes, so its task is not {spec.task}.", key="model.task")
    named = answers.are_class_labels(classes)
    columns = answers.columns
    fits_the_classes = columns == len(classes) or (kind == "binary" and columns == 1)
    if not named and (answers.are_text or not fits_the_classes):
        raise InputError(f"{len(classes):,} classes need a number each, but the model gives {columns:,}.", key="model")
    scores = named or answers.unit == "score" or not answers.are_probabilities()
    unit: Literal["score", "probability"] = "score" if scores else "probability"
    if kind == "multiclass":
        _refuse(spec, _BINARY_SETTINGS, f"a model with {len(classes):,} classes")
        return Task(kind=kind, target=target, unit=unit, classes=classes)
    if scores and not named and columns == 2 and not np.allclose(answers.values.sum(axis=1), 0, atol=_ROUNDING):
        problem = "the model gives two numbers that are not probabilities, so neither decides the class alone."
        raise InputError(f"{problem} Return their softmax, or the second minus the first.", key="model")
    if scores and not named and answers.unit != "score" and spec.threshold is None and answers.values.min() >= 0:
        problem = f"the predictions run up to {answers.values.max():g}, so they are scores and not probabilities."
        raise InputError(f"{problem} Give the score from which a row is positive. {_SAFER}", key="model.threshold")
    positive = 1 if spec.positive_class is None else _place(spec.positive_class, classes)
    threshold = _threshold(answers, spec, unit, positive)
    if spec.favourable_class is None:
        favourable = None
    else:
        favourable = _place(spec.favourable_class, classes, "favourable_class")
    return Task(
        kind=kind,
        target=target,
        unit=unit,
        classes=classes,
        positive=positive,
        threshold=threshold,
        favourable=favourable,
        scaling=spec.scaling,
        default_threshold=spec.threshold is None and not named and threshold == (0 if scores else 0.5),
    )


def may_be_points(answers: Answers) -> bool:
    return answers.unit in (None, "target") and answers.values.dtype.kind in "iuf" and not answers.are_probabilities()


def _points_task(answers: Answers, target: str, labels: Sequence[Any], spec: ModelSpec) -> Task:
    """The task of a score that falls as the positive class gets likelier."""
    is_one_number = answers.columns == 1 and not answers.are_text
    is_binary = len(labels) <= 2 and spec.task in (None, "binary")
    if answers.unit not in (None, "target") or not is_one_number or not is_binary:
        problem = "this is for a function or column that gives points, and a target with two classes."
        raise InputError(
            f"{problem} A classifier's own answers are read the right way round without it.", key="model.higher_is"
        )
    if spec.threshold is None:
        raise InputError("give the cut-off: the fewest points with which a row counts as safe.", key="model.threshold")
    as_scores = spec.model_copy(update={"higher_is": "riskier"})
    task = find_task(replace(answers, unit="score"), target, labels, as_scores)
    favourable = 1 - task.positive if task.favourable is None else task.favourable
    return task.model_copy(update={"higher_is": "safer", "favourable": favourable})


def check_direction(answers: Answers, y: np.ndarray, task: Task) -> None:
    """Refuse a guessed order of classes under which the predictions rank rows clearly backwards."""
    if answers.are_class_labels(task.classes):
        return
    if task.kind == "multiclass":
        places = list(range(len(task.classes)))
    elif task.higher_is == "safer":
        places = [task.positive]
    else:
        places = [1]
    for place in places:
        ranks = pd.Series(answers.values[:, min(place, answers.columns - 1)]).rank().to_numpy()
        inside = y == place
        # Wilcoxon's rank-sum statistic, in standard errors.
        spread = np.sqrt(ranks.var() * inside.sum() * (~inside).sum() / max(len(y) - 1, 1))
        if spread and task.sign * (ranks[inside] - ranks.mean()).sum() / spread < _BACKWARDS:
            raise _backwards(task, task.classes[place])


def _backwards(task: Task, label: Label) -> InputError:
    if task.higher_is == "safer":
        problem = f"rows of {label!r} get more points than others, although more is to be safer."
        return InputError(f"{problem} Name the risky class, or remove model.higher_is.", key="model.positive_class")
    problem = (
        f"the predictions taken to be for {label!r} are lower on that class's own rows, so they seem to be for "
        "another. List the labels in the model's order; a single column speaks of the second."
    )
    if task.unit == "score" and task.kind == "binary":
        problem += f" {_SAFER}"
    return InputError(problem, key="model.classes")


def anomaly_classes(task: Task, y: np.ndarray, spec: ModelSpec) -> list[Label]:
    """The ordinary class and then the unusual one, for a detector that knows neither.

    The unusual one is the clearly rarer; else the positive class; else -1, as scikit-learn has it, or the second.
    """
    share = np.mean(y == 1)
    if abs(share - 0.5) > _CLEARLY_RARER:
        unusual = 1 if share < 0.5 else 0
    elif spec.positive_class is not None:
        unusual = task.positive
    else:
        unusual = 0 if task.classes == (-1, 1) else 1
    return [task.classes[1 - unusual], task.classes[unusual]]


def _is_regression(answers: Answers, labels: Sequence[Any], spec: ModelSpec) -> bool:
    if answers.classes or answers.unit in ("probability", "score", "label"):
        return False
    if spec.task:
        return spec.task == "regression"
    if answers.unit == "target":
        return True
    if spec.classes or answers.columns > 1 or len(labels) <= 2:
        return False
    if any(isinstance(label, str | bool) for label in labels):
        # A stray word among numbers is a fault in a regression's target, which is reported with its line.
        return len(labels) > 20 and not answers.are_class_labels(labels)
    if (
        len(labels) <= MAX_CLASSES
        and all(isinstance(label, int) for label in labels)
        and answers.are_class_labels(labels)
    ):
        raise InputError(
            "whole numbers could be classes or amounts. Set it to multiclass or regression.", key="model.task"
        )
    return True


def _refuse(spec: ModelSpec, settings: Sequence[str], what: str) -> None:
    for setting in settings:
        value = getattr(spec, setting)
        # The usual threshold, spelt out, asks for nothing.
        is_usual = setting == "threshold" and value == 0.5
        if value is not None and not is_usual:
            raise InputError(f"this does not apply to {what}; remove it.", key=f"model.{setting}")


def _classes(answers: Answers, labels: Sequence[Any], spec: ModelSpec) -> tuple[Label, ...]:
    """The classes in the order of the model's answers: as set, as the model lists them, or as the target implies."""
    own = answers.classes
    if spec.classes:
        if len(set(spec.classes)) != len(spec.classes) or len(spec.classes) != max(len(own or spec.classes), 2):
            raise InputError("list each of the model's classes once.", key="model.classes")
        if own and set(own) == set(spec.classes) and list(own) != spec.classes:
            raise InputError(f"the model's own order is {list(own)!r:.200}; remove this.", key="model.classes")
        return tuple(spec.classes)
    if own:
        if len(own) < 2:
            raise InputError("the model was fitted on a single class, so it has nothing to decide.", key="model")
        return own
    columns = answers.columns
    count = max(columns, 2)
    if named := answers.are_class_labels(labels):
        known = Levels(labels)
        labels = [
            *labels,
            *(answer for answer in pd.unique(answers.values.ravel()).tolist() if not known.candidates(answer)),
        ]
        count = max(len(labels), 2)
    if columns > 1 and (headed := _headed_classes(answers.headings, labels)):
        return headed
    if all(isinstance(label, bool) for label in labels) and count == 2:
        classes: list[Any] = [False, True]
    elif set(labels) <= set(range(count)):
        classes = list(range(count))
    else:
        classes = sorted(labels, key=lambda label: (isinstance(label, str), label))
    if len(classes) != count:
        raise InputError(
            f"the predictions are for {count:,} classes, but the target holds {len(labels):,} ({classes[:5]!r:.100}). "
            "List the labels in the model's order; a regression needs one number for each row and model.task.",
            key="model.classes",
        )
    fitted_on_codes = answers.unit is not None and classes == [0, 1]
    if columns == 1 and count == 2 and spec.positive_class is not None and not (fitted_on_codes or named):
        # Nothing else says which class the lone column speaks of.
        classes.append(classes.pop(_place(spec.positive_class, classes)))
    return tuple(classes)


def _headed_classes(headings: Sequence[Any], labels: Sequence[Any]) -> tuple[Label, ...] | None:
    """The classes that columns such as "bad" or "p_bad" are named after."""
    for names in (headings, [re.sub(r"^\W*[^\W_]+[\W_]", "", str(heading)) for heading in headings]):
        places = [Levels(names).candidates(label) for label in labels]
        spelled = {found[0]: label for found, label in zip(places, labels, strict=True) if len(found) == 1}
        if len(spelled) == len(labels):
            return tuple(spelled.get(place, name) for place, name in enumerate(names))
    return None


def _place(label: Label, classes: Sequence[Label], setting: str = "positive_class") -> int:
    found = Levels(classes).candidates(label)
    if len(found) != 1:
        raise InputError(f"the model has no class {label!r}; {suggest(label, classes)}", key=f"model.{setting}")
    return found[0]


def _threshold(answers: Answers, spec: ModelSpec, unit: str, positive: int) -> float:
    """The threshold that was set, or else the model's own, turned round if it was tuned for the other class."""
    if spec.threshold is not None:
        if unit == "probability" and not 0 <= spec.threshold <= 1:
            raise InputError(f"{spec.threshold:g} is not a probability; give one from 0 to 1.", key="model.threshold")
        return spec.threshold
    even_odds = 0.5 if unit == "probability" else 0.0
    threshold, label = answers.tuned or (even_odds, None)
    tuned_for = 1 if label is None else (answers.classes or ()).index(label)
    if tuned_for == positive or threshold == even_odds:
        return threshold
    # A row at the threshold belongs to the class that it was tuned for.
    return 2 * even_odds - threshold + PAST_TIES
