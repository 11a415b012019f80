"""A model that is one sum of weighted columns, and the scale on which that sum gives its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import is_sparse
from reportgen.study.study import Study

_TRIAL_ROWS = 500
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda prediction: prediction,
    "log_odds": lambda chance: np.log(chance) - np.log1p(-chance),
    "log": np.log,
    "log_hazard": lambda risk: np.log(-np.log1p(-risk)),
}
_SUREST = 1e-9
"""Nearer to 0 or 1, a probability has too few digits left to give its sum."""


@dataclass(frozen=True)
class Linear:
    estimator: Any
    encode: Callable[[pd.DataFrame], Any]
    """From rows to the columns that are weighted."""
    coefficients: np.ndarray
    """(outputs, 1 + columns): the intercept and then the weights, for the positive class where there is one."""

    def design(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, 1 + columns): a one, and then the encoded columns."""
        table = self.encode(rows)
        return np.column_stack([np.ones(len(rows)), table.toarray() if is_sparse(table) else np.asarray(table, float)])


def link_of(study: Study, linear: Linear) -> tuple[str | None, float]:
    """The function of the model's predictions that is its sum, and the constant that must be added for that.

    The constant holds what the intercept does not, such as a Cox model's baseline hazard. The link is None where the
    predictions are no such function, as after calibration.
    """
    if len(linear.coefficients) > 1:
        return None, 0.0
    rows = study.pool.X.head(_TRIAL_ROWS)
    sums = linear.design(rows) @ linear.coefficients[0]
    predictions = study.model.unchecked(rows)[:, 0]
    if study.task.unit == "probability":
        is_usable = np.minimum(predictions, 1 - predictions) > _SUREST
        sums = sums[is_usable]
        predictions = predictions[is_usable]
    if len(sums) <= 2 or not sums.any():
        return None, 0.0
    # Single precision, as some models use, leaves about seven digits.
    tolerance = 1e-4 * np.ptp(sums) + 1e-6 * np.abs(sums).max()
    for name, link in _LINKS.items():
        with np.errstate(divide="ignore", invalid="ignore"):
            rest = link(predictions) - sums
        if np.isfinite(rest).all() and np.ptp(rest) <= tolerance:
            constant = float(np.median(rest))
            return name, constant if abs(constant) > tolerance else 0.0
    return None, 0.0
