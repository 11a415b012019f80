"""Gates and analyses as named checks, in English whatever the report's language."""

from collections import Counter
from dataclasses import dataclass

from reportgen.render.document import Document
from reportgen.render.templating.text import plain_text


@dataclass(frozen=True)
class Check:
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
    checks, seen = [], Counter[str]()
    for gate in env.globals["report"].gates:  # type: ignore[attr-defined]
        said = {part: plain_text(words[part](gate)) for part in ("subject", "required", "sentence", "detail", "waiver")}
        name = first = (
            plain_text(words["name"](gate)) if "name" in gate.rule else f"{said['subject']}: {said['required']}"
        )
        while seen[name]:
            seen[first] += 1
            name = f"{first} ({seen[first]})"
        seen[name] += 1
        checks.append(
            Check(name, gate.status, " ".join(filter(None, (said["sentence"], said["detail"], said["waiver"]))))
        )
    return checks


def analysis_checks(document: Document) -> list[Check]:
    english = in_english(document)
    skipped = vars(english.env.get_template("words.html.j2").module)["skipped"]
    checks = []
    for name, section in english.sections.items():
        findings = [f"{one.severity}: {plain_text(one.sentence)}" for one in english.findings if one.analysis == name]
        why = plain_text(skipped(section)) if section.status == "skipped" else section.reason
        checks.append(Check(name, section.status, "\n".join(findings) if section.done else why))
    return checks
