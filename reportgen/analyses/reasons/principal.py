"""The features that pushed rows most towards their decisions, against the average row or those just approved."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.engine.base import Shapley
from reportgen.stats.intervals import normal_interval
from reportgen.study.study import Study

_SLIGHT = 0.01
"""A push below this share of a row's largest is no principal reason."""
_ROUNDING = 1e-9
_FEWEST_APPROVED = 20
_ROWS_AT_ONCE = 20_000


class Effects(NamedTuple):
    """Shapley values for the output that each row is explained for, as (rows, features)."""

    values: np.ndarray
    errors: np.ndarray


def effects_of(shapley: Shapley, predictions: np.ndarray) -> Effects:
    """Some rows' values for the class predicted, where there are several."""
    each = np.arange(len(predictions))
    outputs = predictions.argmax(axis=1)
    values = shapley.values[each, :, outputs]
    return Effects(values, np.zeros_like(values) if shapley.error is None else shapley.error[each, :, outputs])


def principal_reasons(study: Study, predictions: np.ndarray, effects: Effects, count: int) -> pd.DataFrame:
    """Up to `count` lines for each row, by its `place`. A regression's are for being above or below the average.

    A reason is tied if its interval meets another feature's, listed or not, so that the two could change places.
    """
    task = study.task
    values, errors = effects
    if task.kind == "regression":
        upward = values.sum(axis=1) >= 0
    elif task.kind == "multiclass":
        upward = np.ones(len(values), bool)
    else:
        is_positive = task.decide(predictions) == task.positive
        upward = is_positive if task.sign > 0 else ~is_positive
    push = np.where(upward[:, None], values, -values)
    largest = np.abs(values).max(axis=1, keepdims=True)
    leading = np.argsort(-push, axis=1, kind="stable")[:, :count]
    place, rank = np.nonzero(np.take_along_axis(push, leading, axis=1) > _SLIGHT * largest)
    feature = leading[place, rank]
    _, low, high = normal_interval(values, errors)
    reach = high + _ROUNDING * largest
    meets = (low[place] <= reach[place, feature, None]) & (reach[place] >= low[place, feature, None])
    return pd.DataFrame(
        {
            "place": place,
            "rank": rank + 1,
            "feature": np.array(study.features, dtype=object)[feature],
            "effect": values[place, feature],
            "low": low[place, feature],
            "high": high[place, feature],
            "tied": meets.sum(axis=1) > 1,
        }
    )


def with_values(reasons: pd.DataFrame, X: pd.DataFrame, spell: Callable[[pd.Series], list[str]]) -> pd.DataFrame:
    """The reasons with each row's own value of the feature as `band`, in the words of `spell`."""
    bands = np.empty(len(reasons), dtype=object)
    for name, lines in reasons.groupby("feature").indices.items():
        bands[lines] = spell(X[name].iloc[reasons["place"].to_numpy()[lines]])
    return reasons.assign(band=bands)


def just_approved(study: Study, data: Dataset, share: float) -> Dataset | None:
    """The `share` of the rows with the favourable decision that lie nearest the threshold; None if too few have it."""
    task = study.task
    starts = range(0, len(data), _ROWS_AT_ONCE)
    predictions = np.concatenate([study.engine.predict(data.X.iloc[start : start + _ROWS_AT_ONCE]) for start in starts])
    approved = np.flatnonzero(task.decide(predictions) == task.favourable)
    if not len(approved):
        return None
    margin = np.abs(predictions[approved, 0] - task.threshold)
    furthest = max(
        np.quantile(margin, share, weights=data.weight[approved], method="inverted_cdf"),
        np.sort(margin)[:_FEWEST_APPROVED][-1],
    )
    nearest = data.take(approved[margin <= furthest])
    people = study.policy.people(nearest).strict
    if people.suffice(people.among(nearest.weight > 0)):
        return nearest
    return None
