"""The engine for linear and generalised linear models, where each feature's part in a total stands alone."""

from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.engine.cells import EncodedTable, EncodingEngine
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.scales import select_totals
from reportgen.models.calling import is_sparse
from reportgen.models.libraries import adapter_for
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task
from reportgen.runtime import progress

_CELLS_AT_ONCE = 20_000_000


class _Terms(EncodedTable):
    def __init__(self, terms: np.ndarray, intercept: np.ndarray, scale: Scale) -> None:
        self.terms = terms
        """(features, rows, outputs): what each cell adds to its row's total."""
        self.intercept = intercept
        self.scale = scale

    @cached_property
    def _totals(self) -> np.ndarray:
        return sum(self.terms, start=self.intercept)

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        totals = np.tile(self.intercept, (len(picks), 1))
        for feature, term in enumerate(self.terms):
            totals += term.take(picks[:, feature], axis=0)
        return totals

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        own = self.terms[:, : len(places)]
        # Adding differences to the row's own total keeps a change that changes nothing at exactly zero.
        totals = self._totals[: len(places), None]
        for feature, start in starts.items():
            totals = totals + (self.terms[feature, start:].take(places, axis=0) - own[feature, :, None])
        return totals


class LinearEngine(EncodingEngine):
    info = EngineInfo(name="linear")
    exact = True

    def __init__(self, task: Task, parts: SplitModel, scale: Scale) -> None:
        self.outputs = len(task.outputs)
        self.unit = task.unit
        self.scale = scale
        self._parts = parts
        coefficients, intercepts = adapter_for(parts.final).coefficients(parts.final)
        coefficients = np.atleast_2d(coefficients.toarray() if is_sparse(coefficients) else coefficients)
        self._slopes = select_totals(coefficients.T, task)
        self._intercept = select_totals(np.broadcast_to(intercepts, (1, len(coefficients))), task)[0]
        self._columns = {
            source: np.flatnonzero(parts.sources == source) for source in np.unique(parts.sources).tolist()
        }
        self.row_cost = 0.02 + 0.002 * len(self._columns) * self.outputs

    def encode(self, rows: pd.DataFrame) -> _Terms:
        table = self._parts.encode(rows)
        if is_sparse(table):
            table = table.tocsc()
        else:
            if isinstance(table, pd.DataFrame):
                table = table.to_numpy(float, na_value=np.nan)
            else:
                table = np.asarray(table, float)
        terms = np.zeros((rows.shape[1], len(rows), self.outputs))
        for feature, columns in self._columns.items():
            block = table[:, columns]
            slopes = self._slopes[columns]
            # Unlike BLAS, einsum rounds a row the same wherever it stands.
            if is_sparse(table):
                terms[feature] = block @ slopes
            else:
                terms[feature] = np.einsum("rc,co->ro", block, slopes)
        if not np.isfinite(terms).all():
            raise ValueError(f"{type(self._parts.final).__name__} takes no missing or infinite values.")
        return _Terms(terms, self._intercept, self.scale)

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        """Each feature's term less its mean over the background, which is its Shapley value in a linear model."""
        count = len(table) - len(share)
        step = 1 + _CELLS_AT_ONCE // (len(self._slopes) * self.outputs)
        usual = sum(
            share[start : start + step] @ self.encode(table.iloc[count + start : count + start + step]).terms
            for start in range(0, len(share), step)
        )
        progress.advance(1)
        values = self.encode(table.iloc[:count]).terms.transpose(1, 0, 2) - usual
        return Shapley(values, self._intercept + np.sum(usual, axis=0), self.scale)
