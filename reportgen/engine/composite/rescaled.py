"""The engine for a model whose probabilities are corrected for sampled training data. It is as exact as the model's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import Link, Shapley, to_prediction
from reportgen.engine.cells import EncodedTable, EncodingEngine
from reportgen.engine.scales import added_up
from reportgen.results.task import Task


class RescaledEngine(EncodingEngine):
    def __init__(self, engine: EncodingEngine, task: Task) -> None:
        """`engine` is that of the model as it was trained."""
        assert task.negatives_kept
        self.as_trained = engine
        self._correct = task.on_true_scale
        self.outputs = engine.outputs
        self.unit = engine.unit
        self.exact = engine.exact
        self.row_cost = engine.row_cost
        self.probed_sources = engine.probed_sources
        if engine.scale == "log_odds":
            self.scale = engine.scale
            self.info = engine.info
            self._shift = np.log(task.negatives_kept)
            return
        self.scale = Link.named(
            "uncalibrated",
            lambda totals: self._correct(to_prediction(totals, engine.scale)),
            lambda predictions: added_up(task.on_trained_scale(predictions), engine.scale),
        )
        self.info = engine.info.model_copy(update={"link": "negatives_kept"})
        self._shift = 0.0

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return _Rescaled(self.as_trained.encode(rows), self._correct)

    def additive_shapley(self, *arguments: Any) -> Shapley:
        own = self.as_trained.additive_shapley(*arguments)
        return replace(own, baseline=own.baseline + self._shift, scale=self.scale)

    def shapley_cost(self, rows: int, background: int) -> float:
        return self.as_trained.shapley_cost(rows, background)


class _Rescaled(EncodedTable):
    scale = "probability"

    def __init__(self, cells: EncodedTable, correct: Callable[[np.ndarray], np.ndarray]) -> None:
        self._cells = cells
        self._correct = correct

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return self._correct(to_prediction(self._cells.mixed(picks), self._cells.scale))

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        return self._correct(to_prediction(self._cells.varied(starts, places), self._cells.scale))
