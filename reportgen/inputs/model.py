"""A user's model behind one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.results.subject import ModelInfo
from reportgen.task import Task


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

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, outputs), in the task's unit."""
        # A forest on several threads adds its trees in any order, so its last digits would vary.
        with joblib.parallel_config(backend="sequential"):
            return self.task.select(self.call(rows))
