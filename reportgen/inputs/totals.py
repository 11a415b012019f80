"""Refusing a row that holds the totals of other rows. Taken for a case, it would outweigh all the others.

Evidence is counted in digits: 4 means that an ordinary row would come so close about once in 10,000 times.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from reportgen.errors import InputError
from reportgen.inputs.columns.convert import as_text
from reportgen.inputs.columns.numbers import is_word, try_numbers
from reportgen.inputs.files.table import Table, fold_name
from reportgen.inputs.source import Source
from reportgen.inputs.specs import DataSpec

_WORDS = "(grand |sub-? ?)?total[set]?|totaal|sum|summe|somme|suma|gesamt(ergebnis)?|итого|всего"
_LABEL = re.compile(
    rf"\W*(({_WORDS})([\s:(].*)?|.*\s(sub-?)?totals?|all|overall|average|mean|.*([合总總総小][计計]|汇总)|平均值?)\W*",
    re.IGNORECASE,
)
_MAY_HOLD_NUMBERS = ("string", "mixed", "mixed-integer", "mixed-integer-float", "integer", "floating", "decimal")
_CELLS = 4_000_000
_COLUMNS = (3, 60)
"""The fewest and the most columns of numbers to look at; between them, as many as have `_CELLS` cells."""
_LABEL_COLUMNS = 4
_LABEL_ROWS = 25_000
_EDGE_ROWS = 4
_FEWEST_TERMS = 4
_ROUNDING = 0.05
_ENOUGH = 4.0


class Claim(NamedTuple):
    """That a row sums up the other rows from `start` to before `stop`."""

    row: int
    start: int
    stop: int
    counted: int = 1
    """How often those rows hold each amount: twice if subtotals are among them."""


def refuse_totals(source: Source, spec: DataSpec, used: pd.Index) -> None:
    """Raise if one of the `used` rows is a total or a subtotal."""
    table = source.table
    columns, labelled = _columns(source, spec)
    for row in (*_labelled_totals(columns, labelled), *_unlabelled_totals(columns)):
        if row in used:
            raise InputError(
                f"{table.title}, {table.locate(row)} holds totals of other rows, so it is not a case. Remove it and "
                "any other totals. If it is an ordinary row, set data.check_totals to false.",
                key=table.key,
            )


def _columns(source: Source, spec: DataSpec) -> tuple[list[np.ndarray], np.ndarray]:
    """The target and the first columns of numbers, and the rows that the first columns of text call totals."""
    table = source.table
    most = int(np.clip(_CELLS // table.rows, *_COLUMNS))
    names = [fold_name(name) for name in table.names]
    places = sorted(range(len(names)), key=lambda place: names[place] != fold_name(spec.target))
    given = [source.given["target"]] if "target" in source.given and not source.holds(source.given["target"]) else []
    numbers: list[np.ndarray] = []
    labelled: set[int] = set()
    searched = 0
    for cells in islice(chain(given, map(table.read, places)), 2 * _COLUMNS[1]):
        if (values := _numbers(cells, table, spec)) is not None:
            numbers.append(values)
        elif cells.dtype.kind in "OU" and (searched := searched + 1) <= _LABEL_COLUMNS:
            labelled.update(
                _labelled_rows(cells.head(_LABEL_ROWS)), _labelled_rows(cells.iloc[_LABEL_ROWS:].tail(_LABEL_ROWS))
            )
        if len(numbers) == most:
            break
    return numbers, np.array(sorted(labelled), int)


def _labelled_rows(cells: pd.Series) -> Iterable[int]:
    if cells.dtype == object and types.infer_dtype(cells, skipna=True) != "string":
        cells = cells.astype(str)
    labels = [
        one for one in cells.unique().tolist() if isinstance(one, str) and len(one) < 80 and _LABEL.fullmatch(one)
    ]
    return cells.index[cells.isin(labels)] if labels else ()


def _numbers(cells: pd.Series, table: Table, spec: DataSpec) -> np.ndarray | None:
    """A column as floats, with NaN for what is missing or infinite; None if it holds anything else."""
    found: pd.Series | None = cells
    if cells.dtype.kind in "OU":
        found = None
        if not is_word(cells.iloc[0]) and (kind := types.infer_dtype(cells, skipna=True)) in _MAY_HOLD_NUMBERS:
            # An unclear decimal mark is an error only in a column that the run needs.
            with suppress(InputError):
                if try_numbers(as_text(cells.head(100)), table, decimal=spec.decimal) is not None:
                    found = try_numbers(cells if kind == "string" else as_text(cells), table, decimal=spec.decimal)
    if found is None or found.dtype.kind not in "biuf":
        return None
    values = found.to_numpy(float, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values


def _labelled_totals(columns: Sequence[np.ndarray], labelled: np.ndarray) -> Iterator[int]:
    """The labelled rows whose numbers bear the label out: "Total" may also be a firm's name."""
    if not columns or not 0 < 2 * len(labelled) <= len(columns[0]):
        return
    rows = len(columns[0])
    bounds = [-1, *labelled.tolist(), rows]
    enough = _ENOUGH / 2 if len(labelled) <= 2 else _ENOUGH
    for place in sorted({*range(len(labelled))[:_EDGE_ROWS], *range(len(labelled))[-_EDGE_ROWS:]}):
        before, row, after = bounds[place : place + 3]
        claims = {Claim(row, 0, rows), Claim(row, before + 1, row), Claim(row, row + 1, after)}
        # The totals of a larger table, or of groups that are not next to them, add up to nothing here.
        towers = [
            abs(values[row]) > 2 * np.nanmax(np.abs(np.delete(values, labelled)), initial=0) > 0
            for values in columns
            if not np.isnan(values[row])
        ]
        if 2 * sum(towers) > len(towers) or any(_is_borne_out(claim, columns, enough, labelled) for claim in claims):
            yield row


def _unlabelled_totals(columns: Sequence[np.ndarray]) -> Iterator[int]:
    evidence: dict[Claim, float] = defaultdict(float)
    for values in columns:
        for claim in _near_sums(values):
            evidence[claim] += _as_sum(values[claim.row], _terms(values, claim), claim.counted, _FEWEST_TERMS)
    for claim in sorted(evidence):
        if evidence[claim] >= _ENOUGH and _is_borne_out(claim, columns, _ENOUGH):
            yield claim.row


def _near_sums(values: np.ndarray) -> set[Claim]:
    """The claims that one column roughly fits. The first subtotal sums all above it, so later ones need no search."""
    rows = len(values)
    values = np.nan_to_num(values) if np.isnan(values).any() else values
    claims = set(_near_sums_above(values))
    claims |= {
        Claim(rows - 1 - row, rows - stop, rows, counted) for row, _, stop, counted in _near_sums_above(values[::-1])
    }
    # Sorting or shuffling may have moved a total anywhere.
    whole = values.sum()
    for row in {int(values.argmax()), int(values.argmin())} - {0, rows - 1}:
        if abs(whole - 2 * values[row]) < _ROUNDING * abs(values[row]):
            claims.add(Claim(row, 0, rows))
    return claims


def _near_sums_above(values: np.ndarray) -> Iterator[Claim]:
    running, size = np.cumsum(values), np.abs(values)
    last = len(values) - 1 - int((size[::-1] > 0).argmax())
    # Amounts of both signs pass through any sum by chance, so within the table only a row that stands out counts.
    records = np.flatnonzero(size[1:] > np.maximum.accumulate(size)[:-1]) + 1
    records = records[np.abs(running[records - 1] - values[records]) < _ROUNDING * size[records]]
    # In a series that doubles, every term is about the sum of those before it.
    records = records[~np.isin(records, records + 1) & ~np.isin(records, records - 1)]
    yield from (Claim(row, 0, row) for row in records[-_EDGE_ROWS:].tolist())
    for row in range(max(last - _EDGE_ROWS + 1, _FEWEST_TERMS + 1), last + 1):
        if abs(values[row] - 2 * values[row - 1]) < _ROUNDING * size[row] > abs(values[row] - 4 * values[row - 2]):
            continue  # Likewise.
        # A row of means or an empty one may come between.
        for stop, counted in ((row, 1), (row - 1, 1), (row, 2)):
            if abs(running[stop - 1] / counted - values[row]) < _ROUNDING * size[row]:
                yield Claim(row, 0, stop, counted)


def _terms(values: np.ndarray, claim: Claim, labelled: Sequence[int] | np.ndarray = ()) -> np.ndarray:
    kept = ~np.isnan(values)
    kept[[claim.row, *labelled]] = False
    return values[claim.start : claim.stop][kept[claim.start : claim.stop]]


def _is_borne_out(
    claim: Claim, columns: Sequence[np.ndarray], enough: float, labelled: Sequence[int] | np.ndarray = ()
) -> bool:
    """Whether the row's cells are sums and means, too many and too close for chance."""
    sums, means = [], []
    for values in columns:
        cell, terms = values[claim.row], _terms(values, claim, labelled)
        if not np.isnan(cell) and terms.any():
            sums.append(_as_sum(cell, terms, claim.counted, 2 if len(labelled) else _FEWEST_TERMS))
            means.append(_as_mean(cell, terms))
    fits = np.maximum(sums, means)
    # Cells such as a running number or a ratio of totals fit neither.
    is_agreed = 2 * np.count_nonzero(fits) > len(fits) or sum(one >= enough for one in sums) > (not len(labelled))
    return is_agreed and sum(fits if len(labelled) else sums) >= enough


def _as_sum(cell: float, terms: np.ndarray, counted: int, fewest: int) -> float:
    """The evidence that a cell is the sum of the terms, of which either side may be rounded."""
    count = np.count_nonzero(terms)
    if count < fewest * counted or not cell:
        return 0.0
    gap, unit = abs(terms.sum() / counted - cell), _unit(terms)
    if gap > min(max(_unit(np.array([cell])) / 2, unit * np.sqrt(count), 1e-6 * abs(cell)), _ROUNDING * abs(cell)):
        return 0.0
    # Few rows are larger than all of many others.
    stands_out = np.log10(count / fewest) if abs(cell) > np.abs(terms).max() else 0.0
    return float(np.log10(abs(cell) / max(gap, unit / 2)) + stands_out)


def _as_mean(cell: float, terms: np.ndarray) -> float:
    """The evidence that a cell is the mean of the terms; a little where they hardly vary."""
    gap, spread = abs(terms.mean() - cell), terms.std()
    unit = min(_unit(np.array([cell])), 1)
    if gap > max(unit / 2, 1e-6 * abs(cell)):
        return 0.0
    return float(np.log10(max(spread / max(gap, unit / 2), 1.1)))


def _unit(values: np.ndarray) -> float:
    """The largest power of ten that the first values are multiples of, down to their seventh digit."""
    values = values[values != 0][:1_000]
    top = int(np.log10(np.abs(values).max())) if len(values) else 0
    for power in range(top, top - 7, -1):
        steps = values / 10.0**power
        if np.allclose(steps, steps.round(), rtol=1e-9, atol=0):
            break
    return 10.0**power
