"""The self-check: a shortcut is used only if it gives the model's own predictions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import Change, Engine
from reportgen.engine.cells import whole_rows
from reportgen.engine.pipeline import unwrap
from reportgen.engine.tables import row_builder
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import stock_adapter
from reportgen.models.model import Model

_ROWS = 200
_LEVELS = 50


@dataclass(frozen=True)
class SelfCheck:
    """Real rows, rows with every cell swapped and rows with some features swapped, with the model's answers."""

    rows: pd.DataFrame
    picks: np.ndarray
    change: Change
    """Gives the last of the picked rows, one for each real row."""
    expected: np.ndarray
    tolerance: float
    """The rounding error allowed, as a share of the largest prediction."""

    def confirms(self, predict: Callable[[pd.DataFrame, np.ndarray], np.ndarray]) -> bool:
        return self._matches(predict(self.rows, self.picks), self.expected)

    def confirms_engine(self, engine: Engine) -> bool:
        (varied,) = engine.vary(self.rows, [self.change])
        return self.confirms(engine.predict) and self._matches(varied[:, 0], self.expected[-len(self.rows) :])

    def _matches(self, answer: np.ndarray, expected: np.ndarray) -> bool:
        limit = self.tolerance * np.abs(self.expected).max()
        return answer.shape == expected.shape and bool((np.abs(answer - expected) <= limit).all())


def self_check(model: Model, rows: pd.DataFrame) -> SelfCheck:
    rng = np.random.default_rng(0)
    unusual = unusual_rows(rows, levels=_LEVELS)[: 2 * _ROWS]
    sample = rows.take(np.union1d(rng.choice(len(rows), min(_ROWS, len(rows)), replace=False), unusual))
    count, features = sample.shape
    donors = rng.integers(count, size=(count, 1))
    changed = np.arange(features) % 2 == 0
    own = whole_rows(sample)
    swapped = rng.integers(count, size=(_ROWS, features))
    picks = np.concatenate([own, swapped, extreme_picks(sample, _ROWS // 2, rng), np.where(changed, donors, own)])
    expected = model.predict(row_builder(sample, np.arange(features)).mix(picks))
    rounding = max(_rounding(model.estimator, model.method or "predict"), 1e-5 * any(rows.dtypes == np.float32))
    return SelfCheck(sample, picks, Change(sample.loc[:, changed], donors), expected, rounding)


def _rounding(estimator: Any, method: str) -> float:
    """The coarsest rounding among a model and its members."""
    final = unwrap(estimator)[-1]
    adapter = stock_adapter(final)
    with suppress(Unsupported):
        if ensemble := adapter.ensemble(final, method):
            return max(_rounding(member.estimator, member.method) for member in ensemble.members)
    return adapter.rounding


def unusual_rows(rows: pd.DataFrame, *, levels: int) -> np.ndarray:
    """The places of rows with missing values, rare categories and extremes, which may not turn up by chance.

    Of a column's categories, the last `levels` to appear are taken. Numbers with few values count as categories.
    """
    places, extremes = [rows.isna().to_numpy().argmax(axis=0)], []
    for _, column in rows.items():
        firsts = np.flatnonzero(~column.duplicated())
        is_ordered = column.dtype.kind in "iufmM"
        if not is_ordered or len(firsts) <= levels // 10:
            places.append(firsts[-levels:])
        if is_ordered and column.notna().any():
            extremes.append(np.array([column.argmin(), column.argmax()]))
    return pd.unique(np.concatenate(places + extremes))


def extreme_picks(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, features) picks in which half of the cells are missing, extreme or rare, so that such values meet."""
    picks = rng.integers(len(rows), size=(count, rows.shape[1]))
    for place in range(rows.shape[1]):
        unusual = rng.choice(unusual_rows(rows.iloc[:, [place]], levels=_LEVELS), count)
        picks[:, place] = np.where(rng.random(count) < 0.5, unusual, picks[:, place])
    return picks
