"""An exact engine behind steps whose column sources were found by probing.

Columns that come from one feature are swapped as cells, as always. For those that mix features, the made-up row is
put through the steps. So is every column, where a table holds values of a kind that the probe did not meet.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.engine.base import Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine, combinations
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.sampling import sample_shapley
from reportgen.engine.sources.known_cells import KnownCells
from reportgen.engine.sources.probing import MIXED, UNMOVED, Trace, comparable, differs
from reportgen.engine.tables import row_builder
from reportgen.models.calling import Table
from reportgen.models.libraries import step_cost

_MOST_SPARE = 8
_MOST_KNOWN_ROWS, _MOST_KNOWN_CELLS = 20_000, 4_000_000
_CELLS_AT_ONCE = 1_000_000


class ProbedEngine(EncodingEngine):
    def __init__(
        self,
        parts: SplitModel,
        trace: Trace,
        rows: pd.DataFrame,
        build: Callable[[SplitModel, pd.DataFrame], EncodingEngine],
    ) -> None:
        """`rows` are those that were probed, and `build` makes the engine for the final estimator."""
        self._parts = parts
        self._mixed = trace.mixed_features
        self._features = rows.shape[1]
        self.probed_sources = trace.sources
        self._unmoved = np.flatnonzero(trace.sources == UNMOVED)
        if self._mixed:
            known = rows.head(20)
        else:
            known = rows.head(min(_MOST_KNOWN_ROWS, 1 + _MOST_KNOWN_CELLS // len(trace.sources)))
        encoded = parts.before_final(known)
        still = comparable(encoded, self._unmoved)
        self._constants = still[:1].copy()
        self._has_moved = False
        is_separable = not self._mixed and not differs(still, self._constants).any()
        self._known = KnownCells(known, encoded, trace.sources.clip(0)) if is_separable else None
        ordered = [name for name, dtype in rows.dtypes.items() if dtype.kind in "iufmM"]
        self._ranges = {name: (rows[name].min(), rows[name].max()) for name in ordered}
        self._never_missing = rows.columns[rows.notna().all()]

        # To the inner engine, columns with no single feature belong to spare features after the real ones.
        is_mixed = trace.sources == MIXED
        fewest_spare = 1 if len(self._unmoved) else 0
        self.spare = int(np.clip(is_mixed.sum(), fewest_spare, _MOST_SPARE))
        spare = self._features + is_mixed.cumsum() % max(self.spare, 1)
        sources = np.where(trace.sources < 0, spare, trace.sources)
        self._inner = inner = build(SplitModel(self._encoded, (), sources, (), parts.final), self._widened(rows))
        self.outputs = inner.outputs
        self.unit = inner.unit
        self.scale = inner.scale
        self.exact = inner.exact and not self._mixed
        self.info = inner.info
        self.row_cost = inner.row_cost
        if self._mixed:
            self.info = inner.info.model_copy(update={"reason": "mixed_columns", "detail": trace.mixing_step})
            rebuilding = 0.03 * len(sources) + sum(map(step_cost, (*parts.encoder, *parts.rest)))
            self.row_cost += rebuilding * len(self._mixed) / self._features

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        self._has_moved = False
        cells = self.inner_cells(rows)
        joined = range(self._features) if self._has_moved or self._is_novel(rows) else self._mixed
        return _Rebuilt(self, rows, cells, joined)

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        if not self._mixed and not self._is_novel(table):
            self._has_moved = False
            found = self._inner.additive_shapley(self._widened(table), share, rng, tolerance)
            if not self._has_moved and (found.error is None or not self.spare):
                return replace(found, values=found.values[:, : self._features])
        return sample_shapley(self.encode(table).mixed, self.scale, table, share, rng, tolerance)

    def shapley_cost(self, rows: int, background: int) -> float:
        return self._inner.shapley_cost(rows, background)

    def inner_cells(self, rows: pd.DataFrame) -> EncodedTable:
        return self._inner.encode(self._widened(rows))

    def _widened(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with a column for each spare feature after their own."""
        spare = pd.DataFrame(np.zeros((len(rows), self.spare), bool), rows.index)
        return pd.concat([rows, spare], axis=1) if self.spare else rows

    def _encoded(self, widened: pd.DataFrame) -> Table:
        rows = widened.iloc[:, : self._features]
        if self._known and (table := self._known.encode(rows)) is not None:
            return table
        table = self._parts.before_final(rows)
        if len(self._unmoved):
            self._has_moved |= bool(differs(comparable(table, self._unmoved), self._constants).any())
        return table

    def _is_novel(self, rows: pd.DataFrame) -> bool:
        """Whether a feature is missing that never was, or lies beyond its range. A step may treat those apart."""
        if any(rows[name].hasnans for name in self._never_missing):
            return True
        for name, (low, high) in self._ranges.items():
            cells = rows[name].dropna()
            if len(cells) and (pd.isna(low) or cells.min() < low or cells.max() > high):
                return True
        return False


class _Rebuilt(EncodedTable):
    """A table in which the `joined` features, and the spare ones, are always read from one and the same row."""

    def __init__(self, engine: ProbedEngine, rows: pd.DataFrame, cells: EncodedTable, joined: Sequence[int]) -> None:
        self.scale = cells.scale
        self._engine = engine
        self._cells = cells
        self._joined = list(joined)
        self._rows = rows
        self._features = rows.shape[1]
        self._batch = max(_CELLS_AT_ONCE // self._features, 1)

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [self._mixed(picks[start : start + self._batch]) for start in range(0, len(picks), self._batch)]
        )

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        if starts.keys().isdisjoint(self._joined):
            return self._cells.varied(starts, places)
        step = max(self._batch // places.shape[1], 1)
        answers = []
        for first in range(0, len(places), step):
            some = places[first : first + step]
            own = np.tile(np.arange(first, first + len(some))[:, None], self._features)
            picks = np.repeat(own, some.shape[1], axis=0)
            picks[:, list(starts)] = some.reshape(-1, 1) + list(starts.values())
            changed = dict.fromkeys([*starts, *self._spares], len(some))
            if len(self._joined) == self._features:
                changed |= dict.fromkeys(self._joined, len(some))
            cells = self._built(np.concatenate([own, picks]))
            answers.append(cells.varied(changed, np.arange(some.size).reshape(some.shape)))
        return np.concatenate(answers)

    @property
    def _spares(self) -> range:
        return range(self._features, self._features + self._engine.spare)

    def _mixed(self, picks: np.ndarray) -> np.ndarray:
        """`mixed` for one batch. Rows whose joined features come from different rows are put through the steps."""
        joined = picks[:, self._joined or [0]]
        widened = np.hstack([picks, joined[:, [0] * len(self._spares)]])
        apart = np.flatnonzero((joined != joined[:, :1]).any(axis=1))
        if not len(apart):
            return self._cells.mixed(widened)
        codes, examples = combinations(joined[apart].T)
        is_used = np.zeros(len(self._rows), bool)
        is_used[picks] = True
        used = np.flatnonzero(is_used)
        widened = (is_used.cumsum() - 1)[widened]
        widened[apart[:, None], [*self._joined, *self._spares]] = len(used) + codes[:, None]
        real = np.tile(used[:, None], self._features)
        return self._built(np.concatenate([real, picks[apart[examples]]])).mixed(widened)

    def _built(self, picks: np.ndarray) -> EncodedTable:
        """The encoding of the rows that `picks` put together."""
        return self._engine.inner_cells(row_builder(self._rows, np.arange(self._features)).mix(picks))
