"""How tall a Word document's paragraphs and tables are, worked out from its XML and its styles."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from reportgen.outputs.office.word.elements import Element, W
from reportgen.outputs.office.word.styles import PADDING
from reportgen.outputs.office.word.typeface import advance, proportions

_CHINESE = "\u2e80-\uffef"
_UNBROKEN = re.compile(f"[“（《]*(?:[{_CHINESE}]|[^ {_CHINESE}“–-]*[–-]?)[，。、；：？！”）》]* *")
_IS_CHINESE = re.compile(f"[{_CHINESE}]")
_SCRIPT_CHANGE = re.compile(r"(?<=[!-~])[\u4e00-\u9fff]|(?<=[\u4e00-\u9fff])[!-~]")
_CHINESE_LEADING = 1.45
_OFF = "0", "false", "off"
_EXTENT = f"{qn('wp:inline')}/{qn('wp:extent')}"
_NOT_IN_LINE = {W + "pPr", W + "del", W + "sdtPr"}

Format = dict[str, str]
"""Properties by their tag and attribute, such as "spacing after". A switch's value is under "keepNext val"."""


class Slice(NamedTuple):
    """Lines or a row that no page break can part."""

    height: float
    source: Element
    before: float = 0
    after: float = 0
    keep: bool = False
    """With the next."""
    starts_page: bool = False
    head: float = 0
    """The height of the rows that are repeated above it at the top of a page."""


def total(slices: Iterable[Slice]) -> float:
    """Their height one under another. Of two spaces that meet, the larger is left."""
    height = after = 0.0
    for one in slices:
        height, after = height + max(after, one.before) + one.height, one.after
    return height + after


class Heights:
    def __init__(self, file: Any) -> None:
        root = file.styles.element
        self._styles = {one.styleId: one for one in root.style_lst}
        self._usual = root.xpath("string(w:style[@w:type='paragraph'][@w:default='1']/@w:styleId)")
        self._defaults = _format(*root.xpath("w:docDefaults/*/*"))
        themes = (one.target_part.blob for one in file.part.rels.values() if one.reltype == RELATIONSHIP_TYPE.THEME)
        faces = re.findall(r'<a:(m..or)Font>\s*<a:latin typeface="([^"]*)', b"".join(themes).decode(errors="replace"))
        self._theme = dict(faces)
        self._style = cache(self._resolved)

    def _resolved(self, key: str) -> Format:
        style, chain = self._styles.get(key), list[Element]()
        while style is not None and style not in chain:
            chain.insert(0, style)
            style = self._styles.get(style.basedOn_val)
        return self._defaults | _format(*(part for one in chain for part in (one.pPr, one.rPr)))

    def slices(self, elements: Iterable[Element], width: float) -> Iterator[Slice]:
        for element in elements:
            if element.tag == W + "p":
                yield from self._paragraph(element, width)
            elif element.tag == W + "tbl":
                yield from self._table(element, width)
            elif element.tag in (W + "sdt", W + "sdtContent"):
                yield from self.slices(element, width)

    def _paragraph(self, paragraph: Element, width: float) -> Iterator[Slice]:
        own = _format(paragraph.find(W + "pPr"))
        form = self._style(own.get("pStyle val", self._usual)) | own
        indent = points(form.get("ind left")) + points(form.get("ind right"))
        lines, ends_page = self._lines(
            paragraph, form, width - (indent or 16 * ("ind left" not in form and "numPr val" in form))
        )
        for at, side in (0, "top"), (-1, "bottom"):
            lines[at] += float(form.get(f"{side} space", 0)) + float(form.get(f"{side} sz", 0)) / 8
        # A page neither starts nor ends with one line of a paragraph.
        is_whole = len(lines) < 4 or _is_on(form, "keepLines")
        parts = [sum(lines)] if is_whole else [sum(lines[:2]), *lines[2:-2], sum(lines[-2:])]
        before, after = points(form.get("spacing before")), points(form.get("spacing after"))
        for at, height in enumerate(parts):
            is_first, is_last = at == 0, at == len(parts) - 1
            keep, starts_page = is_last and _is_on(form, "keepNext"), is_first and _is_on(form, "pageBreakBefore")
            yield Slice(height, paragraph, before * is_first, after * is_last, keep, starts_page)
        if ends_page:
            yield Slice(0, paragraph, starts_page=True)

    def _lines(self, paragraph: Element, form: Format, width: float) -> tuple[list[float], bool]:
        """The height of each line, and whether there is a page break."""
        font = form.get("rFonts ascii", "")
        wide, leading = proportions(self._theme.get(font[:5], font))
        text, widths, tallest, picture, ends_page = "", list[float](), 0.0, 0.0, False
        for run in (run for child in paragraph if child.tag not in _NOT_IN_LINE for run in _runs(child)):
            own = form | _format(run.find(W + "rPr"))
            size, is_bold = float(own.get("sz val", 20)) / 2, _is_on(own, "b")
            for part in run:
                if part.tag == W + "t" and (letters := part.text):
                    letters = letters.upper() if _is_on(own, "caps") else letters
                    text, is_chinese = text + letters, "rFonts hint" in own
                    widths += [size * _ems(letter, is_bold, wide, is_chinese) for letter in letters]
                    tallest = max(tallest, size * (_CHINESE_LEADING if _IS_CHINESE.search(letters) else leading))
                elif part.tag == W + "br" and part.get(W + "type") == "page":
                    ends_page = True
                elif part.tag == W + "br":
                    text, widths = text + "\n", [*widths, 0]
                elif (extent := part.find(_EXTENT)) is not None:
                    picture = max(picture, int(extent.get("cy")) / 12700)
        size = float(form.get("sz val", 20)) / 2
        for change in _SCRIPT_CHANGE.finditer(text):
            widths[change.start()] += size / 4
        height, rule = tallest or size * leading, form.get("spacing lineRule", "auto")
        asked = points(form.get("spacing line"), 12)
        height = asked if rule == "exact" else max(asked, height) if rule == "atLeast" else height * asked / 12
        return [max(height, picture)] + [height] * (_line_count(text, widths, max(width, 1)) - 1), ends_page

    def _table(self, table: Element, width: float) -> Iterator[Slice]:
        own = _format(table.find(W + "tblPr"))
        sides = points(own.get("left w"), PADDING) + points(own.get("right w"), PADDING)
        rule, head = 0.5 * ("tblStyle val" in own and own.get("insideH val") != "nil"), 0.0
        for row in table.iterchildren(W + "tr"):
            about, cells = _format(row.find(W + "trPr")), list(row.iterchildren(W + "tc"))
            insides = [list(self.slices(_shown(cell), _cell_width(cell, width / len(cells)) - sides)) for cell in cells]
            tallest = max(insides, key=total, default=[])
            if not _is_on(about, "cantSplit") and len(tallest) > 1:
                yield from (one._replace(head=head, starts_page=False) for one in tallest)
                continue
            height = max(total(tallest), points(about.get("trHeight val"))) + rule
            yield Slice(height, row, keep=any(one.keep for inside in insides[:1] for one in inside[:1]), head=head)
            head += height * _is_on(about, "tblHeader")


def _shown(cell: Element) -> list[Element]:
    """A cell's content, without the empty paragraph that must follow a table there."""
    is_hidden = len(cell) > 1 and cell[-2].tag == W + "tbl" and cell[-1].find(W + "r") is None
    return list(cell[:-1] if is_hidden else cell)


def _cell_width(cell: Element, otherwise: float) -> float:
    given = cell.find(f"{W}tcPr/{W}tcW")
    return otherwise if given is None or given.get(W + "type") != "dxa" else points(given.get(W + "w"))


def points(twips: str | None, otherwise: float = 0) -> float:
    return float(twips) / 20 if twips and twips[-1].isdigit() else otherwise


def _runs(element: Element) -> Iterable[Element]:
    """Not those of a text box, which is inside a run."""
    return [element] if element.tag == W + "r" else element.iter(W + "r")


def _format(*properties: Element) -> Format:
    form = {}
    for one in (one for some in properties if some is not None for one in some.iterdescendants(W + "*")):
        tag = one.tag[len(W) :]
        form[f"{tag} val"] = "1"
        for name, value in one.items():
            # A theme's font takes the place of a named one.
            form[f"{tag} {name[len(W) :].removesuffix('Theme')}"] = value
    return form


def _is_on(form: Format, switch: str) -> bool:
    return form.get(f"{switch} val", "0") not in _OFF


@cache
def _ems(letter: str, is_bold: bool, wide: float, is_chinese: bool) -> float:
    is_square = _IS_CHINESE.match(letter) or (is_chinese and letter in "“”")
    return 1 if is_square else wide * advance(letter, is_bold)


def _line_count(text: str, widths: list[float], room: float) -> int:
    count = start = 0
    for line in text.split("\n"):
        count, used, end = count + 1, 0.0, start + len(line)
        for word in _UNBROKEN.finditer(text, start, end) if sum(widths[start:end]) > room else ():
            # Spaces hang in the margin.
            inked = sum(widths[word.start() : word.start() + len(word[0].rstrip(" "))])
            if used and inked and used + inked > room:
                count, used = count + 1, 0
            count += int(inked // room)
            used += sum(widths[word.start() : word.end()]) - inked // room * room
        start = end + 1
    return count
