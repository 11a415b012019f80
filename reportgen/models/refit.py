"""Fitting a user's model again on other rows. The model itself is never changed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import Call
from reportgen.models.cloning import Training
from reportgen.models.libraries import adapter_for
from reportgen.models.model import Model
from reportgen.models.predictor import Question, adapt
from reportgen.models.wrappers import final_estimator, is_a


def is_survival_model(model: Model) -> bool:
    final = final_estimator(model.estimator)
    return adapter_for(final).other_task(final) == "survival model"


def obstacle(model: Model) -> str | None:
    """Why a copy of the model cannot be fitted as the model was; None if nothing shows that yet."""
    estimator = model.estimator
    final = final_estimator(model.estimator)
    if not hasattr(estimator, "fit"):
        return "it is no estimator with a fit method"
    if own := adapter_for(final).refit_obstacle(final):
        return own
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if any(is_a(part, "FrozenEstimator") or _is_prefit(part) for part in (estimator, *parameters.values())):
        return "it holds a part that was fitted beforehand, which would have seen the rows of every fold"
    return None


def _is_prefit(part: Any) -> bool:
    return getattr(part, "prefit", False) is True or (isinstance(part, str) and part == "prefit")


def refitted(
    model: Model, rows: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None, times: np.ndarray | None, seed: int
) -> Model:
    """The same model, fitted on these rows of features. `y` is as in a `Dataset`."""
    assert isinstance(model.call, Call)
    task = model.task
    final = final_estimator(model.estimator)
    if is_survival_model(model):
        y = y == task.positive
    elif task.classes:
        y = np.asarray(getattr(model.estimator, "classes_", task.classes))[y]
    training = Training(model.call.prepare(rows.reset_index(drop=True)), y, weight, times, seed)
    estimator = adapter_for(final).refit(model.estimator, final, training)
    ask = adapt(estimator, Question(horizon=task.horizon), key="model").ask
    return replace(model, estimator=estimator, call=replace(model.call, ask=ask))
