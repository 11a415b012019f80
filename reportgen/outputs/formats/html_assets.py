"""A page with its styles and pictures in files beside it, for servers that forbid inline ones, as Jenkins does."""

import re
from html import unescape

from reportgen.render import fonts
from reportgen.render.document import Document
from reportgen.render.page import with_font

FILES = ["index.html", "assets/style.css", "assets/chart-*.svg", "assets/logo.svg", "assets/logo.png"]
FILES += [f"assets/{style}.ttf" for style in (*fonts.FILES, "own")]

# Users' text holds no bare angle bracket or quotation mark, so only templates can write these.
_SHEET = re.compile(r"<style>(.*?)</style>", re.DOTALL)
_INLINE = re.compile(r'(<[a-z][^<>]*?\s)style="([^"]*)"')
_POLICY = re.compile(r'(?<=http-equiv="Content-Security-Policy" content=")[^"]*')


def write(document: Document) -> dict[str, bytes]:
    """index.html and the assets folder."""
    page = document.page
    styles: dict[str, int] = {}

    def numbered(tag: re.Match[str]) -> str:
        return f'{tag[1]}data-style="{styles.setdefault(unescape(tag[2]), len(styles))}"'

    css = "\n".join(_SHEET.findall(page.html)).replace('url("assets/', 'url("')
    # Jenkins blocks web fonts, and the next in line is a Chinese one, with wide quotation marks.
    css = css.replace(f"'{fonts.FAMILY}',", f"'{fonts.FAMILY}',Arial,")
    html = _SHEET.sub("", _SHEET.sub('<link rel="stylesheet" href="assets/style.css">', page.html, 1))
    html = _INLINE.sub(numbered, html).replace('<link rel="icon" href="data:,">', "")
    html = _POLICY.sub("default-src 'none'; img-src 'self' data:; font-src 'self' data:; style-src 'self'", html)
    for style, place in styles.items():
        # As an attribute, it outranked every rule.
        declarations = "".join(f"{part} !important;" for part in style.split(";") if part.strip())
        css += f'\n[data-style="{place}"] {{ {declarations} }}'
    charts = {name: with_font(svg, page.font).encode() for name, svg in page.charts.items()}
    assets = page.assets | charts | {"style.css": css.encode()}
    return {"index.html": html.encode()} | {f"assets/{name}": content for name, content in assets.items()}
