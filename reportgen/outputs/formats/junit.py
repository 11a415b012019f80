"""JUnit XML: a test case for each gate and each analysis."""

from collections import Counter
from xml.etree import ElementTree

from reportgen.outputs.plain_values import Check, analysis_checks, gate_checks
from reportgen.render.document import Document
from reportgen.render.templating.text import printable

FILES = ["junit.xml"]
_OUTCOMES = {
    "failed": "failure",
    "not_evaluable": "error",
    "errored": "error",
    "waived": "skipped",
    "skipped": "skipped",
}


def _counts(checks: list[Check]) -> dict[str, str]:
    found = Counter(_OUTCOMES.get(check.status) for check in checks)
    counts = {"tests": len(checks), "failures": found["failure"], "errors": found["error"], "skipped": found["skipped"]}
    return {name: str(count) for name, count in counts.items()}


def write(document: Document) -> dict[str, bytes]:
    suites = {"gates": gate_checks(document), "analyses": analysis_checks(document)}
    # The title keeps two models' cases apart: GitLab shows only the first of a name.
    title = document.record.title or document.record.task.target
    root = ElementTree.Element("testsuites", {"name": "reportgen"} | _counts(suites["gates"] + suites["analyses"]))
    for kind, checks in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": kind} | _counts(checks))
        for check in checks:
            case = ElementTree.SubElement(suite, "testcase", classname=f"{title}.{kind}", name=check.name)
            if outcome := _OUTCOMES.get(check.status):
                ElementTree.SubElement(case, outcome, message=check.message).text = check.message
            elif check.message:
                ElementTree.SubElement(case, "system-out").text = check.message
    ElementTree.indent(root)
    text = printable(ElementTree.tostring(root, "unicode"))
    return {"junit.xml": f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()}
