"""A rendered document and the files that it refers to as assets/NAME."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from pathlib import Path

from reportgen.render import fonts
from reportgen.render.charts.specs import Chart

MEDIA_TYPES = {"svg": "image/svg+xml", "ttf": "font/ttf", "png": "image/png"}

# Quotation marks in users' text are always escaped, so only templates can write these.
_REFERENCE = re.compile(r'(?:(?<=src=")|(?<=url\("))assets/([\w.-]+)(?=")')


@dataclass(frozen=True)
class Page:
    html: str
    charts: dict[str, str]
    """SVG, by file name."""
    pictures: dict[str, bytes] = field(default_factory=dict)
    font: Path | None = None
    """The user's own."""
    specs: dict[str, Chart] = field(default_factory=dict)
    """What each chart shows, by its file's name or, for bars, by its table's `data-chart`."""

    @cached_property
    def _letters(self) -> str:
        letters = "".join(set(unescape(self.html + "".join(self.charts.values()))))
        return letters + letters.upper() + fonts.ALWAYS

    def own_font(self, *, renumber: bool = True) -> dict[str, bytes]:
        if not self.font:
            return {}
        return {"own.ttf": fonts.subset(self.font, " " + fonts.lacking("regular", self._letters), renumber=renumber)}

    @cached_property
    def assets(self) -> dict[str, bytes]:
        faces = {f"{style}.ttf": fonts.subset(style, self._letters) for style in fonts.FILES} | self.own_font()
        return faces | self.pictures | {name: svg.encode() for name, svg in self.charts.items()}

    def single_file(self) -> str:
        """HTML that needs nothing beside it."""
        return _REFERENCE.sub(lambda name: _data_uri(name[1], self.assets[name[1]]), self.html)


def _data_uri(name: str, content: bytes) -> str:
    return f"data:{MEDIA_TYPES[name.rpartition('.')[2]]};base64,{b64encode(content).decode()}"
