"""Trying a model on a few rows, so that its faults are met at the start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import as_type
from reportgen.data.columns.reading import Features
from reportgen.errors import InputError
from reportgen.models.calling import Call
from reportgen.models.outputs import NoSuchOutput

_ROWS = 500
_REPEATED_ROWS = 40
_SMALL_CALLS = 48
_TOLERANCE = 1e-5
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
    except NoSuchOutput:
        raise
    except Exception as error:
        return None, f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
    # A lone row's answer may have been squeezed.
    if len(rows) > 1 and (values.ndim not in (1, 2) or len(values) != len(rows) or not values.size):
        shape = f"shape {values.shape}" if values.ndim else f"a {type(answer).__name__}"
        return None, f"it answers {len(rows):,} rows with {shape}, not with a number or a row of numbers for each"
    if np.any(pd.isna(values)) or (values.dtype.kind == "f" and np.isinf(values).any()):
        return None, "it answers with NaN or infinity"
    return answer, None


def probe(call: Call, rows: pd.DataFrame, tables: Sequence[Features], *, thorough: bool, hint: str, key: str) -> Any:
    """The model's answer for `rows` of the first table, once it has shown that it can take what the tables hold.

    `thorough` also looks for the few rows on which a user's own code may depend on the batch.
    """
    awkward = [(features, kind, cell) for features in tables for kind, cell in features.awkward]
    answer, failure = attempt(call, rows)
    ordinary = _ordinary_row(rows, [(kind, cell) for _, kind, cell in awkward])
    if awkward and attempt(call, pd.concat([ordinary, ordinary]))[1] is None:
        trials = _with_cells(ordinary, [cell for _, _, cell in awkward])
        if found := _first_failure(call, trials, beside=ordinary):
            features, kind, cell = awkward[found[0]]
            raise features.table.fault(cell, [True], _REMEDIES[kind].format(found[1]))
    if failure is not None:
        raise _failed(call, rows, tables[0], failure, hint, key)
    # Fewer rows in another order, so that the same call also shows whether rows affect each other.
    some = np.arange(len(rows))[: max(2, min(_REPEATED_ROWS, len(rows) // 2))][::-1]
    _check_batches(call, rows, np.asarray(answer), [some], key)
    gaps: set[Any] = set()
    if not thorough:
        return answer
    for features in tables:
        missing = {cell.name for kind, cell in features.awkward if kind == "missing"}
        if features is tables[0] or missing - gaps:
            _check_unusual_rows(call, features, key)
        gaps |= missing
    return answer


def _failed(call: Call, rows: pd.DataFrame, features: Features, failure: str, hint: str, key: str) -> InputError:
    """The error for a failed call, which names a row if the model takes others."""
    table = features.table
    found = _first_failure(call, rows)
    if found and any(attempt(call, rows.iloc[[place, place]])[1] is None for place in evenly_spaced(len(rows), 5)):
        where = f"{table.title}, {table.locate(int(rows.index[found[0]]))}"
        return InputError(f"the model fails on {where} ({found[1]}).", key=key)
    return InputError(f"the model fails on {table.title} ({failure}).{hint}", key=key)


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
        column = columns[cell.name].copy()
        columns[cell.name] = column
        column.array[place] = as_type(cell, column.dtype).array[0]
    return pd.DataFrame(columns)


def _first_failure(call: Call, rows: pd.DataFrame, beside: pd.DataFrame | None = None) -> tuple[int, str] | None:
    """The place of a row that the model fails on, found by halving, and how it fails. `beside` joins every call."""

    def failure(places: np.ndarray) -> str | None:
        return attempt(call, pd.concat([rows.take(places), beside]))[1]

    places = np.arange(len(rows))
    if failure(places) is None:
        return None
    while len(places) > 1:
        first, second = np.array_split(places, 2)
        places = second if failure(first) is None else first
    if (found := failure(places)) is None:
        return None
    return int(places[0]), found


def _check_unusual_rows(call: Call, features: Features, key: str) -> None:
    """Ask for each column's extreme, rare and missing values among ordinary rows, and again among their own kind.

    Whatever is worked out from a batch, such as a mean, a quantile or a list of levels, differs most between the two.
    """
    held = features.columns
    count = 3 if len(held.names) <= 100 else 1
    ends = [end for _, column in held.items() for end in _unusual_batches(column, count)]
    groups = [np.concatenate(ends[start::_SMALL_CALLS]) for start in range(min(len(ends), _SMALL_CALLS))]
    places = np.unique(np.concatenate([evenly_spaced(len(held)), *groups]))
    rows = held.take(places)
    every = np.arange(len(places))
    answer, failure = attempt(call, rows)
    if failure is not None:
        raise _failed(call, rows, features, failure, "", key)
    small = [np.searchsorted(places, group).repeat(2) for group in groups]
    batches = [batch for batch in (every[::-2], every[-2::-2].repeat(2), *small) if len(batch) > 1]
    _check_batches(call, rows, np.asarray(answer), batches, key)


def _unusual_batches(column: pd.Series, count: int) -> list[np.ndarray]:
    """The places of a column's lowest and highest values, each with some gaps, and of its rarest levels alone."""
    missing = column.isna().to_numpy()
    present = np.flatnonzero(~missing)
    gaps = np.flatnonzero(missing)[: 2 * count]
    if column.dtype.kind == "f":
        order = column.iloc[present].to_numpy(float)
        rare = []
    else:
        is_ordered = column.dtype.kind in "iumM"
        codes = pd.factorize(column, sort=is_ordered)[0][present]
        rows = np.bincount(codes)
        order = codes if is_ordered else rows[codes]
        rare = [present[[np.argmax(codes == code)]] for code in rows.argsort(kind="stable")[:count]]
    if len(present) > 2 * count:
        present = present[np.argpartition(order, [count, -count])]
    return [np.concatenate([end, gaps]) for end in (present[:count], present[-count:])] + rare


def _check_batches(call: Call, rows: pd.DataFrame, answer: np.ndarray, batches: Sequence[np.ndarray], key: str) -> None:
    """Refuse a model that does not repeat its `answer` for `rows` when it is given some of them at a time."""
    # Not the largest answer, which for an outlier would hide every other difference.
    size = np.quantile(np.abs(answer), 0.95, method="higher") if answer.dtype.kind == "f" else 0

    def repeats(places: np.ndarray) -> bool:
        batch = rows.take(places)
        given, failure = attempt(call, batch)
        if failure is not None:
            # Sound code, too, may fail on a column with nothing in it.
            return bool((batch.isna().all() & rows.notna().any()).any())
        return _agree(np.asarray(given), answer[places], size)

    if all(map(repeats, batches)):
        return
    if not repeats(np.arange(len(rows))):
        remedy = "Fix its random seed, or switch off dropout, as with model.eval()."
        raise InputError(f"the model gives different answers for the same rows on a second call. {remedy}", key=key)
    remedy = "Scale, clip, fill and encode with values fixed in training, not those of the rows passed in."
    remedy += " Keep the rows' order."
    raise InputError(f"the model's answer for a row depends on the other rows in the call. {remedy}", key=key)


def _agree(given: np.ndarray, expected: np.ndarray, size: float) -> bool:
    """Whether two answers are the same but for the rounding of numbers as large as `size`."""
    if given.size != expected.size:
        return False
    given = given.reshape(expected.shape)
    if given.dtype.kind != "f" or expected.dtype.kind != "f":
        return bool((given == expected).all())
    return np.allclose(given, expected, rtol=_TOLERANCE, atol=_TOLERANCE * size)
