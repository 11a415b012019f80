"""Charts, logos and bars as PNG, the one kind of picture that every Office program draws alike."""

import io
import logging
import re
from base64 import b64decode
from functools import cache, cached_property
from html import unescape
from pathlib import Path
from typing import Any, NamedTuple

import resvg_py
from PIL import Image, ImageDraw

from reportgen.errors import OutputError
from reportgen.outputs.formats.pdf import MOST_STRAY_LETTERS
from reportgen.outputs.office.look import mark_box
from reportgen.render import fonts
from reportgen.render.blocks.kinds import Picture, Track
from reportgen.render.page import Page
from reportgen.render.palette import WHITE

log = logging.getLogger(__name__)

_LOGO_BOX = 110, 34
_LOGO_PIXELS = 800
_SAME_CLIP = re.compile(r'<path [^>]*?( clip-path="[^"]*")[^>]*/>(?:<path [^>]*?\1[^>]*/>)+')
_OUTSIDE = re.compile(r"""href=(["'])(?!#|data:image/(?:png|jpeg)).*?\1""", re.DOTALL)
"""resvg would read the file that such a reference names."""


class Raster(NamedTuple):
    png: bytes
    width: float
    height: float


class Pictures:
    def __init__(self, page: Page, dpi: int) -> None:
        self._page = page
        self._dpi = dpi
        self.raster = cache(self._raster)

    def _raster(self, picture: Picture) -> Raster | None:
        """None for a picture that the page does not hold: nothing is fetched."""
        if svg := self._page.charts.get(picture.name):
            return self._chart(svg)
        content = self._page.pictures.get(picture.name)
        kind, _, data = picture.name.partition(";base64,")
        if not content and not (kind.startswith("data:image/") and data):
            return None
        content = content or b64decode(data)
        if "svg" in kind:
            content = resvg_py.svg_to_bytes(_OUTSIDE.sub('href=""', content.decode()), width=_LOGO_PIXELS, dpi=96)
        image = Image.open(io.BytesIO(content)).convert("RGBA")
        if "logo" in picture.roles:
            scale = min(_LOGO_BOX[0] / image.width, _LOGO_BOX[1] / image.height)
        else:
            scale = 0.75
        return Raster(_png(image), scale * image.width, scale * image.height)

    def _chart(self, svg: str) -> Raster:
        files, missing = self._fonts
        families = ",".join(f"'{fonts.face(path).get_name(1)}'" for path in files)
        svg = svg.replace(fonts.STACK, families).translate(dict.fromkeys(map(ord, missing), "?"))
        png = resvg_py.svg_to_bytes(
            _clipped_together(svg),
            background=WHITE,
            dpi=self._dpi,
            skip_system_fonts=True,
            font_files=list(map(str, files)),
        )
        width, height = Image.open(io.BytesIO(png)).size
        return Raster(png, 72 * width / self._dpi, 72 * height / self._dpi)

    @cached_property
    def _fonts(self) -> tuple[list[Path], set[str]]:
        """The font files that the charts' labels need, and the stray letters that no font has."""
        labels = re.findall(r"<text[^>]*>([^<]*)", "".join(self._page.charts.values()))
        files = [fonts.FILES["regular"]]
        missing = set(fonts.lacking("regular", unescape("".join(labels))))
        missing = set(filter(str.isprintable, missing))
        if not missing:
            return files, missing
        own = [self._page.font] if self._page.font else []
        for path in own + _installed():
            if found := {letter for letter in missing if ord(letter) in fonts.face(path).unicodes}:
                files.append(path)
                missing -= found
        if missing:
            problem = f"no installed font has {fonts.named(missing)}"
            if sum(map(str.isalpha, missing)) > MOST_STRAY_LETTERS:
                raise OutputError(f"{problem}. {fonts.remedy(missing)}")
            log.warning("warning: %s, so charts show ? in their place. %s", problem, fonts.remedy(missing))
        return files, missing


def _clipped_together(svg: str) -> str:
    """With one clip for each series of shapes that share it, since resvg makes a new layer for every clip."""

    def group(series: re.Match[str]) -> str:
        return f"<g{series[1]}>{series[0].replace(series[1], '')}</g>"

    return _SAME_CLIP.sub(group, svg)


def track_raster(track: Track, width: float, height: float) -> Raster:
    across = round(4 * width)
    down = round(4 * height)
    image = Image.new("P", (across, down), WHITE)
    pen = ImageDraw.Draw(image)
    for mark in track.marks:
        left, top, wide, high, colour = mark_box(mark, width, height)
        box = [round(4 * edge) for edge in (left, top, left + wide, top + high)]
        pen.rectangle((box[0], box[1], box[2] - 1, box[3] - 1), f"#{colour}")
    return Raster(_png(image, transparency=0), width, height)


def _png(image: Image.Image, **options: Any) -> bytes:
    image.info.clear()
    content = io.BytesIO()
    image.save(content, "PNG", **options)
    return content.getvalue()


def _installed() -> list[Path]:
    """The system's fonts: first the upright ones of the families that a page asks for."""
    from matplotlib.font_manager import findSystemFonts

    def rank(path: Path) -> tuple[bool, bool, Path]:
        face = fonts.face(path)
        is_asked_for = f"'{face.get_name(1)}'" in fonts.STACK
        is_upright = face.get_name(2) in ("Regular", "Book")
        return not is_asked_for, not is_upright, path

    return sorted(map(Path, findSystemFonts()), key=rank)
