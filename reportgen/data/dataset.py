"""A table of rows, checked and in the form that the model takes."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.results.subject import DataInfo
from reportgen.runtime.memory import release_freed

PART_ROWS = 200_000
POOL_ROWS = 200_000
_PART_CELLS = 2_000_000
_FEWEST_PART_ROWS = 5_000


def part_rows(columns: int) -> int:
    """How many rows of so many columns to have in memory at a time."""
    return min(max(_PART_CELLS // max(columns, 1), _FEWEST_PART_ROWS), PART_ROWS)


def pool_places(weight: np.ndarray) -> np.ndarray:
    """The rows that samples are drawn from: all that have weight, or a fixed random choice of them."""
    counted = np.flatnonzero(weight > 0)
    if len(counted) <= POOL_ROWS:
        return counted
    return np.sort(np.random.default_rng(0).choice(counted, POOL_ROWS, replace=False))


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame
    """The model's features, in its order and types, named by text. The index is each row's position as given.

    Only what `take` and `sample` return is sure to hold the columns: a large table keeps them packed, or on disk.
    """
    y: np.ndarray | None
    """Each row's place in `Task.classes`, or its number, which with exposure is a rate. Always in test data."""
    weight: np.ndarray
    """The sample weights, or ones, times any exposure."""
    groups: pd.DataFrame
    """The columns to compare groups by, as given; there may be none."""
    info: DataInfo
    ids: pd.Series | None = None
    dates: pd.Series | None = None
    predictions: np.ndarray | None = None
    """(rows, outputs): the model's own, where they are known already or a column stands in for it."""
    clusters: np.ndarray | None = None
    """A code from 0 up that rows which belong together share; None where every row stands alone.

    `take` and `sample` keep the codes, so theirs may have gaps.
    """
    exposure: np.ndarray | None = None
    people: np.ndarray | None = None
    """Each row's person, coded as `clusters` are; None where every row is someone else's."""
    times: np.ndarray | None = None
    """The time to each row's event, or to the end of its follow-up."""
    folds: pd.Series | None = None
    """Each row's fold: as the data names it, or numbered from 1."""
    out_of_fold: np.ndarray | None = None
    """(rows, outputs) from models that were fitted without the row. They are judged in place of the model's own."""
    recorded: np.ndarray | None = None
    """(rows, outputs) that production recorded, beside a model."""
    decisions: pd.Series | None = None
    """The decisions that were really taken: as the data spells them, and once evaluated as places in `Task.classes`."""

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def features(self) -> list[str]:
        return self.X.columns.tolist()

    @property
    def beside_features(self) -> dict[str, Any]:
        """The other fields that have an entry for each row."""
        return {field.name: getattr(self, field.name) for field in fields(Dataset) if field.name not in ("X", "info")}

    def column(self, feature: str) -> pd.Series:
        """One feature, for every row."""
        return self.X[feature]

    def parts(self) -> Iterator[pd.DataFrame]:
        """Frames of features that cover every row, in order."""
        size = part_rows(len(self.features))
        for start in range(0, len(self), size):
            yield self._features_at(np.arange(start, min(start + size, len(self))))

    def take(self, places: np.ndarray) -> "Dataset":
        """The rows at these places, counted from zero in this dataset."""
        return Dataset(X=self._features_at(places), info=self.info, **self._beside_at(places))

    def subset(self, places: np.ndarray) -> "Dataset":
        """The rows at some rising places, with their features as packed as they were."""
        return replace(self, X=self.X.take(places), **self._beside_at(places))

    def _beside_at(self, places: np.ndarray) -> dict[str, Any]:
        parts = self.beside_features.items()
        return {name: None if part is None else part.take(places, axis=0) for name, part in parts}

    def sample(self, rows: int, rng: np.random.Generator) -> "Dataset":
        """At most `rows` rows, in their order and keeping their weights. Weightless rows are drawn only if all are."""
        if rows >= len(self):
            return self._whole()
        counted = self._pool_places if rows <= POOL_ROWS else np.flatnonzero(self.weight > 0)
        return self.take(np.sort(rng.choice(counted, min(rows, len(counted)), replace=False)))

    def to_draw_from(self, places: np.ndarray, rows: int) -> np.ndarray:
        """Those of some places whose rows have weight; only the pool's, if it has `rows`. Those are in memory."""
        in_pool = places[np.isin(places, self._pool_places, kind="table")]
        if len(in_pool) >= rows:
            return in_pool
        return places[self.weight[places] > 0]

    def unpacked(self) -> "Dataset":
        """The dataset with its features in `X`, unless they are on disk."""
        return self

    def release_memory(self) -> None:
        """After work on a large table, hand what was freed back to the system."""
        if len(self) * (len(self.features) + 1) > _PART_CELLS:
            release_freed()

    @cached_property
    def _pool_places(self) -> np.ndarray:
        return pool_places(self.weight)

    def _features_at(self, places: np.ndarray) -> pd.DataFrame:
        return self.X.take(places)

    def _whole(self) -> "Dataset":
        return self
