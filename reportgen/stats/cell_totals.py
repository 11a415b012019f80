"""Weighted rows that fall into a few cells, such as those of a confusion matrix.

One pass over the rows gives these totals. The variance of any statistic of the cells then follows from them alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.stats.bins import totals
from reportgen.stats.clusters import Clusters, Support


@dataclass(frozen=True)
class CellTotals:
    weight: np.ndarray
    """Each cell's weight."""
    squares: np.ndarray
    """The sum of its rows' squared weights."""
    products: np.ndarray
    """(cells, cells): a cluster's weight in one cell times its weight in another, summed over the clusters."""

    @classmethod
    def of(cls, cell: np.ndarray, size: int, weight: np.ndarray, clusters: Clusters | None) -> "CellTotals":
        """The totals of `size` cells, from each row's `cell`. Without clusters, each row is one."""
        squares = totals(cell, size, weight, weight)
        products = clusters.products(cell, size) if clusters else np.diag(squares)
        return cls(totals(cell, size, weight, np.ones(len(cell), bool)), squares, products)

    def merged(self, members: np.ndarray) -> "CellTotals":
        """The totals of larger cells. `members` is (cells, larger cells), with a 1 where one is part of the other."""
        return CellTotals(self.weight @ members, self.squares @ members, members.T @ self.products @ members)

    def variance(self, influence: np.ndarray) -> Any:
        """The variance of statistics on which each unit of weight in a cell has this (..., cells) influence."""
        # Rounding can leave a variance of zero just below it.
        return np.maximum((influence @ self.products * influence).sum(axis=-1), 0)

    def support(self, base: np.ndarray) -> Support:
        """The effective clusters and rows in the cells where `base` is 1."""
        squared_weight = (self.weight @ base) ** 2
        if not squared_weight:
            return Support(effective_count=1, effective_rows=0)
        return Support(squared_weight / self.variance(base), squared_weight / (self.squares @ base))

    def design_effect(self, hits: np.ndarray, base: np.ndarray) -> Any:
        """How many times clusters raise the variance of the (..., cells) `hits` as a share of the `base`."""
        weight = self.weight * base
        misses = base - hits
        # A hit counts by the weight of the misses, and a miss by that of the hits. So a share of 0 or 1 has no spread.
        influence = hits * (misses @ weight)[..., None] - misses * (hits @ weight)[..., None]
        return self.support(base).effect(influence**2 @ self.squares, self.variance(influence))
