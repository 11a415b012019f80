"""Trying a model on a few rows, so that its faults are met at the start."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.columns.convert import as_type
from reportgen.inputs.columns.reading import Features
from reportgen.models.calling import Call

_ROWS = 500
_REPEATED_ROWS = 40
_TOLERANCE = 1e-4
_REMEDIES = {
    "missing": "is a missing value, which the model cannot take ({}). Fill it in, or give the model an imputer.",
    "infinite": "is infinite, which the model cannot take ({}). Correct it, or empty the cell.",
    "unseen": "is a category that the model does not know and cannot take ({}). Correct it, or refit the model.",
}


def evenly_spaced(count: int, size: int = _ROWS) -> np.ndarray:
    """Places from the whole length of a table, which may be sorted."""
    return np.unique(np.linspace(0, count - 1, min(size, count)).astype(int))


def attempt(call: Call, rows: pd.DataFrame) -> tuple[Any, str | None]:
    """The model's answer, or else what went wrong."""
    try:
        answer = call.raw(rows)
        values = np.asarray(answer)
    except Exception as error:
        return None, f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
    # A lone row's answer may have been squeezed.
    if len(rows) > 1 and (values.ndim not in (1, 2) or len(values) != len(rows) or not values.size):
        shape = f"shape {values.shape}" if values.ndim else f"a {type(answer).__name__}"
        return None, f"it answers {len(rows):,} rows with {shape}, not with a number or a row of numbers for each"
    if np.any(pd.isna(values)) or (values.dtype.kind == "f" and np.isinf(values).any()):
        return None, "it answers with NaN or infinity"
    return answer, None


def probe(call: Call, rows: pd.DataFrame, tables: Sequence[Features], *, hint: str, key: str) -> Any:
    """The model's answer for `rows` of the first table, once it has shown that it can take what the tables hold."""
    awkward = [(features, kind, cell) for features in tables for kind, cell in features.awkward]
    answer, failure = attempt(call, rows)
    ordinary = _ordinary_row(rows, [(kind, cell) for _, kind, cell in awkward])
    if awkward and attempt(call, pd.concat([ordinary, ordinary]))[1] is None:
        trials = _with_cells(ordinary, [cell for _, _, cell in awkward])
        if found := _first_failure(call, trials):
            features, kind, cell = awkward[found[0]]
            raise features.table.fault(cell, [True], _REMEDIES[kind].format(found[1]))
    if failure is not None:
        found = _first_failure(call, rows)
        if found and any(attempt(call, rows.iloc[[place, place]])[1] is None for place in evenly_spaced(len(rows), 5)):
            where = f"{tables[0].table.title}, {tables[0].table.locate(int(rows.index[found[0]]))}"
            raise InputError(f"the model fails on {where} ({found[1]}).", key=key)
        raise InputError(f"the model fails on {tables[0].table.title} ({failure}).{hint}", key=key)
    _check_repeatable(lambda some: attempt(call, some), rows, np.asarray(answer), key)
    return answer


def _ordinary_row(rows: pd.DataFrame, awkward: Sequence[tuple[str, pd.Series]]) -> pd.DataFrame:
    """One row of each column's commonest value, so that a single awkward cell can be tried at a time."""
    row = rows.head(1).reset_index(drop=True)
    for name in dict.fromkeys(cell.name for _, cell in awkward):
        counts = rows[name].value_counts().drop([np.inf, -np.inf], errors="ignore")
        if counts.any():
            row.loc[0, name] = counts.index[0]
        elif rows[name].dtype.kind == "f":
            row.loc[0, name] = 0
    return row


def _with_cells(row: pd.DataFrame, cells: Sequence[pd.Series]) -> pd.DataFrame:
    """A copy of the row for each cell, with that cell in it."""
    columns = dict(row.take(np.zeros(len(cells), int)).reset_index(drop=True).items())
    for place, cell in enumerate(cells):
        column = columns[cell.name] = columns[cell.name].copy()
        column.array[place] = as_type(cell, column.dtype).array[0]
    return pd.DataFrame(columns)


def _first_failure(call: Call, rows: pd.DataFrame) -> tuple[int, str] | None:
    """The place of a row that the model fails on, found by halving, and how it fails."""
    places = np.arange(len(rows))
    if attempt(call, rows)[1] is None:
        return None
    while len(places) > 1:
        first, second = np.array_split(places, 2)
        places = second if attempt(call, rows.take(first))[1] is None else first
    failure = attempt(call, rows.take(places))[1]
    return None if failure is None else (int(places[0]), failure)


def _check_repeatable(ask: Callable[[pd.DataFrame], Any], rows: pd.DataFrame, answer: np.ndarray, key: str) -> None:
    # Fewer rows in another order, so that the same call also shows whether rows affect each other.
    some = np.arange(len(rows))[: max(2, min(_REPEATED_ROWS, len(rows) // 2))][::-1]
    if agree(ask(rows.take(some))[0], answer[some]):
        return
    if not agree(ask(rows)[0], answer):
        remedy = "Fix its random seed, or switch off dropout, as with model.eval()."
        raise InputError(f"the model gives different answers for the same rows on a second call. {remedy}", key=key)
    remedy = (
        "Scale and encode with values fixed in training, not with those of the rows passed in, and keep their order."
    )
    raise InputError(f"the model's answer for a row depends on the other rows in the call. {remedy}", key=key)


def agree(given: Any, expected: np.ndarray) -> bool:
    """Whether two answers are the same but for rounding. None stands for a failed call."""
    values = np.asarray(given)
    if given is None or values.size != expected.size:
        return False
    values = values.reshape(expected.shape)
    if values.dtype.kind != "f" or expected.dtype.kind != "f":
        return bool((values == expected).all())
    return np.allclose(values, expected, rtol=_TOLERANCE / 10, atol=_TOLERANCE * np.abs(expected).max() / 10)
