"""Gates on the report as a whole: its findings and its card."""

from collections import Counter
from datetime import date
from itertools import chain
from typing import Any

from pydantic import Field

from reportgen.errors import InputError
from reportgen.results.card_fields import near_miss
from reportgen.results.gates import Extent, GateResult, Scope
from reportgen.results.record import SEVERITIES, Finding, Record, Severity
from reportgen.results.register import OWN
from reportgen.review.gates import scope
from reportgen.review.gates.base import Context, Gate, Reading, Waiver, check_limits
from reportgen.settings import OneOrMore


class FindingsGate(Gate):
    """Passes when few enough findings are open."""

    kind = "findings"
    example = "{findings: warning, max: 0}"

    findings: Severity
    """Count the findings of this severity or graver that are open, the reviewer's own included."""
    max: float = 0
    """The most that there may be."""

    def _counts(self, severity: Severity) -> bool:
        return SEVERITIES.index(severity) <= SEVERITIES.index(self.findings)

    def check(self, context: Context) -> None:
        severities = [*context.own_severities, *chain.from_iterable(context.severities.values())]
        most = len([severity for severity in severities if self._counts(severity)])
        check_limits("the number of such findings", (0, most), {"max": self.max})

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        return {name: {} for name, rules in context.severities.items() if any(map(self._counts, rules))}

    def _open(self, record: Record) -> list[Finding]:
        return [finding for finding in record.findings if self._counts(finding.severity) and not finding.accepted]

    def _computed(self, record: Record) -> list[str]:
        return [finding.code for finding in self._open(record) if finding.analysis != OWN]

    def read(self, record: Record) -> Reading:
        codes = self._computed(record)
        own = len([finding for finding in self._open(record) if finding.analysis == OWN])
        statuses = Counter(result.status for result in record.results.values())
        analyses = Extent(of="analyses", asked=statuses.total(), seen=statuses["done"], excused=statuses["skipped"])
        details: dict[str, Any] = {"codes": codes}
        if own:
            details["own"] = own
        return Reading(len(codes) + own, details, [analyses])

    def rows(self, record: Record) -> Scope:
        """The rows of the test data, the current data or both, and any lost column that could have given a warning."""
        judges_test = self.data == "test"
        judges_current = "current" in record.data and (self.data == "current" or "data" not in self.model_fields_set)
        covered = scope.of_test_rows(record)
        if self.data == "current":
            covered = super().rows(record)
        elif judges_current:
            covered = scope.of_window(record).including(*covered.extents)
        if judges_test and self._counts_warnings(record):
            covered = covered.including(*scope.columns(record, "train", ["weight", "id", "cluster"]))
        if judges_current and self._counts_warnings(record):
            # Groups are compared by their outcomes, or by a choice of two decisions.
            has_outcomes = record.data["current"].pending != record.data["current"].rows
            if has_outcomes or record.task.kind == "binary":
                settings = ["predictions", "groups"]
            else:
                settings = ["predictions"]
            covered = covered.including(*scope.columns(record, "current", settings))
        return covered

    def _counts_warnings(self, record: Record) -> bool:
        """Whether it counts any finding that is a warning by default."""
        changed: Any = record.config.get("findings", {})
        return self._counts("warning") or any(change.get("severity") == "critical" for change in changed.values())


class _Recount(FindingsGate):
    codes: list[str] | None
    """The computed findings that the run counted. Another release might merge them differently."""

    def _computed(self, record: Record) -> list[str]:
        if self.codes is None:
            return super()._computed(record)
        return self.codes


def recounted(saved: GateResult, record: Record, today: date) -> GateResult:
    """A `findings` gate's result with the report's present register. If it is not the run's, `at_run` has that."""
    waiver = saved.waiver and Waiver(reason=saved.waiver.reason, expires=saved.waiver.expires)
    gate = _Recount.model_validate(saved.rule | {"waiver": waiver, "codes": saved.details.get("codes")})
    new = gate.judge(record, today)
    if new.value == saved.value:
        return saved
    at_run = saved.details.get("at_run", {"status": saved.status, "value": saved.value})
    details = dict(new.details)
    if at_run != {"status": new.status, "value": new.value}:
        details["at_run"] = at_run
    return new.model_copy(update={"rule": saved.rule, "details": details})


class CardGate(Gate):
    """Passes when the card is filled in."""

    kind = "card"
    example = "{card: [owner, intended_use]}"

    card: OneOrMore[str] = Field(min_length=1)
    """Fields of the card that must be filled in."""

    def model_post_init(self, context: Any) -> None:
        for field in self.card:
            if meant := near_miss(field):
                raise InputError(f"there is no field {field!r}; did you mean {meant!r}?", key="card")

    def rows(self, record: Record) -> Scope:
        return Scope()

    def read(self, record: Record) -> Reading:
        missing = [field for field in dict.fromkeys(self.card) if field not in record.card]
        return Reading(len(missing), {"missing": missing})
