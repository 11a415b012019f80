"""Scoring small trees without walking them (after QuickScorer, Lucchese et al. 2015).

Each value of a feature rules out some of each tree's leaves. A row's leaf is the one bit left when its features'
masks are ANDed, so trying another value costs one AND for each tree.
"""

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.cells import EncodedTable, combinations
from reportgen.engine.trees.layout import Column, Layout
from reportgen.kernels import COLUMN, HIGH, LEFT, LOOKUP, LOW, RIGHT
from reportgen.kernels.scoring import SLOTS, score_masks
from reportgen.runtime.threads import in_threads, spans

_MOST_BYTES = 64 * 2**20
_MOST_WORDS_PER_TREE = 8
"""Beyond this, and `_MOST_FEATURES`, walking the trees was quicker on the models in tests/benchmarks/workloads.py."""
_MOST_FEATURES = 32  # each one costs every row an AND for each word
_MOST_COLUMNS_PER_FEATURE = 256
_STEPS_PER_JOB = 1_500_000


def masks_pay_off(layout: Layout) -> bool:
    """Whether masks are quicker than walking, and fit in memory."""
    leaves = (layout.sizes + 1) // 2
    words = int(np.ceil(leaves / 64).sum()) * layout.values.shape[1]
    bins = sum(column.size for column in layout.columns)
    columns_per_feature = np.unique(layout.sources, return_counts=True)[1]
    return (
        words <= _MOST_WORDS_PER_TREE * len(layout.roots)
        and 8 * words * bins <= _MOST_BYTES
        and len(columns_per_feature) <= _MOST_FEATURES
        and columns_per_feature.max(initial=0) <= _MOST_COLUMNS_PER_FEATURE
    )


class Masks:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        nodes = layout.nodes
        # Number each tree's leaves from left to right, so that every node covers a run of bits.
        leaves = np.ones(len(nodes), int)
        first = np.full(len(nodes), -1)
        for level in reversed(layout.levels):
            leaves[level] = leaves[nodes[level, LEFT]] + leaves[nodes[level, RIGHT]]
        tree_words = (leaves[layout.roots] + 63) // 64
        first[layout.roots] = 64 * (np.cumsum(tree_words) - tree_words)
        for level in layout.levels:
            first[nodes[level, LEFT]] = first[level]
            first[nodes[level, RIGHT]] = first[level] + leaves[nodes[level, LEFT]]
        self._first = first
        self._leaves = leaves
        self._words = int(tree_words.sum())

        reached = np.flatnonzero((nodes[:, COLUMN] < 0) & (first >= 0))
        width = layout.values.shape[1]
        values = np.zeros((width, self._words, SLOTS), np.int64)
        values[:, first[reached] // 64, first[reached] % 64] = layout.values[nodes[reached, LEFT]].T
        self.values = values.reshape(-1, SLOTS)
        # Leaves that hold several outputs get a copy of their words for each.
        output_of = (np.repeat(layout.outputs, tree_words) + np.arange(width)[:, None]).ravel()
        self.bounds = np.searchsorted(output_of, np.arange(len(layout.base) + 1))

        *self.starts, rows = np.cumsum([1, *(column.size for column in layout.columns)]).tolist()
        table = np.zeros((rows, width, self._words), np.int64)
        touched = np.zeros((len(layout.columns), width, self._words), np.int64)
        _, word, bits = self._runs(layout.roots)
        table[0][:, word] = bits
        for place, (start, column) in enumerate(zip(self.starts, layout.columns, strict=True)):
            ruled_out = self._ruled_out(column)
            np.invert(ruled_out[:, None], out=table[start : start + column.size])
            touched[place] = np.bitwise_or.reduce(ruled_out)
        self.table = table.reshape(rows, -1)
        """Every leaf, and then the leaves that each bin of each column allows."""
        self.touched = touched.reshape(-1, width * self._words)
        """For each column, the leaves that some value of it rules out."""
        self.columns_of = {
            source: np.flatnonzero(layout.sources == source) for source in sorted(set(layout.sources.tolist()))
        }

    def _runs(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leaves below some nodes, word by word: the place in `nodes`, the word and its bits."""
        start, stop = self._first[nodes], self._first[nodes] + self._leaves[nodes]
        counts = (stop - 1) // 64 - start // 64 + 1
        place = np.repeat(np.arange(len(nodes)), counts)
        word = np.arange(len(place)) + (start // 64 - np.cumsum(counts) + counts)[place]
        low = np.maximum(start[place] - 64 * word, 0)
        high = np.minimum(stop[place] - 64 * word, 64)
        return place, word, (-1 << low) & ~(-2 << (high - 1))

    def _ruled_out(self, column: Column) -> np.ndarray:
        """(bins, words): the leaves that each bin cannot reach."""
        splits = self.layout.nodes[column.splits[self._first[column.splits] >= 0]]
        ruled_out = np.zeros((column.size + 1, self._words), np.int64)
        for side, goes_left in ((RIGHT, True), (LEFT, False)):
            place, word, bits = self._runs(splits[:, side])
            if column.categorical:
                lookups = self.layout.lookups[splits[place, LOOKUP] + np.arange(column.size)[:, None]]
                found, run = np.nonzero(lookups == goes_left)
                np.bitwise_or.at(ruled_out, (found, word[run]), bits[run])
                continue
            # What rules out the right side for one bin does so for all lower bins, and the left for all higher.
            spread = np.zeros_like(ruled_out)
            nearest_bin = splits[place, HIGH] if goes_left else splits[place, HIGH] + 1
            np.bitwise_or.at(spread, (nearest_bin, word), bits)
            way = slice(None, 0, -1) if goes_left else slice(1, None)
            ruled_out[way] |= np.bitwise_or.accumulate(spread[way])
            missing = (splits[place, LOW] == 0) == goes_left
            np.bitwise_or.at(ruled_out[0], word[missing], bits[missing])
        return ruled_out[:-1]


class MaskedTable(EncodedTable):
    def __init__(self, masks: Masks, bins: np.ndarray, scale: Scale) -> None:
        self.masks = masks
        self.scale = scale
        self.codes: dict[int, np.ndarray] = {}
        """For each feature that the trees use, the number of each row's mask."""
        combined = [masks.table[:0]]
        for feature, columns in masks.columns_of.items():
            places = bins[columns] + np.take(masks.starts, columns)[:, None]
            if len(columns) == 1:
                self.codes[feature] = (2 * places[0]).astype(np.uint32)
                continue
            # A feature spread over several columns gets one mask for each combination that occurs.
            codes, examples = combinations(bins[columns])
            self.codes[feature] = (2 * (codes + sum(map(len, combined))) + 1).astype(np.uint32)
            combined.append(masks.table[places[0, examples]])
            for column in places[1:]:
                combined[-1] &= masks.table[column[examples]]
        self.tables = masks.table, np.concatenate(combined)

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        fixed = {feature: picks[:, feature] for feature in self.codes}
        return self._score(fixed, {}, np.zeros((len(picks), 1), int))[:, 0]

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        fixed = dict.fromkeys(self.codes.keys() - starts.keys(), np.arange(len(places)))
        return self._score(
            fixed, {feature: start for feature, start in starts.items() if feature in self.codes}, places
        )

    def _score(self, fixed: dict[int, np.ndarray], starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        masks = self.masks
        layout = self.masks.layout
        words = masks.table.shape[1]
        tries = places.shape[1]
        touched = np.bitwise_or.reduce(masks.touched[np.isin(layout.sources, list(starts))])
        totals = np.empty((len(places), tries, len(layout.base)))

        def work(span: slice) -> None:
            count = span.stop - span.start
            kept = np.empty((len(fixed), count), np.uint32)
            for slot, (feature, rows) in enumerate(fixed.items()):
                kept[slot] = self.codes[feature][rows[span]]
            tried = np.empty((len(starts), count, tries), np.uint32)
            for slot, (feature, start) in enumerate(starts.items()):
                tried[slot] = self.codes[feature][start:][places[span]]
            out = np.empty(totals[span].shape, np.int64)
            scratch = np.empty(words, np.int64), np.empty(words, np.int64), np.empty(words + 1, np.uint32)
            score_masks(self.tables, masks.values, masks.bounds, touched, kept, tried, out, *scratch)
            totals[span] = layout.real(out) + layout.base

        steps = words * (2 + len(fixed) / 4 + tries * len(starts) / 2)
        list(in_threads(work, spans(len(places), _STEPS_PER_JOB / steps)))
        return totals
