"""A report's leading numbers, and their OpenMetrics text."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from reportgen.outputs.plain_values import gate_checks
from reportgen.render.document import Document
from reportgen.render.templating.text import printable
from reportgen.results.record import SEVERITIES, Record
from reportgen.results.rounding import significant

FILES = ["metrics.txt"]
_MOST_LINES = 50


class Gauge(NamedTuple):
    name: str
    help: str
    samples: list[tuple[dict[str, str], float]]
    """Labels and a value."""


_FROM_TABLES = (
    ("metric", "A metric on the test data.", "performance.metrics", ["metric"], "value"),
    ("metric_low", "The low end of its 95% interval.", "performance.metrics", ["metric"], "low"),
    ("metric_high", "The high end of its 95% interval.", "performance.metrics", ["metric"], "high"),
    ("metric_change", "The metric less the baseline's.", "baseline.metrics", ["metric"], "change"),
    ("group_gap", "The highest less the lowest value among groups.", "slices.gaps", ["column", "metric"], "gap"),
    (
        "importance_share",
        "A share of all permutation importance.",
        "permutation_importance.scores",
        ["feature"],
        "share",
    ),
    ("drift_psi", "A feature's population stability index.", "drift.features", ["feature"], "psi"),
)


def gauges(record: Record) -> Iterator[Gauge]:
    """An undefined number is left out."""
    yield Gauge("passed", "1 if no gate stops the model and no analysis errored.", [({}, record.passed)])
    yield Gauge("analyses_errored", "Analyses that failed to run.", [({}, len(record.errored))])
    yield Gauge("test_rows", "Rows of test data.", [({}, record.data["test"].rows)])
    unaccepted = [finding.severity for finding in record.findings if not finding.accepted]
    counts = [({"severity": str(severity)}, float(unaccepted.count(severity))) for severity in SEVERITIES]
    yield Gauge("findings", "Findings that nobody has accepted.", counts)
    for name, help, table, labels, column in _FROM_TABLES:
        if table in record.tables:
            lines = record.table(table).astype({column: float}).to_dict("records")
            samples = [({label: str(line[label]) for label in labels}, line[column]) for line in lines]
            yield Gauge(name, help, [sample for sample in samples if math.isfinite(sample[1])][:_MOST_LINES])


def _sample(name: str, labels: dict[str, str], value: float) -> str:
    # GitLab takes any # for the start of a comment, and OpenMetrics has no escape for one, so it becomes a wide ＃.
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("#"): "＃"}
    pairs = ",".join(f'{label}="{printable(text).translate(escapes)}"' for label, text in labels.items())
    # GitLab compares values as text, so a change in the last digits would show as news.
    number = int(value) if value == int(value) else f"{significant(value, 4):.12g}"
    if pairs:
        return f"{name}{{{pairs}}} {number}"
    return f"{name} {number}"


def write(document: Document) -> dict[str, bytes]:
    gates = [({"gate": check.name}, float(check.status == "passed")) for check in gate_checks(document)]
    lines = []
    of_gates = Gauge("gate_passed", "1 if the gate was met; 0 even if it is waived.", gates)
    for gauge in (*gauges(document.record), of_gates):
        name = f"reportgen_{gauge.name}"
        if gauge.samples:
            lines += [f"# TYPE {name} gauge", f"# HELP {name} {gauge.help}"]
            lines += [_sample(name, *sample) for sample in gauge.samples]
    return {"metrics.txt": "\n".join([*lines, "# EOF", ""]).encode()}
