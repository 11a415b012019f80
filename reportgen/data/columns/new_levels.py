"""Refusing a column whose categories are mostly unknown to the model, which would be judged as if it lacked them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import known_levels
from reportgen.data.columns.expected import Expected
from reportgen.data.columns.levels import Levels
from reportgen.data.files.table import Table, fold_name
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError

_SHOWN = 5
_MANY_LEVELS = 50
_LOOKED_AT = 1_000


def check_levels(cells: pd.Series, unseen: np.ndarray, expected: Expected, table: Table, spec: DataSpec) -> None:
    """Raise if `unseen` marks over half of the filled cells, unless new values are meant or the column names rows."""
    name = str(cells.name)
    levels = known_levels(expected)
    filled = int(cells.count())
    meant = [fold_name(column_name) for column_name in (*spec.new_levels, spec.id, spec.cluster) if column_name]
    # A single level is a constant, or only an imputer's mark for a missing value.
    if 2 * unseen.sum() <= filled or len(levels) < 2 or fold_name(name) in meant:
        return
    counts = cells[unseen].value_counts()
    new = counts.index[counts > 0].tolist()
    known = Levels(levels)
    is_misspelled = all(known.candidates(value) for value in new[:_SHOWN])
    if not is_misspelled and len(levels) >= _MANY_LEVELS and 2 * len(new) > unseen.sum() and _look_alike(new, levels):
        return
    remedy = "They differ in type or spelling. " if is_misspelled else ""
    raise InputError(
        f"in {unseen.sum():,} of {filled:,} rows of {table.title}, the column {name!r} holds categories that the model "
        f"does not know: {_some(new)}. It knows {_some(levels)}. {remedy}Write them as the model knows them or, if new "
        f"ones are meant, list the column in data.new_levels.{table.encoding_hint(new)}",
        key=table.key,
    )


def _look_alike(new: Sequence[Any], levels: Sequence[Any]) -> bool:
    """Whether most new values are built like known ones, as "C-2041" is like "C-17"."""
    shapes = {_shape(level) for level in levels[:: len(levels) // _LOOKED_AT + 1]}
    return bool(np.mean([_shape(value) in shapes for value in new[:_LOOKED_AT]]) > 0.5)


def _shape(value: Any) -> frozenset[str]:
    """The kinds of character in a value."""
    if not isinstance(value, str):
        return frozenset()
    return frozenset(re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "a", value)))


def _some(values: Sequence[Any]) -> str:
    more = f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else ""
    return ", ".join(f"{value!r:.40}" for value in values[:_SHOWN]) + more
