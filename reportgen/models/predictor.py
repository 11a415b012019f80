"""Any model as one way of asking it, with what it tells about its own task."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.describe import describe
from reportgen.models.libraries.boosters import Unit, booster_answers
from reportgen.models.signature import Signature, levels_of
from reportgen.models.steps import read_signature
from reportgen.models.wrappers import has_user_code, is_a, library_of, wrapped
from reportgen.results.subject import ModelInfo
from reportgen.task import Label


@dataclass(frozen=True)
class Predictor:
    estimator: Any
    ask: Callable[[Any], Any]
    """Takes rows in the signature's form."""
    info: ModelInfo
    signature: Signature = field(default_factory=Signature)
    method: str | None = None
    unit: Unit | None = None
    """What it answers with; None where only the answers can tell."""
    classes: tuple[Label, ...] | None = None
    tuned: tuple[float, Label | None] | None = None
    """The model's own threshold, and the class that it is for if not the second."""
    decide: Callable[[Any], Any] | None = None
    """Gives the class that the model itself chooses for each row, where `ask` gives probabilities or scores."""

    @cached_property
    def has_user_code(self) -> bool:
        return has_user_code(self.estimator)


def adapt(model: Any, *, key: str) -> Predictor:
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class; give a fitted instance of it.", key=key)
    if is_a(model, "Booster"):
        ask, unit = booster_answers(model)
        return Predictor(model, ask, describe(model), read_signature(model), unit=unit)
    if (owner := getattr(model, "__self__", None)) is not None and hasattr(owner, "predict"):
        if model.__name__ == "predict_proba":
            return adapt(owner, key=key)
        _check_no_offset(owner, key)
        return Predictor(model, model, describe(owner), read_signature(owner))
    if any(hasattr(model, name) for name in ("predict", "predict_proba", "decision_function")):
        return _estimator(model, key)
    if callable(model):
        return Predictor(model, model, describe(model))
    raise InputError(
        f"a {type(model).__name__} cannot predict. Give a fitted estimator, a booster or a function of a DataFrame.",
        key=key,
    )


def _estimator(model: Any, key: str) -> Predictor:
    _check_fitted(model, key)
    _check_no_offset(model, key)
    info, signature = describe(model), read_signature(model)
    layers = _layers(model)
    known = partial(Predictor, model, info=info, signature=signature)
    classes, decide = getattr(model, "classes_", None), getattr(model, "predict", None)
    if classes is None or not len(classes):
        if hasattr(model, "predict_proba") and not is_a(layers[-1], "CatBoostRegressor"):
            return known(ask=model.predict_proba, method="predict_proba", unit="probability", decide=decide)
        regressor = is_a(layers[-1], "RegressorMixin", "CatBoostRegressor")
        method = "predict" if hasattr(model, "predict") else "decision_function"
        return known(ask=getattr(model, method), method=method, unit="target" if regressor else None)
    if np.ndim(classes[0]):
        raise InputError("the model predicts several targets. Wrap one of them in a function.", key=key)
    known = partial(known, classes=levels_of(classes).levels, tuned=_tuned_threshold(layers))
    on_scores = any(getattr(layer, "response_method", None) == "decision_function" for layer in layers)
    if is_a(model, "CatBoost") and not hasattr(model, "predict_proba"):
        return known(ask=partial(model.predict, prediction_type="Probability"), unit="probability")
    if hasattr(model, "predict_proba") and not on_scores:
        return known(ask=model.predict_proba, method="predict_proba", unit="probability", decide=decide)
    if not hasattr(model, "decision_function"):
        return known(ask=model.predict, unit="label")
    if len(classes) > 2 and getattr(layers[-1], "decision_function_shape", None) == "ovo":
        raise InputError("the model scores pairs of classes. Set its decision_function_shape to 'ovr'.", key=key)
    by_votes = len(classes) > 2 and is_a(layers[-1], "BaseSVC") and not layers[-1].break_ties
    ask = partial(_first_of_tied_votes, model) if by_votes else model.decision_function
    return known(ask=ask, method="decision_function", unit="score", decide=decide)


def _first_of_tied_votes(model: Any, rows: Any) -> np.ndarray:
    """An SVC's scores, which round to its votes, with the class that `predict` takes from a tie raised to the top."""
    scores = model.decision_function(rows)
    chosen = scores.round().argmax(axis=1)
    tied = np.flatnonzero(chosen != scores.argmax(axis=1))
    scores[tied, chosen[tied]] = scores[tied].max(axis=1) + 1e-9
    return scores


def _check_fitted(model: Any, key: str) -> None:
    if is_a(model, "CatBoost"):
        fitted = model.is_fitted()
    elif library_of(model) in ("sklearn", "imblearn", "xgboost", "lightgbm"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
            fitted = True
        except NotFittedError:
            fitted = False
    else:
        return
    if not fitted:
        raise InputError(f"the {type(model).__name__} is not fitted. Call its fit method first.", key=key)


def _check_no_offset(results: Any, key: str) -> None:
    """statsmodels leaves these out of a prediction unless it is given them, and does not keep their columns' names."""
    for term in ("exposure", "offset") if library_of(results) == "statsmodels" else ():
        if getattr(getattr(results, "model", None), term, None) is not None:
            remedy = f"lambda rows: results.predict(rows, {term}=rows[COLUMN])"
            problem = f"the model was fitted with an {term}, and would predict wrongly without it."
            raise InputError(f"{problem} Give a function that passes it on, such as: {remedy}", key=key)


def _layers(model: Any) -> list[Any]:
    """The model and each estimator inside it, down to the final one."""
    inner = model.steps[-1][1] if is_a(model, "Pipeline") else wrapped(model)
    return [model] if inner is None else [model, *_layers(inner)]


def _tuned_threshold(layers: list[Any]) -> tuple[float, Label | None] | None:
    for layer in layers:
        if is_a(layer, "CalibratedClassifierCV"):
            break
        if is_a(layer, "TunedThresholdClassifierCV"):
            return float(layer.best_threshold_), layer._curve_scorer._get_pos_label()
        if is_a(layer, "FixedThresholdClassifier") and layer.threshold != "auto":
            return float(layer.threshold), layer.pos_label
        if is_a(layer, "CatBoostClassifier") and len(layer.classes_) == 2:
            return float(layer.get_probability_threshold()), None
    return None
