"""scikit-learn's named scorers, applied to predictions that are already made."""

import warnings
from collections.abc import Callable

import numpy as np

from reportgen.errors import InputError, suggest
from reportgen.results.task import Task
from reportgen.stats.scored import Scored


def sklearn_scorer(name: str, task: Task) -> Callable[[Scored], float]:
    """A function from predictions to a score, higher being better. A binary task's positive class is its class 1."""
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import get_scorer

    scorer = get_scorer(name)

    def labels(places: np.ndarray) -> np.ndarray:
        if task.kind != "binary":
            return places
        return (places == task.positive).astype(int)

    def predict(scored: Scored) -> np.ndarray:
        if task.kind == "regression":
            return scored.predictions[:, 0]
        return labels(scored.decided)

    def predict_proba(scored: Scored) -> np.ndarray:
        if task.kind == "binary":
            return np.hstack([1 - scored.predictions, scored.predictions])
        return scored.predictions

    def decision_function(scored: Scored) -> np.ndarray:
        return task.sign * scored.predictions.squeeze()

    # A scorer wants an estimator to call, so it gets one that reads its answers off its input.
    mixin = RegressorMixin if task.kind == "regression" else ClassifierMixin
    answers = type("Answers", (mixin, BaseEstimator), {})()
    answers.classes_ = np.arange(len(task.classes))
    answers.predict = predict
    if task.unit == "probability":
        answers.predict_proba = predict_proba
    elif task.unit == "score":
        answers.decision_function = decision_function

    def score(scored: Scored) -> float:
        weights = {"sample_weight": scored.weight} if np.ptp(scored.weight) else {}
        with warnings.catch_warnings(action="ignore"):
            return float(scorer(answers, scored, labels(scored.y), **weights))

    return score


def check_scorer(name: str, task: Task, *, others: list[str]) -> None:
    """Refuse a name that is no scorer, or one for another kind of task. `others` are valid names besides."""
    from sklearn.metrics import get_scorer_names

    if name not in get_scorer_names():
        raise InputError(f"{name!r} is no metric of this model; {suggest(name, [*others, *get_scorer_names()])}")
    if task.kind == "regression":
        y = np.array([0.5, 1.5, 2.5])
        predictions = np.array([[0.7], [1.2], [2.1]])
    else:
        y = np.arange(2 * len(task.classes)) % len(task.classes)
        predictions = np.full((len(y), len(task.outputs)), 1 / len(task.classes))
    try:
        sklearn_scorer(name, task)(Scored(task, y, predictions, np.ones(len(y))))
    except (ValueError, AttributeError) as error:
        problem = f"{name!r} cannot score a {task.kind} model that gives a {task.unit}"
        raise InputError(f"{problem}; {suggest('', others)}") from error
