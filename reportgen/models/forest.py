"""The one form that every library's trees are read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.models.calling import Table, is_sparse

TREE_COST = 0.03
"""Rough microseconds for one row to pass through a shallow tree."""


class Unsupported(Exception):
    """A model's trees alone do not give its answers. The one argument is the parameter that is the cause."""


@dataclass(frozen=True)
class Tree:
    """One entry for each node; the root is first."""

    left: np.ndarray
    """Negative at a leaf."""
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    """Values up to and including it go left."""
    missing_left: np.ndarray
    value: np.ndarray
    """(nodes, width): what a leaf adds to the outputs from `output` on."""
    output: int = 0
    categories: dict[int, np.ndarray] = field(default_factory=dict)
    """For each node that splits on categories, the codes that go left. All others go right."""
    gain: np.ndarray | None = None
    """How much each split lowered the loss, where the model keeps no importances of its own."""


@dataclass(frozen=True)
class Forest:
    """A model's totals are `base` plus the sum of its trees over `divisor`."""

    trees: list[Tree]
    base: np.ndarray
    numbers: Callable[[Table, np.ndarray], np.ndarray]
    """Some columns of a table, just as the library compares them, with NaN for all that it takes as missing."""
    divisor: int = 1
    inputs: np.ndarray | None = None
    """The table's column behind each column that the trees name, where the library reorders them."""


def as_numbers(
    table: Table,
    columns: np.ndarray,
    dtype: type | np.dtype,
    *,
    levels: dict[int, Sequence] | None = None,
    absent: float = 0.0,
) -> np.ndarray:
    """(rows, columns), rounded to `dtype`.

    Columns in `levels` become places among those levels, or NaN. `absent` stands for what a sparse table leaves out.
    """
    if is_sparse(table):
        entries = table.tocsr()[:, columns].tocoo()
        numbers = np.full(entries.shape, absent, dtype, order="F")
        numbers[entries.row, entries.col] = entries.data
        return numbers
    if not isinstance(table, pd.DataFrame):
        return np.asarray(table)[:, columns].astype(dtype, copy=False)
    if not levels:
        return table.iloc[:, columns].to_numpy(dtype, na_value=np.nan)
    numbers = np.empty((len(table), len(columns)), dtype, order="F")
    for place, column in enumerate(columns.tolist()):
        cells = table.iloc[:, column]
        if column in levels:
            numbers[:, place] = _codes(cells, levels[column])
        else:
            numbers[:, place] = cells.to_numpy(dtype, na_value=np.nan)
    return numbers


def _codes(cells: pd.Series, levels: Sequence) -> np.ndarray:
    places, distinct = pd.factorize(cells)
    codes = np.append(pd.Index(levels).get_indexer(pd.Index(distinct.tolist())), -1)
    return np.where(codes < 0, np.nan, codes)[places]


def category_columns(table: Table) -> list[int]:
    """The places of the columns that have pandas' category type."""
    dtypes = table.dtypes if isinstance(table, pd.DataFrame) else ()
    return [place for place, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def set_bits(words: np.ndarray) -> np.ndarray:
    """The members of a bit set held in 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
