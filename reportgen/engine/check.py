"""The self-check: a shortcut is used only if it gives the model's own predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.base import Change, Engine
from reportgen.engine.cells import whole_rows
from reportgen.engine.pipeline import unwrap
from reportgen.engine.tables import row_builder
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
    sample = rows.take(np.union1d(rng.choice(len(rows), min(_ROWS, len(rows)), replace=False), _unusual(rows)))
    count, features = sample.shape
    donors = rng.integers(count, size=(count, 1))
    changed = np.arange(features) % 2 == 0
    own = whole_rows(sample)
    picks = np.concatenate([own, rng.integers(count, size=(_ROWS, features)), np.where(changed, donors, own)])
    expected = model.predict(row_builder(sample, np.arange(features)).mix(picks))
    rounding = max(stock_adapter(unwrap(model.estimator)[-1]).rounding, 1e-5 * any(rows.dtypes == np.float32))
    return SelfCheck(sample, picks, Change(sample.loc[:, changed], donors), expected, rounding)


def _unusual(rows: pd.DataFrame) -> np.ndarray:
    """Rows with missing values and rare categories, which take branches of their own and may not turn up by chance."""
    places = [rows.isna().to_numpy().argmax(axis=0)]
    for _, column in rows.select_dtypes(exclude="number").items():
        places.append(np.flatnonzero(~column.duplicated())[-_LEVELS:])
    return pd.unique(np.concatenate(places))[: 2 * _ROWS]
