"""A page as PDF, through WeasyPrint."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from reportgen.errors import OutputError
from reportgen.render.page import MEDIA_TYPES, Page

_BASE = "report://page/"
_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2)",
}.get(
    sys.platform, "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or: sudo dnf install pango)"
)


def to_pdf(page: Page) -> bytes:
    weasyprint = _weasyprint()
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher, URLFetcherResponse

    class AssetsOnly(URLFetcher):
        def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
            name = url.removeprefix(f"{_BASE}assets/")
            if name not in page.assets:
                return super().fetch(url, headers)
            return URLFetcherResponse(url, page.assets[name], {"Content-Type": MEDIA_TYPES[name.rpartition(".")[2]]})

    html = page.html.replace('"assets/', f'"{_BASE}assets/')
    with _failing_on_errors():
        source = weasyprint.HTML(string=html, url_fetcher=AssetsOnly(allowed_protocols={"data"}))
        return source.write_pdf(font_config=FontConfiguration())


def _weasyprint() -> Any:
    try:
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        raise OutputError(f"a PDF needs the Pango library. Install it with: {_INSTALL_PANGO}") from None
    return weasyprint


@contextmanager
def _failing_on_errors() -> Iterator[None]:
    """WeasyPrint only logs a chart that it had to leave out."""
    records: list[logging.LogRecord] = []

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger = logging.getLogger("weasyprint")
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
    if errors := [record.getMessage()[:200] for record in records if record.levelno >= logging.ERROR]:
        raise OutputError(f"part of the page could not be laid out: {errors[0]}")
