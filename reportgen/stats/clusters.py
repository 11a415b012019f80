"""Rows that belong together, such as one customer's, and so do not vary independently."""

from functools import cached_property

import numpy as np

from reportgen.stats.intervals import effective_rows, student_factor

_FEWEST = 1.5
"""With no more effective clusters than this, nothing can be learnt of how they differ."""
_BANDS = 30
"""The commonest bands that keep a column of their own. The others share as many again."""


class Support:
    """How many clusters and rows a statistic rests on, and so how far a sum over the clusters can be trusted."""

    def __init__(self, effective_count: float, effective_rows: float) -> None:
        self.effective_count = effective_count
        """How many clusters of equal weight would give as steady a mean, were the rows of each all alike."""
        self.effective_rows = effective_rows
        """How many rows of equal weight would, were they all unrelated."""

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of a variance over the clusters; few where some hold most of the weight."""
        return max(self.effective_count - 1, 1)

    @cached_property
    def correction(self) -> float:
        """What a standard error over few clusters is multiplied by, for its bias and for Student's t."""
        return student_factor(self.freedom) / np.sqrt(max(1 - 1 / self.effective_count, 0.5))

    def effect(self, apart: np.ndarray, together: np.ndarray) -> np.ndarray:
        """The design effect, from the variances that come of taking the rows `apart` and a cluster's `together`.

        It is at least 1, and leaves at least one row. Where the data cannot tell, each cluster counts as one row.
        """
        rows = self.effective_rows
        is_known = (apart > 0) & (self.effective_count > _FEWEST)
        found = self.correction**2 * together / np.where(is_known, apart, 1)
        return np.where(is_known, found, rows / self.effective_count).clip(1, max(rows, 1))


class Clusters(Support):
    """Some weighted rows' clusters, numbered from zero."""

    def __init__(self, codes: np.ndarray, weight: np.ndarray) -> None:
        self._share = np.bincount(codes, weight) / (weight.sum() or 1)
        super().__init__(1 / (self._share @ self._share or 1), effective_rows(weight))
        self.codes = codes
        self.count = len(self._share)
        self._weight = weight

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sums of (rows, ...) values, as (clusters, ...)."""
        if values.ndim == 1:
            return np.bincount(self.codes, values)
        order = np.argsort(self.codes, kind="stable")
        return np.add.reduceat(values[order], np.searchsorted(self.codes[order], np.arange(self.count)))

    def products(self, cell: np.ndarray, size: int) -> np.ndarray:
        """(size, size): a cluster's weight in one cell times its weight in another, summed over the clusters."""
        from scipy.sparse import csr_array

        by_cluster = csr_array((self._weight, (self.codes, cell)), shape=(self.count, size))
        return (by_cluster.T @ by_cluster).toarray()

    def sole_holders(self, codes: np.ndarray, bands: int) -> np.ndarray:
        """Marks the bands whose rows are all of one cluster."""
        holder = np.full(bands, -1)
        holder[codes] = self.codes
        return (holder >= 0) & (np.bincount(codes, holder[codes] != self.codes, bands) == 0)

    def design_effect(self, influence: np.ndarray) -> np.ndarray:
        """How many times the clusters raise the variance of statistics with this (rows, ...) influence."""
        return self.effect((influence**2).sum(axis=0), (self.totals(influence) ** 2).sum(axis=0))

    def band_effects(self, codes: np.ndarray, unit: np.ndarray) -> tuple[float, float]:
        """What a chi-square of the rows' shares by code, and its degrees of freedom, are each to be divided by.

        This is Rao and Scott's (1981) second-order correction. `unit` is each row's cluster, or a union of some.
        """
        rank = np.argsort(np.argsort(-np.bincount(codes, self._weight), kind="stable"))
        band = np.where(rank < _BANDS, rank, _BANDS + rank % _BANDS)[codes]
        width = 2 * _BANDS
        cells = np.bincount(unit * width + band, self._weight, (unit.max() + 1) * width).reshape(-1, width)
        cells = cells[:, cells.any(axis=0)] / cells.sum()
        share = cells.sum(axis=0)
        freedom = len(cells.T) - 1
        if not freedom or self.effective_count <= _FEWEST:
            return self.effective_rows / self.effective_count, 1
        excess = cells - np.outer(cells.sum(axis=1), share)
        # Against the band's share without the cluster, or a large cluster would hide its own effect.
        residual = excess / np.sqrt(np.maximum(share - excess, share / 2))
        own = (residual**2).sum(axis=1)
        # Only products of different clusters are summed, or noise would pass for unequal effects.
        squares = ((residual.T @ residual) ** 2).sum() - own @ own
        squared = own.sum() ** 2 - own @ own
        unequal = float(np.clip(freedom * squares / squared, 1, freedom)) if squared > 0 else 1.0
        effect = self.correction**2 * own.sum() * self.effective_rows / freedom * unequal
        # The more of the effect is real, the more it rests on the few largest clusters (Carter et al. 2017).
        largest = 1 / self.effective_count**2 / (self._share**4).sum()
        real_effect = max(effect - self.correction**2 * unequal, 0)
        effect += real_effect * ((student_factor(max(largest, 2)) / student_factor(self.freedom)) ** 2 - 1)
        on_freedom = unequal if effect > unequal else max(effect, 1)
        return float(np.clip(effect, 1, self.effective_rows)), on_freedom
