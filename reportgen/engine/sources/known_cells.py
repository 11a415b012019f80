"""Encoding rows without calling the encoder, whose every call may take longer than the analysis that makes it."""

import numpy as np
import pandas as pd

from reportgen.engine.tables import row_builder
from reportgen.models.calling import Table


class KnownCells:
    def __init__(self, rows: pd.DataFrame, encoded: Table, sources: np.ndarray) -> None:
        """Each column of `encoded` must come from the one feature of `rows` that `sources` names."""
        self._builder = row_builder(encoded, sources)
        self._dtypes = rows.dtypes
        self._firsts = [np.flatnonzero(~column.duplicated()) for _, column in rows.items()]
        self._values = [pd.Index(rows.iloc[firsts, place]) for place, firsts in enumerate(self._firsts)]

    def encode(self, rows: pd.DataFrame) -> Table | None:
        """The encoded rows, put together from the cells of known ones; None if any value is new."""
        if not rows.dtypes.equals(self._dtypes):
            return None
        picks = np.empty(rows.shape, int, order="F")
        for place, (_, column) in enumerate(rows.items()):
            found = self._values[place].get_indexer(column)
            if (found < 0).any():
                return None
            picks[:, place] = self._firsts[place][found]
        return self._builder.mix(picks)
