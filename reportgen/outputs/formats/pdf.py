"""A page as a tagged PDF/A-3 file, through WeasyPrint."""

import io
import logging
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from datetime import datetime
from typing import Any

from reportgen.errors import OutputError
from reportgen.outputs.attachment import attachment
from reportgen.render import fonts
from reportgen.render.document import Document
from reportgen.render.page import MEDIA_TYPES, Page
from reportgen.results.storage import ATTACHMENT

log = logging.getLogger(__name__)

FILES = ["report.pdf"]
_BASE = "report://page/"
_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2)",
}.get(
    sys.platform, "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or: sudo dnf install pango)"
)
MOST_STRAY_LETTERS = 3


def write(document: Document) -> dict[str, bytes]:
    return {"report.pdf": to_pdf(document.page, (attachment(document), document.record.created))}


def to_pdf(page: Page, attached: tuple[str, datetime] | None = None) -> bytes:
    """`attached` is the text of report.json and its date.

    No box is ever printed. Symbols and a few stray letters that no font has are written as their
    code points, with a warning; whole words in a script that no font has are an OutputError.
    """
    content, missing = _typeset(page, attached)
    if not missing:
        return content
    problem = f"no installed font has {fonts.named(missing)}"
    if sum(unicodedata.category(letter).startswith("L") for letter in missing) <= MOST_STRAY_LETTERS:
        content, still_missing = _typeset(_without(page, missing), attached)
        if not still_missing:
            log.warning("warning: %s, so the PDF gives code points in their place. %s", problem, fonts.remedy(missing))
            return content
    raise OutputError(f"{problem}. {fonts.remedy(missing)}")


def _without(page: Page, letters: set[str]) -> Page:
    """A chart's labels have no room to grow."""
    in_text = {ord(letter): f"[U+{ord(letter):04X}]" for letter in letters}
    charts = {name: svg.translate(dict.fromkeys(in_text, "?")) for name, svg in page.charts.items()}
    return replace(page, html=page.html.translate(in_text), charts=charts)


def _typeset(page: Page, attached: tuple[str, datetime] | None) -> tuple[bytes, set[str]]:
    """The file, and the characters that no font had."""
    weasyprint = _weasyprint()
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher, URLFetcherResponse

    assets = page.assets | page.own_font(renumber=False)

    class AssetsOnly(URLFetcher):
        def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
            name = url.removeprefix(f"{_BASE}assets/")
            if name not in assets:
                return super().fetch(url, headers)
            # PDF/A forbids smoothing a picture, which only this value turns off inside an SVG.
            content = assets[name]
            if name in page.charts:
                content = content.replace(b"<image ", b'<image image-rendering="optimizeQuality" ')
            return URLFetcherResponse(url, content, {"Content-Type": MEDIA_TYPES[name.rpartition(".")[2]]})

    attachments = []
    if attached:
        text, date = attached
        about = {"name": ATTACHMENT, "relationship": "Data", "created": date, "modified": date}
        attachments.append(weasyprint.Attachment(file_obj=io.BytesIO(text.encode()), **about))
    html = page.html.replace('"assets/', f'"{_BASE}assets/')
    typefaces = FontConfiguration()
    with _collecting_log() as records, ExitStack() as after:
        # It removes its temporary folder only when collected, and the command exits without collecting.
        after.callback(typefaces.__del__)
        source = weasyprint.HTML(string=html, url_fetcher=AssetsOnly(allowed_protocols={"data"}))
        content = source.write_pdf(font_config=typefaces, pdf_variant="pdf/a-3a", attachments=attachments)
    if errors := [record.getMessage()[:200] for record in records if record.levelno >= logging.ERROR]:
        raise OutputError(f"part of the page could not be laid out: {errors[0]}")
    messages = (record.getMessage() for record in records)
    return content, {
        chr(int(text.rpartition("U+")[2].rstrip(")"), 16)) for text in messages if text.startswith(".notdef")
    }


def _weasyprint() -> Any:
    try:
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        raise OutputError(f"a PDF needs the Pango library. Install it with: {_INSTALL_PANGO}") from None
    return weasyprint


@contextmanager
def _collecting_log() -> Iterator[list[logging.LogRecord]]:
    """WeasyPrint only logs a chart that it had to leave out, or a letter that it drew as a box."""
    records: list[logging.LogRecord] = []

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger = logging.getLogger("weasyprint")
    level = logger.level
    logger.setLevel(logging.WARNING)
    logger.addFilter(keep)
    try:
        yield records
    finally:
        logger.removeFilter(keep)
        logger.setLevel(level)
