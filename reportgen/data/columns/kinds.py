"""The one decision on what a column is. Grids, bands, drift, groups and explanations all read it."""

from typing import Literal

import pandas as pd
from pandas.api import types

from reportgen.data.columns.convert import known_levels, share_known
from reportgen.data.columns.expected import Expected

ColumnKind = Literal["number", "date", "category", "text"]
"""Durations are numbers, codes are categories, and free text and identifiers are "text"."""

_LOOKED_AT = 20_000
_FEW_LEVELS = 20
_REPEATS = 5
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "timedelta", "timedelta64")
_DATES = ("date", "datetime", "datetime64")
_MOST_COHORTS = 100
_OLDEST = 125


def feature_kind(column: pd.Series, expected: Expected | None = None, declared: str | None = None) -> ColumnKind:
    """The kind that the user declared, else what the model does with the column, else what its values are."""
    expected = expected or Expected()
    if declared == "category" or _is_encoded(column, expected):
        return "category"
    is_read_as_text = expected.kind == "text" or isinstance(column.dtype, pd.CategoricalDtype)
    held = types.infer_dtype(column, skipna=True)
    if held in _DATES and not is_read_as_text:
        return "date"
    if held in _NUMBERS and not is_read_as_text:
        return "number"
    counts = _counts(column)
    if len(counts) <= _FEW_LEVELS:
        return "category"
    is_prose = expected.kind == "text" and counts.index[:200].astype(str).str.count(" ").to_numpy().mean() >= 5
    if _repeated_share(counts) >= (0.95 if is_prose else 0.2):
        return "category"
    return "text"


def group_kind(
    column: pd.Series, as_feature: ColumnKind | None, declared: str | None, *, is_gated: bool = False
) -> ColumnKind:
    """The kind of a column that groups are compared by. Whole numbers that repeat name groups, as branch codes do.

    A model may well take such codes as numbers, so its use of them decides nothing. Nor does the column's name.
    Cutting a column into quarters could hide a group, so where a gate judges it, every doubt goes to "category".
    """
    kind = as_feature or feature_kind(column, declared=declared)
    if kind not in ("number", "date") or declared == "number":
        return kind
    counts = column.value_counts() if is_gated else _counts(column)
    if is_gated and len(counts) <= _MOST_COHORTS and _repeated_share(counts) >= 0.95:
        return "category"
    if kind == "date" or column.dtype.kind == "m":
        return kind
    values = pd.to_numeric(counts.index, errors="coerce")
    are_codes = (values % 1 == 0).all() and _repeated_share(counts) >= 0.5
    if are_codes and (is_gated or not _are_ages(values)):
        return "category"
    return "number"


def _are_ages(values: pd.Index) -> bool:
    """Whether distinct whole numbers look like people's ages: codes that count up would start from 0 or 1."""
    is_run = len(values) > max(_FEW_LEVELS, 0.8 * (values.max() - values.min()))
    return bool(is_run and values.min() > 1 and values.max() < _OLDEST)


def _is_encoded(column: pd.Series, expected: Expected) -> bool:
    if expected.kind != "levels":
        return expected.category or expected.nominal
    return expected.sure or share_known(column, known_levels(expected)) > 0.9


def _counts(column: pd.Series) -> pd.Series:
    """The rows that hold each value, among a random choice of them: a table may be sorted by this column."""
    if len(column) > _LOOKED_AT:
        column = column.sample(_LOOKED_AT, random_state=0)
    counts = column.value_counts()
    return counts[counts > 0]


def _repeated_share(counts: pd.Series) -> float:
    """The share of the rows whose value several others have too."""
    return float(counts[counts >= _REPEATS].sum() / (counts.sum() or 1))
