"""Scoring trees of any size by walking them."""

from itertools import product

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.cells import EncodedTable
from reportgen.engine.trees.layout import Layout
from reportgen.kernels.scoring import MOST_TRIES, walk_trees
from reportgen.runtime.threads import in_threads, spans

_WALKS_PER_JOB = 100_000
_ROWS_PER_JOB = 2048


def trees_by_feature(layout: Layout) -> dict[int, np.ndarray]:
    """For each feature that is used, a flag for each tree that tests it."""
    flags: dict[int, np.ndarray] = {}
    for source, column in zip(layout.sources.tolist(), layout.columns, strict=True):
        trees = np.searchsorted(layout.roots, column.splits, side="right") - 1
        flags.setdefault(source, np.zeros(len(layout.roots), bool))[trees] = True
    return flags


class WalkedTable(EncodedTable):
    def __init__(self, layout: Layout, testing: dict[int, np.ndarray], bins: np.ndarray, scale: Scale) -> None:
        self.layout = layout
        self.testing = testing
        self.bins = bins
        self.scale = scale
        self._every_tree = np.ones(len(layout.roots), bool)
        self._own_sums: dict[int, np.ndarray] = {}

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        sums = self._sums(self._every_tree, self.layout.sources, picks.T[:, :, None], len(picks))
        return self.layout.real(sums[:, 0]) + self.layout.base

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        layout = self.layout
        rows = len(places)
        slots = np.full(len(layout.sources), -1)
        affected = ~self._every_tree
        for slot, feature in enumerate(starts):
            slots[layout.sources == feature] = slot
            affected |= self.testing.get(feature, False)
        shared = places[:1] if (places == places[0]).all() else places
        sums = self._sums(affected, slots, np.stack([shared + start for start in starts.values()]), rows)
        # The other trees give every try the same, and the shorter way to their sum is taken.
        if affected.mean() > 0.5:
            sums += self._unchanged(~affected, rows)
        else:
            if rows not in self._own_sums:
                self._own_sums[rows] = self._unchanged(self._every_tree, rows)
            sums += self._own_sums[rows] - self._unchanged(affected, rows)
        return layout.real(sums) + layout.base

    def _unchanged(self, chosen: np.ndarray, rows: int) -> np.ndarray:
        return self._sums(chosen, np.full(len(self.layout.sources), -1), np.zeros((0, 1, 1), int), rows)

    def _sums(self, chosen: np.ndarray, slots: np.ndarray, tried: np.ndarray, count: int) -> np.ndarray:
        """(rows, tries, outputs): the fixed-point sum of the chosen trees."""
        layout = self.layout
        trees = np.flatnonzero(chosen)
        depth = len(layout.levels) + 1

        def work(job: tuple[slice, slice, slice]) -> np.ndarray:
            rows, tries, some = job
            size = rows.stop - rows.start
            is_shared = tried.shape[1] == 1
            own = tried[:, :, tries] if is_shared else tried[:, rows, tries]
            part = np.ascontiguousarray(own.swapaxes(1, 2), np.uint32)
            out = np.zeros((len(layout.base), size, part.shape[1]), np.int64)
            walk_trees(
                layout.nodes, layout.lookups, layout.values, layout.roots[trees[some]], layout.outputs[trees[some]],
                self.bins, slots, np.arange(rows.start, rows.stop, dtype=np.uint32), part, out,
                np.empty((depth, size), np.uint32), np.empty((depth, size), np.int64), np.empty(size, np.int64),
                np.empty((depth, 2), np.int64),
            )  # fmt: skip
            return out.cumsum(axis=2).transpose(1, 2, 0)

        tree_step = _WALKS_PER_JOB / min(count, _ROWS_PER_JOB)
        jobs = list(
            product(spans(count, _ROWS_PER_JOB), spans(tried.shape[2], MOST_TRIES), spans(len(trees), tree_step))
        )
        sums = np.zeros((count, tried.shape[2], len(layout.base)), np.int64)
        for (rows, tries, _), part in zip(jobs, in_threads(work, jobs), strict=True):
            sums[rows, tries] += part
        return sums
