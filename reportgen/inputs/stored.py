"""Tables too large to hold as they are, whose features are unpacked or read when they are asked for."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import Reader
from reportgen.data.columns.held import HeldColumns
from reportgen.data.dataset import Dataset
from reportgen.data.files.columnar import to_series
from reportgen.data.files.table import Table
from reportgen.models.calling import Dummies, merge_dummies


@dataclass(frozen=True, kw_only=True)
class PackedDataset(Dataset):
    """A large table in memory. Its `X` has every row's index and no columns."""

    held: HeldColumns
    """The file's columns, of which `dummies` makes fewer features."""
    dummies: tuple[Dummies, ...] = ()

    @cached_property
    def features(self) -> list[str]:
        return self._held_at(self.held.index[:0]).columns.tolist()

    def column(self, feature: str) -> pd.Series:
        for dummy_set in self.dummies:
            if dummy_set.feature == feature:
                return dummy_set.merged(
                    pd.DataFrame({name: self._read(name).astype(bool) for name in dummy_set.columns})
                )
        return self._read(feature)

    def _read(self, feature: str) -> pd.Series:
        cells = self.held[feature]
        if len(cells) == len(self):
            return cells
        return cells.loc[self.X.index]

    def _held_at(self, positions: pd.Index) -> pd.DataFrame:
        places = self.held.index.get_indexer(positions)
        return merge_dummies(self.held.take(places), self.dummies)

    def _features_at(self, places: np.ndarray) -> pd.DataFrame:
        return self._held_at(self.X.index.take(places))

    def unpacked(self) -> Dataset:
        return self._whole()

    def _whole(self) -> Dataset:
        return self.take(np.arange(len(self)))


@dataclass(frozen=True, kw_only=True)
class StoredDataset(PackedDataset):
    """A Parquet table on disk. Only the rows that samples are drawn from are `held`."""

    table: Table
    readers: Mapping[str, Reader]

    def _read(self, feature: str) -> pd.Series:
        cells = self.table.column(feature)
        return self.readers[feature](cells if len(cells) == len(self) else cells.take(self.X.index), self.table)

    def unpacked(self) -> Dataset:
        return self

    def parts(self) -> Iterator[pd.DataFrame]:
        return self._frames(self.X.index)

    def _frames(self, positions: pd.Index) -> Iterator[pd.DataFrame]:
        """The features of the rows at some rising positions, read from the file a part at a time."""
        stored_as = {name: self.table.names[self.table.find(name) or 0] for name in self.readers}
        for stretch in self.table.stretches:
            wanted = _within(positions, stretch.start, stretch.rows)
            if wanted.empty:
                continue
            for start, batch in stretch.batches(list(stored_as.values())):
                rows = _within(wanted, start, len(batch))
                if rows.empty:
                    continue
                if len(rows) != len(batch):
                    batch = batch.take(rows.to_numpy() - start)
                columns = {name: to_series(batch[stored], rows).rename(name) for name, stored in stored_as.items()}
                typed = {name: self.readers[name](cells, self.table) for name, cells in columns.items()}
                yield merge_dummies(pd.DataFrame(typed, rows), self.dummies)
                if rows[-1] == wanted[-1]:
                    break

    def _features_at(self, places: np.ndarray) -> pd.DataFrame:
        positions = self.X.index.take(places)
        is_held = self.held.index.get_indexer(positions) >= 0
        if is_held.all():
            return self._held_at(positions)
        held = positions[is_held].unique()
        others = positions[~is_held].unique().sort_values()
        return pd.concat([self._held_at(held), *self._frames(others)]).loc[positions]


def _within(positions: pd.Index, start: int, rows: int) -> pd.Index:
    """Those of some rising positions that are among so many rows from the start."""
    return positions[bisect_left(positions, start) : bisect_left(positions, start + rows)]
