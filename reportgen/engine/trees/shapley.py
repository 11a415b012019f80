"""Exact interventional Shapley values of a forest, by raw feature."""

from itertools import product

import numpy as np

from reportgen import progress
from reportgen.engine.trees.kernels import BUCKETS, share_leaves
from reportgen.engine.trees.layout import Layout
from reportgen.engine.trees.threads import in_threads, spans
from reportgen.models.forest import Forest, Tree

_ROWS_PER_JOB = 1024
_BACKGROUND_PER_JOB = 512
_NODES_PER_JOB = 4000
_PAIRS_PER_JOB = 2e9  # at worst, over all of a tree's leaves


def forest_shapley(layout: Layout, bins: np.ndarray, share: np.ndarray, features: int) -> np.ndarray:
    """(rows, features, outputs) for the first rows of `bins` against its last, which weigh `share`."""
    count = bins.shape[1] - len(share)
    depth = len(layout.levels)
    longest = min(depth, len(set(layout.sources.tolist())))
    words, chance = longest // 64 + 1, _chances(longest)

    def work(job: tuple[slice, slice, slice]) -> np.ndarray:
        rows, others, trees = job
        block = np.ascontiguousarray(np.concatenate([bins[:, rows], bins[:, count:][:, others]], axis=1))
        everyone = block.shape[1]
        out = np.zeros((features, len(layout.base), rows.stop - rows.start))
        group, size, fitting = np.zeros((3, everyone), np.uint32)
        share_leaves(
            layout.nodes, layout.lookups, layout.values, layout.roots[trees], layout.outputs[trees], layout.sources,
            block, np.concatenate([np.zeros(out.shape[2]), share[others]]), chance, out,
            np.empty((depth + 1, words, everyone), np.int64), np.empty((words, everyone), np.int64),
            np.empty((depth + 1, 2), np.int64), np.empty(longest + 1, np.int64), np.zeros(BUCKETS, np.uint32),
            group, size, np.empty(everyone), fitting, np.empty((longest + 1, everyone)),
        )  # fmt: skip
        return out

    # The jobs depend on the model and data alone and are added in order, so the thread count changes no digit.
    side = np.sqrt(_PAIRS_PER_JOB / layout.sizes.max())
    background_step = min(len(share), _BACKGROUND_PER_JOB, side)
    row_step = min(_ROWS_PER_JOB, side**2 / background_step)
    tree_step = _NODES_PER_JOB / layout.sizes.mean()
    jobs = list(
        product(spans(count, row_step), spans(len(share), background_step), spans(len(layout.roots), tree_step))
    )
    values = np.zeros((features, len(layout.base), count))
    for (rows, _, _), part in zip(jobs, in_threads(work, jobs), strict=True):
        values[:, :, rows] += part
        progress.advance(1 / len(jobs))
    return np.ascontiguousarray(layout.real(values).transpose(2, 0, 1))


def compile_kernel() -> None:
    """Explain a tree of one leaf, which leaves the kernel in numba's cache."""
    nothing = np.zeros(1, int)
    leaf = Tree(nothing - 1, nothing, nothing, nothing, nothing > 0, np.ones((1, 1)))
    layout = Layout(Forest([leaf], np.zeros(1), lambda table, columns: table), nothing)
    forest_shapley(layout, np.zeros((0, 2), np.int32), np.ones(1), 1)


def _chances(longest: int) -> np.ndarray:
    """The Shapley weights (a − 1)! b! / (a + b)! at [a, b]: how often one of a features is last, before b others."""
    a, b = np.arange(1, longest + 1)[:, None], np.arange(1, longest + 1)
    chance = np.zeros((longest + 1, longest + 1))
    chance[1:] = np.cumprod(np.concatenate([1 / a, b / (a + b)], axis=1), axis=1)
    return chance
