"""How tall parts of a page will print, and what page one has room for.

Documents are rendered once for every format, and laying one out takes seconds, so heights are estimated from the
markup. They are in points, and the sizes here are those of the built-in style sheets.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from lxml import etree, html
from lxml.html import HtmlElement

from reportgen.render.templating.fitting import in_parts, length
from reportgen.render.templating.text import printable

_AREAS = {"a4": (493, 740), "letter": (510, 690)}
"""The width and height within the margins."""
_SPARE = 18
"""What page one keeps free, for the error of the estimate."""
_MOST_KEPT = 0.34
"""The share of a page that may move to the next one for the sake of keeping an answer with its figure."""
_TALLEST = 0.38
"""The share of a page that a figure may take, and so the most that it can leave empty on the page before."""
_BARS = range(10, 2, -1)
_ENOUGH_BARS, _ENOUGH_LINES = 5, 4


class _Type(NamedTuple):
    size: float | None
    """None for that of the text around it."""
    leading: float
    space: float
    """Margins and padding above and below."""


_TYPES = {
    "p": _Type(None, 1.38, 5),
    "li": _Type(None, 1.38, 2),
    "h1": _Type(25, 1.1, 7),
    "long": _Type(19, 1.15, 7),
    "h2": _Type(13, 1.2, 12),
    "strip": _Type(8, 1.38, 15),
    "eyebrow": _Type(9, 1.38, 0),
    "subtitle": _Type(None, 1.38, 10),
    "verdict": _Type(10.5, 1.38, 24),
    "note": _Type(8.7, 1.38, 5),
    "figcaption": _Type(8.7, 1.38, 12),
    "scope": _Type(8.7, 1.38, 12),
    "key-value": _Type(21, 1.15, 5),
    "panel-title": _Type(9.5, 1.25, 0),
}
"""By tag or by class."""
_CROWDED = _TYPES | {
    "h2": _Type(11.5, 1.2, 7),
    "key-value": _Type(17, 1.15, 5),
    "h1": _Type(19, 1.1, 7),
    "long": _Type(15, 1.15, 7),
    "verdict": _Type(9.2, 1.38, 18),
}
_ACROSS = {"of-2": 2, "of-3": 3, "component": 3, "key-number": 4}
_PADDING = {"masthead": 14.5, "components": 14, "key-numbers": 4}
_TABLE_SIZES = {"bars": 9.5, "metrics": 8, "small": 8.7, "long-names": 8.7}
_TEXT_AND_BREAKS = etree.XPath(".//text()|.//br|.//small", smart_strings=False)
_CHINESE = re.compile(r"[\u2e80-\uffff]")
_WORD = re.compile(r"[^\s\u2e80-\uffff]+|\S")
"""A line can end after any Chinese character."""


class PageOne(NamedTuple):
    lines: int
    """Of unmet gates and findings."""
    bars: int
    is_crowded: bool
    """Whether it takes smaller type."""
    runs_on: bool
    """Whether to end it without a page break, which would leave half of this page or the next empty."""


class Paper:
    """The `paper` object of templates."""

    def __init__(self, name: str) -> None:
        self._width, self._height = _AREAS[name]

    def share(self, markup: str, *, crowded: bool = False) -> float:
        """The share of a page's height that some HTML takes."""
        return _estimate(str(markup), self._width, crowded) / (self._height - _SPARE)

    def can_lead(self, answer: str, figures: str) -> bool:
        """Whether a heading and its answer may be kept on one page with the first of some figures."""
        return self.share(f"<h2>.</h2><p>{answer}</p>{str(figures).partition('</figure>')[0]}") <= _MOST_KEPT

    def parts(self, items: Sequence[Any], draw: Callable[[list[Any]], str], caption: str, across: int) -> list[str]:
        """What `draw` gives for the fewest runs of items that each make a short figure, `across` to a row."""
        rows = [list(items[at : at + across]) for at in range(0, len(items), across)]
        room = max(_TALLEST - self.share(f"<figcaption>{caption}</figcaption>"), _TALLEST / 2)
        count = min(1, len(rows))
        while True:
            drawn = [draw([item for row in some for item in row]) for some in in_parts(rows, count)]
            tallest = max(map(self.share, drawn), default=0)
            if tallest <= room or count == len(rows):
                return drawn
            count = min(max(count + 1, int(count * tallest / room)), len(rows))

    def bars_below(self, rest: str, drivers: Callable[[int], str]) -> int:
        """The most bars that fit on a page beside the `rest`, and never fewer than three."""
        room = 1 - self.share(rest)
        return next((bars for bars in _BARS if self.share(drivers(bars)) <= room), _BARS[-1])

    def page_one(self, rest: str, findings: Callable[[int], str], drivers: Callable[[int], str], most: int) -> PageOne:
        """The fullest page that fits. The findings give way to the chart, and the type shrinks before they get few."""
        findings, drivers = cache(findings), cache(drivers)

        def filled(lines: int, bars: int, crowded: bool) -> float:
            return sum(self.share(part, crowded=crowded) for part in (rest, findings(lines), drivers(bars)))

        choices = [
            *((lines, _ENOUGH_BARS, False) for lines in range(most, _ENOUGH_LINES - 1, -1)),
            *((lines, _ENOUGH_BARS, True) for lines in range(most, 1, -1)),
            *((lines, _BARS[-1], True) for lines in (2, 1)),
        ]
        lines, least, crowded = next((choice for choice in choices if filled(*choice) <= 1), choices[-1])
        bars = next((bars for bars in _BARS if filled(lines, bars, crowded) <= 1), least)
        return PageOne(lines, bars, crowded, not 0.63 < filled(lines, bars, crowded) <= 1)


@lru_cache(maxsize=64)
def _estimate(markup: str, width: float, is_crowded: bool) -> float:
    body = html.document_fromstring(f"<body>{printable(markup)}</body>").body
    return _height(body, width, 8.8, _CROWDED) if is_crowded else _height(body, width, 10, _TYPES)


def _names(element: HtmlElement) -> list[str]:
    return [element.tag, *element.get("class", "").split()]


def _height(element: HtmlElement, width: float, size: float, types: dict[str, _Type]) -> float:
    names = _names(element)
    if element.tag == "img":
        return 0.75 * int(pixels) if (pixels := element.get("height", "")).isdecimal() else 0
    if style := next((types[name] for name in reversed(names) if name in types), None):
        size, inner = style.size or size, width - 23 * ("verdict" in names)
        return _lines(element, inner / size, "h1" in names) * size * style.leading + style.space
    blocks = element.findall("*")
    if "key-number" in names:
        return sum(_height(line, width - 12, 9.2, types) - 5.5 for line in blocks)
    total = sum(_PADDING.get(name, 0) for name in names)
    if element.tag == "table":
        return _table_height(element, width, min([size, *(_TABLE_SIZES.get(name, size) for name in names)]))
    for across, some in groupby(blocks, lambda child: max(_ACROSS.get(name, 1) for name in _names(child))):
        heights = [_height(child, width / across, size, types) for child in some]
        total += sum(max(heights[at : at + across]) for at in range(0, len(heights), across))
    return total


def _table_height(table: HtmlElement, width: float, size: float) -> float:
    names, rows = _names(table), [row.findall("*") for row in table.iter("tr")]
    if "findings" in names:
        widths, leading, space = [width, width - (127 if "gated" in names else 106)], 1.38, 7.8
    elif "bars" in names:
        is_wide = "long-names" in names
        share = (0.38 if is_wide else 0.29) if any(row[3:] for row in rows) else 0.56 if is_wide else 0.31
        widths, leading, space = [width * share - 6 - 3.2 * size * bool(table.find_class("rank"))], 1.25, 2.2
    else:
        widths, leading, space = (
            _column_widths(rows, width, size),
            1.38,
            3 if "tight" in names else 4.8,
        )
    lines = (max([1, *(_lines(cell, room / size) for cell, room in zip(row, widths, strict=False))]) for row in rows)
    in_small_type = len(table.xpath(".//tr[.//small]"))
    return 6 + 4 * ("bars" in names) + sum(count * size * leading + space for count in lines) - 4 * in_small_type


def _column_widths(rows: list[list[HtmlElement]], width: float, size: float) -> list[float]:
    """Narrow columns get what their text needs, and the others share the rest."""
    columns = zip_longest(*([max(map(_width, _texts(cell))) for cell in row] for row in rows[-20:]), fillvalue=0)
    # A head wraps to suit its column.
    needs = [size * max([*column[1:], 4]) * 1.05 + 6 for column in columns]
    wide = [need for need in needs if need > width / len(needs)]
    scale = (width - sum(needs) + sum(wide)) / (sum(wide) or 1)
    return [(need * scale if need in wide else need) - 6 for need in needs]


def _texts(element: HtmlElement) -> list[str]:
    """An element's text, cut where the markup starts a new line."""
    return "".join(node if isinstance(node, str) else "\0" for node in _TEXT_AND_BREAKS(element)).split("\0")


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    return sum(map(_letter_width, " ".join(text.split())))


def _lines(element: HtmlElement, room: float, is_bold: bool = False) -> float:
    """How many lines an element's text takes, where a line is `room` ems wide. A Chinese line counts for more."""
    room = max(room, 1) / (1.04 if is_bold or element.find(".//strong") is not None else 1.01)
    lines, texts = 0, _texts(element)
    for text in texts:
        used = room
        for word in _WORD.findall(text):
            width = _width(word)
            if used + width > room:
                lines, used = lines + math.ceil(width / room), width % room
            else:
                used += width
            used += 0.2 * (_letter_width(word[-1]) < 1)
    return lines * (1.06 if _CHINESE.search("".join(texts)) else 1)


@cache
def _letter_width(letter: str) -> float:
    """In ems, roughly as in the built-in typeface."""
    if length(letter) == 2:
        return 1
    if letter in " ijlI.,:;'!|·":
        return 0.25
    if letter in "frt()-/":
        return 0.33
    return 0.8 if letter in "mwMW%…" else 0.6 if letter.isupper() or not letter.isascii() else 0.51
