"""scikit-learn's models that are made of others: target transforms, calibration, voting, stacking and bagging."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from reportgen.models.adapter import Ensemble, Member
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import stock_name
from reportgen.models.wrappers import is_a


def read_ensemble(model: Any, method: str) -> Ensemble | None:
    match stock_name(model), method:
        case "TransformedTargetRegressor", "predict":
            return _transformed_target(model)
        case "CalibratedClassifierCV", "predict_proba":
            return _calibrated(model)
        case ("VotingRegressor", "predict") | ("VotingClassifier", "predict_proba"):
            average = partial(np.average, axis=0, weights=votes(model))
            return Ensemble([Member(member, method) for member in model.estimators_], average)
        case "StackingRegressor" | "StackingClassifier", _:
            return _stacked(model, method)
        case "BaggingRegressor" | "BaggingClassifier", _:
            return _bagged(model, method)
    return None


def votes(model: Any) -> list[float] | None:
    """The weights of a voting ensemble's members, less those that were dropped. None for equal weights, or no vote."""
    if not is_a(model, "VotingClassifier", "VotingRegressor") or model.weights is None:
        return None
    return [weight for (_, member), weight in zip(model.estimators, model.weights, strict=True) if member != "drop"]


def _transformed_target(model: Any) -> Ensemble:
    transformer = model.transformer_
    function = getattr(transformer, "func", None)
    name = getattr(function, "__name__", type(transformer).__name__).replace("<lambda>", "func")
    return Ensemble(
        [Member(model.regressor_, "predict")],
        lambda answers: transformer.inverse_transform(answers[0].reshape(-1, 1)),
        name,
    )


class _Echo:
    """Stands in for a classifier, and answers with what it is given."""

    def __init__(self, member: Member) -> None:
        def answer(answers: np.ndarray) -> np.ndarray:
            return answers

        answer.__name__ = member.method
        setattr(self, member.method, answer)
        self.classes_ = member.estimator.classes_
        self.__sklearn_tags__ = member.estimator.__sklearn_tags__


def _calibrated(model: Any) -> Ensemble:
    members = []
    calibrators = list(map(copy, model.calibrated_classifiers_))
    for calibrator in calibrators:
        if hasattr(calibrator.estimator, "decision_function"):
            method = "decision_function"
        else:
            method = "predict_proba"
        members.append(Member(calibrator.estimator, method))
        calibrator.estimator = _Echo(members[-1])

    def combine(answers: list[np.ndarray]) -> np.ndarray:
        pairs = zip(calibrators, answers, strict=True)
        return np.mean([calibrator.predict_proba(answer) for calibrator, answer in pairs], axis=0)

    return Ensemble(members, combine, model.method if len(members) == 1 else "")


def _stacked(model: Any, method: str) -> Ensemble:
    if model.passthrough:
        raise Unsupported("passthrough")
    methods = [name for name in model.stack_method_ if name != "drop"]
    if hasattr(model, "classes_") and "predict" in methods:
        raise Unsupported("stack_method")
    final = getattr(model.final_estimator_, method)
    return Ensemble(
        list(map(Member, model.estimators_, methods)),
        lambda answers: final(model._concatenate_predictions(None, answers)),
    )


def _bagged(model: Any, method: str) -> Ensemble:
    if not hasattr(model.estimator_, method):  # the members vote
        raise Unsupported("estimator")
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    return Ensemble([Member(member, method, columns) for member, columns in pairs], partial(np.average, axis=0))
