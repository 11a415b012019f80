"""Searching what an analysis did not mark as a statistic for people's records, and withholding those."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from reportgen.privacy.records import Table, are_records, holders_of
from reportgen.results.marks import RARE
from reportgen.results.rounding import significant
from reportgen.results.shapes import Fields, Holds
from reportgen.results.tables import plain

_COUNTS = ("rows", "count", "n")
_PRINTED_FIGURES = 3
_SMALLEST_TELLING = 100
"""A short number below this is too likely to equal someone's value by chance."""


def holds(name: Any, declared: Fields) -> Holds:
    """What a column or a fact holds. Unless it is declared otherwise, that could be anything."""
    if name in ("row", "shown"):
        return "statistic"
    return declared[name].holds if name in declared else "anything"


def inspected_cells(values: Mapping[Any, Any], declared: Fields) -> Iterator[Any]:
    """The texts and numbers, in some columns or facts, that could be from a person's record."""
    for name, value in values.items():
        kind = holds(name, declared)
        if not _is_inspected(name, kind):
            continue
        if isinstance(value, pd.Series):
            value = value.tolist()
        yield from (cell for cell in _flat(plain(value)) if _could_tell(cell, kind))


def _is_inspected(name: Any, kind: Holds) -> bool:
    return kind in ("name", "anything") and name not in _COUNTS


def _could_tell(cell: Any, kind: Holds) -> bool:
    """Whether a value is distinctive enough to point to someone who holds it."""
    if isinstance(cell, str):
        # Among names, one with no letter is a band of numbers or dates.
        return kind == "anything" or any(map(str.isalpha, cell))
    if kind != "anything" or isinstance(cell, bool) or cell is None:
        return False
    return abs(cell) >= _SMALLEST_TELLING or _is_long(cell)


def _is_long(number: float) -> bool:
    return number != significant(number, _PRINTED_FIGURES)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """A nest of lists and mappings with each single value and key changed."""
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value)


class Inspector:
    """Takes people's records out of tables and facts.

    `cells` are all that it will be asked about. `names` are shown however few people hold them, as classes are.
    """

    def __init__(self, tables: Sequence[Table], cells: Iterable[Any], names: Set[Any]) -> None:
        wanted = set(cells) - names
        texts = {cell for cell in wanted if isinstance(cell, str)}
        self._tables = tables
        self._found = holders_of(tables, texts, wanted - texts)

    def values(self, values: Mapping[str, Any], declared: Fields) -> dict[str, Any]:
        """Facts, or a finding's values, without a person's own text or extreme number, or all the digits of another."""
        return {name: self._value(name, value, holds(name, declared)) for name, value in values.items()}

    def _value(self, name: str, value: Any, kind: Holds) -> Any:
        def safe(cell: Any) -> Any:
            if not _could_tell(cell, kind) or cell not in self._found.rare:
                return cell
            if isinstance(cell, str):
                return RARE
            if cell in self._found.extreme:
                return None
            # One whole number is more likely a count.
            return significant(cell, _PRINTED_FIGURES) if cell % 1 else cell

        if kind == "id":
            return None
        if _is_inspected(name, kind):
            return _mapped(value, safe)
        return value

    def table(self, table: pd.DataFrame, declared: Fields) -> pd.DataFrame:
        """The table less its ids, and less its lines on a few people; the very same one if it has none."""
        kinds = {name: holds(name, declared) for name in table}
        unknown = [name for name, kind in kinds.items() if kind == "anything"]
        if table.empty:
            return table
        has_line_for_each_row = any(len(table) == len(source.data) > source.people.fewest for source in self._tables)
        if unknown and has_line_for_each_row:
            return table.iloc[:0]
        is_withheld = self._small_groups(table, kinds)
        if own := [name for name in unknown if name in self._tables[0].names]:
            is_withheld |= are_records(self._tables, table[own])
        copied_numbers = np.zeros(len(table), int)
        changed: dict[str, Any] = {name: None for name, kind in kinds.items() if kind == "id"}
        for name, kind in kinds.items():
            if _is_inspected(name, kind):
                cells = [plain(cell) for cell in table[name].tolist()]
                is_record, is_copied = self._copies(cells, kind)
                is_withheld |= is_record
                copied_numbers[is_copied] += 1
                if is_copied.any():
                    lines = zip(cells, is_copied, strict=True)
                    changed[name] = [significant(cell, _PRINTED_FIGURES) if copy else cell for cell, copy in lines]  # type: ignore[arg-type]
        # One number may be a quantile. Two in a line are someone's record.
        is_withheld |= copied_numbers > 1
        if changed or is_withheld.any():
            return table.assign(**changed)[~is_withheld]
        return table

    def _copies(self, cells: list[Any], kind: Holds) -> tuple[np.ndarray, np.ndarray]:
        """Marks the cells of a column that give someone away, and the other numbers that are someone's own."""
        found = self._found
        telling = [[item for item in _flat(cell) if _could_tell(item, kind)] for cell in cells]
        is_record = [
            any(item in found.extreme or (isinstance(item, str) and item in found.rare) for item in some)
            for some in telling
        ]
        long = {cell for cell in cells if isinstance(cell, int | float) and kind == "anything" and _is_long(cell)}
        # A count can equal someone's value by chance, but a whole column of them cannot.
        are_all_held = len(long) > 1 and long <= found.rare | found.common
        copied = {number for number in long & found.rare if number % 1 or are_all_held}
        return np.array(is_record), np.array([isinstance(cell, int | float) and cell in copied for cell in cells])

    def _small_groups(self, table: pd.DataFrame, kinds: Mapping[Any, Holds]) -> np.ndarray:
        """Marks the lines whose count may be of too few people, and the next smallest if they would be left over.

        Only pooling, before a group is measured, can tell whose its rows are.
        """
        labels = (cell for name, kind in kinds.items() if kind == "anything" for cell in table[name].tolist())
        is_of_groups = any(isinstance(cell, str) and cell in self._found.common for cell in labels)
        counts = [
            name
            for name, kind in kinds.items()
            if kind == "count" or (kind == "anything" and name in _COUNTS and is_of_groups)
        ]
        if not counts:
            return np.zeros(len(table), bool)
        rows = pd.to_numeric(table[counts[0]], errors="coerce")
        safe_rows = self._tables[0].people.safe_rows
        is_small = (rows > 0) & (rows < safe_rows)
        columns = table["column"] if "column" in table else np.zeros(len(table))
        for _, part in rows.groupby(columns):
            if 0 < part[is_small].drop_duplicates().sum() < safe_rows:
                is_small[part.index] |= part == part[~is_small & (part > 0)].min()
        return is_small.to_numpy(bool, na_value=False, copy=True)


def _flat(cell: Any) -> list[Any]:
    """The single values and keys in a nest of lists and mappings."""
    cells: list[Any] = []
    _mapped(cell, cells.append)
    return cells
