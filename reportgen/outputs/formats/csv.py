"""Tables as CSV files that a spreadsheet opens without running or misreading anything."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

import pandas as pd

from reportgen.render.document import Document
from reportgen.render.templating.text import printable
from reportgen.results.record import Record
from reportgen.results.tables import to_columns

FILES = ["tables/*.*.csv"]
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    if not text.lstrip().startswith(_FORMULA_STARTS):
        return text
    return f"'{text}"


def to_csv(header: Sequence[str], lines: Iterable[Sequence[Any]]) -> bytes:
    """None is an empty cell. The byte order mark tells Excel that the text is UTF-8."""
    text = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons would find a new cell inside a text.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(value) for value in line] for line in (header, *lines))
    return text.getvalue().encode("utf-8-sig")


def write(document: Document) -> dict[str, bytes]:
    """Each table that has lines, from a report's saved form."""
    saved = document.record
    return _files("tables/", {name: table for name in saved.tables if len(table := saved.table(name))})


def export_files(record: Record) -> dict[str, bytes]:
    """The tables that the user asked analyses for as files. Only a run's own report has them."""
    return _files("", {name: table for result in record.results.values() for name, table in result.exports.items()})


def is_export(name: str) -> bool:
    """Whether a file of a report's folder came from `export_files`, and so must not be published with the rest."""
    return name.endswith(".csv") and "/" not in name


def _files(folder: str, tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    return {
        f"{folder}{quote(name, safe='')}.csv": to_csv(list(table), zip(*to_columns(table).values(), strict=True))
        for name, table in tables.items()
    }
