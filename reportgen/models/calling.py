"""From rows of features to a model's numbers."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.inputs.columns.levels import Levels
from reportgen.task import Label

Table = Any
"""What one step hands the next: an array, a sparse matrix or a DataFrame."""


def is_sparse(table: Table) -> bool:
    return not isinstance(table, pd.DataFrame) and hasattr(table, "tocsr")


@contextmanager
def calling_model() -> Iterator[None]:
    """A context with no warnings, which every call would repeat, and no threads, which add up trees in any order.

    `sys.exit` becomes an error: left alone, it would end the run with whatever code the model chose.
    """
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="sequential"):
        try:
            yield
        except SystemExit as stop:
            raise RuntimeError(f"the model called sys.exit({stop.code!r})") from stop


@dataclass(frozen=True)
class Prepare:
    """Turns rows of features into what the estimator was fitted on."""

    form: str
    inputs: pd.Index | None = None
    """For each of the estimator's inputs, its feature's name or a spare one; None where they are just the features."""
    labels: pd.Index | None = None
    """The estimator's own names for them."""

    def __call__(self, rows: pd.DataFrame) -> Any:
        if self.inputs is not None:
            # A spare column is either dropped unread or an intercept.
            rows = rows.reindex(columns=self.inputs, fill_value=1).set_axis(self.labels, axis=1)
        if self.form == "series":
            return rows.iloc[:, 0]
        if self.form == "frame":
            return rows
        values = rows.to_numpy()
        # pandas makes objects of truth values beside numbers.
        numeric = values.dtype == object and all(dtype.kind in "biuf" for dtype in rows.dtypes)
        return rows.to_numpy(float, na_value=np.nan) if numeric else values


@dataclass(frozen=True)
class Call:
    ask: Callable[[Any], Any]
    prepare: Prepare
    labels: tuple[Label, ...] | None = None
    """The classes of a model that only names one for each row."""

    def raw(self, rows: pd.DataFrame) -> Any:
        with calling_model():
            # A function may add to or overwrite the columns that it is given, or join on their index.
            answer = self.ask(self.prepare(rows.reset_index(drop=True)))
        return answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        answer = np.asarray(self.raw(rows))
        return answer if self.labels is None else votes(answer, self.labels)


def votes(chosen: np.ndarray, classes: tuple[Label, ...]) -> np.ndarray:
    """Labels as scores: 1 for the class chosen and -1 for the others."""
    codes, distinct = pd.factorize(chosen.ravel())
    known = Levels(classes)
    places = [known.candidates(label) for label in distinct.tolist()]
    if not all(places):
        raise ValueError(
            f"the model names a class that is not one of {list(classes)!r:.200}; list all in model.classes"
        )
    return np.where(np.array([found[0] for found in places])[codes, None] == np.arange(len(classes)), 1.0, -1.0)
