"""The findings and settings that differ between two reports."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.results.record import Finding, Record
from reportgen.results.register import OWN, within

OPENED = ("new", "reopened", "first_checked")
CLOSED = ("gone", "closed", "accepted")


def finding_changes(old: Record, new: Record) -> pd.DataFrame:
    """A line for each finding that was opened or closed, matched by code and subject.

    `subjects` are those that changed, and `place` is the finding's among those of the report named as `side`.
    """
    lines = [
        (finding.analysis, finding.code, finding.severity, change, ", ".join(subjects), side, place)
        for side, record, other in (("new", new, old), ("old", old, new))
        for place, finding in enumerate(record.findings)
        if finding.analysis != "baseline"
        for change, subjects in _changes(finding, other, is_new=side == "new")
    ]
    return pd.DataFrame(lines, columns=["analysis", "code", "severity", "change", "subjects", "side", "place"])


def _changes(finding: Finding, other: Record, *, is_new: bool) -> Iterator[tuple[str, list[str]]]:
    """Each way in which a finding differs from the other report's, with the subjects that do."""
    alike = [counterpart for counterpart in other.raised if counterpart.name == finding.name]
    subjects = finding.subjects or [""]
    matches = {
        subject: [counterpart for counterpart in alike if _may_be_about(counterpart, subject)] for subject in subjects
    }
    if unmatched := [subject for subject, found in matches.items() if not found]:
        yield _absence(finding, other, is_new=is_new), unmatched
    turned = [
        subject
        for subject, found in matches.items()
        if found and all(bool(counterpart.accepted) != bool(finding.accepted) for counterpart in found)
    ]
    if turned and is_new:
        yield "accepted" if finding.accepted else "reopened", turned


def _may_be_about(finding: Finding, subject: str) -> bool:
    if finding.analysis == OWN:
        return subject in finding.subjects
    # A report of the first format may count more subjects than it names.
    count = finding.values.get("count")
    if not subject or not finding.subjects or (isinstance(count, int) and count > len(finding.subjects)):
        return True
    return any(within(own_subject, subject) or within(subject, own_subject) for own_subject in finding.subjects)


def _absence(finding: Finding, other: Record, *, is_new: bool) -> str:
    """Why the other report lacks it. It is "gone" only if its analysis ran again, and "new" only if that ran before."""
    if finding.analysis == OWN:
        if any(map(finding.is_tracked_by, other.register_entries)):
            return "reopened" if is_new else "closed"
        return "new" if is_new else "removed"
    result = other.results.get(finding.analysis)
    if result and result.status == "done":
        return "new" if is_new else "gone"
    return "first_checked" if is_new else "unchecked"


def setting_changes(old: Record, new: Record) -> pd.DataFrame:
    """A line for each setting, input, gate or version that differs, with both values."""
    return pd.DataFrame(_differing(_settings(old), _settings(new), ()), columns=["setting", "old", "new"], dtype=object)


def _settings(record: Record) -> dict[str, Any]:
    """A report's settings, less those about its look and about what it was itself compared with."""
    settings: dict[str, Any] = {
        name: value for name, value in record.config.items() if name not in ("output", "baseline")
    }
    if record.model:
        model = record.model.model_dump(include={"name", "steps", "parameters"})
    else:
        model = {}
    suite = settings.get("suite", {}) | {"baseline": None}
    if "interactions" in suite:
        # The run chooses these by their importance, so they differ between any two models.
        suite["interactions"] = suite["interactions"] | {"features": None}
    return settings | {
        "model": settings.get("model", {}) | model,
        "suite": suite,
        "inputs": dict.fromkeys(record.features, True),
        "gates": dict.fromkeys((_text(gate.rule) for gate in record.gates), True),
        "versions": record.versions,
    }


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _differing(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str | None, str | None]]:
    """The dotted name and both values of each leaf in which two nests of settings differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in new | old:
            yield from _differing(old.get(name), new.get(name), (*path, name))
    elif old != new:
        yield ".".join(path), _text(old), _text(new)
