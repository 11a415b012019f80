"""Scoring trees of any size by walking them."""

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.cells import Cells
from reportgen.engine.trees.kernels import walk_trees
from reportgen.engine.trees.layout import Layout
from reportgen.engine.trees.threads import in_threads, spans

_WALKS_PER_JOB = 1_000_000
_TRIES_PER_JOB = 8192


def trees_by_feature(layout: Layout) -> dict[int, np.ndarray]:
    """For each feature that is used, a flag for each tree that tests it."""
    flags: dict[int, np.ndarray] = {}
    for owner, column in zip(layout.owners.tolist(), layout.columns, strict=True):
        trees = np.searchsorted(layout.roots, column.splits, side="right") - 1
        flags.setdefault(owner, np.zeros(len(layout.roots), bool))[trees] = True
    return flags


class WalkedCells(Cells):
    def __init__(self, layout: Layout, testing: dict[int, np.ndarray], bins: np.ndarray, scale: Scale) -> None:
        self.layout, self.testing, self.bins, self.scale = layout, testing, bins, scale
        self._own_sums: np.ndarray | None = None

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return self.layout.real(self._mixed_sums(picks)) + self.layout.base

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        """Only the trees that test a changed feature are walked, with the row as it is as one more try."""
        layout, rows = self.layout, np.arange(len(places))
        if self._own_sums is None:
            self._own_sums = self._mixed_sums(
                np.broadcast_to(rows[:, None], (len(rows), max(self.testing, default=0) + 1))
            )
        own_sums = self._own_sums
        slots, affected = np.full(len(layout.owners), -1), np.zeros(len(layout.roots), bool)
        for slot, feature in enumerate(starts):
            slots[layout.owners == feature] = slot
            affected |= self.testing.get(feature, False)
        trees = np.flatnonzero(affected)
        totals = np.empty((*places.shape, len(layout.base)))

        def work(span: slice) -> None:
            tried = np.stack([np.column_stack([rows[span], places[span] + start]) for start in starts.values()])
            sums = self._walk(trees, slots, span.start, tried)
            totals[span] = layout.real(sums[:, 1:] + (own_sums[span, None] - sums[:, :1])) + layout.base

        step = min(_WALKS_PER_JOB / (1 + len(trees)), 8 * _TRIES_PER_JOB) / (1 + places.shape[1] / 8)
        list(in_threads(work, spans(len(places), step)))
        return totals

    def _mixed_sums(self, picks: np.ndarray) -> np.ndarray:
        """Each new row is a try of one row whose features all change."""
        trees = np.arange(len(self.layout.roots))

        def work(span: slice) -> np.ndarray:
            return self._walk(trees, self.layout.owners, 0, picks[span].T[:, None])[0]

        return np.concatenate(
            list(in_threads(work, spans(len(picks), min(_TRIES_PER_JOB, _WALKS_PER_JOB / len(trees)))))
        )

    def _walk(self, trees: np.ndarray, slots: np.ndarray, first_row: int, tried: np.ndarray) -> np.ndarray:
        layout = self.layout
        out = np.zeros((*tried.shape[1:], len(layout.base)), np.int64)
        order, stack = np.arange(tried.shape[2], dtype=np.uint32), np.empty((len(layout.levels) + 1, 2), np.int64)
        walk_trees(
            layout.nodes, layout.lookups, layout.values, layout.roots[trees], layout.outputs[trees], self.bins,
            slots, first_row, np.ascontiguousarray(tried, np.uint32), out, order, stack,
        )  # fmt: skip
        return out
