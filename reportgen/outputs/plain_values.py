"""A report's gates, analyses and metrics as plain values, for the formats that programs read."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from reportgen.render.blocks.reader import text_of
from reportgen.render.document import Document


class Check(NamedTuple):
    """A gate or an analysis, in English whatever the report's language."""

    name: str
    """The same from run to run, and unlike any other's."""
    status: str
    message: str


def in_english(document: Document) -> Document:
    if document.output.language == "en":
        return document
    return Document(document.record, document.output.model_copy(update={"language": "en"}))


def gate_checks(document: Document) -> list[Check]:
    env = in_english(document).env
    words = vars(env.get_template("gates.html.j2").module)
    checks = []
    seen = Counter[str]()
    for gate in env.globals["report"].gates:  # type: ignore[attr-defined]
        said = {part: text_of(words[part](gate)) for part in ("subject", "required", "sentence", "detail", "waiver")}
        if "name" in gate.rule:
            wanted = text_of(words["name"](gate))
        else:
            wanted = f"{said['subject']}: {said['required']}"
        name = wanted
        while seen[name]:
            seen[wanted] += 1
            name = f"{wanted} ({seen[wanted]})"
        seen[name] += 1
        message = " ".join(filter(None, (said["sentence"], said["detail"], said["waiver"])))
        checks.append(Check(name, gate.status, message))
    return checks


def analysis_checks(document: Document) -> list[Check]:
    english = in_english(document)
    skipped = vars(english.env.get_template("words.html.j2").module)["skipped"]
    checks = []
    for name, section in english.sections.items():
        findings = [
            f"{finding.severity}: {text_of(finding.sentence)}"
            for finding in english.findings
            if finding.analysis == name
        ]
        why = text_of(skipped(section)) if section.status == "skipped" else section.reason
        checks.append(Check(name, section.status, "\n".join(findings) if section.done else why))
    return checks


class Measure(NamedTuple):
    key: str
    name: str
    value: float
    low: float | None
    high: float | None
    group: str
    """Such as "Marital: single"; empty for all the test data."""


def phrase(document: Document, macro: str, *arguments: Any, template: str = "words.html.j2") -> str:
    return text_of(getattr(document.env.get_template(template).module, macro)(*arguments))


def measures(document: Document) -> Iterator[Measure]:
    """Over all the test data, then by group. An undefined or withheld number is left out."""
    for analysis in "performance", "slices":
        if (section := document.sections.get(analysis)) and section.done:
            for line in section.tables["metrics"].having("value"):
                group = f"{line.column}: {line.group}" if analysis == "slices" else ""
                name = phrase(document, "metric", line.metric)
                yield Measure(line.metric, name, line.value, line.low, line.high, group)
