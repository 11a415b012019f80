"""Refusing a row whose numbers are the sums of other rows. Taken for a case, it would outweigh all the others.

Labels decide nothing, since "Total loss" is a kind of claim. Evidence is counted in digits: 4 means that an ordinary
row would come so close to the sums about once in 10,000 times.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from reportgen.data.columns.convert import as_text
from reportgen.data.columns.numbers import is_word, try_numbers
from reportgen.data.files.table import Table, fold_name
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError

_MAY_HOLD_NUMBERS = ("string", "mixed", "mixed-integer", "mixed-integer-float", "integer", "floating", "decimal")
_CELLS = 4_000_000
_COLUMNS = (3, 60)
"""The fewest and the most columns of numbers to look at; between them, as many as have `_CELLS` cells."""
_CANDIDATES = 4
_FEWEST_TERMS = 4
"""Fewer rows add up to the next one by chance too often, where amounts are round."""
_ROUNDING = 0.05
_ENOUGH_DIGITS = 4.0


class Candidate(NamedTuple):
    """A row that may sum up the other rows from `start` to before `stop`."""

    row: int
    start: int
    stop: int
    counted: int = 1
    """How often those rows hold each amount: twice if subtotals are among them."""


def refuse_totals(source: Source, spec: DataSpec, used: pd.Index) -> None:
    """Raise if one of the `used` rows is a total or a subtotal."""
    table = source.table
    columns = list(_columns(source, spec))
    for candidate in sorted(set(chain.from_iterable(map(_candidates, columns)))):
        if candidate.row in used and _is_total(candidate, columns):
            raise InputError(
                f"{table.title}, {table.locate(candidate.row)} holds totals of other rows, so it is not a case. Remove "
                "it and any other totals. If it is an ordinary row, set data.check_totals to false.",
                key=table.key,
            )


def _columns(source: Source, spec: DataSpec) -> Iterator[np.ndarray]:
    """The target and the first columns of numbers."""
    table = source.table
    names = [fold_name(name) for name in table.names]
    places = sorted(range(len(names)), key=lambda place: names[place] != fold_name(spec.target))
    target = source.given.get("target")
    beside = [] if target is None or source.holds(target) else [target]
    columns = islice(chain(beside, map(table.read, places)), 2 * _COLUMNS[1])
    numbers = (_numbers(cells, table, spec) for cells in columns)
    most = int(np.clip(_CELLS // table.rows, *_COLUMNS))
    return islice((values for values in numbers if values is not None), most)


def _numbers(cells: pd.Series, table: Table, spec: DataSpec) -> np.ndarray | None:
    """A column as floats, with NaN for what is missing or infinite; None if it holds anything else."""
    found: pd.Series | None = cells
    if cells.dtype.kind in "OU":
        found = None
        kind = None if is_word(cells.iloc[0]) else types.infer_dtype(cells, skipna=True)
        if kind in _MAY_HOLD_NUMBERS:
            # An unclear decimal mark is an error only in a column that the run needs.
            with suppress(InputError):
                if try_numbers(as_text(cells.head(100)), table, decimal=spec.decimal) is not None:
                    found = try_numbers(cells if kind == "string" else as_text(cells), table, decimal=spec.decimal)
    if found is None or found.dtype.kind not in "biuf":
        return None
    values = found.to_numpy(float, na_value=np.nan)
    if not np.isinf(values).any():
        return values
    return np.where(np.isinf(values), np.nan, values)


def _candidates(values: np.ndarray) -> Iterator[Candidate]:
    """The rows that in one column are near the sum of all rows above, all below, or all others.

    The first subtotal sums all above it, so later ones need no search.
    """
    rows = len(values)
    if np.isnan(values).any():
        values = np.nan_to_num(values)
    yield from _near_sums_above(values)
    for row, _, stop, counted in _near_sums_above(values[::-1]):
        yield Candidate(rows - 1 - row, rows - stop, rows, counted)
    # Sorting or shuffling may have moved a total anywhere.
    row = int(np.abs(values).argmax())
    if 0 < row < rows - 1 and _is_near(values.sum() - values[row], values[row]):
        yield Candidate(row, 0, rows)


def _near_sums_above(values: np.ndarray) -> Iterator[Candidate]:
    """A few rows that are near the sum of the rows from the top."""
    running = np.cumsum(values)
    size = np.abs(values)
    # Amounts of both signs pass through any sum by chance, so only the last row and those that stand out count.
    last = len(values) - 1 - int((size[::-1] > 0).argmax())
    records = np.flatnonzero(size[1:] > np.maximum.accumulate(size)[:-1]) + 1
    rows = np.union1d(records, [last])
    rows = rows[rows >= _FEWEST_TERMS]
    # A row of means may come between.
    for between, counted in (0, 1), (1, 1), (0, 2):
        near = rows[_is_near(running[rows - between - 1] / counted, values[rows])]
        # In a series that doubles, every term is about the sum of those before it.
        near = near[~np.isin(near, near + 1) & ~np.isin(near, near - 1)]
        yield from (Candidate(row, 0, row - between, counted) for row in near[-_CANDIDATES:].tolist())


def _is_near(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.abs(sums - cells) < _ROUNDING * np.abs(cells)


def _is_total(candidate: Candidate, columns: Sequence[np.ndarray]) -> bool:
    """Whether the row's cells are sums, too many and too close for chance. Its other cells may be means."""
    evidence = []
    others = 0
    for values in columns:
        cell = values[candidate.row]
        kept = ~np.isnan(values)
        kept[candidate.row] = False
        terms = values[candidate.start : candidate.stop][kept[candidate.start : candidate.stop]]
        if np.isnan(cell) or not terms.any():
            continue
        digits = _digits_as_sum(cell, terms, candidate.counted)
        if digits or _is_mean(cell, terms):
            evidence.append(digits)
        else:
            # Such as a running number, or a ratio of totals.
            others += 1
    sure_columns = sum(digits >= _ENOUGH_DIGITS for digits in evidence)
    return sum(evidence) >= _ENOUGH_DIGITS and (len(evidence) > others or sure_columns > 1)


def _digits_as_sum(cell: float, terms: np.ndarray, counted: int) -> float:
    """The evidence that a cell is the sum of the terms, of which either side may be rounded."""
    count = np.count_nonzero(terms)
    if count < _FEWEST_TERMS * counted or not cell:
        return 0.0
    gap = abs(terms.sum() / counted - cell)
    if gap > _ROUNDING * abs(cell):
        return 0.0
    unit = _unit(terms)
    if gap > max(_unit(np.array([cell])) / 2, unit * np.sqrt(count), 1e-6 * abs(cell)):
        return 0.0
    # Few rows are larger than all of many others.
    stands_out = np.log10(count / _FEWEST_TERMS) if abs(cell) > np.abs(terms).max() else 0.0
    return max(float(np.log10(abs(cell) / max(gap, unit / 2)) + stands_out), 0.0)


def _is_mean(cell: float, terms: np.ndarray) -> bool:
    rounding = max(min(_unit(np.array([cell])), 1) / 2, 1e-6 * abs(cell))
    return bool(abs(terms.mean() - cell) <= rounding)


def _unit(values: np.ndarray) -> float:
    """The largest power of ten that the first values are multiples of, down to their seventh digit."""
    values = values[values != 0][:1_000]
    top = int(np.log10(np.abs(values).max())) if len(values) else 0
    for power in range(top, top - 7, -1):
        steps = values / 10.0**power
        whole = steps.round()
        if (np.abs(steps - whole) <= 1e-9 * np.abs(whole)).all():
            break
    return 10.0**power
