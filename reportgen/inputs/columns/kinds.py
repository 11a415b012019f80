"""The one decision on what a column is. Grids, bands, drift, groups and explanations all read it."""

import re
from typing import Literal

import pandas as pd
from pandas.api import types

from reportgen.inputs.columns.convert import known_levels, share_known
from reportgen.inputs.columns.expected import Expected

ColumnKind = Literal["number", "date", "category", "text"]
"""Durations are numbers, codes are categories, and free text and identifiers are "text"."""

_LOOKED_AT = 20_000
_FEW_LEVELS = 20
_REPEATS = 5
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "timedelta", "timedelta64")
_DATES = ("date", "datetime", "datetime64")
_QUANTITY = re.compile(
    r"\b(age|years?|months?|weeks?|days?|hours?|tenure|seniority|income|salary|amount|balance|price|count|score"
    r"|height|weight|bmi)\b(?! ?(id|code|group|band|class)\b)|年龄"
)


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
    return "category" if _repeated_share(counts) >= (0.95 if is_prose else 0.2) else "text"


def group_kind(column: pd.Series, as_feature: ColumnKind | None, declared: str | None) -> ColumnKind:
    """The kind of a column that groups are compared by. Whole numbers that repeat name groups, as branch codes do.

    A model may well take such codes as numbers, so only the user's `types` or a name such as "age" makes them amounts.
    """
    kind = as_feature or feature_kind(column, declared=declared)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(column.name)).lower()
    if kind != "number" or declared == "number" or _QUANTITY.search(words) or column.dtype.kind == "m":
        return kind
    counts = _counts(column)
    is_whole = (pd.to_numeric(counts.index, errors="coerce") % 1 == 0).all()
    return "category" if is_whole and _repeated_share(counts) >= 0.5 else "number"


def _is_encoded(column: pd.Series, expected: Expected) -> bool:
    if expected.kind != "levels":
        return expected.category or expected.nominal
    return expected.sure or share_known(column, known_levels(expected)) > 0.9


def _counts(column: pd.Series) -> pd.Series:
    """The rows that hold each value, among a random choice of them: a table may be sorted by this column."""
    counts = (column.sample(_LOOKED_AT, random_state=0) if len(column) > _LOOKED_AT else column).value_counts()
    return counts[counts > 0]


def _repeated_share(counts: pd.Series) -> float:
    return float(counts[counts >= _REPEATS].sum() / (counts.sum() or 1))
