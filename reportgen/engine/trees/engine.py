"""The engine for tree ensembles."""

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine, whole_rows
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.trees.layout import Layout
from reportgen.engine.trees.masks import MaskedTable, Masks, masks_pay_off
from reportgen.engine.trees.precompile import await_compiling, start_compiling
from reportgen.engine.trees.shapley import forest_shapley
from reportgen.engine.trees.walk import WalkedTable, trees_by_feature
from reportgen.results.subject import EngineInfo
from reportgen.task import Task


class TreeEngine(EncodingEngine):
    info = EngineInfo(name="tree")
    exact = True

    def __init__(self, task: Task, parts: SplitModel, layout: Layout, scale: Scale) -> None:
        start_compiling()
        self.outputs, self.unit, self.scale = len(task.outputs), task.unit, scale
        self._parts, self._layout = parts, layout
        self._masks = Masks(layout) if masks_pay_off(layout) else None
        self._testing = {} if self._masks else trees_by_feature(layout)
        self.row_cost = 0.05 + len(layout.roots) * (0.002 if self._masks else 0.001 * min(len(layout.levels), 30))

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return self._cells(self._bins(rows))

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        bins = self._bins(table)
        baseline = share @ self._cells(bins).mixed(whole_rows(table)[-len(share) :])
        await_compiling()
        return Shapley(forest_shapley(self._layout, bins, share, table.shape[1]), baseline, self.scale)

    def _bins(self, rows: pd.DataFrame) -> np.ndarray:
        return self._layout.bins(self._parts.encode(rows))

    def _cells(self, bins: np.ndarray) -> EncodedTable:
        if self._masks:
            return MaskedTable(self._masks, bins, self.scale)
        return WalkedTable(self._layout, self._testing, bins, self.scale)
