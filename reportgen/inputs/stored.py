"""Tables too large to hold as they are, whose features are unpacked or read when they are asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from reportgen.inputs.columns.convert import Reader
from reportgen.inputs.columns.held import HeldColumns
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.files.columnar import Stretch, to_series
from reportgen.inputs.files.table import Table
from reportgen.models.calling import Dummies, merge_dummies


@dataclass(frozen=True)
class Piece:
    """The features of some row groups. Pieces are independent and small to pickle, so workers can share them out."""

    stretch: Stretch
    readers: Mapping[str, Reader]
    stored_as: Mapping[str, str]
    """Each feature's name in the file."""
    table: Table
    skipped: np.ndarray
    """The positions of its rows that have no target."""
    dummies: tuple[Dummies, ...] = ()

    def frames(self, only: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """Its rows, or those of them at the sorted positions `only`."""
        for start, batch in self.stretch.batches(list(self.stored_as.values())):
            index = np.arange(start, start + len(batch))
            wanted = ~np.isin(index, self.skipped) if only is None else np.isin(index, only)
            if wanted.any():
                batch, rows = batch if wanted.all() else batch.filter(wanted), pd.Index(index[wanted])
                columns = {name: to_series(batch[stored], rows).rename(name) for name, stored in self.stored_as.items()}
                typed = {name: self.readers[name](cells, self.table) for name, cells in columns.items()}
                yield merge_dummies(pd.DataFrame(typed, rows), self.dummies)
            if only is not None and index[-1] >= only[-1]:
                return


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
        for one in self.dummies:
            if one.feature == feature:
                return one.merged(pd.DataFrame({name: self._read(name).astype(bool) for name in one.columns}))
        return self._read(feature)

    def _read(self, feature: str) -> pd.Series:
        cells = self.held[feature]
        return cells if len(cells) == len(self) else cells.loc[self.X.index]

    def _held_at(self, positions: pd.Index) -> pd.DataFrame:
        places = self.held.index.get_indexer(positions)
        return merge_dummies(self.held.take(places), self.dummies)

    def _features_at(self, places: np.ndarray) -> pd.DataFrame:
        return self._held_at(self.X.index.take(places))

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

    def pieces(self) -> list[Piece]:
        stored_as = {name: self.table.names[self.table.find(name) or 0] for name in self.readers}
        skipped = pd.RangeIndex(self.table.rows).difference(self.X.index).to_numpy()
        return [
            Piece(one, self.readers, stored_as, self.table.without_rows(), _within(skipped, one), self.dummies)
            for one in self.table.stretches
        ]

    def parts(self) -> Iterator[pd.DataFrame]:
        return chain.from_iterable(piece.frames() for piece in self.pieces())

    def _features_at(self, places: np.ndarray) -> pd.DataFrame:
        positions = self.X.index.take(places)
        is_held = self.held.index.get_indexer(positions) >= 0
        if is_held.all():
            return self._held_at(positions)
        frames, others = [self._held_at(positions[is_held].unique())], np.unique(positions[~is_held])
        for piece in self.pieces():
            if len(wanted := _within(others, piece.stretch)):
                frames.extend(piece.frames(wanted))
        return pd.concat(frames).loc[positions]


def _within(positions: np.ndarray, stretch: Stretch) -> np.ndarray:
    first, last = np.searchsorted(positions, [stretch.start, stretch.start + stretch.rows])
    return positions[first:last]
