"""Gates on the report as a whole: its findings and its card."""

from typing import Any

from pydantic import Field

from reportgen.errors import InputError
from reportgen.results.card_fields import near_miss
from reportgen.results.record import SEVERITIES, Record, Severity
from reportgen.review.gates.base import Gate, NotEvaluable, Reading, Scope, check_limits
from reportgen.settings import OneOrMore


class FindingsGate(Gate):
    kind, example = "findings", "{findings: warning, max: 0}"

    findings: Severity
    """Count the findings of this severity or graver that nobody has accepted."""
    max: float = 0
    """The most that there may be."""

    def _counts(self, severity: Severity) -> bool:
        return SEVERITIES.index(severity) <= SEVERITIES.index(self.findings)

    def check(self, scope: Scope) -> None:
        most = sum(self._counts(severity) for rules in scope.severities.values() for severity in rules)
        check_limits("the number of such findings", (0, most), {"max": self.max})

    def needs(self, scope: Scope) -> dict[str, dict[str, str]]:
        return {name: {} for name, rules in scope.severities.items() if any(map(self._counts, rules))}

    def read(self, record: Record) -> Reading:
        codes = [finding.code for finding in record.findings if self._counts(finding.severity) and not finding.accepted]
        if record.errored and len(codes) <= self.max:
            raise NotEvaluable("incomplete")
        return Reading(len(codes), {"codes": codes})


class CardGate(Gate):
    kind, example = "card", "{card: [owner, intended_use]}"

    card: OneOrMore[str] = Field(min_length=1)
    """Fields of the card that must be filled in."""

    def model_post_init(self, context: Any) -> None:
        for field in self.card:
            if meant := near_miss(field):
                raise InputError(f"there is no field {field!r}; did you mean {meant!r}?", key="card")

    def read(self, record: Record) -> Reading:
        missing = [field for field in dict.fromkeys(self.card) if field not in record.card]
        return Reading(len(missing), {"missing": missing})
