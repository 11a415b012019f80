"""Looking values up in the people's records, to see how many people hold them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.people import People


@dataclass(frozen=True)
class Table:
    """The rows of a run's test, training or current data."""

    data: Dataset
    people: People
    beside: dict[str, pd.Series]
    """The columns that are no features, such as groups and ids, by name."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.data.features, *self.beside]))

    def column(self, name: str) -> pd.Series:
        if name in self.beside:
            return self.beside[name]
        return self.data.column(name)


@dataclass
class Holders:
    """Some values, by how many people hold them."""

    rare: set[Any] = field(default_factory=set)
    """Those that only a few people hold, in whichever column."""
    common: set[Any] = field(default_factory=set)
    extreme: set[Any] = field(default_factory=set)
    """The rare numbers that are among a column's few highest or lowest."""


def holders_of(tables: Sequence[Table], texts: Collection[str], numbers: Collection[float]) -> Holders:
    """Who holds some texts and numbers, from one pass over the records. A date is looked up by its text."""
    found = Holders()
    for table, column in _columns(tables, texts, numbers):
        is_number = column.dtype.kind in "iuf"
        if column.dtype.kind == "M":
            days = pd.to_datetime(pd.Series(list(texts), dtype=object), errors="coerce", format="ISO8601", utc=True)
            is_wanted = pd.to_datetime(column, utc=True).isin(days.dropna()).to_numpy(bool)
            cells = column[is_wanted].map(str)
        else:
            is_wanted = column.isin(list(numbers if is_number else texts)).to_numpy(bool)
            cells = column[is_wanted]
        codes, distinct = pd.factorize(cells)
        is_common = table.people.take(is_wanted).enough(codes, len(distinct))
        found.common.update(distinct[is_common])
        rare = distinct[~is_common]
        found.rare.update(rare)
        if is_number and len(rare):
            values = column.to_numpy(float, na_value=np.nan)
            is_known = np.isfinite(values)
            ends = table.people.take(is_known).usual_range(values[is_known], len(values))
            low, high = ends or (np.inf, -np.inf)
            found.extreme.update(value for value in rare if not low <= value <= high)
    found.rare -= found.common
    found.extreme -= found.common
    return found


def _columns(
    tables: Sequence[Table], texts: Collection[str], numbers: Collection[float]
) -> Iterator[tuple[Table, pd.Series]]:
    """The columns that could hold what is wanted. A large table's are read from disk, so the others are left there."""
    if not texts and not numbers:
        return
    for table in tables:
        types = table.data.take(np.arange(1)).X.dtypes.to_dict()
        types |= {name: column.dtype for name, column in table.beside.items()}
        for name, dtype in types.items():
            if (numbers and dtype.kind in "iuf") or (texts and dtype.kind in "OM"):
                yield table, table.column(name)


def are_records(tables: Sequence[Table], lines: pd.DataFrame) -> np.ndarray:
    """Marks the lines whose values, together, only a few people hold. Their columns are named as the data's are."""
    is_held = np.zeros(len(lines), bool)
    is_common = np.zeros(len(lines), bool)
    for table in tables:
        if set(lines) <= set(table.names):
            counts = _people_holding(table, lines)
            is_held |= counts > 0
            is_common |= table.people.suffice(counts)
    return is_held & ~is_common


def _people_holding(table: Table, lines: pd.DataFrame) -> np.ndarray:
    """For each line, the number of people who have a row with all of its values."""
    could_match = np.ones(len(table.data), bool)
    for name, values in lines.items():
        column = table.column(str(name))
        could_match &= (column.isin(values.dropna()) | (column.isna() & values.hasnans)).to_numpy(bool)
        if not could_match.any():
            return np.zeros(len(lines), int)
    rows = pd.DataFrame({name: table.column(name)[could_match].to_numpy(object) for name in lines}, dtype=object)
    both = pd.concat([lines.astype(object), rows], ignore_index=True)
    both = both.where(both.notna(), None)
    codes = both.groupby(list(lines), dropna=False, sort=False).ngroup().to_numpy()
    line_codes, row_codes = np.split(codes, [len(lines)])
    return table.people.take(could_match).count(row_codes, codes.max() + 1)[line_codes]
