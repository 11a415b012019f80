"""The register's entries, each with the finding that it is about and where it stands today."""

from types import SimpleNamespace

from reportgen.results.record import SEVERITIES, Record
from reportgen.review.register import UNSETTLED, state_of, today


def items_of(record: Record) -> list[SimpleNamespace]:
    """Overdue ones first, then the other unsettled ones, each by severity. `places` are in `record.findings`."""
    findings, items = record.findings, []
    for entry in record.register_entries:
        state = state_of(entry, record)
        tracked = [finding for finding in record.raised if finding.is_tracked_by(entry)]
        # A finding that only restates another is not listed, so its entry goes with that other.
        places = [place for place, one in enumerate(findings) if one.is_tracked_by(entry)] or [
            place for place, one in enumerate(findings) if any(map(one.covers, tracked))
        ]
        is_open = state in UNSETTLED and (state, entry.status) != ("unchecked", "closed")
        known = {
            "severity": entry.severity or next((finding.severity for finding in tracked), None),
            "state": state,
            "is_open": is_open,
            "overdue": is_open and entry.due is not None and entry.due < today(),
            "places": places,
        }
        items.append(SimpleNamespace(**dict(entry) | known))
    return sorted(items, key=lambda one: (not one.overdue, not one.is_open, (*SEVERITIES, None).index(one.severity)))
