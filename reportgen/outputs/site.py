"""A static site of many reports: an index of models, each model's history, and copies of its reports."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, OutputError
from reportgen.outputs.folder import MANIFEST, check_holds_no_report, check_replaceable, listed, replace_report
from reportgen.outputs.formats.csv import is_export
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.views.history import History
from reportgen.results.record import Record
from reportgen.results.storage import from_json

log = logging.getLogger(__name__)

_LINKS = {"HTML": ("report.html", "index.html"), "PDF": ("report.pdf",), "JSON": ("report.json",)}


@dataclass(frozen=True)
class _Entry:
    record: Record
    folder: str
    """Its place in the site, named after its content."""
    files: dict[str, bytes]
    homes: list[str] = field(default_factory=lambda: [""])
    """How the names of each document's files start. Further documents of the same results get subfolders."""


def build_site(sources: Sequence[Path], output: Output) -> Path:
    """Each source is a report or a folder to search. Reports with one title and task are one model's history."""
    output.check_folder()
    check_holds_no_report(output.dir)
    entries: dict[str, _Entry] = {}
    for path in (path for source in sources for path in _reports(source)):
        entry = _entry(path)
        _add_document(entries.setdefault(entry.folder, entry), entry.files, path.resolve().parent.name)
    if not entries:
        raise InputError(f"there is no report.json under {', '.join(map(str, sources))}. Name folders that runs wrote.")
    histories: dict[str, list[_Entry]] = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: entry.record.created.timestamp()):
        histories[_page_name(entry.record)].append(entry)

    files = {f"{entry.folder}/{name}": data for entry in entries.values() for name, data in entry.files.items()}
    check_replaceable(output.dir, ["index.html", *histories, *files])
    lines, failures = [], []
    for name, history in sorted(histories.items()):
        runs = History([(entry.record, list(_links(entry))) for entry in history])
        document = _document(history[-1].record, output, "ci/history", history=runs, address=name)
        files[name] = document.page.single_file().encode()
        lines.append(document.env.get_template("ci/site_parts.html.j2").module.index_line())  # type: ignore[attr-defined]
        failures += document.failures
    index = _document(history[-1].record, output, "ci/site", lines=lines, total=len(entries))
    replace_report(output.dir, files | {"index.html": index.page.single_file().encode()}, lead="index.html")
    if failures:
        raise OutputError("\n".join(failures))
    return output.dir / "index.html"


def _reports(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"there is no folder {source}. Name folders that runs wrote.")
    return [source] if source.is_file() else sorted(source.rglob("report.json"), key=_outermost_first)


def _outermost_first(path: Path) -> tuple[str, ...]:
    return path.parent.parts


def _add_document(entry: _Entry, files: dict[str, bytes], name: str) -> None:
    """Another template or language has the same report.json, and other files."""
    if not any(all(entry.files.get(home + file) == data for file, data in files.items()) for home in entry.homes):
        home = re.sub(r"[^\w-]", "_", name) + "/"
        while any(file.startswith(home) for file in entry.files):
            home = "_" + home
        entry.homes.append(home)
        entry.files.update({home + file: data for file, data in files.items()})


def _entry(path: Path) -> _Entry:
    """Of the files beside a report, only those that a run wrote with it are published."""
    content = path.read_bytes()
    record, digest = from_json(content, Record, str(path)), sha256(content).hexdigest()
    if record.privacy == "exact":
        log.warning("warning: %s shows single people's values (privacy: exact), and is now part of the site.", path)
    written = listed(path.parent)
    names = [*filterfalse(is_export, written), MANIFEST] if written.get("report.json") == digest else []
    files = {name: file.read_bytes() for name in names if (file := path.parent / name).is_file()}
    return _Entry(record, f"reports/{digest[:16]}", files | {"report.json": content})


def _page_name(record: Record) -> str:
    title, task = record.title or record.task.target, record.task
    identity = sha256(repr((title, task.kind, task.target, [*map(str, task.outputs)])).encode()).hexdigest()
    return "-".join([*re.findall("[a-z0-9]+", title.lower()[:40]), identity[:8]]) + ".html"


def _document(record: Record, output: Output, template: str, **context: Any) -> Document:
    document = Document(record, output.model_copy(update={"template": template}))
    document.env.globals |= context
    return document


def _links(entry: _Entry) -> Iterator[tuple[str, str]]:
    for home in entry.homes:
        for kind, names in _LINKS.items():
            found = [home + name for name in names if home + name in entry.files]
            if found and not (home and kind == "JSON"):
                yield f"{home[:-1]} {kind}".strip(), f"{entry.folder}/{found[0]}"
