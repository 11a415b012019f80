"""From rows of features to a model's numbers."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.data.columns.levels import Levels
from reportgen.results.task import Label

Table = Any
"""What one step hands the next: an array, a sparse matrix or a DataFrame."""


def is_sparse(table: Table) -> bool:
    return not isinstance(table, pd.DataFrame) and hasattr(table, "tocsr")


@contextmanager
def calling_model() -> Iterator[None]:
    """A context with no warnings, which every call would repeat, and no threads, which add up trees in any order.

    `sys.exit` becomes an error: left alone, it would end the run with whatever code the model chose.
    """
    with warnings.catch_warnings(), joblib.parallel_config(backend="sequential"):
        # scikit-learn sets every filter anew for each tree of a forest.
        warnings.resetwarnings()
        warnings.simplefilter("ignore")
        try:
            yield
        except SystemExit as stop:
            raise RuntimeError(f"the model called sys.exit({stop.code!r})") from stop


@dataclass(frozen=True)
class Dummies:
    """Ready-made 0/1 columns that stand for one categorical feature."""

    feature: str
    columns: tuple[str, ...]
    dtypes: tuple[Any, ...]
    levels: tuple[str, ...]
    """One for each column, and then one for rows that have none, if there are such rows."""

    def merged(self, rows: pd.DataFrame) -> pd.Series:
        """The feature, from rows that hold the columns."""
        codes = np.full(len(rows), len(self.columns))
        for code, name in enumerate(self.columns):
            codes[rows[name].to_numpy(bool)] = code
        return pd.Series(pd.Categorical.from_codes(codes, self.levels), rows.index, name=self.feature)

    def expanded(self, cells: pd.Series) -> dict[str, pd.Series]:
        """The columns, from the feature."""
        codes = pd.Index(self.levels).get_indexer(cells)
        if (codes < 0).any():
            raise ValueError(f"the dummy columns of {self.feature!r} have no way to hold a missing or new category")
        return {
            name: pd.Series(codes == code, cells.index).astype(dtype)
            for code, (name, dtype) in enumerate(zip(self.columns, self.dtypes, strict=True))
        }


def merge_dummies(rows: pd.DataFrame, sets: Sequence[Dummies]) -> pd.DataFrame:
    """The rows with each set of dummies as one feature, in the place of its first column."""
    if not sets:
        return rows
    merged = {dummy_set.columns[0]: dummy_set.merged(rows) for dummy_set in sets}
    gone = {name for dummy_set in sets for name in dummy_set.columns[1:]}
    columns = [merged.get(name, cells) for name, cells in rows.items() if name not in gone]
    return pd.DataFrame({cells.name: cells for cells in columns}, rows.index)


@dataclass(frozen=True)
class Prepare:
    """Turns rows of features into what the estimator was fitted on."""

    form: str
    inputs: pd.Index | None = None
    """For each of the estimator's inputs, its column's name or a spare one; None where they are just the features."""
    labels: pd.Index | None = None
    """The estimator's own names for them."""
    dummies: tuple[Dummies, ...] = ()
    """The features that reach the estimator as several columns."""

    def sources(self, features: pd.Index) -> np.ndarray:
        """The place among the features that each of the estimator's inputs comes from."""
        if self.inputs is None:
            return np.arange(len(features))
        owners = {name: dummy_set.feature for dummy_set in self.dummies for name in dummy_set.columns}
        # A spare input is constant, so it may count as any feature.
        return features.get_indexer([owners.get(name, name) for name in self.inputs]).clip(0)

    def __call__(self, rows: pd.DataFrame) -> Any:
        if self.dummies:
            columns = dict(rows.items())
            for dummy_set in self.dummies:
                columns |= dummy_set.expanded(columns.pop(dummy_set.feature))
            rows = pd.DataFrame(columns, rows.index)
        if self.inputs is not None:
            # A spare column is either dropped unread or an intercept.
            rows = rows.reindex(columns=self.inputs, fill_value=1).set_axis(self.labels, axis=1)
        if self.form == "series":
            return rows.iloc[:, 0]
        if self.form == "frame":
            return rows
        if self.form == "polars":
            return import_module("polars").from_pandas(rows)
        values = rows.to_numpy()
        # pandas makes objects of truth values beside numbers.
        numeric = values.dtype == object and all(dtype.kind in "biuf" for dtype in rows.dtypes)
        if not numeric:
            return values
        return rows.to_numpy(float, na_value=np.nan)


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
        if not hasattr(answer, "detach"):
            return answer
        return answer.detach().cpu().numpy()

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        answer = np.asarray(self.raw(rows))
        if self.labels is None:
            return answer
        return votes(answer, self.labels)


def votes(chosen: np.ndarray, classes: tuple[Label, ...]) -> np.ndarray:
    """Labels as scores: 1 for the class chosen and -1 for the others."""
    codes, distinct = pd.factorize(chosen.ravel())
    known = Levels(classes)
    places = [known.candidates(label) for label in distinct.tolist()]
    if not all(places):
        raise ValueError(
            f"the model names a class that is not one of {list(classes)!r:.200}; list all in model.classes"
        )
    chosen_places = np.array([found[0] for found in places])[codes]
    return np.where(chosen_places[:, None] == np.arange(len(classes)), 1.0, -1.0)
