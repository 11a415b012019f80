"""The register's entries, each with the finding that it is about and where it stands today."""

from types import SimpleNamespace
from typing import Any

from reportgen.results.record import SEVERITIES, Finding, Record
from reportgen.review.register import UNSETTLED, conditions_of, state_of, today


def items_of(record: Record) -> list[SimpleNamespace]:
    """The entries: overdue ones first, then the other unsettled ones, each by severity."""
    findings = record.findings
    items = [_item(entry, record, findings) for entry in record.register_entries if not entry.condition]
    severities = (*SEVERITIES, None)
    return sorted(items, key=lambda item: (not item.overdue, not item.is_open, severities.index(item.severity)))


def _item(entry: Any, record: Record, findings: list[Finding]) -> SimpleNamespace:
    """An entry with its `state` today. Its `places` are those of its findings among the listed ones."""
    state = state_of(entry, record)
    tracked = [finding for finding in record.raised if finding.is_tracked_by(entry)]
    places = [place for place, finding in enumerate(findings) if finding.is_tracked_by(entry)]
    if not places:
        # A finding that only restates another is not listed, so its entry goes with that other.
        places = [place for place, finding in enumerate(findings) if any(map(finding.covers, tracked))]
    severity = entry.severity
    if not severity and tracked:
        severity = tracked[0].severity
    elif not severity and entry.title:
        severity = "warning"
    is_open = state in UNSETTLED and (state, entry.status) != ("unchecked", "closed")
    is_overdue = is_open and entry.due is not None and entry.due < today()
    known = {"severity": severity, "state": state, "is_open": is_open, "overdue": is_overdue, "places": places}
    return SimpleNamespace(**dict(entry) | known)


def conditions_for(record: Record) -> list[SimpleNamespace]:
    """Each condition, the overdue ones first and the closed ones last, with its `state` and the day it was `set_on`."""
    items = []
    for condition, decision, entry in conditions_of(record):
        state = entry.status if entry else "open"
        due = (entry and entry.due) or condition.due
        items.append(
            SimpleNamespace(
                text=condition.text,
                owner=(entry and entry.owner) or condition.owner,
                due=due,
                state=state,
                overdue=state != "closed" and due < today(),
                response=entry and entry.response,
                set_on=decision.date,
                is_earlier=decision is not record.decision,
            )
        )
    return sorted(items, key=lambda item: (not item.overdue, item.state == "closed"))
