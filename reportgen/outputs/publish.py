"""Making each format that is asked for, and writing them together."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reportgen.errors import InputError, OutputError
from reportgen.gc_threshold import collecting_seldom
from reportgen.outputs.csv import export_files, table_files
from reportgen.outputs.cyclonedx import to_bom
from reportgen.outputs.folder import replace_report
from reportgen.outputs.huggingface import to_readme
from reportgen.outputs.junit import to_junit
from reportgen.outputs.markdown import add_to_job_summary, tidied
from reportgen.outputs.metrics import to_openmetrics
from reportgen.outputs.pdf import to_pdf
from reportgen.outputs.split_html import split_files
from reportgen.progress import Progress
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.results.record import Record

log = logging.getLogger(__name__)

Formats = dict[str, Callable[[Document], dict[str, bytes]]]

FORMATS: Formats = {
    "html": lambda document: {"report.html": document.page.single_file().encode()},
    "pdf": lambda document: {"report.pdf": to_pdf(document.page, (document.json, document.record.created))},
    "markdown": lambda document: {"report.md": tidied(document.render("ci/summary.md.j2"))},
    "junit": lambda document: {"junit.xml": to_junit(document)},
    "metrics": lambda document: {"metrics.txt": to_openmetrics(document)},
    "csv": lambda document: table_files(document.record),
    "html_assets": lambda document: split_files(document.page),
    "huggingface": lambda document: {"README.md": to_readme(document)},
    "cyclonedx": lambda document: {"bom.cdx.json": to_bom(document)},
    "json": lambda document: {"report.json": document.json.encode()},
}
"""Each format's files, by name."""


@dataclass(frozen=True)
class Published:
    document: Document
    paths: list[Path]
    failures: list[str]
    """A sentence for each format that could not be made."""


def publish(record: Record, output: Output, progress: Progress | None = None) -> Published:
    return write_formats(Document(record, output), FORMATS, progress, files=export_files(record))


def write_formats(
    document: Document,
    formats: Formats,
    progress: Progress | None,
    *,
    files: dict[str, bytes] | None = None,
    lead: str = "report.json",
) -> Published:
    """A format that fails stops no other. `files` are written besides, and `lead` is the JSON file's name."""
    output, files, failures = document.output, dict(files or {}), []
    output.check_folder()
    for name in dict.fromkeys([*output.formats, "json"]):
        try:
            with (progress or Progress()).step(name), collecting_seldom():
                files |= formats[name](document)
        except InputError:
            raise
        except Exception as error:
            log.debug("where it failed", exc_info=True)
            cause = error if isinstance(error, OutputError) else f"{type(error).__name__}: {error}"
            failures.append(f"No {name} was written: {cause}")
    paths = replace_report(output.dir, files, lead=lead)
    if summary := files.get(lead.removesuffix("json") + "md"):
        try:
            add_to_job_summary(summary)
        except OutputError as error:
            failures.append(str(error))
    return Published(document, paths, failures)
