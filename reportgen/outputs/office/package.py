"""Opening a house template, and saving an Office file whose bytes repeat and whose metadata names no one."""

import io
import logging
import re
from collections.abc import Callable, Iterable
from datetime import UTC
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from lxml import etree

from reportgen.errors import InputError
from reportgen.render.document import Document
from reportgen.render.settings import REFERENCES, Output

log = logging.getLogger(__name__)

LOCALES = {"en": "en-GB", "zh": "zh-CN"}
PLACE = re.compile(r"\s*\{\{\s*report\s*\}\}\s*", re.IGNORECASE)
"""The text that marks where the report goes in a house template."""
_TITLE = re.compile(r"\{\{\s*title\s*\}\}", re.IGNORECASE)
_MOST_BYTES = 200_000_000
_MAIN_PART = {"docx": b"document", "pptx": b"presentation"}
_PERSONAL = ("extended-properties", "thumbnail", "printerSettings", "attachedTemplate", "people", "uthors")
"""The ends of the types of relationship whose targets can name a person, a machine or a path."""
_KEPT_PROPERTIES = "category", "contentStatus", "description", "identifier", "keywords", "subject", "version"
"""Of a template's core properties. The others are its author's name, or are the report's own."""
_RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NAMES = re.compile(rb' (w:author|w:initials)="[^"<>]*"(?=[^<>]*>)')
"""Of a template's comments and tracked changes. Only inside a tag does a > come before the next <."""


def is_house(output: Output, kind: str) -> bool:
    """Whether there is a house template for this kind of file, "docx" or "pptx"."""
    return output.reference is not None and REFERENCES[output.reference.suffix.lower()] == kind


def house_template(output: Output, kind: str, parse: Callable[[io.BytesIO], Any]) -> Any:
    """The parsed `output.reference`; None if there is none for this kind of file."""
    path = output.reference
    if not path or not is_house(output, kind):
        return None
    try:
        with ZipFile(path) as given:
            if sum(entry.file_size for entry in given.infolist()) > _MOST_BYTES:
                raise InputError(f"{path} unpacks to over {_MOST_BYTES:,} bytes. Give a smaller file.")
            parts = {name: given.read(name) for name in given.namelist()}
        # A template differs from a document only in this word.
        types = parts["[Content_Types].xml"].replace(b".template.main+xml", b".%s.main+xml" % _MAIN_PART[kind])
        if b"macroEnabled.main" in types or b"macroEnabledTemplate.main" in types:
            raise InputError(f"{path} has macros. Save it as .{kind}, which has none.")
        return parse(io.BytesIO(_zipped(parts | {"[Content_Types].xml": types})))
    except InputError as error:
        raise InputError(error.problem, key="output.reference") from None
    except Exception:
        log.debug("where it failed", exc_info=True)
        problem = (
            f"{path} is damaged, has a password, or is no {path.suffix} file. Open it and save it again as .{kind}."
        )
        raise InputError(problem, key="output.reference") from None


def fill_in_title(paragraphs: Iterable[Any], title: str) -> None:
    """Replaces {{title}}, which an editor may have split over several runs."""
    for paragraph in paragraphs:
        pieces = [piece for piece in paragraph.iter("{*}t") if next(piece.iterancestors("{*}p")) is paragraph]
        text = "".join(piece.text or "" for piece in pieces)
        for found in reversed(list(_TITLE.finditer(text))):
            _replace_span(pieces, found.start(), found.end(), title)


def _replace_span(pieces: list[Any], start: int, end: int, new: str) -> None:
    """Replaces a stretch of the text that some elements make up. The first one that it touches gets the new text."""
    for piece in pieces:
        text = piece.text or ""
        if start < len(text) and end > 0:
            piece.text = text[: max(start, 0)] + new + text[end:]
            new = ""
            if "wordprocessingml" in piece.tag:
                piece.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        start -= len(text)
        end -= len(text)


def drop_relationships(owner: Any, endings: tuple[str, ...]) -> None:
    """Those of a part or a package. What nothing refers to is not saved."""
    relationships = owner.rels if hasattr(owner, "rels") else owner._rels
    for key in [key for key, relationship in relationships.items() if relationship.reltype.endswith(endings)]:
        relationships.pop(key)


def saved(file: Any, document: Document, title: str) -> bytes:
    """The bytes of a python-docx document or a python-pptx presentation."""
    package = file.part.package
    for owner in package, *package.iter_parts():
        drop_relationships(owner, _PERSONAL)
    properties = file.core_properties
    properties._element[:] = [
        entry for entry in properties._element if etree.QName(entry).localname in _KEPT_PROPERTIES
    ]
    properties.title = title[:255]
    properties.language = LOCALES[document.output.language]
    properties.created = properties.modified = document.record.created.astimezone(UTC).replace(tzinfo=None)
    written = io.BytesIO()
    file.save(written)
    with ZipFile(written) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts |= {name: _NAMES.sub(rb' \1=""', content) for name, content in parts.items() if name.endswith(".xml")}
    parts |= {name: _without_dangling(name, parts) for name in parts if name.endswith(".xml")}
    return _zipped(parts)


def _without_dangling(name: str, parts: dict[str, bytes]) -> bytes:
    """A part, less each element that refers to a relationship which it does not have."""
    if _RELATIONSHIP.encode() not in parts[name]:
        return parts[name]
    path = PurePosixPath(name)
    parser = etree.XMLParser(resolve_entities=False)
    listing = parts.get(str(path.parent / "_rels" / f"{path.name}.rels"), b"<Relationships/>")
    known = {"", *(relationship.get("Id") for relationship in etree.fromstring(listing, parser))}
    root = etree.fromstring(parts[name], parser)
    references: Any = root.xpath("//@r:*", namespaces={"r": _RELATIONSHIP})
    dangling = dict.fromkeys(reference.getparent() for reference in references if reference not in known)
    for element in dangling:
        # An extension may not be empty.
        while etree.QName(element.getparent()).localname in ("ext", "extLst") and len(element.getparent()) == 1:
            element = element.getparent()
        element.getparent().remove(element)
    if dangling:
        return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))
    return parts[name]


def _zipped(parts: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, part in parts.items():
            entry = ZipInfo(name)
            entry.create_system = 0
            archive.writestr(entry, part, ZIP_STORED if name.endswith(".png") else ZIP_DEFLATED)
    return content.getvalue()
