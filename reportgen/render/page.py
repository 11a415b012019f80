"""A rendered document and the files that it refers to as assets/NAME."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from pathlib import Path
from urllib.parse import quote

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

        def embedded(reference: re.Match[str]) -> str:
            name = reference[1]
            if name in self.charts:
                return "data:image/svg+xml," + quote(with_font(self.charts[name], self.font), safe=" /:=;,()'+*{}-")
            return _data_uri(name, self.assets[name])

        return _REFERENCE.sub(embedded, self.html)


def with_font(svg: str, own: Path | None = None) -> str:
    """A browser gives an SVG image none of the page's fonts, so each carries the letters that it uses."""
    letters = unescape("".join(re.findall(r"<text[^>]*>([^<]*)", svg)))
    faces = {fonts.FAMILY: fonts.subset("regular", letters)}
    if own and (others := fonts.lacking("regular", letters)):
        faces[fonts.OWN_FAMILY] = fonts.subset(own, others)
    rules = (f"@font-face{{font-family:'{name}';src:url({_data_uri('.ttf', face)})}}" for name, face in faces.items())
    return svg.replace("</style>", "".join(rules) + "</style>", 1)


def _data_uri(name: str, content: bytes) -> str:
    return f"data:{MEDIA_TYPES[name.rpartition('.')[2]]};base64,{b64encode(content).decode()}"
