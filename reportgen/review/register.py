"""Where each entry of the register stands, and what a changed register does to a saved report."""

import logging
from datetime import UTC, date, datetime
from typing import TypeVar

from reportgen.errors import suggest
from reportgen.results.record import Record
from reportgen.results.register import Entry
from reportgen.review.gates.report import recounted

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)

UNSETTLED = ("open", "in_progress", "still_found", "unchecked")


def today() -> date:
    """The real date: an old SOURCE_DATE_EPOCH must not keep a waiver alive, or an item from being overdue."""
    return datetime.now(UTC).date()


def state_of(entry: Entry, record: Record) -> str:
    """Its status, unless the results say otherwise: "still_found", "accepted", "not_found" or "unchecked"."""
    if not entry.finding:
        return entry.status
    raised = [finding for finding in record.raised if finding.is_tracked_by(entry)]
    if not raised:
        result = record.results.get(entry.finding.rpartition(".")[0])
        return "not_found" if result and result.status == "done" else "unchecked"
    if all(finding.accepted for finding in raised):
        return "accepted"
    return "still_found" if entry.status == "closed" else entry.status


def with_register(record: R, entries: list[Entry]) -> R:
    """The report with these entries. Gates that count findings count again, and remember what the run found."""
    revised = record.model_copy(update={"register_entries": entries})
    gates = [recounted(gate, revised, today()) if gate.kind == "findings" else gate for gate in record.gates]
    for entry in entries:
        subjects = [one for finding in record.raised if finding.name == entry.finding for one in finding.subjects]
        if subjects and entry.status != "closed" and state_of(entry, record) == "not_found":
            problem = f"{entry.finding} is not about {entry.subject!r}; {suggest(entry.subject, subjects)}"
            log.warning("warning: register: %s", problem)
    return revised.model_copy(update={"gates": gates})
