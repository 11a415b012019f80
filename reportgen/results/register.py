"""What people have added to the computed results: the register of findings, and a meeting's decision."""

import datetime
from collections.abc import Iterable
from typing import Literal

from reportgen.results.subject import Saved

Severity = Literal["critical", "warning", "note"]
Status = Literal["open", "in_progress", "closed", "accepted"]
Outcome = Literal["approved", "approved_with_conditions", "sent_back"]

OWN = "register"
"""Stands as the analysis of a reviewer's own finding."""


class Entry(Saved):
    """A reviewer's own finding, which has a title, or what is being done about a computed one or a condition."""

    title: str | None = None
    severity: Severity | None = None
    finding: str | None = None
    """The computed finding, as analysis.code."""
    subject: str | None = None
    condition: str | None = None
    """The text of a decision's condition."""
    owner: str | None = None
    due: datetime.date | None = None
    status: Status = "open"
    response: str | None = None
    carried: bool = False
    """Whether it came from an earlier version, and has not been written for this one."""

    @property
    def key(self) -> tuple[str | None, ...]:
        """What it is about. A register has one entry for each."""
        return (
            self.title and spelling(self.title),
            self.finding,
            self.subject,
            self.condition and spelling(self.condition),
        )


class Condition(Saved):
    text: str
    owner: str
    due: datetime.date


class Decision(Saved):
    """What a review meeting decided. It changes no gate's result."""

    results: str
    """The SHA-256 of the results that it was taken on."""
    outcome: Outcome
    decided_by: str
    date: datetime.date
    conditions: list[Condition] = []
    notes: str | None = None
    recorded: datetime.datetime | None = None
    """When it was put into the report, by which a correction is told from what it corrects."""


class PastDecision(Saved):
    """A decision on an earlier version of the model."""

    decision: Decision
    version: str | None = None
    """As that report's card gave it."""
    created: datetime.datetime
    """When that report was made."""


def spelling(text: str) -> str:
    """A text as it is matched with another, whatever its case, spacing and full stop."""
    return " ".join(text.casefold().split()).rstrip(".。")


def subject_name(parts: Iterable[str]) -> str:
    """A subject as reports print it and `accept` takes it, such as "sex / f"."""
    return " / ".join(parts)


def within(subject: str, wider: str) -> bool:
    """Whether a subject is the other or a part of it, as "sex / f" is of "sex"."""
    return f"{subject} / ".startswith(f"{wider} / ")
