"""Laying out a page with WeasyPrint. A second process does it, so nothing else heavy is imported here."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import datetime
from typing import Any, NamedTuple

from reportgen.errors import OutputError
from reportgen.render.page import MEDIA_TYPES, Page

_BASE = "report://page/"
_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2)",
}.get(
    sys.platform, "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or: sudo dnf install pango)"
)


class Attachment(NamedTuple):
    name: str
    text: str
    date: datetime


def typeset(page: Page, attached: Attachment | None) -> tuple[bytes, set[str]]:
    """A tagged PDF/A-3 file, and the characters that no font had."""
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
        name, text, date = attached
        about = {"name": name, "relationship": "Data", "created": date, "modified": date}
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


def load_weasyprint() -> None:
    """Lay out a small page, for the fonts, tables and modules that WeasyPrint loads on first use."""
    typeset(Page('<html lang="en"><title>a</title><h1>a</h1><table><tr><td>a', {}), None)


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
