"""A page with its styles and pictures in files beside it, for servers that forbid inline ones, as Jenkins does."""

import re
from base64 import b64decode
from html import unescape

from reportgen.render import fonts
from reportgen.render.document import Document

FILES = ["index.html", "assets/style.css", "assets/logo.svg", "assets/logo.png", "assets/dots-*.png"]
FILES += ["assets/script-*.js", "assets/chart-*.svg"]  # Earlier versions wrote charts, which are cleared away.
FILES += [f"assets/{style}.ttf" for style in (*fonts.FILES, "own")]

# Users' text holds no bare angle bracket or quotation mark, so only templates can write these.
_SHEET = re.compile(r"<style>(.*?)</style>", re.DOTALL)
_INLINE = re.compile(r'(<[a-z][^<>]*?\s)style="([^"]*)"')
_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
_DOTS = re.compile(r'(?<=<image href=")data:image/png;base64,([^"]*)')
_OWN_FILES = "default-src 'none'; img-src 'self' data:; font-src 'self' data:; style-src 'self'; script-src 'self'"
_POLICY = re.compile(r'(?<=http-equiv="Content-Security-Policy" content=")[^"]*')


def write(document: Document) -> dict[str, bytes]:
    """index.html and the assets folder."""
    page = document.screen
    styles: dict[str, int] = {}
    assets = dict(page.assets)

    def beside(name: str, content: bytes) -> str:
        name = name.format(len(assets))
        assets[name] = content
        return f"assets/{name}"

    def script(tag: re.Match[str]) -> str:
        return f'<script src="{beside("script-{}.js", tag[1].encode())}"></script>'

    def numbered(tag: re.Match[str]) -> str:
        return f'{tag[1]}data-style="{styles.setdefault(unescape(tag[2]), len(styles))}"'

    css = "\n".join(_SHEET.findall(page.html)).replace('url("assets/', 'url("')
    # Jenkins blocks web fonts, and the next in line is a Chinese one, with wide quotation marks.
    css = css.replace(f"'{fonts.FAMILY}',", f"'{fonts.FAMILY}',Arial,")
    # Arial is wider than the typeface that a chart's margins were measured for.
    css += "\nsvg.chart { font-size-adjust: .486; }"
    html = _DOTS.sub(lambda dots: beside("dots-{}.png", b64decode(dots[1])), _SCRIPT.sub(script, page.html))
    html = _SHEET.sub("", _SHEET.sub('<link rel="stylesheet" href="assets/style.css">', html, 1))
    html = _INLINE.sub(numbered, html).replace('<link rel="icon" href="data:,">', "")
    html = _POLICY.sub(_OWN_FILES, html)
    for style, place in styles.items():
        # As an attribute, it outranked every rule.
        declarations = "".join(f"{part} !important;" for part in style.split(";") if part.strip())
        css += f'\n[data-style="{place}"] {{ {declarations} }}'
    assets["style.css"] = css.encode()
    return {"index.html": html.encode()} | {f"assets/{name}": content for name, content in assets.items()}
