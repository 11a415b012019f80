"""Tables as CSV files that a spreadsheet opens without running or misreading anything."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from reportgen.render.text import printable
from reportgen.results.record import Record
from reportgen.results.tables import to_columns

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def to_csv(header: Sequence[str], lines: Iterable[Sequence[Any]]) -> bytes:
    """None is an empty cell. The byte order mark tells Excel that the text is UTF-8."""
    text = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons would find a new cell inside a text.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(value) for value in line] for line in (header, *lines))
    return text.getvalue().encode("utf-8-sig")


def table_files(saved: Record) -> dict[str, bytes]:
    """Each table that has lines, from a report's saved form."""
    tables = {name: to_columns(table) for name in saved.tables if len(table := saved.table(name))}
    return {
        f"tables/{quote(name, safe='')}.csv": to_csv(list(columns), zip(*columns.values(), strict=True))
        for name, columns in tables.items()
    }
