"""Typed columns in memory. Those of a large file are held as codes, since most repeat their values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

_LOOKED_AT = 20_000
_LONG_ROWS = 50_000
_FEW_CELLS = 500_000


class _Column(NamedTuple):
    values: pd.Series
    codes: np.ndarray | None = None
    """Each row's place in `values`; None where those are the rows."""


class HeldColumns:
    """Some rows' columns, by name. With `packs` they take less room, and each comes back exactly as it was given."""

    def __init__(self, index: pd.Index, *, packs: bool) -> None:
        self.index = index
        self.packs = packs
        self._columns: dict[str, _Column] = {}

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.index)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def __setitem__(self, name: str, cells: pd.Series) -> None:
        self._columns[name] = _packed(cells) if self.packs else _Column(cells)

    def __getitem__(self, name: str) -> pd.Series:
        values, codes = self._columns[name]
        if codes is None:
            return values
        return _picked(values, codes, self.index)

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return ((name, self[name]) for name in self._columns)

    def take(self, places: np.ndarray) -> pd.DataFrame:
        """The rows at these places."""
        index = self.index.take(places)
        columns = {
            name: _picked(values, places if codes is None else codes[places], index)
            for name, (values, codes) in self._columns.items()
        }
        return pd.DataFrame(columns, index, copy=len(index) * len(columns) < _FEW_CELLS)

    def frame(self) -> pd.DataFrame:
        """All the rows."""
        # A copy joins the columns into blocks, which makes a wide table quick to use but doubles a long one.
        return pd.DataFrame(dict(self.items()), self.index, copy=len(self) < _LONG_ROWS)


def _picked(values: pd.Series, places: np.ndarray, index: pd.Index) -> pd.Series:
    return pd.Series(values.array.take(places), index, values.dtype, values.name, copy=False)


def _packed(cells: pd.Series) -> _Column:
    """The column as its distinct values and narrow codes, if that saves room."""
    is_number = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufmM" and cells.dtype.itemsize in (4, 8)
    if not is_number and types.infer_dtype(cells, skipna=False) != "string":
        return _Column(cells)
    # Numbers are told apart by their bits, or -0.0 would become 0.0.
    keys = cells.to_numpy().view(f"u{cells.dtype.itemsize}") if is_number else cells.array
    first = keys[:_LOOKED_AT]
    if len(pd.unique(first)) > 0.9 * len(first):
        return _Column(cells)
    codes, distinct = pd.factorize(keys, use_na_sentinel=False, size_hint=_LOOKED_AT)
    if 4 * len(distinct) > len(cells):
        return _Column(cells)
    values = pd.Series(distinct.view(cells.dtype) if is_number else distinct, dtype=cells.dtype, name=cells.name)
    return _Column(values, codes.astype(np.min_scalar_type(len(distinct) - 1)))
