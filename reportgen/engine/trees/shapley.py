"""Exact interventional Shapley values of a forest, by raw feature.

Each leaf is a game among the features that its path tests. Short paths are solved by sums over subsets of those
features, and long ones by matching the rows' patterns with the background's.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import ceil

import numpy as np

from reportgen.engine.trees.layout import Layout
from reportgen.kernels import BUCKETS, COLUMN, LEFT, RIGHT
from reportgen.kernels.matching import share_by_matching
from reportgen.kernels.subsets import LONGEST, POINTS, quadrature, share_by_subsets
from reportgen.runtime import progress
from reportgen.runtime.threads import in_threads, spans

_ROWS_PER_JOB = 32_768
_BACKGROUND_PER_JOB = 65_536
_JOB_MICROSECONDS = 30_000
_PAIRS_PER_JOB = 1e10  # at worst, over a tree's long paths
_COMPILING_MICROSECONDS = 1e6

_Job = tuple[Callable[..., None], slice, slice, np.ndarray]
"""A kernel, with the rows, background rows and trees for it."""


class ForestShapley:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        leaves, lengths = _path_lengths(layout)
        self._trees = np.searchsorted(layout.roots, leaves, side="right") - 1
        self._lengths = lengths
        self._counts = np.bincount(lengths)
        self._rule = quadrature()

    def cost(self, rows: int, background: int) -> float:
        """Roughly the microseconds that `values` takes."""
        return self._plan(rows, background)[1]

    def values(self, rows: np.ndarray, background: np.ndarray, share: np.ndarray, features: int) -> np.ndarray:
        """(rows, features, outputs) for the bins of some rows against those of a background that weighs `share`."""
        layout = self._layout

        def work(job: _Job) -> np.ndarray:
            solve, some, others, trees = job
            out = np.zeros((features, len(layout.base), some.stop - some.start))
            forest = layout.nodes, layout.lookups, layout.values, layout.roots[trees], layout.outputs[trees]
            bins = np.ascontiguousarray(np.concatenate([rows[:, some], background[:, others]], axis=1))
            solve((*forest, layout.sources, bins), np.array(share[others], float), out)
            return out

        # The jobs depend on the model and data alone and are added in order, so the thread count changes no digit.
        jobs = list(self._jobs(rows.shape[1], len(share)))
        values = np.zeros((features, len(layout.base), rows.shape[1]))
        for (_, some, _, _), part in zip(jobs, in_threads(work, jobs), strict=True):
            values[:, :, some] += part
            progress.advance(1 / len(jobs))
        return np.ascontiguousarray(layout.real(values).transpose(2, 0, 1))

    def _plan(self, rows: int, background: int) -> tuple[int, float]:
        """The longest path that is best solved by subsets, and the microseconds that all the leaves then take.

        The factors are nanoseconds for each step of the two kernels, timed on the models in
        tests/benchmarks/workloads.py. Both kernels give the same values.
        """
        length = np.arange(len(self._counts))
        subsets = 2.0 ** length.clip(max=60)
        row_parts = ceil(rows / _ROWS_PER_JOB)
        background_parts = ceil(background / _BACKGROUND_PER_JOB)
        writing = 0.4 * rows * length * self._layout.values.shape[1] * background_parts
        by_subsets = background_parts * (row_parts * subsets * (3 + 0.5 * length) + length * subsets.clip(max=rows))
        by_subsets += writing + rows * background_parts + 0.6 * background * row_parts
        by_matching = writing + 5 * (rows + background) + 0.5 * subsets.clip(max=rows) * subsets.clip(max=background)
        costs = [
            self._counts @ np.where(length <= short, by_subsets, by_matching) / 1000 for short in length[: LONGEST + 1]
        ]
        # The second kernel is needed, and may have to be compiled, unless every path counts as short.
        needs_matching = length[: LONGEST + 1] < length[-1]
        short = int(np.argmin(costs + np.where(needs_matching, _COMPILING_MICROSECONDS, 0)))
        return short, costs[short]

    def _jobs(self, rows: int, background: int) -> Iterator[_Job]:
        short, cost = self._plan(rows, background)
        every_tree = np.arange(len(self._layout.roots))
        long_paths = np.bincount(self._trees[self._lengths > short], minlength=len(every_tree))
        side = np.sqrt(_PAIRS_PER_JOB / max(long_paths.max(), 1))
        for solve, trees, row_step, background_step in (
            (self._by_subsets, every_tree, _ROWS_PER_JOB, _BACKGROUND_PER_JOB),
            (self._by_matching, np.flatnonzero(long_paths), min(side, _ROWS_PER_JOB), side**2 / min(rows, side)),
        ):
            blocks = list(product(spans(rows, row_step), spans(background, min(background_step, _BACKGROUND_PER_JOB))))
            tree_step = len(every_tree) * len(blocks) * _JOB_MICROSECONDS / cost
            for (some, others), part in product(blocks, spans(len(trees), tree_step)):
                yield partial(solve, short), some, others, trees[part]

    def _by_subsets(self, short: int, game: tuple[np.ndarray, ...], weight: np.ndarray, out: np.ndarray) -> None:
        depth = len(self._layout.levels) + 1
        rows = out.shape[2]
        subsets = 2**short
        # Lines that straddle the cache's would take twice as long.
        room = np.zeros((subsets + 1) * POINTS)
        sums = room[-room.ctypes.data // 8 % POINTS :][: subsets * POINTS].reshape(subsets, POINTS)
        share_by_subsets(
            *game, weight, self._rule, np.bitwise_count(np.arange(subsets)), out,
            np.empty((depth, 1, rows + len(weight)), np.uint16), np.empty((depth, 2), np.int64),
            np.empty(short + 1, np.int64), sums, np.zeros(subsets, np.uint32), np.empty(rows + 1, np.uint16),
            np.empty(rows, np.uint32), np.empty((short, min(rows, subsets))),
        )  # fmt: skip

    def _by_matching(self, short: int, game: tuple[np.ndarray, ...], weight: np.ndarray, out: np.ndarray) -> None:
        depth = len(self._layout.levels) + 1
        longest = len(self._counts) - 1
        everyone = out.shape[2] + len(weight)
        words = longest // 64 + 1
        group, size, fitting = np.zeros((3, everyone), np.uint32)
        share_by_matching(
            *game, np.concatenate([np.zeros(out.shape[2]), weight]), _chances(longest), short, out,
            np.empty((depth, words, everyone), np.int64), np.empty((words, everyone), np.int64),
            np.empty((depth, 2), np.int64), np.empty(longest + 1, np.int64), np.zeros(BUCKETS, np.uint32),
            group, size, np.empty(everyone), fitting, np.empty((longest + 1, everyone)),
        )  # fmt: skip


def _path_lengths(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The leaves that a row can reach, and the number of features that the path to each one tests."""
    features = np.unique(layout.sources, return_inverse=True)[1]
    level = layout.roots
    leaves = []
    lengths = []
    tested = np.zeros((len(level), features.max(initial=0) // 64 + 1), np.uint64)
    while len(level):
        is_leaf = layout.nodes[level, COLUMN] < 0
        leaves.append(level[is_leaf])
        lengths.append(np.bitwise_count(tested[is_leaf]).sum(axis=1, dtype=int))
        splits = layout.nodes[level[~is_leaf]]
        tested = tested[~is_leaf]
        word, bit = np.divmod(features[splits[:, COLUMN]], 64)
        tested[np.arange(len(splits)), word] |= np.uint64(1) << bit.astype(np.uint64)
        level = splits[:, LEFT : RIGHT + 1].ravel()
        tested = tested.repeat(2, axis=0)
    return np.concatenate(leaves), np.concatenate(lengths)


def _chances(longest: int) -> np.ndarray:
    """The Shapley weights (a − 1)! b! / (a + b)! at [a, b].

    That is the share of the orders in which a given one of a features comes after the rest of them, and before b
    others.
    """
    a = np.arange(1, longest + 1)[:, None]
    b = np.arange(1, longest + 1)
    chance = np.zeros((longest + 1, longest + 1))
    chance[1:] = np.cumprod(np.concatenate([1 / a, b / (a + b)], axis=1), axis=1)
    return chance
