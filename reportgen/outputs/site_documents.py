"""The documents in a site: what each is called, and the copy of its page that links back to the site."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from reportgen.render.templating.text import plain_text
from reportgen.render.views.history import Filed

LINKED_PAGE = "in-site.html"
"""A copy, since the report's own files must stay as they were written to be verified. A small page that framed the
report would break links to its sections and slides, and Jenkins forbids frames."""

_OTHER_FORMATS = {"PDF": "report.pdf", "Word": "report.docx", "PowerPoint": "report.pptx"}
_KIND = re.compile(r'<p class="eyebrow">(.*?)</p>', re.DOTALL)
_STYLE = (
    "<style>.way-back{padding:.3em 1em;font-size:14px;text-align:right}"
    "body:has(.slide) .way-back{position:fixed;top:0;right:0;z-index:3;background:Canvas}"
    "@media print{.way-back{display:none}}</style>"
)


def page_in(files: Mapping[str, bytes], home: str) -> str:
    """The HTML of the document whose files' names start with `home`; empty if it has none."""
    return (files.get(home + "report.html") or files.get(home + "index.html", b"")).decode(errors="replace")


def with_way_back(page: str, links: str) -> bytes:
    # A page with no style sheet of its own is for a server that forbids one.
    if "<style>" in page:
        page = page.replace("</head>", _STYLE + "</head>", 1)
    return re.sub("<body[^>]*>", lambda tag: tag[0] + links, page, count=1).encode()


def documents(files: Mapping[str, bytes], homes: list[str], folder: str, title: str | None) -> Iterator[Filed]:
    """Each is named by its kind, and by its folder too where that does not tell it from an earlier one."""
    seen = set()
    for home in homes:
        page = page_in(files, home)
        others = [(name, f"{folder}/{home}{file}") for name, file in _OTHER_FORMATS.items() if home + file in files]
        if found := _KIND.search(page):
            kind = plain_text(found[1])
        else:
            kind = _pdf_kind(files.get(home + "report.pdf"), title)
        name = kind
        if kind in seen or not kind:
            name = " · ".join(filter(None, [kind, home.removesuffix("/")]))
        seen.add(kind)
        if page or others:
            yield Filed(name, page and f"{folder}/{home}{LINKED_PAGE}", others, set(re.findall(r' id="([^"]+)"', page)))


def _pdf_kind(pdf: bytes | None, title: str | None) -> str:
    """What stands before the report's title in the PDF's."""
    from pypdf import PdfReader

    with suppress(Exception):
        whole = pdf and PdfReader(io.BytesIO(pdf)).metadata.title  # type: ignore[union-attr]
        if whole and whole != title and (found := re.match("(.*?)[:：]", str(whole))):
            return found[1]
    return ""
