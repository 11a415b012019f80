"""A rendered document and the files that it refers to as assets/NAME."""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from urllib.parse import quote

from reportgen.render import fonts

MEDIA_TYPES = {"svg": "image/svg+xml", "ttf": "font/ttf"}

# Quotation marks in users' text are always escaped, so only templates can write these.
_REFERENCE = re.compile(r'(?:(?<=src=")|(?<=url\("))assets/([\w.-]+)(?=")')


@dataclass(frozen=True)
class Page:
    html: str
    charts: dict[str, str]
    """SVG, by file name."""

    @cached_property
    def assets(self) -> dict[str, bytes]:
        letters = "".join(set(unescape(self.html + "".join(self.charts.values()))))
        letters += letters.upper() + fonts.ALWAYS
        faces = {f"{style}.ttf": fonts.subset(style, letters) for style in fonts.FILES}
        return faces | {name: svg.encode() for name, svg in self.charts.items()}

    def single_file(self) -> str:
        """HTML that needs nothing beside it."""

        def embedded(reference: re.Match[str]) -> str:
            name = reference[1]
            if name in self.charts:
                return "data:image/svg+xml," + quote(with_font(self.charts[name]), safe=" /:=;,()'+*{}-")
            return _data_uri(name, self.assets[name])

        return _REFERENCE.sub(embedded, self.html)


def with_font(svg: str) -> str:
    """A browser gives an SVG image none of the page's fonts, so each carries the letters that it uses."""
    letters = unescape("".join(re.findall(r"<text[^>]*>([^<]*)", svg)))
    source = _data_uri("regular.ttf", fonts.subset("regular", letters))
    return svg.replace("</style>", f"@font-face{{font-family:'{fonts.FAMILY}';src:url({source})}}</style>", 1)


def _data_uri(name: str, content: bytes) -> str:
    return f"data:{MEDIA_TYPES[name.rpartition('.')[2]]};base64,{b64encode(content).decode()}"
