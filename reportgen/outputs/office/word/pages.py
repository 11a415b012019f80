"""The pages on which Word is expected to put a document's paragraphs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from docx.section import Section

from reportgen.outputs.office.word.elements import Element, W
from reportgen.outputs.office.word.heights import Heights, Slice, points, total


class Room(NamedTuple):
    """For the text of a section's page, in points."""

    width: float
    height: float
    columns: int
    whole_width: float
    """Of all the columns."""


def room_of(section: Section, heights: Heights) -> Room:
    def size(tag: str, name: str, otherwise: float = 0) -> float:
        return abs(points(section._sectPr.xpath(f"string(w:{tag}/@w:{name})"), otherwise))

    width = size("pgSz", "w", 595.3) - size("pgMar", "left", 72) - size("pgMar", "right", 72) - size("pgMar", "gutter")
    height = size("pgSz", "h", 841.9)
    for side, name in ("top", "header"), ("bottom", "footer"):
        # A tall header or footer takes room from the text.
        used = total(heights.slices(getattr(section, name)._element, width))
        height -= max(size("pgMar", side, 72), size("pgMar", name, 36) + used)
    columns = max(int(section._sectPr.xpath("string(w:cols/@w:num)") or 1), 1)
    return Room((width - size("cols", "space", 36) * (columns - 1)) / columns, height, columns, width)


@dataclass
class _Cursor:
    page: int = 0
    column: int = 0
    used: float = 0
    after: float = 0

    def below(self, one: Slice) -> float:
        """Where a slice would start."""
        return self.used + max(self.after, one.before)

    def turn(self, columns: int = 1) -> None:
        """Goes to the top of the next of so many columns."""
        self.column = (self.column + 1) % columns
        self.page, self.used, self.after = self.page + (not self.column), 0, 0


class Layout:
    def __init__(self, file: Any) -> None:
        heights, elements, self._sections = Heights(file), iter(file.element.body), []
        for section in file.sections:
            room, own = room_of(section, heights), []
            for element in elements:
                own.append(element)
                if element in section._sectPr.iterancestors():
                    break
            self._sections.append((section._sectPr, room, list(heights.slices(own, room.width))))

    def break_before(self, paragraph: Element) -> None:
        """Makes a paragraph start a page, in the document and here."""
        paragraph.get_or_add_pPr().pageBreakBefore_val = True
        for _, _, slices in self._sections:
            for at in [at for at, one in enumerate(slices) if one.source is paragraph][:1]:
                slices[at] = slices[at]._replace(starts_page=True)

    def pages(self, spare: float = 0) -> dict[Element, int]:
        """The number of the page on which each paragraph or row starts, if each page held `spare` points more."""
        at, pages = _Cursor(), dict[Element, int]()
        for about, room, slices in self._sections:
            kind, start = about.xpath("string(w:type/@w:val)"), about.xpath("string(w:pgNumType/@w:start)")
            if kind != "continuous" or not pages:
                at.turn()
                at.page = int(start or at.page + (kind == ("oddPage", "evenPage")[at.page % 2]))
            height = room.height + spare
            for chain in _chains(slices):
                if chain[0].starts_page and at.used:
                    at.turn()
                elif at.used and at.below(chain[0]) - chain[0].before + total(chain) - chain[-1].after > height:
                    at.turn(room.columns)
                    at.used = chain[0].head - chain[0].before
                for one in chain:
                    if at.used > 0 and at.below(one) + one.height > height:
                        at.turn(room.columns)
                        at.used = one.head - one.before
                    at.used, at.after = at.below(one) + one.height, one.after
                    pages.setdefault(one.source, at.page)
        return pages


def page_of(element: Element, pages: dict[Element, int]) -> int | None:
    """That of the paragraph or row that is or holds an element."""
    return next((pages[one] for one in (element, *element.iterancestors(W + "p", W + "tr")) if one in pages), None)


def _chains(slices: list[Slice]) -> Iterator[list[Slice]]:
    """The slices that are kept together."""
    chain: list[Slice] = []
    for one in slices:
        if chain and (one.starts_page or not chain[-1].keep):
            yield chain
            chain = []
        chain.append(one)
    yield from filter(None, [chain])
