"""Word's own numbering, for lists and for headings."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.parts.numbering import NumberingPart

from reportgen.outputs.office.word.elements import Element, in_list, twips, w
from reportgen.outputs.office.word.styles import Styles
from reportgen.render.blocks.kinds import Heading

_DEPTH = 3
_TENS = ["", "X", "XX", "XXX"]
_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_CHINESE_TENS = "", "十", "二十", "三十"
_NUMERALS: dict[str, Callable[[int], str]] = {
    "decimal": str,
    "decimalZero": "{:02}".format,
    "upperLetter": lambda count: chr(ord("A") + (count - 1) % 26),
    "upperRoman": lambda count: _TENS[count // 10 % 4] + _UNITS[count % 10],
    "chineseCounting": lambda count: _CHINESE_TENS[count // 10 % 4] + " 一二三四五六七八九"[count % 10].strip(),
}
_NUMERALS["chineseCountingThousand"] = _NUMERALS["chineseCounting"]


class Level(NamedTuple):
    numeral: str
    pattern: str
    """Such as "%1.%2"."""
    start: int = 1
    is_legal: bool = False
    """Whether the levels above it are given in digits, whatever their own numerals."""


class Number(NamedTuple):
    """A heading's label as Word shows it, and the list and level that give it."""

    label: str
    key: int
    level: int


def typed_number(heading: Heading) -> str:
    """The number that a heading has on the page, if any."""
    if "number" not in heading.runs[0].roles:
        return ""
    return heading.runs[0].text


class Numbering:
    def __init__(self, file: Any, styles: Styles) -> None:
        part = file.part
        self._styles = styles
        if not any(relationship.reltype == RELATIONSHIP_TYPE.NUMBERING for relationship in part.rels.values()):
            name = PackURI("/word/numbering.xml")
            kind = CONTENT_TYPE.WML_NUMBERING
            part.relate_to(NumberingPart(name, kind, w("numbering"), part.package), RELATIONSHIP_TYPE.NUMBERING)
        self._root = part.numbering_part.element

    def new_list(self, start: int | None, depth: int) -> int:
        """The key of a new list, with bullets where `start` is None."""
        return self._add(
            w(
                "lvl",
                w("start", val=1 if start is None else start),
                w("numFmt", val="bullet" if start is None else "decimal"),
                w("lvlText", val="•–"[level % 2] if start is None else f"%{level + 1}."),
                w("pPr", w("ind", left=twips(16 * (level + 1)), hanging=twips(16))),
                ilvl=level,
            )
            for level in range(depth + 1)
        )

    def of_headings(self, headings: Sequence[Heading], earlier: Sequence[Element]) -> dict[Heading, Number]:
        """The numbers that Word will keep up. `earlier` are a house template's paragraphs before the report.

        There are none unless counting gives every number on the page: those of a law's clauses must never move.
        """
        numbered = [heading for heading in headings if typed_number(heading)]
        chapters = [heading for heading in numbered if typed_number(heading)[0].isdigit()]
        appendices = [heading for heading in numbered if heading not in chapters]
        if not all(2 <= heading.level < 2 + _DEPTH for heading in numbered):
            return {}
        lists = [(some, _levels(first)) for some, first in [(chapters, "decimal"), (appendices, "upperLetter")] if some]
        if any(_labels(levels, _depths(some)) != list(map(typed_number, some)) for some, levels in lists):
            return {}
        numbers: dict[Heading, Number] = {}
        for some, levels in lists:
            depths = _depths(some)
            before = list[int]()
            if some is chapters and (house := self._house_list(max(depths) + 1)):
                key, levels = house
                before = [
                    at for list_key, at in map(self._styles.list_of, earlier) if list_key == key and at < len(levels)
                ]
            else:
                key = self._add_for_headings(levels, may_link=some is chapters)
            labels = _labels(levels, before + depths)[len(before) :]
            numbers |= {
                heading: Number(label, key, heading.level - 2) for heading, label in zip(some, labels, strict=True)
            }
        return numbers

    def _house_list(self, depth: int) -> tuple[int, list[Level]] | None:
        """The list of the template's heading styles, if each of its labels is enough to cite a section by."""
        names = [f"heading {level + 1}" for level in range(depth)]
        key = self._styles.list_of_style(self._styles[names[0]])[0]
        levels = []
        shared = (
            f"w:abstractNum[@w:abstractNumId = ../w:num[@w:numId = {key}][not(w:lvlOverride)]/w:abstractNumId/@w:val]"
        )
        for at, name in enumerate(names):
            numeral, pattern, start = (
                self._root.xpath(f"string({shared}/w:lvl[@w:ilvl = {at}]/w:{part}/@w:val)")
                for part in ("numFmt", "lvlText", "start")
            )
            is_whole = re.findall(r"%(\d)", pattern) == [str(above + 1) for above in range(at + 1)]
            if self._styles.list_of_style(self._styles[name]) != (key, at) or numeral not in _NUMERALS or not is_whole:
                return None
            is_legal = bool(self._root.xpath(f"{shared}/w:lvl[@w:ilvl = {at}]/w:isLgl"))
            levels.append(Level(numeral, pattern, int(start or 0), is_legal))
        return key, levels

    def _add_for_headings(self, levels: list[Level], *, may_link: bool) -> int:
        """Linked to the heading styles, so that a new heading is numbered, unless they are the house's."""
        names = [f"heading {level + 1}" for level in range(len(levels))]
        linked = [self._styles.added(name) if may_link else None for name in names]
        key = self._add(
            w(
                "lvl",
                w("start", val=level.start),
                w("numFmt", val=level.numeral),
                style is not None and w("pStyle", val=style.styleId),
                w("suff", val="space"),
                w("lvlText", val=level.pattern),
                w("pPr", w("ind", left=0, firstLine=0)),
                ilvl=at,
            )
            for at, (level, style) in enumerate(zip(levels, linked, strict=True))
        )
        for at, style in enumerate(linked):
            if style is not None:
                style.pPr._insert_numPr(in_list(key, at))
        return key

    def _add(self, levels: Iterable[Element]) -> int:
        key = 1 + max(map(int, self._root.xpath("w:abstractNum/@w:abstractNumId")), default=0)
        shared = w("abstractNum", w("multiLevelType", val="multilevel"), *levels, abstractNumId=key)
        self._root.insert_element_before(shared, "w:num", "w:numIdMacAtCleanup")
        return int(self._root.add_num(key).numId)


def _levels(first: str) -> list[Level]:
    """Three levels, such as 1, 1.1 and 1.1.1, whose first number is in the numeral `first`."""
    return [Level(first, "%1"), Level("decimal", "%1.%2"), Level("decimal", "%1.%2.%3")]


def _depths(headings: Sequence[Heading]) -> list[int]:
    return [heading.level - 2 for heading in headings]


def _labels(levels: list[Level], depths: list[int]) -> list[str]:
    """What Word shows before each of a list's paragraphs."""
    labels = []
    counts = list[int]()
    for depth in depths:
        if len(counts) > depth:
            counts = [*counts[:depth], counts[depth] + 1]
        else:
            counts += [level.start for level in levels[len(counts) : depth + 1]]
        label = levels[depth].pattern
        for at, count in enumerate(counts):
            numeral = "decimal" if levels[depth].is_legal else levels[at].numeral
            label = label.replace(f"%{at + 1}", _NUMERALS[numeral](count))
        labels.append(label)
    return labels
