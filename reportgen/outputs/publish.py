"""Making each format that is asked for, and writing them together."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from operator import or_
from pathlib import Path
from types import ModuleType

from reportgen.errors import InputError, OutputError
from reportgen.gc_threshold import collecting_seldom
from reportgen.outputs.folder import check_replaceable, is_ours, listed, replace_report
from reportgen.outputs.formats import pdf
from reportgen.outputs.formats.csv import export_files, is_export
from reportgen.outputs.formats.markdown import add_to_job_summary
from reportgen.progress import Progress
from reportgen.render.document import Document
from reportgen.render.settings import REFERENCES, Output
from reportgen.results.record import Record
from reportgen.results.storage import read

log = logging.getLogger(__name__)

Writers = Mapping[str, Callable[[Document], dict[str, bytes]]]
"""By format, the function that gives its files."""


@dataclass(frozen=True)
class Published:
    document: Document
    paths: list[Path]
    failures: list[str]
    """A sentence for each format or section that could not be made."""


def check_destination(
    output: Output, inputs: Iterable[Path] = (), *, besides: Iterable[str] = (), adopted: Collection[str] = ()
) -> None:
    """Refuse settings that a format cannot use, and a folder where its files, or those `besides`, are in the way."""
    output.check_folder()
    for module in _formats(output).values():
        if hasattr(module, "check"):
            module.check(output)
    patterns = [pattern for module in _formats(output).values() for pattern in module.FILES if pattern not in adopted]
    check_replaceable(output.dir, [*patterns, *besides], [*inputs, *output.files])


def publish(record: Record, output: Output, progress: Progress | None = None, inputs: Iterable[Path] = ()) -> Published:
    """Write the report. `inputs` are the files that it was made from, which must outlast it."""
    document, files, folder = Document(record, output), export_files(record), output.dir
    earlier = listed(folder)
    exports = [name for name in earlier if is_export(name) and is_ours(folder, name)]
    # A report.json that came without its manifest loses nothing by being written again.
    adopted = [] if "report.json" in earlier or not _holds_results_of(document) else ["report.json"]
    if exports and _holds_results_of(document):
        # Only a run could make them again, and new wording does not outdate them.
        files = {name: (folder / name).read_bytes() for name in exports} | files
    check_destination(output, inputs, besides=files, adopted=adopted)
    formats = set(output.formats) & set(REFERENCES.values())
    if output.reference and formats and REFERENCES[output.reference.suffix.lower()] not in formats:
        log.warning("warning: %s is no template for %s, which gets the default look.", output.reference, *formats)
    if "pdf" in output.formats:
        # The second process lays it out while this one writes the others. `write` meets any error again.
        with (progress or Progress()).step("pages"), collecting_seldom(), suppress(Exception):
            document.once(pdf.begin)
    writers = {name: module.write for name, module in _formats(output).items()}
    return write_formats(document, writers, progress, files=files, adopted=adopted)


def write_formats(
    document: Document,
    writers: Writers,
    progress: Progress | None,
    *,
    files: dict[str, bytes] | None = None,
    lead: str = "report.json",
    adopted: Collection[str] = (),
) -> Published:
    """A format that fails stops no other. `files` are written besides, and `lead` is the JSON file's name."""
    made: dict[str, dict[str, bytes]] = {name: {} for name in writers}
    failures = []
    for name in sorted(writers, key=lambda name: name == "pdf"):
        try:
            with (progress or Progress()).step(name), collecting_seldom():
                made[name] = writers[name](document)
        except InputError:
            raise
        except Exception as error:
            log.debug("where it failed", exc_info=True)
            cause = error if isinstance(error, OutputError) else f"{type(error).__name__}: {error}"
            failures.append(f"No {name} was written: {cause}")
    files = reduce(or_, made.values(), files or {})
    paths = replace_report(document.output.dir, files, lead=lead, adopted=adopted)
    if summary := files.get(lead.removesuffix("json") + "md"):
        try:
            add_to_job_summary(summary)
        except OutputError as error:
            failures.append(str(error))
    return Published(document, paths, failures + document.failures)


def _formats(output: Output) -> dict[str, ModuleType]:
    return {name: import_module(f"reportgen.outputs.formats.{name}") for name in (*output.formats, "json")}


def _holds_results_of(document: Document) -> bool:
    """Whether the report.json in the document's folder is of the same run."""
    path, parts = document.output.dir / "report.json", {"created", "results"}
    try:
        saved = read(path, Record) if path.is_file() and not path.is_symlink() else None
    except InputError:
        return False
    return saved is not None and saved.model_dump_json(include=parts) == document.record.model_dump_json(include=parts)
