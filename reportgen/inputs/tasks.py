"""Working out the task from what the model says, what it answers and what the target holds."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.errors import InputError, suggest
from reportgen.inputs.levels import Levels
from reportgen.inputs.limits import MAX_CLASSES, check_limit
from reportgen.inputs.predictor import Predictor
from reportgen.inputs.specs import ModelSpec
from reportgen.task import Label, Task

_ROUNDING = 1e-3
_PAST_TIES = 1e-12


def are_probabilities(answer: np.ndarray) -> bool:
    within = bool(np.all((answer >= -1e-6) & (answer <= 1 + 1e-6)))
    return within and (answer.shape[1] == 1 or np.allclose(answer.sum(axis=1), 1, atol=_ROUNDING * answer.shape[1]))


def find_task(predictor: Predictor, answer: Any, target: str, labels: Sequence[Any], spec: ModelSpec) -> Task:
    """`labels` are the target's distinct values, and `answer` is the model's for some rows."""
    values = np.asarray(answer).reshape(len(answer), -1)
    if _is_regression(predictor, values, labels, spec):
        for setting in ("positive_class", "threshold", "classes"):
            _refuse(spec, setting, "a regression")
        return Task(kind="regression", target=target, unit="target")
    classes = _classes(predictor, answer, labels, spec)
    check_limit(len(classes), MAX_CLASSES, "classes", key="model")
    kind: Literal["binary", "multiclass"] = "binary" if len(classes) == 2 else "multiclass"
    if spec.task not in (None, kind):
        raise InputError(f"the model has {len(classes):,} classes, so its task is not {spec.task}.", key="model.task")
    scores = predictor.unit == "score" or names_classes(predictor, values) or not are_probabilities(values)
    unit: Literal["score", "probability"] = "score" if scores else "probability"
    if kind == "multiclass":
        for setting in ("positive_class", "threshold"):
            _refuse(spec, setting, f"a model with {len(classes):,} classes")
        return Task(kind=kind, target=target, unit=unit, classes=classes)
    positive = 1 if spec.positive_class is None else _place(spec.positive_class, classes)
    threshold = _threshold(predictor, spec, unit, positive)
    return Task(kind=kind, target=target, unit=unit, classes=classes, positive=positive, threshold=threshold)


def names_classes(predictor: Predictor, values: np.ndarray) -> bool:
    """Whether the answers are labels, with no measure of confidence."""
    return predictor.unit == "label" or (
        predictor.unit is None and values.dtype.kind != "f" and values.size == len(values)
    )


def _is_regression(predictor: Predictor, values: np.ndarray, labels: Sequence[Any], spec: ModelSpec) -> bool:
    if predictor.classes or predictor.unit in ("probability", "score", "label"):
        return False
    if spec.task:
        return spec.task == "regression"
    if predictor.unit == "target":
        return True
    if spec.classes or values.shape[1] > 1 or any(isinstance(label, str | bool) for label in labels):
        return False
    if len(labels) <= 2:
        return False
    if values.dtype.kind != "f" and len(labels) <= MAX_CLASSES and set(values.ravel().tolist()) <= set(labels):
        raise InputError(
            "whole numbers could be classes or amounts. Set it to multiclass or regression.", key="model.task"
        )
    return True


def _refuse(spec: ModelSpec, setting: str, what: str) -> None:
    if getattr(spec, setting) is not None:
        raise InputError(f"this does not apply to {what}; remove it.", key=f"model.{setting}")


def _classes(predictor: Predictor, answer: Any, labels: Sequence[Any], spec: ModelSpec) -> tuple[Label, ...]:
    values = np.asarray(answer).reshape(len(answer), -1)
    count = len(predictor.classes) if predictor.classes else max(values.shape[1], 2)
    if predictor.classes is None and names_classes(predictor, values):
        named = [value for value in pd.unique(values.ravel()).tolist() if not Levels(labels).candidates(value)]
        labels = [*labels, *named]
        count = max(len(spec.classes or labels), 2)
    if spec.classes:
        if len(set(spec.classes)) != count or len(spec.classes) != count:
            raise InputError(f"the model has {count:,} classes; list each of them once.", key="model.classes")
        if (
            predictor.classes
            and set(predictor.classes) == set(spec.classes)
            and list(predictor.classes) != spec.classes
        ):
            raise InputError(f"the model's own order is {list(predictor.classes)}; remove this.", key="model.classes")
        return tuple(spec.classes)
    if predictor.classes:
        if count < 2:
            raise InputError("the model was fitted on a single class, so it has nothing to decide.", key="model")
        return predictor.classes
    if isinstance(answer, pd.DataFrame) and answer.shape[1] > 1:
        headings = Levels(answer.columns.tolist())
        if all(headings.candidates(label) for label in labels):
            spelled = {headings.candidates(label)[0]: label for label in labels}
            return tuple(spelled.get(place, heading) for place, heading in enumerate(headings.levels))
    if all(isinstance(label, bool) for label in labels) and count == 2:
        classes: list[Any] = [False, True]
    elif set(labels) <= set(range(count)):
        classes = list(range(count))
    else:
        classes = sorted(labels, key=lambda label: (isinstance(label, str), label))
    if len(classes) != count:
        raise InputError(
            f"the model's answers are for {count:,} classes, but the target holds {len(labels):,}. "
            "List the labels in the model's order, or set model.task to regression.",
            key="model.classes",
        )
    fitted_on_codes = predictor.unit is not None and classes == [0, 1]
    if values.shape[1] == 1 and count == 2 and spec.positive_class is not None and not fitted_on_codes:
        # Nothing else says which class the lone column speaks of.
        classes.append(classes.pop(_place(spec.positive_class, classes)))
    return tuple(classes)


def _place(label: Label, classes: Sequence[Label]) -> int:
    levels = Levels(classes)
    found = levels.candidates(label)
    if len(found) != 1:
        raise InputError(f"the model has no class {label!r}; {suggest(label, classes)}", key="model.positive_class")
    return found[0]


def _threshold(predictor: Predictor, spec: ModelSpec, unit: str, positive: int) -> float:
    if spec.threshold is not None:
        if unit == "probability" and not 0 <= spec.threshold <= 1:
            raise InputError(f"{spec.threshold:g} is not a probability; give one from 0 to 1.", key="model.threshold")
        return spec.threshold
    even_odds = 0.5 if unit == "probability" else 0.0
    threshold, label = predictor.tuned or (even_odds, None)
    tuned_for = 1 if label is None else (predictor.classes or ()).index(label)
    if tuned_for == positive or threshold == even_odds:
        return threshold
    # A row at the threshold belongs to the class that it was tuned for.
    return 2 * even_odds - threshold + _PAST_TIES
