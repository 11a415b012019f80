"""The document that sets two saved reports side by side."""

from reportgen.errors import InputError, suggest
from reportgen.outputs.folder import check_holds_no_report
from reportgen.outputs.markdown import tidied
from reportgen.outputs.pdf import to_pdf
from reportgen.outputs.publish import Formats, Published, write_formats
from reportgen.progress import Progress
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.results.record import Record
from reportgen.review.changes import finding_changes, setting_changes
from reportgen.review.comparison import check_comparable, compare_reports

_FORMATS: Formats = {
    "html": lambda document: {"comparison.html": document.page.single_file().encode()},
    "pdf": lambda document: {"comparison.pdf": to_pdf(document.page)},
    "markdown": lambda document: {"comparison.md": tidied(document.render("ci/comparison.md.j2"))},
    "json": lambda document: {
        "comparison.json": document.record.results["baseline"].model_dump_json().encode() + b"\n"
    },
}


def publish_comparison(old: Record, new: Record, output: Output, progress: Progress | None = None) -> Published:
    for name in set(output.formats) - set(_FORMATS):
        raise InputError(f"a comparison is not written as {name}; {suggest('', _FORMATS)}", key="output.formats")
    check_comparable(old.task, new.task)
    check_holds_no_report(output.dir)
    result = compare_reports(old, new)
    changes = {"findings": finding_changes(old, new), "settings": setting_changes(old, new)}
    result = result.model_copy(update={"tables": result.tables | changes})
    output = output.model_copy(update={"template": "ci/comparison"})
    document = Document(new.model_copy(update={"results": new.results | {"baseline": result}}), output)
    # Each finding is worded from the report that raised it.
    sides = {"old": Document(old, output), "new": Document(new, output)}
    document.env.globals["sides"] = {
        name: {"report": side.env.globals["report"], "findings": {one.code: one for one in side.findings}}
        for name, side in sides.items()
    }
    return write_formats(document, _FORMATS, progress, lead="comparison.json")
