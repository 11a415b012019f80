"""The report.json that goes inside a PDF: without the real rows that the document does not show."""

from collections.abc import Hashable

from reportgen.render.document import Document
from reportgen.results.record import Record
from reportgen.results.storage import to_json


def attachment(document: Document) -> str:
    """The report's JSON, less each case without which the document reads the same.

    Trying it is the only way to know what a user's template shows.
    """
    record = document.record
    html = document.source
    tables = [table for result in record.results.values() for table in result.tables.values() if "row" in table]
    kept = {row for table in tables for row in table["row"].dropna()}
    if not kept:
        return document.json
    if "cases.list" in record.tables:
        cases = list(record.table("cases.list")["row"].dropna())
    else:
        cases = []
    if len(cases) > 1 and all(part and part in html for part in _every_case(document)):
        return document.json

    def reads_the_same(reduced: Record) -> bool:
        try:
            return Document(reduced, document.output).render(f"{document.output.template}.html.j2") == html
        except Exception:
            # A template that cannot do without the lines uses them.
            return False

    # Most documents that show a case show the first alone. Under `privacy: exact` there are rows besides the cases.
    for rows in set(kept), kept - set(cases[:1]), kept - set(cases), *({row} for row in cases):
        if rows & kept and reads_the_same(_with_rows(record, kept - rows)):
            kept -= rows
    return to_json(_with_rows(record, kept))


def _every_case(document: Document) -> list[str]:
    return [document.sections["cases"].said.get(macro, "") for macro in ("figure", "details")]


def _with_rows(record: Record, rows: set[Hashable]) -> Record:
    """The record with only these real rows in its tables."""
    results = {}
    for name, result in record.results.items():
        tables = {key: table[table["row"].isin(rows)] for key, table in result.tables.items() if "row" in table}
        results[name] = result.model_copy(update={"tables": result.tables | tables})
    return record.model_copy(update={"results": results})
