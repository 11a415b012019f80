"""A table of rows, checked and in the form that the model takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from reportgen.results.subject import DataInfo

PART_ROWS = 200_000


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame
    """The model's features, in its order and types, named by text. The index is each row's position as given."""
    y: np.ndarray | None
    """Each row's place in `Task.classes`, or its number. Always there for test data."""
    weight: np.ndarray
    """All ones where none were given."""
    groups: pd.DataFrame
    """The columns to compare groups by, as given; there may be none."""
    info: DataInfo
    ids: pd.Series | None = None
    dates: pd.Series | None = None
    predictions: np.ndarray | None = None
    """(rows, outputs), where a column of predictions stands in for the model."""

    def __len__(self) -> int:
        return len(self.X)

    @property
    def features(self) -> list[str]:
        return list(self.X.columns)

    def parts(self) -> Iterator[pd.DataFrame]:
        """Frames of features that cover every row, in order."""
        for start in range(0, len(self), PART_ROWS):
            yield self.X.iloc[start : start + PART_ROWS]

    def take(self, places: np.ndarray) -> Self:
        """The rows at these places, counted from zero in this dataset."""
        parts = {name: getattr(self, name) for name in ("X", "y", "weight", "groups", "ids", "dates", "predictions")}
        return replace(self, **{name: part.take(places, axis=0) for name, part in parts.items() if part is not None})

    def sample(self, rows: int, rng: np.random.Generator) -> Self:
        """At most `rows` rows, in their order and keeping their weights. Weightless rows are drawn only if all are."""
        if rows >= len(self):
            return self
        counted = np.flatnonzero(self.weight > 0)
        return self.take(np.sort(rng.choice(counted, min(rows, len(counted)), replace=False)))

    def column(self, feature: str) -> pd.Series:
        """One feature, for every row."""
        return self.X[feature]
