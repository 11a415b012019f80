"""Workbooks and JSON Lines, where each cell has a type of its own."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.data.files.delimited import HEADER_ROWS, find_header
from reportgen.data.files.formulas import Cell, column_letters, failed_formulas
from reportgen.data.files.limits import MAX_COLUMNS, check_limit
from reportgen.data.files.table import Table, fold, fold_name
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError, suggest

_UNSTORED = (
    "is a formula with no stored value, as when a program wrote the file. "
    "Open the workbook in a spreadsheet, recalculate and save it."
)


def read_workbook(path: Path, spec: DataSpec, wanted: Collection[str], **details: Any) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, path, spec, wanted)
            rows = _sheet(book, sheet).to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        problem = f"{path.name} cannot be read as a workbook ({error}). Check that it is whole and has no password."
        raise InputError(problem, key=details["key"]) from error
    failed = _empty_failed(rows, failed_formulas(path, sheet))
    above = find_header(rows, wanted)[1]
    header = [str(_whole(cell)) for cell in rows[above]] if rows else []
    filled = {row for row, cells in enumerate(rows) if any(str(cell).strip() for cell in cells)}
    used = sorted(row for row in filled | {row for row, _ in failed} if row > above)
    lacks_names = not set(wanted) <= set(map(fold_name, header))
    unreadable: dict[int, str] = {}
    for (row, column), shown in sorted(failed.items()):
        if shown:
            problem = f"holds the error {shown}. Correct it, or empty it if the value is missing."
        else:
            problem = _UNSTORED
        where = f"{path.name}, sheet {sheet!r}, cell {column_letters(column)}{row + 1}"
        if row == above and lacks_names:
            raise InputError(f"{where} {problem}", key=details["key"])
        if row > above:
            unreadable.setdefault(column, f"{where} {problem}")

    def read(place: int) -> pd.Series:
        cells = (rows[row][place] if row < len(rows) else "" for row in used)
        return _column([None if cell == "" else _whole(cell) for cell in cells], spec)

    def locate(position: int) -> str:
        return f"sheet {sheet!r}, row {used[position] + 1:,}"

    return Table(header, len(used), read, spelled=True, locate=locate, unreadable=unreadable, **details)


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _empty_failed(rows: list[list[Any]], formulas: dict[Cell, str]) -> dict[Cell, str]:
    """The cells that hold an error or lack a result, which are emptied. `#N/A` only marks a missing value."""
    from python_calamine import CellError

    failed = dict(formulas)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, CellError):
                failed[row, column] = cell.value
            if failed and (row, column) in failed:
                cells[column] = ""
    return {cell: shown for cell, shown in failed.items() if shown != "#N/A"}


def _choose_sheet(book: Any, path: Path, spec: DataSpec, wanted: Collection[str]) -> str:
    names = book.sheet_names
    if spec.sheet is not None:
        if not (named := [name for name in names if fold(name) == fold(spec.sheet)]):
            raise InputError(f"{path.name} has no sheet {spec.sheet!r}; {suggest(spec.sheet, names)}", key="data.sheet")
        return named[0]
    if len(names) == 1:
        return names[0]
    found = {name: find_header(_sheet(book, name).to_python(nrows=HEADER_ROWS), wanted)[0][0] for name in names}
    best = [name for name in names if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise InputError(f"{path.name} has the columns on {len(best)} sheets; {suggest('', best)}", key="data.sheet")
    return best[0]


def _whole(cell: Any) -> Any:
    """A cell in the type of its column: a workbook stores every number as a float, and midnight as a bare date."""
    if type(cell) is date:
        return datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return cell


def read_json(text: str, spec: DataSpec, **details: Any) -> Table:
    """One object on each line, or one array of objects."""
    records: list[Any] = []
    starts: list[int] = []
    decoder = json.JSONDecoder()
    gap = re.compile(r"[\s,\x1a]*")
    at = 0
    try:
        while (at := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            start = at
            value, at = decoder.raw_decode(text, at)
            values = value if isinstance(value, list) else [value]
            if not all(isinstance(value, dict) for value in values):
                raise json.JSONDecodeError("each row must be an object of column names and values", text, start)
            records += values
            starts += [-1 if isinstance(value, list) else start] * len(values)
    except (json.JSONDecodeError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError):
            where = f", line {error.lineno:,}: {error.msg}"
        else:
            where = " nests too deeply"
        raise InputError(f"{details['file']}{where}.", key=details["key"]) from None
    names = list(dict.fromkeys(name for record in records for name in record))
    check_limit(len(names), MAX_COLUMNS, f"columns in {details['file']}", key=details["key"])

    def locate(position: int) -> str:
        if starts[position] < 0:
            return f"object {position + 1:,}"
        line = text.count("\n", 0, starts[position]) + 1
        return f"line {line:,}"

    def read(place: int) -> pd.Series:
        return _column([record.get(names[place]) for record in records], spec)

    return Table(names, len(records), read, spelled=True, locate=locate, **details)


def _column(values: Sequence[Any], spec: DataSpec) -> pd.Series:
    """Cells of one type keep it. A mixture becomes text, to be read like a CSV file's."""
    column = pd.Series(values)
    if column.dtype != object:
        return column
    return pd.Series([_spelling(value, spec.decimal or ".") for value in values], dtype=str)


def _spelling(value: Any, decimal: str) -> str:
    if not isinstance(value, float):
        text = "" if value is None else str(value)
        if not isinstance(value, datetime):
            return text
        return text.removesuffix(" 00:00:00")
    # A fourth decimal keeps 1.234 from being read as thousands.
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", decimal)
