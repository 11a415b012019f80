"""Refusing a regression whose predictions are on another scale than its target."""

import re
import warnings

import numpy as np

from reportgen.errors import InputError
from reportgen.models.tasks import Answers
from reportgen.results.task import Task

_FEWEST_ROWS = 20
_STANDARD_ERRORS = 4
_MOST_POWER = 0.25
"""Real claim counts rise less than in proportion to the exposure, with powers down to about 0.4."""
_LEVEL_MARGIN = 0.1
_LOGARITHMS = {"log1p": "np.expm1({})", "log": "np.exp({})", "log10": "10 ** {}"}


def check_log_target(answers: Answers, y: np.ndarray, task: Task, *, is_estimator: bool) -> None:
    """Refuse predictions that are plainly those of a logarithm of the target, as after a hand-made `np.log1p(y)`.

    They must be far too low for the target, and both level with its logarithm and closer to that.
    A function could be any rule, so its predictions must be lower still.
    """
    predicted = answers.values[:, 0].astype(float)
    times_too_low = 1.5 if is_estimator else 3
    if y.min() < 0 or len(y) < _FEWEST_ROWS or y.mean() < times_too_low * abs(predicted.mean()):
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
            # For large amounts the data cannot tell log from log1p, which is the commoner.
            preference = 0.01 if forward == "log1p" else 0
            fits[forward, back] = abs(misses.mean()) - preference
    if fits:
        forward, back = min(fits, key=lambda scale: fits[scale])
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


def check_is_total(target: np.ndarray, exposure: np.ndarray, rates: np.ndarray, task: Task) -> None:
    """Refuse a target that is already an average or a rate, which would be divided by the exposure a second time.

    `rates` are the model's predictions for the same rows.
    """
    counted = (exposure > 0) & (rates > 0) & (target >= 0)
    target = target[counted]
    exposure = exposure[counted]
    rates = rates[counted]
    has_claim = target > 0
    if has_claim.sum() < _FEWEST_ROWS or np.ptp(exposure[has_claim]) == 0:
        return
    if _shrinks_with_exposure(target[has_claim], exposure[has_claim]) or _ignores_exposure(target, exposure, rates):
        raise InputError(
            f"{task.target!r} does not rise with {task.exposure!r}, so it seems to be an average already, and it would "
            f"be divided a second time. Give {task.exposure!r} as data.weight instead. If the target is a total after "
            f"all, also divide it by {task.exposure!r} first.",
            key="data.exposure",
        )


def _shrinks_with_exposure(claims: np.ndarray, exposure: np.ndarray) -> bool:
    """Whether the amounts above zero are about inversely proportional to the exposure, as one claim a year is."""
    (power, _), covariance = np.polyfit(np.log(exposure), np.log(claims), 1, cov=True)
    return bool(power < -0.7 and power + _STANDARD_ERRORS * np.sqrt(covariance[0, 0]) < 0)


def _ignores_exposure(target: np.ndarray, exposure: np.ndarray, rates: np.ndarray) -> bool:
    """Whether the target follows the exposure to a power near 0, and clearly not 1 as a total would.

    The power is that of a quasi-Poisson regression on the logarithms of the exposure and the predictions.
    """
    from sklearn.linear_model import PoissonRegressor

    logs = np.log(np.column_stack([exposure, rates]))
    logs -= logs.mean(axis=0)
    scaled = target / target.mean()
    with warnings.catch_warnings(action="ignore"):
        fit = PoissonRegressor(alpha=1e-8, solver="newton-cholesky").fit(logs, scaled)
    design = np.column_stack([logs, np.ones(len(logs))])
    fitted = fit.predict(logs)
    # Each row's influence on the power, which gives White's standard error.
    influence = (scaled - fitted) * (design @ np.linalg.pinv(design.T @ (design * fitted[:, None]))[0])
    power = fit.coef_[0]
    error = np.linalg.norm(influence)
    if power > _MOST_POWER or power + _STANDARD_ERRORS * error > 1:
        return False
    # Unless the power leaves no doubt, the predictions must also fit the target better as an average.
    expected = rates @ exposure
    as_total = abs(np.log(target.sum() / expected))
    as_average = abs(np.log(target @ exposure / expected))
    return bool(power + _STANDARD_ERRORS * error < _MOST_POWER or as_average < as_total + _LEVEL_MARGIN)
