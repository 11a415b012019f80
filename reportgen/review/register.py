"""Where each entry of the register stands, and what a changed register does to a saved report."""

import logging
from datetime import UTC, date, datetime
from typing import TypeVar

from reportgen.errors import suggest
from reportgen.results.record import Record
from reportgen.results.register import Condition, Decision, Entry, spelling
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
        if result and result.status == "done":
            return "not_found"
        return "unchecked"
    if all(finding.accepted for finding in raised):
        return "accepted"
    if entry.status == "closed":
        return "still_found"
    return entry.status


def conditions_of(record: Record) -> list[tuple[Condition, Decision, Entry | None]]:
    """Each condition that a report holds, with the decision that last set it and its entry in the register."""
    entries = {spelling(entry.condition): entry for entry in record.register_entries if entry.condition}
    decisions = [past.decision for past in record.past_decisions]
    if record.decision:
        decisions.append(record.decision)
    found = {}
    for decision in decisions:
        for condition in decision.conditions:
            entry = entries.get(spelling(condition.text))
            # What was said of it before this version's own decision was about an earlier setting of it.
            if entry and entry.carried and decision is record.decision:
                entry = None
            found[spelling(condition.text)] = condition, decision, entry
    return list(found.values())


def warn_of_unknown_conditions(record: Record) -> None:
    known = {spelling(condition.text): condition.text for condition, _, _ in conditions_of(record)}
    for entry in record.register_entries:
        if entry.condition and not entry.carried and spelling(entry.condition) not in known:
            if known:
                remedy = suggest(entry.condition, known.values())
            else:
                remedy = "name the earlier report in `history`."
            log.warning("warning: register: no decision set the condition %r; %s", entry.condition, remedy)


def as_of_today(record: R) -> R:
    """The report as it is to be shown today, when a waiver that has run out since no longer lets its gate through."""
    gates = []
    for gate in record.gates:
        if gate.waiver and not gate.waiver.expired and gate.waiver.expires < today():
            status = "failed" if gate.status == "waived" else gate.status
            waiver = gate.waiver.model_copy(update={"expired": True})
            gates.append(gate.model_copy(update={"waiver": waiver, "status": status}))
        else:
            gates.append(gate)
    return record.model_copy(update={"gates": gates})


def with_register(record: R, entries: list[Entry]) -> R:
    """The report with these entries. Gates that count findings count again, and remember what the run found."""
    revised = record.model_copy(update={"register_entries": entries})
    gates = [recounted(gate, revised, today()) if gate.kind == "findings" else gate for gate in record.gates]
    for entry in entries:
        if not entry.carried and entry.status != "closed":
            _warn_of_unknown_subject(entry, record)
    return revised.model_copy(update={"gates": gates})


def _warn_of_unknown_subject(entry: Entry, record: Record) -> None:
    findings = [finding for finding in record.raised if finding.name == entry.finding]
    subjects = [subject for finding in findings for subject in finding.subjects]
    if subjects and state_of(entry, record) == "not_found":
        problem = f"{entry.finding} is not about {entry.subject!r}; {suggest(entry.subject, subjects)}"
        log.warning("warning: register: %s", problem)
