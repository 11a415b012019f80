"""The self-check: a shortcut is used only if it gives the model's own predictions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import to_prediction
from reportgen.engine.cells import EncodedTable, whole_rows
from reportgen.engine.tables import row_builder
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import acting_steps, stock_adapter
from reportgen.models.model import Model

_ROWS = 200
_LEVELS = 50
_FLOAT32_ROUNDING = 1e-5


@dataclass(frozen=True)
class SelfCheck:
    """Real rows, rows with every cell swapped and rows with some features swapped, with the model's answers."""

    rows: pd.DataFrame
    picks: np.ndarray
    changed: list[int]
    donors: np.ndarray
    """(rows, 1). The last of the picked rows are the real ones, with the `changed` features taken from these."""
    expected: np.ndarray
    tolerance: float
    """The rounding error allowed, as a share of the largest prediction."""

    def confirms(self, cells: EncodedTable) -> bool:
        """Whether an encoding of `rows` gives the model's answers, both when cells are mixed and when varied."""
        varied = to_prediction(cells.varied(dict.fromkeys(self.changed, 0), self.donors), cells.scale)[:, 0]
        mixed = to_prediction(cells.mixed(self.picks), cells.scale)
        return self._matches(mixed, self.expected) and self._matches(varied, self.expected[-len(self.rows) :])

    def _matches(self, answer: np.ndarray, expected: np.ndarray) -> bool:
        limit = self.tolerance * np.abs(self.expected).max()
        return answer.shape == expected.shape and bool((np.abs(answer - expected) <= limit).all())


def self_check(model: Model, rows: pd.DataFrame) -> SelfCheck:
    """The check for a model: up to 200 random rows and the unusual ones, mixes of their cells, and its answers."""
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
    rounding = _rounding(model.estimator, model.method or "predict")
    if any(rows.dtypes == np.float32):
        rounding = max(rounding, _FLOAT32_ROUNDING)
    return SelfCheck(sample, picks, np.flatnonzero(changed).tolist(), donors, expected, rounding)


def _rounding(estimator: Any, method: str) -> float:
    """The coarsest rounding among a model and its members."""
    final = acting_steps(estimator)[-1]
    adapter = stock_adapter(final)
    with suppress(Unsupported):
        if ensemble := adapter.ensemble(final, method):
            return max(_rounding(member.estimator, member.method) for member in ensemble.members)
    return adapter.rounding


def unusual_rows(rows: pd.DataFrame, *, levels: int) -> np.ndarray:
    """The places of rows with missing values, rare categories and extremes, which may not turn up by chance.

    Of a column's categories, the last `levels` to appear are taken. Numbers with few values count as categories.
    """
    gaps, rare, extremes = zip(*(_unusual_cells(column, levels) for _, column in rows.items()), strict=True)
    return pd.unique(np.concatenate(gaps + rare + extremes))


def _unusual_cells(column: pd.Series, levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of a column's first missing value (or else 0), of its rare categories and of its extremes."""
    cells = column.array
    is_ordered = column.dtype.kind in "iufmM"
    missing = np.asarray(cells.isna())
    firsts = np.flatnonzero(~cells.duplicated())
    counts_as_categories = not is_ordered or len(firsts) <= levels // 10
    rare = firsts[-levels:] if counts_as_categories else firsts[:0]
    if is_ordered and not missing.all():
        extremes = np.array([cells.argmin(), cells.argmax()])
    else:
        extremes = firsts[:0]
    return missing.argmax(0, keepdims=True), rare, extremes


def extreme_picks(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, features) picks in which half of the cells are missing, extreme or rare, so that such values meet."""
    picks = rng.integers(len(rows), size=(count, rows.shape[1]))
    for place, (_, column) in enumerate(rows.items()):
        unusual = rng.choice(pd.unique(np.concatenate(_unusual_cells(column, _LEVELS))), count)
        picks[:, place] = np.where(rng.random(count) < 0.5, unusual, picks[:, place])
    return picks
