"""A user's model behind one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.results.subject import ModelInfo
from reportgen.task import Task


def _as_given(rows: pd.DataFrame) -> pd.DataFrame:
    return rows


@dataclass(frozen=True)
class Model:
    estimator: Any
    """The user's own object: an estimator, a Pipeline, a bare booster or a function."""
    task: Task
    method: str | None
    """The estimator's method that `call` uses, where it is a scikit-learn-style object."""
    call: Callable[[pd.DataFrame], np.ndarray]
    """The estimator's own answer for rows shaped like `Dataset.X`."""
    info: ModelInfo
    prepare: Callable[[pd.DataFrame], Any] = _as_given
    """Rows shaped like `Dataset.X` as the estimator takes them: an array, say, or with the columns that it drops."""

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, outputs), in the task's unit."""
        # A forest on several threads adds its trees in any order, so its last digits would vary.
        with joblib.parallel_config(backend="sequential"):
            predictions = self.task.select(self.call(rows))
        if not np.isfinite(predictions).all():
            row = rows.index[np.isfinite(predictions).all(axis=1).argmin()]
            raise InputError(f"the model answers with NaN or infinity for row {row} (counting from 0).", key="model")
        return predictions
