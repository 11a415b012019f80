"""The engine for any model: it builds rows in batches and calls the model on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine
from reportgen.engine.sampling import sample_shapley
from reportgen.engine.tables import RowBuilder, row_builder
from reportgen.errors import InputError
from reportgen.models.calling import Table, calling_model
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task
from reportgen.runtime.dask_cluster import has_cluster, spread
from reportgen.runtime.threads import in_threads

_CACHED_NUMBERS = 100_000
"""The numbers in a batch for a cheap model: 800 kB, which stays in a core's own cache."""
_MOST_NUMBERS = 4_000_000
"""The numbers in a batch for any other: 32 MB."""
_MOST_ROWS = 50_000
_LONGEST_CALL = 1e6  # microseconds, so that Ctrl-C is heard
_THREAD_JOB = 2e4  # microseconds, so that even one feature's curves give every core a share


@dataclass(frozen=True)
class Evaluator:
    """A model as two calls: from raw rows to an encoded table, and from that to answers on a scale."""

    encode: Callable[[pd.DataFrame], Table]
    sources: np.ndarray
    head: Callable[[Table], np.ndarray]
    scale: Scale
    row_cost: float
    is_cheap: bool = False
    """Whether a call costs so little that batches which fit the processor's cache are fastest."""
    is_for_threads: bool = False
    """Whether `head` may be given several batches at once."""

    def cells(self, rows: pd.DataFrame) -> EncodedTable:
        return _Batched(self, row_builder(self.encode(rows), self.sources), rows.columns)


def _quietly(head: Callable[[Table], np.ndarray], batch: Table) -> np.ndarray:
    with calling_model():
        return head(batch)


class _Batched(EncodedTable):
    def __init__(self, evaluator: Evaluator, builder: RowBuilder, features: pd.Index) -> None:
        self.scale = evaluator.scale
        self.head = evaluator.head
        self.builder = builder
        self.features = features
        numbers = _CACHED_NUMBERS if evaluator.is_cheap else _MOST_NUMBERS
        fit_in_memory = max(numbers / builder.width, 500)
        fit_in_time = 1 + _LONGEST_CALL / evaluator.row_cost
        self.batch = int(min(fit_in_memory, fit_in_time, _MOST_ROWS))
        self.in_threads = evaluator.is_for_threads and not has_cluster()
        if self.in_threads:
            self.batch = min(self.batch, 1 + int(_THREAD_JOB / evaluator.row_cost))

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return self._score(len(picks), lambda start, stop: picks[start:stop])

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        def picks(start: int, stop: int) -> np.ndarray:
            row, attempt = np.divmod(np.arange(start, stop), places.shape[1])
            by_feature = np.tile(row, (len(self.features), 1))
            by_feature[list(starts)] = np.array(list(starts.values()))[:, None] + places[row, attempt]
            return by_feature.T

        return self._score(places.size, picks, list(starts)).reshape(*places.shape, -1)

    def _score(
        self, count: int, picks: Callable[[int, int], np.ndarray], varied: list[int] | None = None
    ) -> np.ndarray:
        spans = [(start, min(start + self.batch, count)) for start in range(0, count, self.batch)]

        def batch(span: tuple[int, int]) -> Table:
            return self.builder.mix(picks(*span))

        if self.in_threads:
            # Entered here, since filters for warnings belong to the whole process.
            with calling_model():
                parts = list(in_threads(lambda span: self.head(batch(span)), spans))
        else:
            parts = list(spread(partial(_quietly, self.head), map(batch, spans)))
        answers = np.concatenate(parts)
        if not np.isfinite(answers).all():
            place = int(np.isfinite(answers).all(axis=1).argmin())
            raise self._not_finite(picks(place, place + 1)[0], varied)
        return answers

    def _not_finite(self, picks: np.ndarray, varied: list[int] | None) -> InputError:
        """The error for one row, which has no place in the user's data to be named by."""
        changed = self.features[varied or picks != np.bincount(picks).argmax()]
        names = ", ".join(map(repr, changed[:5]))
        if len(changed) > 5:
            names += " and more"
        if names:
            row = f"a row that was made up by changing {names}"
        else:
            row = "a row that may have been made up"
        remedy = "It must answer for any mix of the values that its features take."
        return InputError(f"the model answers with NaN or infinity for {row}. {remedy}", key="model")


class GeneralEngine(EncodingEngine):
    exact = False

    def __init__(self, task: Task, predicted: Evaluator, additive: Evaluator, info: EngineInfo) -> None:
        self.info = info
        self.outputs = len(task.outputs)
        self.unit = task.unit
        self.scale = additive.scale
        self.row_cost = predicted.row_cost
        self._predicted = predicted
        self._additive = additive

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return self._predicted.cells(rows)

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        return sample_shapley(self._additive.cells(table).mixed, self.scale, table, share, rng, tolerance)
