"""Making each format that is asked for, and writing them together."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce
from hashlib import sha256
from importlib import import_module
from operator import or_
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from reportgen.errors import InputError, OutputError
from reportgen.outputs.folder import check_replaceable, is_copy, is_ours, listed, noted_output, replace_report
from reportgen.outputs.formats import pdf
from reportgen.outputs.formats.csv import export_files, is_export
from reportgen.outputs.formats.markdown import add_to_job_summary
from reportgen.render.document import Document
from reportgen.render.settings import REFERENCES, Format, Output, changed_output, saved_output, warn_of_lost_files
from reportgen.results.record import Record
from reportgen.results.storage import read
from reportgen.review.history import informed_by, is_same_model, version_of
from reportgen.review.register import warn_of_unknown_conditions
from reportgen.runtime.memory import collecting_seldom
from reportgen.runtime.progress import Progress

log = logging.getLogger(__name__)

Writers = Mapping[str, Callable[[Document], dict[str, bytes]]]
"""By format, the function that gives its files."""


@dataclass(frozen=True)
class Published:
    document: Document
    paths: list[Path]
    failures: list[str]
    """A sentence for each format or section that could not be made."""
    removed: list[Path]
    """The files of an earlier report that nothing has replaced."""


def output_to_render(record: Record, folder: Path, changes: dict[str, Any], formats: str | None) -> Output:
    """The settings for writing a saved report to a folder, where `changes` are what the user asked for.

    A folder that holds this run's document keeps that document unless a template is named. Unless `formats` are
    named, those that the folder holds are written too, so that none is lost or left out of date.
    """
    noted = {} if "template" in changes else noted_output(folder)
    held = _report_in(folder) if noted else None
    saved = noted if held and held.is_same_run(record) else saved_output(record)
    changes = changes | {"dir": folder}
    if formats:
        changes["formats"] = formats
    output = changed_output(saved, changes)
    if not formats:
        present = [name for name in _formats_in(folder) if (name, output.template) != ("docx", "review")]
        output = output.model_copy(update={"formats": list(dict.fromkeys([*output.formats, *present]))})
    warn_of_lost_files(saved, output)
    return output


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


def publish(
    record: Record,
    output: Output,
    progress: Progress | None = None,
    inputs: Iterable[Path] = (),
    *,
    is_new_run: bool = False,
) -> Published:
    """Write the report. `inputs` are the files that it was made from, which must outlast it.

    Only a new run may take the place of other results. What the folder knows of the model is carried on.
    """
    folder = output.dir
    earlier = listed(folder)
    held = _report_in(folder)
    is_same_version = False
    if held:
        version = version_of(record)
        held_version = version_of(held)
        is_same_version = version == held_version
        if is_same_version or is_same_model(record, held):
            record = informed_by(record, version, {held_version: [held]})
    warn_of_unknown_conditions(record)
    document = Document(record, output)
    files = export_files(record)
    is_same_run = held is not None and held.is_same_run(document.record)
    if is_same_run:
        # Only a run could make its exports again, and new wording does not outdate them.
        exports = [name for name in earlier if is_export(name) and is_ours(folder, name)]
        files = {name: (folder / name).read_bytes() for name in exports} | files
    # A report.json that came without its manifest loses nothing by being written again.
    adopted = ["report.json"] if is_same_run and "report.json" not in earlier else []
    check_destination(output, inputs, besides=files, adopted=adopted)
    replaces_others = not is_new_run and not is_same_run and (folder / "report.json").exists()
    if replaces_others:
        _set_aside(folder, held, document.record)
    elif held and held.decision and not is_same_version:
        _keep(folder, held)
    notes = {"output": _to_note(document), "copy": is_copy(folder) if is_same_run else not is_new_run}
    formats = set(output.formats) & set(REFERENCES.values())
    if output.reference and formats and REFERENCES[output.reference.suffix.lower()] not in formats:
        log.warning("warning: %s is no template for %s, which gets the default look.", output.reference, *formats)
    if "pdf" in output.formats:
        # The second process lays it out while this one writes the others. `write` meets any error again.
        with (progress or Progress()).step("pages"), collecting_seldom(), suppress(Exception):
            document.once(pdf.begin)
    writers = {name: module.write for name, module in _formats(output).items()}
    return write_formats(document, writers, progress, files=files, adopted=adopted, notes=notes)


def _set_aside(folder: Path, held: Record | None, record: Record) -> None:
    """Keep the results that a saved report is about to replace. Raises an InputError unless it may replace them.

    It may bring a folder of rendered documents up to date, as after each run, but not take a run's own folder.
    """
    if held is None or not is_copy(folder) or held.created > record.created or held.privacy != record.privacy:
        made = f", of {held.created:%Y-%m-%d %H:%M} UTC," if held else ""
        problem = f"{folder / 'report.json'} holds other results{made} which only a new run may replace"
        raise InputError(f"{problem}. Move it away, or name another folder with --out.")
    _keep(folder, held)


def _keep(folder: Path, held: Record) -> None:
    """Copy the folder's report.json to a name that no run replaces."""
    content = (folder / "report.json").read_bytes()
    kept = folder / f"earlier-{held.created:%Y-%m-%d}-{sha256(content).hexdigest()[:8]}.json"
    try:
        kept.write_bytes(content)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}. The earlier report is as it was.") from None
    log.warning("The results that %s held are kept as %s.", folder, kept.name)


def write_formats(
    document: Document,
    writers: Writers,
    progress: Progress | None,
    *,
    files: dict[str, bytes] | None = None,
    lead: str = "report.json",
    adopted: Collection[str] = (),
    notes: Mapping[str, Any] | None = None,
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
    folder = document.output.dir
    earlier = [folder / name for name in listed(folder) if (folder / name).exists()]
    paths = replace_report(folder, files, lead=lead, adopted=adopted, notes=notes)
    if summary := files.get(lead.removesuffix("json") + "md"):
        try:
            add_to_job_summary(summary)
        except OutputError as error:
            failures.append(str(error))
    return Published(document, paths, failures + document.failures, [path for path in earlier if not path.exists()])


def _formats(output: Output) -> dict[str, ModuleType]:
    return {name: _format(name) for name in (*output.formats, "json")}


def _format(name: str) -> ModuleType:
    return import_module(f"reportgen.outputs.formats.{name}")


def _formats_in(folder: Path) -> list[str]:
    """The formats of the files that are in a folder as reportgen wrote them."""
    names = {name for name in listed(folder) if is_ours(folder, name) and not is_export(name)}
    found = []
    for format in get_args(Format):
        # Word's and PowerPoint's come last and are slow to import, so none is imported once every file is known.
        if own := {name for name in names for pattern in _format(format).FILES if fnmatchcase(name, pattern)}:
            found.append(format)
            names -= own
    return found


def _to_note(document: Document) -> dict[str, Any] | None:
    """The settings of the folder's document once this is written, or None if they are the run's own."""
    output = document.output
    saved = saved_output(document.record)
    settings = output.model_dump(mode="json", exclude={"dir", "formats"}, exclude_none=True)
    earlier = listed(output.dir)
    if earlier.get("report.json") == sha256(document.json.encode()).hexdigest():
        staying = {name for name in ("html", "pdf", "docx") if f"report.{name}" in earlier} - set(output.formats)
        before = noted_output(output.dir) or saved
        reference = settings.get("reference")
        if not reference and "docx" in staying:
            reference = before.get("reference")
        # A format that is added beside the pages, such as a deck, does not change which document they are.
        if staying - {"docx"}:
            settings = before
        if reference:
            settings = settings | {"reference": reference}
    is_the_runs = all(settings.get(name) == saved.get(name) for name in {*settings, *saved} - {"dir", "formats"})
    return None if is_the_runs else settings


def _report_in(folder: Path) -> Record | None:
    """The report in a folder's report.json; None if there is none that can be read."""
    path = folder / "report.json"
    try:
        if path.is_file() and not path.is_symlink():
            return read(path, Record)
        return None
    except InputError:
        return None
