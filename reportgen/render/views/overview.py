"""The counts and the verdict of a whole report. Every page takes them from here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from reportgen.render.templating.fitting import length
from reportgen.render.templating.text import plain_text
from reportgen.render.views.concerns import Concern, of_finding, of_gate
from reportgen.render.views.gates import view_of_gate

if TYPE_CHECKING:
    from reportgen.render.templating.sections import Section

TOPICS = ("data", "drift", "performance", "behaviour", "cases")
_MOST_PICKED = 40
_LINE_COST = 90
"""What a line's padding, badge and ragged end take, in letters."""
_OF_DECISIONS = (
    "accuracy",
    "balanced_accuracy",
    "recall",
    "precision",
    "f1",
    "specificity",
    "false_positive_rate",
    "selection_rate",
    "favourable_rate",
)
"""The metrics that another decision threshold would move."""


def finding_anchor(place: int) -> str:
    return f"finding-{place + 1}"


class Overview:
    """What rests on the sections is read afresh, since one may turn out not to be drawable."""

    def __init__(
        self,
        report: Any,
        findings: list[Any],
        sections: dict[str, "Section"],
        register: list[Any],
        worded: Callable[[], list[Any]],
    ) -> None:
        """`worded` gives every finding that was raised, with its words: first those of `findings`, then the rest."""
        self._report = report
        self._findings = findings
        self._sections = sections
        self._worded = worded
        self.register = register
        self.unsettled_items = sum(item.is_open for item in register)
        self.overdue = sum(item.overdue for item in register)
        self.recounted = [
            gate for gate in report.gates if gate.details.get("at_run", vars(gate))["status"] != gate.status
        ]
        """The gates whose result a later register has changed."""
        self._open = [finding for finding in findings if not finding.accepted]
        self.open = Counter(finding.severity for finding in self._open)
        """How many findings have not been accepted, by severity."""
        self.to_review = self.open["critical"] + self.open["warning"]
        self.gates = Counter(gate.status for gate in report.gates)
        """How many gates there are, by status."""
        self.blocking = self.gates["failed"] + self.gates["not_evaluable"]
        self.ranked_gates = report.unmet_gates + [gate for gate in report.gates if gate.status == "passed"]

    @property
    def findings(self) -> list[Any]:
        """The listed findings, with their words."""
        return self._worded()[: len(self._findings)]

    @property
    def needing_review(self) -> list[Any]:
        """The open findings that are graver than a note."""
        return self.findings[: self.to_review]

    def gate_anchor(self, gate: Any) -> str:
        return f"gate-{self._report.gates.index(gate) + 1}"

    def evidence_lines(self, gate: Any) -> list[Any]:
        return view_of_gate(gate).evidence(self._sections.get(gate.analysis))

    def turns_on_threshold(self, gate: Any) -> bool:
        """Whether another decision threshold would move a gate's metric."""
        return self._report.task.kind == "binary" and gate.rule.get("metric") in _OF_DECISIONS

    def gates_on(self, key: str) -> list[Any]:
        """Those that rest on an analysis, the unmet ones first."""
        return [gate for gate in self.ranked_gates if gate.analysis == key]

    def unmet_gates_on(self, key: str) -> list[Any]:
        return [gate for gate in self._report.unmet_gates if gate.analysis == key]

    def findings_on(self, key: str) -> list[Any]:
        """An analysis's findings with their words, the gravest first, even those that only restate another's."""
        own = [finding for finding in self._worded() if finding.analysis == key]
        return sorted(own, key=lambda finding: finding.standing)

    def concerns_on(self, key: str) -> list[Concern]:
        """The listed findings and the gates that rest on an analysis."""
        return self._concerns.get(key, [])

    @cached_property
    def _concerns(self) -> dict[str, list[Concern]]:
        concerns = defaultdict(list)
        for gate in self.ranked_gates:
            concerns[gate.analysis].append(of_gate(gate, self.gate_anchor(gate)))
        for place, finding in enumerate(self._findings):
            concerns[finding.analysis].append(of_finding(finding, finding_anchor(place)))
        return concerns

    def parts_of(self, section: "Section") -> list["Section"]:
        """The analyses that have no section of their own, since this one tells of them."""
        return [
            other for other in self._sections.values() if other.form == "part" and other.view.part_of == section.key
        ]

    @property
    def cited(self) -> list["Section"]:
        """The sections behind a summary's claims."""
        keys = {concern.analysis for concern in self._findings + self._report.unmet_gates} | {"performance"}
        return [
            section
            for section in self._sections.values()
            if section.key in keys or section is self.drivers or section in self.errored
        ]

    def slide_of(self, key: str) -> str:
        """The address of the slide that an analysis's evidence, or another sheet's, leads back to."""
        if key in ("model", "one-case", "earlier") or any(section.key == key for section in self.slides):
            return f"slide-{key}"
        shown = {"gates": self.gates, "findings": self._findings, "register": self.register, "decision": True}
        return f"slide-{key}" if shown.get(key) else "slide-checks"

    def done(self, *keys: str) -> "Section | None":
        """The first of these analyses that gave results."""
        return next((section for key in keys if (section := self._sections.get(key)) and section.done), None)

    def statuses(self, some: Iterable["Section"] | None = None) -> Counter[str]:
        """How many analyses are done, skipped and errored."""
        return Counter(section.status for section in (self._sections.values() if some is None else some))

    @property
    def errored(self) -> list["Section"]:
        return [section for section in self._sections.values() if section.status == "errored"]

    @property
    def rankings(self) -> list["Section"]:
        """The analyses that rank the features. The weights of formats 1 and 2 are of encoded columns only."""
        done = filter(None, map(self.done, ("permutation_importance", "shap", "weights")))
        return [section for section in done if section.key != "weights" or section.tables.get("features")]

    @property
    def drivers(self) -> "Section | None":
        """The first of those, whose section has the table of what drives the model."""
        return next(iter(self.rankings), None)

    def leading(self, room: int) -> tuple[int, int]:
        """How many unmet gates and how many findings share some lines. Findings get two, if that leaves gates half."""
        gates = min(len(self._report.unmet_gates), room - min(len(self._findings), 2, room // 2))
        return gates, room - gates

    def concern_lengths(self, gates: list[str], findings: list[str], most: int) -> list[int]:
        """The letters that the `leading` gates' and findings' sentences take in 1 to `most` lines of a table."""
        totals = []
        for room in range(1, min(most, len(gates) + len(findings)) + 1):
            unmet, shown = self.leading(room)
            totals.append(sum(length(plain_text(text)) + _LINE_COST for text in gates[:unmet] + findings[:shown]))
        return totals

    @property
    def verdict(self) -> str:
        """The report's headline; where there are no gates, the severity of the gravest open finding."""
        if self.errored:
            return "errored"
        if self.gates:
            return self._report.headline
        return self._open[0].severity if self._open else "note"

    @property
    def unsettled(self) -> bool:
        return bool(self.errored or self.blocking or self.to_review or self.overdue)

    def log(self, findings: list[Any]) -> list[tuple[str, Any, bool, str]]:
        """Each errored analysis, unmet gate and worded finding: its kind, itself, whether it is open, its anchor."""
        return [
            *(("analysis", section, True, section.key) for section in self.errored),
            *(("gate", gate, gate.status != "waived", gate.analysis or "gates") for gate in self._report.unmet_gates),
            *(("finding", finding, not finding.accepted, finding.analysis) for finding in findings),
        ]

    def written(self, fields: list[str]) -> str:
        """Whether some fields of the card are all "given", "partial" or "missing"."""
        given = [field in self._report.card for field in fields]
        if all(given):
            return "given"
        return "partial" if any(given) else "missing"

    @property
    def subjects(self) -> dict[str, list["Section"]]:
        """Every section under one subject: its topic, or "groups"."""
        subjects: dict[str, list[Section]] = {name: [] for name in (*TOPICS, "groups", "other")}
        for section in self._sections.values():
            subjects["groups" if section.key in ("slices", "weak_spots") else section.topic].append(section)
        return subjects

    def under(self, *subjects: str) -> list["Section"]:
        every = self.subjects
        return self._in_order(section for subject in subjects for section in every[subject])

    def _in_order(self, some: Iterable["Section"]) -> list["Section"]:
        """The sections that the purpose puts first, and then the others as they were."""
        order = self._report.purpose.order
        return sorted(some, key=lambda section: order.index(section.key) if section.key in order else len(order))

    def evidence_for(self, names: list[str]) -> list["Section"]:
        """The sections behind an item of a cross-reference. A table counts only if it has lines."""
        found = []
        for name in names:
            key, _, table = name.partition(".")
            section = self._sections.get(key)
            if key == "current" and "current" in self._report.data:
                found += self.under("drift")
            elif section and (not table or (section.done and section.tables.get(table))):
                found.append(section)
        return list(dict.fromkeys(found))

    @property
    def key_numbers(self) -> list[Any]:
        """The lines of page one's four metrics: those that the purpose asks for, and then those that suit the task."""
        performance = self._sections["performance"]
        lines = {}
        for section in filter(None, map(self.done, ("thresholds", "calibration"))):
            for line in section.tables["metrics"]:
                no_skill = 0 if section.key == "thresholds" else None
                lines[line.metric] = SimpleNamespace(**vars(line), no_skill=no_skill)
        lines |= performance.view.metric
        wanted = [name for name in self._report.purpose.key_numbers if name in lines]
        if self._report.task.default_threshold and self._report.evaluation.matched_share is not None:
            wanted = [name for name in wanted if name not in _OF_DECISIONS]
        usual = [line.metric for line in performance.view.key_numbers]
        return [lines[name] for name in dict.fromkeys(wanted + usual)][:4]

    def on_topic(self, *topics: str) -> list["Section"]:
        """The sections on some topics, or on any. One about the current rows is among them only if it is cited."""
        some = [section for section in self._sections.values() if section.topic in topics or not topics]
        return self._in_order(section for section in some if section.data == "test" or section.is_cited)

    @property
    def pickable(self) -> list[Any]:
        """The classes that a reader can pick among."""
        task = self._report.task
        classes = [task.classes[place] for place in task.class_order] or task.classes
        if task.kind != "multiclass":
            return []
        return list(classes[:_MOST_PICKED])

    def serial(self, kind: str, item: Any) -> str:
        """How minutes cite a line of the log. Each kind is counted apart, so the findings' numbers are their count."""
        some = {"analysis": self.errored, "gate": self._report.gates, "finding": self.findings}[kind]
        return f"{kind[0].upper()}{some.index(item) + 1}"

    def standing(self, some: list["Section"]) -> str:
        """The gravest state of some analyses and of the gates that rest on them.

        Having no finding is not a pass, and it is "thin" where at least half of them were skipped.
        """
        keys = [section.key for section in some]
        states: set[str] = {section.status for section in some}
        states |= {gate.status for gate in self._report.unmet_gates if gate.analysis in keys}
        for finding in self._findings:
            if finding.analysis in keys:
                states.add("accepted" if finding.accepted else finding.severity)
        count = self.statuses(some)
        if 0 < count["done"] <= count["skipped"]:
            states.add("thin")
        order = "errored", "failed", "not_evaluable", "critical", "warning", "waived", "thin", "note", "accepted"
        return next((state for state in (*order, "done", "skipped") if state in states), "not_run")

    @property
    def slides(self) -> list["Section"]:
        """The sections that get a slide: the leading ones, those in trouble, and any with a `slide` macro."""
        troubled = {concern.analysis for concern in self._findings + self._report.unmet_gates}
        if "current" in self._report.data:
            troubled.add("drift")
        leading = [self.done("performance"), self.drivers]
        leading += map(self.done, ["partial_dependence", "baseline", *sorted(troubled & {"calibration", "drift"})])
        own = [section for section in self._sections.values() if section.done and section.has("slide")]
        return [section for section in leading if section and section not in own] + own
