"""The engine for tree ensembles."""

from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine, whole_rows
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.precompile import precompile
from reportgen.engine.trees.layout import Layout
from reportgen.engine.trees.masks import MaskedTable, Masks, masks_pay_off
from reportgen.engine.trees.shapley import ForestShapley
from reportgen.engine.trees.walk import WalkedTable, trees_by_feature
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task
from reportgen.runtime import progress
from reportgen.runtime.threads import spans

_CELLS_AT_ONCE = 20_000_000
_ENCODED_AT_ONCE = 4_000_000
"""Fewer, since a Pipeline holds several copies of its floats."""


class TreeEngine(EncodingEngine):
    info = EngineInfo(name="tree")
    exact = True

    def __init__(self, task: Task, parts: SplitModel, layout: Layout, scale: Scale) -> None:
        precompile("share_by_subsets")
        self.outputs = len(task.outputs)
        self.unit = task.unit
        self.scale = scale
        self._parts = parts
        self._layout = layout
        self._masks = Masks(layout) if masks_pay_off(layout) else None
        self._testing = {} if self._masks else trees_by_feature(layout)
        tree_cost = 0.002 if self._masks else 0.001 * min(len(layout.levels), 30)
        self.row_cost = 0.05 + len(layout.roots) * tree_cost

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return self._cells(self._layout.bins(self._parts.encode(rows)))

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        count = len(table) - len(share)
        values = np.zeros((count, table.shape[1], self.outputs))
        bins = None
        baseline = np.zeros(self.outputs)
        for span in spans(len(share), _CELLS_AT_ONCE / max(len(self._parts.sources), 1)):
            background = table.iloc[count:].iloc[span]
            if bins is None:  # the rows share a call to the encoder with the background's first part
                both = self._bins_in_runs(table.iloc[: count + span.stop])
                bins = np.ascontiguousarray(both[:, :count])
                others = np.ascontiguousarray(both[:, count:])
            else:
                others = self._bins_in_runs(background)
            baseline += share[span] @ self._cells(others).mixed(whole_rows(background))
            precompile("share_by_subsets")()
            with progress.part(len(background) / len(share)):
                values += self._shapley.values(bins, others, share[span], table.shape[1])
        return Shapley(values, baseline, self.scale)

    def shapley_cost(self, rows: int, background: int) -> float:
        return self._shapley.cost(rows, background)

    @cached_property
    def _shapley(self) -> ForestShapley:
        return ForestShapley(self._layout)

    def _bins_in_runs(self, rows: pd.DataFrame) -> np.ndarray:
        runs = spans(len(rows), _ENCODED_AT_ONCE / max(len(self._parts.sources), 1))
        return np.hstack([self._layout.bins(self._parts.encode(rows.iloc[run])) for run in runs])

    def _cells(self, bins: np.ndarray) -> EncodedTable:
        if self._masks:
            return MaskedTable(self._masks, bins, self.scale)
        return WalkedTable(self._layout, self._testing, bins, self.scale)
