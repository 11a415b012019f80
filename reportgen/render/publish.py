"""Making each format that is asked for, and writing them together."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reportgen.errors import InputError, OutputError
from reportgen.progress import Progress
from reportgen.render.document import Document
from reportgen.render.folder import replace_report
from reportgen.render.pdf import to_pdf
from reportgen.render.settings import Output
from reportgen.results.record import Record

log = logging.getLogger(__name__)

FORMATS: dict[str, Callable[[Document], dict[str, bytes]]] = {
    "html": lambda document: {"report.html": document.page.single_file().encode()},
    "pdf": lambda document: {"report.pdf": to_pdf(document.page, (document.json, document.record.created))},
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
    """A format that fails stops no other."""
    output.check_folder()
    document, files, failures = Document(record, output), {}, []
    for name in dict.fromkeys([*output.formats, "json"]):
        try:
            with (progress or Progress()).step(name):
                files |= FORMATS[name](document)
        except InputError:
            raise
        except Exception as error:
            log.debug("where it failed", exc_info=True)
            cause = error if isinstance(error, OutputError) else f"{type(error).__name__}: {error}"
            failures.append(f"No {name} was written: {cause}")
    return Published(document, replace_report(output.dir, files), failures)
