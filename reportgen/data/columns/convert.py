"""Giving a column the type that the model expects of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from reportgen.data.columns.dates import are_durations, read_dates, read_durations
from reportgen.data.columns.expected import Expected, levels_of
from reportgen.data.columns.levels import ABSENT, UNSEEN, Levels
from reportgen.data.columns.numbers import MISSING, are_codes, has_percentages, read_numbers, try_numbers
from reportgen.data.columns.zones import in_type, shared_time_type
from reportgen.data.files.table import Table, fold, fold_name
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError

_LOOKED_AT = 10_000


class Duration(Expected):
    """A number that is spelled as a length of time."""


@dataclass(frozen=True)
class Reader:
    """Reads any part of one feature's column into the type that the whole of it has."""

    expected: Expected
    dtype: Any
    spec: DataSpec

    def __call__(self, cells: pd.Series, table: Table) -> pd.Series:
        return as_type(convert(cells, self.expected, table, self.spec), self.dtype)


def is_text(cells: pd.Series) -> bool:
    return types.infer_dtype(cells, skipna=True) == "string"


def as_text(cells: pd.Series) -> pd.Series:
    return cells.astype(str).where(cells.notna())


def known_levels(expected: Expected) -> list[Any]:
    return [level for level in expected.levels if not pd.isna(level)]


def share_known(cells: pd.Series, levels: Sequence[Any]) -> float:
    """The share of a column's first values that stand for one of the levels."""
    counts = cells.head(_LOOKED_AT).value_counts().drop("", errors="ignore")
    known = Levels(levels)
    if not counts.any():
        return 1
    return float(sum(rows for value, rows in counts.items() if known.candidates(value)) / counts.sum())


def settle(expected: Expected, columns: Sequence[tuple[pd.Series, Table]], spec: DataSpec) -> Expected:
    """What to read a column as, from the model's word and, where it has none, from all the tables at once."""
    if not expected.sure:
        cells, table = columns[0]
        if table.spelled and share_known(cells, known_levels(expected)) > 0.9:
            return expected
        expected = Expected()
    if expected.coded and expected.kind == "any":
        return _levels_by_code(expected, columns, spec)
    spelled = [(cells, table) for cells, table in columns if table.spelled and is_text(cells)]
    if not spelled:
        return expected
    declared = any(fold_name(name) == fold_name(spelled[0][0].name) for name in spec.types)
    typed = {cells.dtype.kind for cells, _ in columns}
    may_be_duration = not expected.category and (expected.kind == "any" or (expected.kind == "number" and declared))
    if may_be_duration and any(are_durations(cells, declared=declared or "m" in typed) for cells, _ in spelled):
        return Duration("number")
    if expected.kind != "any":
        return expected
    if "M" in typed:
        return replace(expected, kind="date")
    typed_text = any(is_text(cells) for cells, table in columns if not table.spelled)
    # A column of nothing but "NA" and "None" is text; one of empty cells is numbers, as pandas reads it.
    only_words = _only_missing(spelled) and any(cells.str.contains(r"\S", na=False).any() for cells, _ in spelled)
    if typed_text or only_words or not all(_spells_numbers(cells, table, spec) for cells, table in spelled):
        return expected
    if are_codes(pd.concat([cells for cells, _ in spelled])):
        return expected
    return replace(expected, kind="number")


def _only_missing(columns: Sequence[tuple[pd.Series, Table]]) -> bool:
    return all(fold(text) in MISSING for cells, _ in columns for text in cells.dropna().unique())


def _spells_numbers(cells: pd.Series, table: Table, spec: DataSpec) -> bool:
    # Leading zeros mark a code, such as a postcode.
    if cells.str.match(r"\s*0\d+\s*$").any():
        return False
    return try_numbers(cells, table, decimal=spec.decimal) is not None


def _levels_by_code(expected: Expected, columns: Sequence[tuple[pd.Series, Table]], spec: DataSpec) -> Expected:
    """The levels of a model that reads codes and cannot list them, from the data's type or the training data."""
    for cells, table in sorted(columns, key=lambda column: column[1].key != "data.train"):
        if expected.garbled or table.key == "data.train" or isinstance(cells.dtype, pd.CategoricalDtype):
            values = convert(cells, settle(Expected(), [(cells, table)], spec), table, spec)
            levels = values.astype("category").cat.categories.tolist()
            if not expected.garbled or _garble(levels) == expected.garbled:
                return replace(levels_of(levels, category=True), coded=True)
    problem = f"the model did not keep the names of the categories in {columns[0][0].name!r}."
    raise InputError(f"{problem} Give its training data, or a Parquet file that keeps their type.", key="data.train")


def _garble(levels: Sequence[Any]) -> tuple[bytes, ...]:
    """Levels as XGBoost 3.1 and 3.2 keep them: see `Expected.garbled`."""
    joined = "".join(map(str, levels)).encode()
    cuts = accumulate((len(str(level)) for level in levels), initial=0)
    return tuple(joined[start:end] for start, end in pairwise(cuts))


def convert(cells: pd.Series, expected: Expected, table: Table, spec: DataSpec, *, key: str = "") -> pd.Series:
    """A column's values as the model knows them. Values that already have a fitting type are left alone."""
    if cells.dtype == object and not all(map(types.is_hashable, cells.head(100))):
        raise table.fault(
            cells, ~cells.map(types.is_hashable), "is not a single value. Give each part its own column.", key=key
        )
    if isinstance(expected, Duration) and cells.dtype.kind != "m":
        return read_durations(cells, table)
    if expected.kind == "number":
        return _numbers(cells, table, spec, key)
    if expected.kind == "levels":
        return _levels(cells, expected, table, spec)
    if expected.kind == "date":
        return read_dates(cells, table, date_format=spec.date_format, key=key)
    if not table.spelled:
        return cells
    if expected.kind == "text":
        return as_text(cells).fillna("")
    if not is_text(cells):
        return cells
    return cells.where(cells.str.strip() != "")


def _numbers(cells: pd.Series, table: Table, spec: DataSpec, key: str) -> pd.Series:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufmM":
        return cells
    if types.is_numeric_dtype(cells.dtype):
        plain = getattr(cells.dtype, "numpy_dtype", np.dtype(float))
        return cells.astype(float if plain.kind == "O" or (cells.hasnans and plain.kind != "f") else plain)
    if is_text(cells):
        return read_numbers(_on_percent_scale(cells, table, spec), table, decimal=spec.decimal, key=key)
    return read_numbers(as_text(cells), table, decimal=".", key=key)


def _on_percent_scale(cells: pd.Series, table: Table, spec: DataSpec) -> pd.Series:
    """Text whose percent signs are gone if the model takes points. If nothing says, the table notes the column."""
    signed = cells.str.contains("[%％]", na=False) if has_percentages(cells) else None
    if signed is None or spec.percent == "fraction":
        return cells
    if spec.percent == "points":
        return cells.str.replace(r"\s*[%％]", "", regex=True)
    if (bare := ~signed & cells.str.fullmatch(r"[\s\d.,+-]*[1-9][\s\d.,]*", na=False)).any():
        problem = f"has no percent sign, as {cells[signed].iloc[0]!r} has. Write all alike, or set data.percent."
        raise table.fault(cells, bare, problem, key="data.percent")
    table.percentages.add(str(cells.name))
    return cells


def _levels(cells: pd.Series, expected: Expected, table: Table, spec: DataSpec) -> pd.Series:
    """A column with each value spelled as the level that it stands for. Unknown values stay as they are."""
    levels = known_levels(expected)
    if levels and all(isinstance(level, np.datetime64 | datetime) for level in levels):
        return read_dates(cells, table, date_format=spec.date_format)
    textual = any(isinstance(level, str) for level in levels)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        values = cells.cat.categories.to_series()
    else:
        values = cells
    is_mixed = types.infer_dtype(values, skipna=True) not in ("string", "integer", "floating", "boolean")
    as_fitted = not table.spelled and (is_text(values) == textual or (values.dtype == object and is_mixed))
    if as_fitted and (not table.file or None not in expected.levels):
        return cells
    places = Levels(levels).places(as_text(cells) if cells.dtype.kind == "M" else cells, table)
    unseen = places == UNSEEN
    codes, others = pd.factorize(as_text(cells[unseen]).str.strip() if unseen.any() else cells[unseen])
    places[unseen] = len(levels) + codes
    if not textual and len(others):
        numbers = try_numbers(pd.Series(others), table, decimal=None)
        others = others if numbers is None else pd.Index(numbers)
    choices = [*levels, *others.tolist()]
    if (places == ABSENT).any():
        # scikit-learn's encoders tell None from NaN.
        choices.append(None if None in expected.levels else np.nan)
    holder = pd.Series(choices, dtype=object if None in choices else None)
    return holder.take(places).set_axis(cells.index).rename(cells.name)


def shared_type(columns: Sequence[pd.Series], expected: Expected) -> Any:
    """One type that holds this feature in every table. The model's own levels come first, in its order."""
    if expected.coded:
        return pd.CategoricalDtype(known_levels(expected))
    dtypes = [column.dtype for column in columns]
    given = [dtype for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)]
    if expected.category or given:
        first = known_levels(expected) if expected.category else []
        levels = dict.fromkeys(first + [level for dtype in given for level in dtype.categories.tolist()])
        met = {value for column in columns for value in column.dropna().unique().tolist()} - levels.keys()
        others = sorted(met, key=lambda value: (isinstance(value, str), value))
        return pd.CategoricalDtype([*levels, *others], ordered=bool(given and given[0].ordered))
    if all(dtype == dtypes[0] for dtype in dtypes):
        return dtypes[0]
    if all(isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind == "M" for dtype in dtypes):
        return shared_time_type(columns)
    if all(dtype.kind == "m" for dtype in dtypes):
        return np.dtype("m8[us]")
    if all(types.is_numeric_dtype(dtype) for dtype in dtypes):
        return np.result_type(*(dtype if isinstance(dtype, np.dtype) else float for dtype in dtypes))
    return np.dtype(object)


def as_type(cells: pd.Series, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(cells.dtype, pd.CategoricalDtype):
        # `astype` would keep the old order of the same categories.
        return cells.cat.set_categories(dtype.categories, ordered=dtype.ordered)
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return in_type(cells, dtype)
    return cells.astype(dtype)


def unseen_in(cells: pd.Series, expected: Expected) -> np.ndarray:
    """Marks the cells that hold a category the model was not fitted on."""
    if expected.kind != "levels" or not expected.sure:
        return np.zeros(len(cells), bool)
    return (cells.notna() & ~cells.isin(known_levels(expected))).to_numpy()
