"""Any model as one way of calling it, with what it tells about its own task."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.data.columns.expected import levels_of
from reportgen.errors import InputError
from reportgen.models.adapter import Objective, PredictMethod
from reportgen.models.describe import describe
from reportgen.models.libraries import adapter_for, has_user_code
from reportgen.models.outputs import OneOutput, estimator_for, output_of
from reportgen.models.signature import Signature
from reportgen.models.steps import read_signature
from reportgen.models.wrappers import changes_nothing, is_a, unwrap
from reportgen.results.subject import ModelInfo
from reportgen.results.task import Label


@dataclass(frozen=True, kw_only=True)
class Predictor(PredictMethod):
    estimator: Any
    info: ModelInfo
    signature: Signature = field(default_factory=Signature)
    has_user_code: bool = True
    objective: Objective = field(default_factory=Objective)
    given_polars: bool = False
    """Whether the user's table is a Polars one. Where that changes the answers, as nulls may, those are the model's."""
    inner: "Predictor | None" = None
    """A classifier inside a wrapper that may answer only with its decisions. Rows must bear that out."""


@dataclass(frozen=True)
class Question:
    """What is asked of a model that could answer several things."""

    output: int | str | None = None
    """Which of its targets."""
    horizon: float | None = None
    """The time by which a survival model is to give the risk."""


def adapt(model: Any, question: Question = Question(), *, key: str) -> Predictor:
    """The predictor for an estimator, one of its methods, a bare booster or a function."""
    if question.output is not None:
        return _for_output(model, question.output, key)
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class; give a fitted instance of it.", key=key)
    instance = model.__self__ if hasattr(getattr(model, "__self__", None), "predict") else model
    if instance is not model and model.__name__ == "predict_proba":
        model = instance
    if refusal := adapter_for(instance).refusal(instance):
        raise InputError(refusal, key=key)
    last = unwrap(instance, changes_nothing).final
    other = adapter_for(last).other_task(last)
    is_survival = other == "survival model"
    if is_survival and question.horizon is None:
        problem = f"the {describe(last).name} is a survival model, and is judged by its risk at one time."
        raise InputError(f"{problem} Set data.time and data.horizon.", key=key)
    own = None
    if is_survival:
        own = _own_method(model, question.horizon)
    elif not other:
        own = _own_method(model, None)
    if other and not own:
        raise InputError(
            f"the {describe(last).name} is a {other}, and only classifiers and regressions can be judged. If its "
            "answers do predict a class or an amount for each row, give a function that returns them.",
            key=key,
        )
    method = own or _conventional_method(model, key)
    is_function = not own and method.ask is instance
    return Predictor(
        **vars(method),
        estimator=model,
        info=describe(instance).model_copy(update={"detects_anomalies": method.detects_anomalies}),
        signature=Signature() if is_function else read_signature(instance),
        has_user_code=has_user_code(model),
        objective=_objective(instance),
    )


def _for_output(model: Any, output: int | str, key: str) -> Predictor:
    """The predictor for one of a model's several targets."""
    single = estimator_for(model, output) if isinstance(output, int) else None
    if single is not None:
        return adapt(single, key=key)
    classes = getattr(model, "classes_", None)
    if isinstance(classes, list) and np.ndim(classes[0]):
        # Asking for a place that it lacks, or for a name, raises here as it would for its answers.
        (own,) = output_of([labels[None] for labels in classes], output)
        ask = OneOutput(model.predict_proba, output)
        whole = adapt(ask, key=key)
        whole = replace(whole, unit="probability", classes=levels_of(own).levels, signature=read_signature(model))
    else:
        whole = adapt(model, key=key)
        ask = OneOutput(whole.ask, output)
    # As a mere function, it is not taken apart as if it had one target.
    return replace(whole, ask=ask, estimator=ask, method=None, decide=None, info=describe(model))


def _own_method(model: Any, horizon: float | None) -> PredictMethod | None:
    """How its library says to call the model's last step, behind the steps that come before."""
    parts = unwrap(model, changes_nothing)
    adapter = adapter_for(parts.final)
    if horizon is None:
        method = adapter.predict_method(parts.final)
    else:
        method = adapter.risk_method(parts.final, horizon)
    if method and parts.transformers:
        return method.after(parts.transformers)
    return method


def _conventional_method(model: Any, key: str) -> PredictMethod:
    """The most telling of scikit-learn's methods that the model has, or the model itself if it is a function."""
    if not any(hasattr(model, name) for name in ("predict", "predict_proba", "decision_function")):
        if callable(model):
            return PredictMethod(model)
        remedy = "Give a fitted estimator, a booster or a function of a DataFrame."
        raise InputError(f"a {type(model).__name__} cannot predict. {remedy}", key=key)
    layers = unwrap(model).layers
    final = layers[-1]
    classes = getattr(model, "classes_", None)
    decide = getattr(model, "predict", None)
    if classes is None or not len(classes):
        is_regressor = adapter_for(final).is_regressor(final)
        if hasattr(model, "predict_proba") and not is_regressor:
            return PredictMethod(model.predict_proba, "probability", "predict_proba", decide=decide)
        method = "predict" if decide else "decision_function"
        return PredictMethod(getattr(model, method), "target" if is_regressor else None, method)
    if np.ndim(classes[0]):
        raise InputError("the model predicts several targets. Choose one in model.output.", key=key)
    classifier = partial(PredictMethod, classes=levels_of(classes).levels, tuned=_tuned_threshold(layers))
    on_scores = any(getattr(layer, "response_method", None) == "decision_function" for layer in layers)
    if hasattr(model, "predict_proba") and not on_scores:
        return classifier(model.predict_proba, "probability", "predict_proba", decide=decide)
    if not hasattr(model, "decision_function"):
        return classifier(model.predict, "label")
    if len(classes) > 2 and getattr(final, "decision_function_shape", None) == "ovo":
        raise InputError("the model scores pairs of classes. Set its decision_function_shape to 'ovr'.", key=key)
    by_votes = len(classes) > 2 and is_a(final, "BaseSVC") and not final.break_ties
    ask = partial(_first_of_tied_votes, model) if by_votes else model.decision_function
    return classifier(ask, "score", "decision_function", decide=decide)


def _first_of_tied_votes(model: Any, rows: Any) -> np.ndarray:
    """An SVC's scores, which round to its votes, with the class that `predict` takes from a tie raised to the top."""
    scores = model.decision_function(rows)
    chosen = scores.round().argmax(axis=1)
    tied = np.flatnonzero(chosen != scores.argmax(axis=1))
    scores[tied, chosen[tied]] = scores[tied].max(axis=1) + 1e-9
    return scores


def _objective(model: Any) -> Objective:
    """The final estimator's objective. A quantile survives a transformation of the target, but a family does not."""
    layers = unwrap(model).layers
    objective = adapter_for(layers[-1]).objective(layers[-1])
    is_transformed = any(is_a(layer, "TransformedTargetRegressor") for layer in layers)
    if not is_transformed:
        return objective
    return replace(objective, power=None)


def _tuned_threshold(layers: list[Any]) -> tuple[float, Label | None] | None:
    """The outermost threshold that a layer keeps, and its class. One inside a calibration is on another scale."""
    for layer in layers:
        if is_a(layer, "CalibratedClassifierCV"):
            break
        if tuned := adapter_for(layer).threshold(layer):
            return tuned
    return None
