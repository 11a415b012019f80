"""The engine for sums of lookup tables."""

from math import ceil

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.precompile import precompile
from reportgen.engine.terms.layout import TermLayout
from reportgen.engine.terms.shapley import terms_cost, terms_shapley
from reportgen.kernels.terms import score_terms
from reportgen.models.terms import Terms
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task
from reportgen.runtime import progress
from reportgen.runtime.threads import in_threads, spans

_ROWS_PER_JOB = 512
_DIGITS_PER_JOB = 2e7
"""The look-ups in one job for a thread, which then takes some tens of milliseconds."""
_FEWEST_ROWS = 16  # below which the kernel's loops over rows are too short to be quick
_BACKGROUND_AT_ONCE = 100_000


class TermEngine(EncodingEngine):
    # Every model that is read as terms is made of boosted trees.
    info = EngineInfo(name="tree")
    exact = True

    def __init__(self, task: Task, parts: SplitModel, model: Terms, scale: Scale, rows: pd.DataFrame) -> None:
        """`rows` show how many levels each column has."""
        precompile("coalition_worths")
        self.outputs = len(task.outputs)
        self.unit = task.unit
        self.scale = scale
        self._parts = parts
        self._layout = TermLayout(model, parts.sources, task)
        self.row_cost = 0.05 + 0.0003 * len(self._layout.digits) + 0.003 * len(model.joints)
        sample = self._codes(rows.sample(min(len(rows), 2000), random_state=0))
        self._levels = np.array([len(pd.unique(column)) for column in sample])

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return _CodedTable(self._layout, self._codes(rows), self.scale)

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        precompile("coalition_worths")()
        layout = self._layout
        count = len(table) - len(share)
        rows = self._codes(table.iloc[:count])
        values = []
        baseline = layout.base
        for span in spans(len(share), _BACKGROUND_AT_ONCE):
            background = self._codes(table.iloc[count:].iloc[span])
            with progress.part(background.shape[1] / len(share)):
                part, mean = terms_shapley(layout, rows, background, share[span], table.shape[1])
            values.append(part)
            baseline = baseline + mean
        return Shapley(np.sum(values, axis=0), baseline, self.scale)

    def shapley_cost(self, rows: int, background: int) -> float:
        runs = ceil(background / _BACKGROUND_AT_ONCE)
        return runs * terms_cost(self._layout, self._levels, rows, background // runs)

    def _codes(self, rows: pd.DataFrame) -> np.ndarray:
        """(columns, rows): the bin or category code of each encoded cell."""
        return np.ascontiguousarray(self._layout.model.codes(self._parts.encode(rows)), np.int32)


class _CodedTable(EncodedTable):
    def __init__(self, layout: TermLayout, codes: np.ndarray, scale: Scale) -> None:
        self.layout = layout
        self.codes = codes
        self.scale = scale

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return self._score(picks, {}, np.zeros((len(picks), 1), int))[:, 0]

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        features = max(self.layout.term_reads.shape[1], max(starts) + 1)
        own = np.broadcast_to(np.arange(len(places))[:, None], (len(places), features))
        if len(places) >= _FEWEST_ROWS:
            return self._score(own, starts, places)
        tries = places.shape[1]
        return self._score(own.repeat(tries, axis=0), starts, places.reshape(-1, 1)).reshape(len(places), tries, -1)

    def _score(self, picks: np.ndarray, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        """(rows, tries, outputs). What no changed feature touches is worked out once for all of a row's tries."""
        layout = self.layout
        plain = len(self.layout.sources)
        changed = np.isin(np.arange(layout.term_reads.shape[1]), list(starts))
        touched_columns = layout.column_reads @ changed
        touched_terms = layout.term_reads @ changed
        slots = np.zeros(len(changed), int)
        slots[changed] = [list(starts).index(feature) for feature in sorted(starts) if feature < len(changed)]

        def plan(is_touched: bool, slot_of: np.ndarray) -> tuple[tuple, tuple]:
            columns = np.flatnonzero(touched_columns == is_touched)
            read = columns[columns < plain]
            joints = columns[columns >= plain]
            terms = layout.terms[touched_terms == is_touched]
            tables = layout.joints[joints - plain], joints, terms, layout.digits, layout.entries, layout.values
            return (self.codes, read, slot_of[layout.sources[read]]), tables

        fixed = plan(False, np.arange(len(changed)))
        tried = plan(True, slots)
        totals = np.empty((*places.shape, len(layout.base)))

        def work(span: slice) -> None:
            count = span.stop - span.start
            state = np.empty((len(touched_columns), count), np.int32)
            scratch = state, np.empty(count, np.int64), np.empty(count, np.uint32)
            out = np.zeros((1, len(layout.base), count), np.int64)
            score_terms(*fixed[0], np.array(picks[span].T[:, None], np.uint32, order="C"), *fixed[1], out, *scratch)
            out = out.repeat(places.shape[1], axis=0)
            if starts:
                rows = np.array([places[span].T + start for start in starts.values()], np.uint32, order="C")
                score_terms(*tried[0], rows, *tried[1], out, *scratch)
            totals[span] = out.transpose(2, 0, 1) * layout.step + layout.base

        step = np.clip(_DIGITS_PER_JOB / (1 + len(layout.digits)) / places.shape[1], 8 * _FEWEST_ROWS, _ROWS_PER_JOB)
        list(in_threads(work, spans(len(places), step)))
        return totals
