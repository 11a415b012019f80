"""Putting rows together from the cells of an encoded table, in the table's own form."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.engine.cells import take
from reportgen.models.calling import Table, is_sparse


class RowBuilder(ABC):
    width: float
    """The numbers that one row holds."""

    @abstractmethod
    def mix(self, picks: np.ndarray) -> Table:
        """A table whose row i takes the columns of feature j from the original's row `picks[i, j]`."""


def row_builder(table: Table, sources: np.ndarray) -> RowBuilder:
    if isinstance(table, pd.DataFrame):
        return _Frame(table, sources)
    if is_sparse(table):
        return _Sparse(table, sources)
    return _Dense(np.asarray(table), sources)


class _Frame(RowBuilder):
    def __init__(self, table: pd.DataFrame, sources: np.ndarray) -> None:
        self.names = table.columns
        self.columns = [(column, source) for (_, column), source in zip(table.items(), sources, strict=True)]
        self.width = len(sources)

    def mix(self, picks: np.ndarray) -> pd.DataFrame:
        columns = {place: take(column, picks[:, source]) for place, (column, source) in enumerate(self.columns)}
        frame = pd.DataFrame(columns, copy=False)
        frame.columns = self.names
        return frame


class _Dense(RowBuilder):
    def __init__(self, table: np.ndarray, sources: np.ndarray) -> None:
        self.columns = np.ascontiguousarray(table.T)
        edges = [0, *np.flatnonzero(np.diff(sources)) + 1, len(sources)]
        self.runs = [(slice(start, stop), sources[start]) for start, stop in pairwise(edges)]
        self.width = len(sources)

    def mix(self, picks: np.ndarray) -> np.ndarray:
        mixed = np.empty((len(self.columns), len(picks)), self.columns.dtype)
        for run, source in self.runs:
            # Any mode but the default writes straight into `out`.
            self.columns[run].take(picks[:, source], axis=1, out=mixed[run], mode="clip")
        return mixed.T


class _Sparse(RowBuilder):
    """Keeps stored zeros apart from absent ones, which some models take as missing."""

    def __init__(self, table: Table, sources: np.ndarray) -> None:
        table = table.tocsr()
        self.rows, columns = table.shape
        self.features, ranks = np.unique(sources, return_inverse=True)
        entries = table.tocoo()
        # One row for each cell of the raw table, so that a new row is a run of these laid end to end.
        cell = ranks[entries.col] * self.rows + entries.row
        self.cells = type(table)((entries.data, (cell, entries.col)), shape=(len(self.features) * self.rows, columns))
        self.index_type = table.indices.dtype
        self.width = len(self.features) + 2 * table.nnz / self.rows

    def mix(self, picks: np.ndarray) -> Table:
        count = len(self.features)
        cells = self.cells[(picks[:, self.features] + np.arange(count) * self.rows).ravel()]
        indices = cells.indices.astype(self.index_type)
        starts = cells.indptr[::count].astype(self.index_type)
        mixed = type(cells)((cells.data, indices, starts), shape=(len(picks), cells.shape[1]))
        mixed.sort_indices()
        return mixed
