"""A static site of many reports: an index of models, each model's history, and copies of its reports."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, OutputError
from reportgen.outputs.case import is_one_case
from reportgen.outputs.comparison import side
from reportgen.outputs.folder import MANIFEST, check_replaceable, listed, replace_report
from reportgen.outputs.formats.csv import is_export
from reportgen.outputs.site_documents import LINKED_PAGE, documents, page_in, with_way_back
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.views.history import History
from reportgen.results.record import Record
from reportgen.results.register import Decision
from reportgen.results.storage import from_json
from reportgen.review.history import copies_by_version, decided_at, following, histories, reconciled

log = logging.getLogger(__name__)

_CHANGES_TOLD = 5


@dataclass(frozen=True)
class _Entry:
    record: Record
    folder: str
    """Its place in the site, named after its content."""
    files: dict[str, bytes]
    homes: list[str] = field(default_factory=lambda: [""])
    """How the names of each document's files start. Further documents of the same results get subfolders."""


def build_site(sources: Sequence[Path], output: Output) -> Path:
    """The path of the site's index. Each source is a report or a folder to search.

    Copies of one set of results are one version, with their latest decision and register. Those that the site has
    already stay in it, since a later run may have replaced them in their own folders.
    """
    output.check_folder()
    check_replaceable(output.dir, [], lead="index.html")
    named = [(path, _entry(path)) for source in sources for path in _reports(source)]
    named = [(path, entry) for path, entry in named if _may_be_published(path, entry.record)]
    if not named:
        raise InputError(f"there is no report.json under {', '.join(map(str, sources))}. Name folders that runs wrote.")
    models = _models([*named, *_kept(output.dir)], output.dir)
    entries = [entry for history in models.values() for entry in history]
    files = {f"{entry.folder}/{name}": data for entry in entries for name, data in entry.files.items()}
    check_replaceable(output.dir, ["index.html", *models, *files], lead="index.html")
    lines = []
    failures = []
    for name, history in sorted(models.items()):
        document = _history_page(history, output, name)
        macros = document.env.get_template("ci/site_parts.html.j2").module
        files[name] = document.screen.single_file().encode()
        lines.append(macros.index_line())  # type: ignore[attr-defined]
        for entry, home in ((version, home) for version in history for home in version.homes):
            if page := page_in(entry.files, home):
                copy = f"{entry.folder}/{home}{LINKED_PAGE}"
                files[copy] = with_way_back(page, str(macros.way_back("../" * copy.count("/"))))  # type: ignore[attr-defined]
        failures += document.failures
    index = _document(history[-1].record, output, "ci/site", lines=lines, total=len(entries))
    replace_report(output.dir, files | {"index.html": index.screen.single_file().encode()}, lead="index.html")
    if failures:
        raise OutputError("\n".join(failures))
    return output.dir / "index.html"


def _may_be_published(path: Path, record: Record) -> bool:
    if is_one_case(record):
        log.warning("warning: %s is one person's case, and is left out of the site.", path)
        return False
    if record.privacy == "exact":
        log.warning("warning: %s shows single people's values (privacy: exact), and is now part of the site.", path)
    return True


def _models(found: list[tuple[Path, _Entry]], site: Path) -> dict[str, list[_Entry]]:
    """Each model's versions, the oldest first, by the name of its page. Each knows what the earlier ones hand on."""
    versions = copies_by_version(entry.record for _, entry in found)
    copies = {id(entry.record): (path, entry) for path, entry in found}
    models = {}
    for history in histories(versions):
        entries: list[_Entry] = []
        for place, version in enumerate(history):
            entry = _version([copies[id(record)] for record in versions[version]], site)
            if entries:
                entry = replace(entry, record=following(entry.record, entries[-1].record, history[place - 1]))
            entries.append(entry)
        models[_page_name(entries[0].record)] = entries
    return models


def _version(copies: list[tuple[Path, _Entry]], site: Path) -> _Entry:
    """One entry for the copies of some results, with the documents of those that are not outdated."""

    def is_named(path: Path) -> bool:
        return not path.resolve().is_relative_to(site.resolve())

    def freshness(copy: tuple[Path, _Entry]) -> tuple[Any, ...]:
        path = copy[0]
        record = copy[1].record
        return decided_at(record), record.register_edited or record.created, is_named(path), copy[1].folder

    (_, lead), *others = sorted(copies, key=freshness, reverse=True)
    record = reconciled(lead.record, [entry.record for _, entry in others])
    record = record.model_copy(update={"created": max(entry.record.created for _, entry in copies)})
    version = _Entry(record, lead.folder, dict(lead.files))
    for path, entry in others:
        is_corrected = _taken(entry.record) not in (None, _taken(record))
        is_same_edition = entry.folder == lead.folder and is_named(path)
        is_new_kind = _kinds(entry) - _kinds(version)
        if not is_corrected and (is_same_edition or is_new_kind):
            _add_document(version, entry.files, path.resolve().parent.name)
    return version


def _taken(record: Record) -> Decision | None:
    """Its decision, whenever that was recorded."""
    return record.decision and record.decision.model_copy(update={"recorded": None})


def _kinds(entry: _Entry) -> set[str]:
    """What each of its documents is called."""
    return {
        document.kind for home in entry.homes for document in documents(entry.files, [home], "", entry.record.title)
    }


def _history_page(history: list[_Entry], output: Output, address: str) -> Document:
    reports = []
    for version in history:
        filed = documents(version.files, version.homes, version.folder, version.record.title)
        reports.append((version.record, version.folder, list(filed)))
    runs = History(reports)
    document = _document(history[-1].record, output, "ci/history", history=runs, address=address)
    sides = [*(side(Document(version.record, output)) for version in history[-1 - _CHANGES_TOLD : -1]), side(document)]
    pairs = [{"old": old, "new": new} for old, new in pairwise(sides)]
    document.env.globals["steps"] = list(zip(reversed(runs.runs), reversed(pairs), strict=False))
    return document


def _reports(source: Path) -> list[Path]:
    if not source.exists():
        # A history has no folder until its first report is kept.
        log.warning("warning: there is no folder %s, so the site has no reports from it.", source)
        return []
    if source.is_file():
        return [source]
    return sorted(source.rglob("report.json"), key=_outermost_first)


def _kept(site: Path) -> list[tuple[Path, _Entry]]:
    """The reports that a site has."""
    paths = (site / name for name in listed(site) if Path(name).name == "report.json")
    return [(path, _entry(path)) for path in sorted(filter(Path.is_file, paths), key=_outermost_first)]


def _outermost_first(path: Path) -> tuple[str, ...]:
    return path.parent.parts


def _add_document(entry: _Entry, files: dict[str, bytes], name: str) -> None:
    """Another template or language has the same report.json, and other files."""
    # Two manifests of one document differ where one folder is a rendered copy.
    document = {file: data for file, data in files.items() if file != MANIFEST}
    if not any(all(entry.files.get(home + file) == data for file, data in document.items()) for home in entry.homes):
        home = re.sub(r"[^\w-]", "_", name) + "/"
        while any(file.startswith(home) for file in entry.files):
            home = "_" + home
        entry.homes.append(home)
        entry.files.update({home + file: data for file, data in files.items()})


def _entry(path: Path) -> _Entry:
    """Of the files beside a report, only those that a run wrote with it are published."""
    content = path.read_bytes()
    record = from_json(content, Record, str(path))
    digest = sha256(content).hexdigest()
    written = listed(path.parent)
    if written.get("report.json") == digest:
        names = [*filterfalse(is_export, written), MANIFEST]
    else:
        names = []
    files = {name: file.read_bytes() for name in names if (file := path.parent / name).is_file()}
    return _Entry(record, f"reports/{digest[:16]}", files | {"report.json": content})


def _page_name(record: Record) -> str:
    title = record.title or record.task.target
    task = record.task
    identity = sha256(repr((title, task.kind, task.target, [*map(str, task.outputs)])).encode()).hexdigest()
    return "-".join([*re.findall("[a-z0-9]+", title.lower()[:40]), identity[:8]]) + ".html"


def _document(record: Record, output: Output, template: str, **context: Any) -> Document:
    document = Document(record, output.model_copy(update={"template": template}))
    document.env.globals |= context
    return document
