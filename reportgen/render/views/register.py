"""The register's entries, each with the finding that it is about and where it stands today."""

from types import SimpleNamespace

from reportgen.results.record import SEVERITIES, Record
from reportgen.review.register import UNSETTLED, conditions_of, state_of, today


def items_of(record: Record) -> list[SimpleNamespace]:
    """Overdue ones first, then the other unsettled ones, each by severity. `places` are in `record.findings`."""
    findings = record.findings
    items = []
    for entry in (entry for entry in record.register_entries if not entry.condition):
        state = state_of(entry, record)
        tracked = [finding for finding in record.raised if finding.is_tracked_by(entry)]
        # A finding that only restates another is not listed, so its entry goes with that other.
        places = [place for place, finding in enumerate(findings) if finding.is_tracked_by(entry)] or [
            place for place, raised in enumerate(findings) if any(map(raised.covers, tracked))
        ]
        is_open = state in UNSETTLED and (state, entry.status) != ("unchecked", "closed")
        known = {
            "severity": entry.severity
            or next((finding.severity for finding in tracked), "warning" if entry.title else None),
            "state": state,
            "is_open": is_open,
            "overdue": is_open and entry.due is not None and entry.due < today(),
            "places": places,
        }
        items.append(SimpleNamespace(**dict(entry) | known))
    return sorted(
        items, key=lambda item: (not item.overdue, not item.is_open, (*SEVERITIES, None).index(item.severity))
    )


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
