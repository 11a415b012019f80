"""The content of a report."""

from datetime import datetime
from typing import Any, Literal, get_args

import pandas as pd
from pydantic import Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from reportgen.errors import InputError, suggest
from reportgen.results.gates import GateResult
from reportgen.results.keys import result_key, split_key
from reportgen.results.priority import restates, urgency
from reportgen.results.purpose import Purpose
from reportgen.results.register import OWN, Decision, Entry, PastDecision, within
from reportgen.results.register import Severity as Severity
from reportgen.results.subject import DataInfo, EngineInfo, EvaluationInfo, ModelInfo, Saved
from reportgen.results.tables import Table, Values
from reportgen.results.task import Task
from reportgen.results.words import Words
from reportgen.settings import Privacy

FORMAT_VERSION = 3

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Finding(Saved):
    """Something that a reviewer should know. Its words are in its analysis's section template."""

    analysis: str
    code: str
    severity: Severity
    values: Values = {}
    subjects: list[str] = []
    """What it is about, such as features, by the names that `accept` takes."""
    subject_parts: SkipJsonSchema[list[tuple[str, ...]]] = Field(default=[], exclude=True, repr=False)
    """The parts of each of those names. They are held only until the privacy policy has inspected them."""
    accepted: str | None = None
    """The reason that a reviewer gave for accepting it."""

    @property
    def name(self) -> str:
        """Its code with its analysis, since two plugins may use one code."""
        return f"{self.analysis}.{self.code}"

    @property
    def standing(self) -> tuple[bool, int]:
        """A sort key: lower for open findings, and among those for graver ones."""
        return self.accepted is not None, SEVERITIES.index(self.severity)

    def is_tracked_by(self, entry: Entry) -> bool:
        """Whether an entry of the register is about it, by code and subject."""
        if entry.title:
            return self.analysis == OWN and self.subjects == [entry.title]
        # An entry may give the code alone, or with its analysis.
        if entry.finding is None or not f".{self.name}".endswith(f".{entry.finding}"):
            return False
        return not entry.subject or any(within(subject, entry.subject) for subject in self.subjects)

    def covers(self, other: "Finding") -> bool:
        """Whether it makes the other redundant. It never hides a graver one, nor a reviewer's reason."""
        hideable = other.accepted is None and self.standing <= other.standing
        data, name = split_key(self.name)
        other_data, other_name = split_key(other.name)
        return hideable and data == other_data and restates(other_name, other.values, name, self.values)


class Result(Saved):
    """What one analysis found, or why it found nothing."""

    status: Literal["done", "skipped", "errored"] = "done"
    reason: str = ""
    """A code if it was skipped; the error if it errored."""
    facts: Values = {}
    """Single values, such as sample sizes."""
    tables: dict[str, Table] = {}
    findings: list[Finding] = []
    withheld: dict[str, int] = {}
    """For each table, the lines that a saved report leaves out because they would describe a few people."""
    exports: SkipJsonSchema[dict[str, InstanceOf[pd.DataFrame]]] = Field(default={}, exclude=True, repr=False)
    """Tables to save as CSV files of their own. They are held in memory only, and no report.json can supply one."""
    stand_ins: SkipJsonSchema[dict[str, InstanceOf[pd.DataFrame]]] = Field(default={}, exclude=True, repr=False)
    """What is saved in place of some tables, which are whole in memory."""


class FeatureInfo(Saved):
    label: str | None = None
    unit: str | None = None


class Record(Saved):
    """A reportgen report."""

    format_version: int = FORMAT_VERSION
    title: str | None = None
    created: datetime
    task: Task
    model: ModelInfo | None = None
    engine: EngineInfo | None = None
    data: dict[str, DataInfo]
    """By role: "test" and, where given, "train" and "current"."""
    evaluation: EvaluationInfo = EvaluationInfo()
    features: dict[str, FeatureInfo]
    card: dict[str, str] = {}
    """Markdown, by field."""
    words: Words = Words()
    purpose: Purpose | None = None
    """Empty where none was named."""
    privacy: Privacy
    results: dict[str, Result]
    gates: list[GateResult] = []
    register_entries: list[Entry] = []
    """The reviewer's own findings, and what is being done about any finding."""
    register_edited: datetime | None = None
    """When the register was last changed, if that was after the run."""
    decision: Decision | None = None
    past_decisions: list[PastDecision] = []
    """The last decision on an earlier version, after any older ones that have a condition still open."""
    follows: list[str] = []
    """The SHA-256 of the results of each earlier version that is known."""
    config: Values
    versions: dict[str, str]
    aliases: SkipJsonSchema[dict[str, str]] = Field(default={}, exclude=True, repr=False)
    """What each dummy column is called in a saved report, where any of them names a rare category."""

    @property
    def raised(self) -> list[Finding]:
        """The reviewer's own findings that are not closed, and every computed one."""
        own = [
            Finding(
                analysis=OWN,
                code="own",
                severity=entry.severity or "warning",
                subjects=[entry.title],
                accepted=entry.response if entry.status == "accepted" else None,
            )
            for entry in self.register_entries
            if entry.title and entry.status != "closed"
        ]
        return own + [finding for result in self.results.values() for finding in result.findings]

    @property
    def findings(self) -> list[Finding]:
        """The findings to list: the gravest first, accepted ones last, and none that only restates another."""
        found = self.raised
        kept = [finding for finding in found if not any(other.covers(finding) for other in found)]
        return sorted(kept, key=lambda finding: (finding.standing, finding.analysis != OWN, urgency(finding.name)))

    @property
    def errored(self) -> list[str]:
        """The names of the analyses that ended in an error."""
        return [name for name, result in self.results.items() if result.status == "errored"]

    @property
    def passed(self) -> bool:
        """Whether every analysis ran without error, and every gate passed or was waived."""
        return not self.errored and not any(gate.blocks for gate in self.gates)

    @property
    def status(self) -> Literal["errored", "failed", "not_evaluable", "waived", "passed", "no_gates"]:
        """The verdict in one word."""
        if self.errored:
            return "errored"
        if self.unmet_gates:
            return self.unmet_gates[0].status
        return "passed" if self.gates else "no_gates"

    @property
    def headline(self) -> str:
        """The `status` that a reader is shown: "critical" in place of "passed" while a serious finding is open."""
        is_serious = any(finding.severity == "critical" and not finding.accepted for finding in self.raised)
        if is_serious and self.status == "passed":
            return "critical"
        return self.status

    @property
    def unmet_gates(self) -> list[GateResult]:
        """The gates that failed, then those that could not be evaluated, then those that were waived."""
        return [
            gate for status in ("failed", "not_evaluable", "waived") for gate in self.gates if gate.status == status
        ]

    @property
    def reference_groups(self) -> dict[str, Any]:
        """By column, the reference group that the settings name. In any other column it is the largest."""
        suite: Any = self.config.get("suite", {})
        return suite.get("slices", {}).get("reference", {})

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return [f"{analysis}.{name}" for analysis, result in self.results.items() for name in result.tables]

    def is_same_run(self, other: "Record") -> bool:
        """Whether both hold one run's results, whatever has become of their words, register and decision."""
        if self.created != other.created:
            return False
        return self.model_dump_json(include={"results"}) == other.model_dump_json(include={"results"})

    def table(self, name: str) -> pd.DataFrame:
        """A copy of one table, such as "shap.values"."""
        data, rest = split_key(name)
        analysis, _, table = rest.partition(".")
        analysis = result_key(analysis, data)
        result = self.results.get(analysis)
        if result and result.status != "done":
            raise InputError(f"there is no table {name!r}: {analysis} is {result.status} ({result.reason}).")
        if not result or table not in result.tables:
            raise InputError(f"there is no table {name!r}; {suggest(name, self.tables)}")
        return result.tables[table].copy()
