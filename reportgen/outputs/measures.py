"""A report's metrics and names as plain values, for formats that catalogue models."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reportgen.render.document import Document
from reportgen.render.templating.text import plain_text


class Measure(NamedTuple):
    key: str
    name: str
    value: float
    low: float | None
    high: float | None
    group: str
    """Such as "Marital: single"; empty for all the test data."""


def phrase(document: Document, macro: str, *arguments: Any, template: str = "words.html.j2") -> str:
    return plain_text(getattr(document.env.get_template(template).module, macro)(*arguments))


def measures(document: Document) -> Iterator[Measure]:
    """Over all the test data, then by group. An undefined or withheld number is left out."""
    for analysis in "performance", "slices":
        if (section := document.sections.get(analysis)) and section.done:
            for line in section.tables["metrics"].having("value"):
                group = f"{line.column}: {line.group}" if analysis == "slices" else ""
                name = phrase(document, "metric", line.metric)
                yield Measure(line.metric, name, line.value, line.low, line.high, group)
