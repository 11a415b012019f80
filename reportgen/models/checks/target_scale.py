"""Refusing a regression whose predictions are on another scale than its target."""

import re

import numpy as np

from reportgen.errors import InputError
from reportgen.models.tasks import Answers
from reportgen.task import Task

_FEWEST_ROWS = 20
_LOGARITHMS = {"log1p": "np.expm1({})", "log": "np.exp({})", "log10": "10 ** {}"}


def check_log_target(answers: Answers, y: np.ndarray, task: Task, *, is_estimator: bool) -> None:
    """Refuse predictions that are plainly those of a logarithm of the target, as after a hand-made `np.log1p(y)`.

    They must be far too low for the target, and both level with its logarithm and closer to that.
    A function could be any rule, so its predictions must be lower still.
    """
    predicted = answers.values[:, 0].astype(float)
    if y.min() < 0 or len(y) < _FEWEST_ROWS or y.mean() < (1.5 if is_estimator else 3) * abs(predicted.mean()):
        return
    fits = {}
    for forward, back in _LOGARITHMS.items():
        with np.errstate(divide="ignore"):
            logs = getattr(np, forward)(y)
        if not np.isfinite(logs).all() or not 0 < predicted.std() < 2 * logs.std():
            continue
        misses = logs - predicted
        is_level = abs(misses.mean()) < 0.15 * logs.std() + 3 * misses.std() / np.sqrt(len(y))
        # A model that is merely too low follows the target in proportion, and its logarithm with a lesser slope.
        slope = np.cov(logs, predicted)[0, 1] / predicted.var(ddof=1)
        if is_level and (y.mean() > 10 * abs(predicted.mean()) or 0.75 < slope < 1.5):
            fits[forward, back] = abs(misses.mean())
    if fits:
        # For large amounts the data cannot tell log from log1p, which is the commoner.
        forward, back = min(fits, key=lambda one: fits[one] - 0.01 * (one[0] == "log1p"))
        raise InputError(
            f"the predictions average {predicted.mean():.3g} and {task.target!r} averages {y.mean():.3g}: the model "
            f"seems to have been fitted on np.{forward} of it. Give a function that undoes that, such as: "
            f"lambda rows: {back.format('model.predict(rows)')}. Or fit it inside a TransformedTargetRegressor, "
            "or name a target on the model's scale.",
            key="model",
        )


def check_response(response: str, answers: Answers, y: np.ndarray, task: Task) -> None:
    """Refuse to score a formula such as `np.log(price) ~ …` against the price itself."""
    is_transformed = "(" in response and not response.startswith("Q(") and task.target in re.findall(r"\w+", response)
    if task.kind != "regression" or not is_transformed:
        return
    # The target may have been transformed too, and kept its name.
    if abs(answers.values.mean() - y.mean()) > np.abs(y - y.mean()).mean() / 2:
        raise InputError(
            f"the model predicts {response}, which is not on the scale of {task.target!r}. Give a function that "
            "undoes that, such as: lambda rows: np.exp(results.predict(rows)). Or name a target on the model's scale.",
            key="model",
        )
