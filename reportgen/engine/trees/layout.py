"""A forest as flat arrays of integers, so that compiled code meets no library's rules.

Each column's values fall into bins that no split tells apart; bin 0 holds the missing ones. Leaf values are
fixed-point, so their sum is the same in any order: equal rows tie exactly, whatever the kernel or the thread.
"""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.scales import fixed_point_step, select_totals
from reportgen.kernels import COLUMN, HIGH, LEFT, LOOKUP, LOW, RIGHT
from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree
from reportgen.results.task import Task

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Column:
    splits: np.ndarray
    """The nodes that test it."""
    split_points: np.ndarray
    """The sorted thresholds, or the category codes that some split names."""
    categorical: bool

    @property
    def size(self) -> int:
        """The number of bins: one for missing values, one for each split point, and one for all other values."""
        return len(self.split_points) + 2

    def bins(self, numbers: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.split_points, numbers)
        if self.categorical:
            places[self.split_points.take(places, mode="clip") != numbers] = len(self.split_points)
        return np.where(np.isnan(numbers), 0, places + 1)


class Layout:
    def __init__(self, forest: Forest, sources: np.ndarray) -> None:
        """The layout of a forest. `sources` holds the raw feature of each column of the encoded table."""
        trees = sorted(forest.trees, key=lambda tree: tree.output)
        self._numbers = forest.numbers
        self.base = forest.base
        self.sizes = np.array([len(tree.left) for tree in trees])
        self.roots = np.cumsum(self.sizes) - self.sizes
        self.outputs = np.array([tree.output for tree in trees])

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(tree, field) for tree in trees])

        self.nodes = np.full((self.sizes.sum(), 6), -1, np.int32)
        leaf = joined("left") < 0
        self.nodes[:, LEFT] = joined("left") + np.repeat(self.roots, self.sizes)
        self.nodes[:, RIGHT] = joined("right") + np.repeat(self.roots, self.sizes)
        self.nodes[leaf, LEFT] = np.arange(leaf.sum())
        self.nodes[:, LOW] = ~joined("missing_left")

        values = joined("value")[leaf]
        step = fixed_point_step(len(trees) * np.abs(values).max())
        self.values = np.ascontiguousarray(np.rint(values / step), np.int64)
        self._step = step
        self._divisor = forest.divisor

        splits = np.flatnonzero(~leaf)
        self._used, self.nodes[splits, COLUMN] = np.unique(joined("column")[splits], return_inverse=True)
        if forest.inputs is not None:
            sources = sources[forest.inputs]
        self.sources = sources[self._used].astype(np.int64)
        """The raw feature of each column that some split tests."""
        categories = {
            root + node: codes
            for root, tree in zip(self.roots.tolist(), trees, strict=True)
            for node, codes in tree.categories.items()
        }
        self.columns, self.lookups = self._bin(splits, joined("threshold").astype(float), categories)
        self.levels = self._levels()
        """The splits that a row can reach, by depth."""

    def bins(self, table: Table) -> np.ndarray:
        """(columns, rows): the bins of an encoded table's values."""
        bins = np.empty((len(self.columns), table.shape[0]), np.int32)
        # A few columns at a time, since a library's rules make several copies of their numbers.
        step = max(_CELLS_AT_ONCE // max(table.shape[0], 1), 1)
        for start in range(0, len(bins), step):
            numbers = self._numbers(table, self._used[start : start + step])
            for place, cells in enumerate(numbers.T, start):
                bins[place] = self.columns[place].bins(cells.astype(float))
        return bins

    def real(self, fixed: np.ndarray) -> np.ndarray:
        """Sums of fixed-point values, on the model's scale."""
        return fixed * self._step / self._divisor

    def _bin(
        self, splits: np.ndarray, thresholds: np.ndarray, categories: dict[int, np.ndarray]
    ) -> tuple[list[Column], np.ndarray]:
        """Each tested column's bins, and the table of where each category goes. It writes the bins into `nodes`."""
        tested = self.nodes[splits, COLUMN]
        by_column = np.split(splits[np.argsort(tested, kind="stable")], np.cumsum(np.bincount(tested)))[:-1]
        columns = []
        lookups = [np.zeros(0, np.uint8)]
        for nodes in by_column:
            if nodes[0] not in categories:
                split_points, places = np.unique(thresholds[nodes], return_inverse=True)
                self.nodes[nodes, HIGH] = places + 1
                columns.append(Column(nodes, split_points, categorical=False))
                continue
            lists = [categories[node] for node in nodes.tolist()]
            split_points, places = np.unique(np.concatenate(lists), return_inverse=True)
            columns.append(Column(nodes, split_points.astype(float), categorical=True))
            goes_left = np.zeros((len(nodes), columns[-1].size), np.uint8)
            goes_left[:, 0] = self.nodes[nodes, LOW] == 0
            goes_left[np.repeat(np.arange(len(nodes)), list(map(len, lists))), places + 1] = 1
            self.nodes[nodes, LOOKUP] = sum(map(len, lookups)) + np.arange(len(nodes)) * columns[-1].size
            lookups.append(goes_left.ravel())
        return columns, np.concatenate(lookups)

    def _levels(self) -> list[np.ndarray]:
        levels = []
        level = self.roots
        while len(level := level[self.nodes[level, COLUMN] >= 0]):
            levels.append(level)
            level = self.nodes[level, LEFT : RIGHT + 1].ravel()
        return levels


def for_task(forest: Forest, task: Task, scale: Scale) -> Forest:
    """The forest whose totals speak of the positive class alone, where there is one."""
    if task.kind != "binary":
        return forest

    def select(totals: np.ndarray) -> np.ndarray:
        if scale == "probability":
            return task.select(totals)
        return select_totals(totals, task)

    def selected(tree: Tree) -> Tree:
        value = np.zeros((len(tree.value), len(forest.base)))
        value[:, tree.output : tree.output + tree.value.shape[1]] = tree.value
        return replace(tree, value=select(value), output=0)

    return replace(forest, trees=[selected(tree) for tree in forest.trees], base=select(forest.base[None])[0])
