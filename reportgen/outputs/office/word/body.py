"""Blocks as the paragraphs and tables of a Word document."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.outputs.office import measure
from reportgen.outputs.office.look import FAINT, cell_fill, state_colours
from reportgen.outputs.office.pictures import Pictures, track_raster
from reportgen.outputs.office.word.elements import (
    Element,
    W,
    border,
    field,
    in_list,
    right_tab,
    shading,
    text_run,
    twips,
    w,
)
from reportgen.outputs.office.word.numbering import Numbering
from reportgen.outputs.office.word.styles import PADDING, TABLE_POINTS, Styles, verdict_borders
from reportgen.outputs.office.word.text import Text
from reportgen.render.blocks import kinds
from reportgen.render.blocks.kinds import Block, Cell, Columns, Group, Heading, List, Paragraph, Roles, Table

_STYLES = {
    "eyebrow": "Report Kind",
    "subtitle": "Subtitle",
    "verdict": "Report Verdict",
    "figcaption": "caption",
    "key-name": "Report Cell",
    "key-value": "Report Number",
    **dict.fromkeys(["subhead", "panel-title", "caption", "summary"], "Report Subhead"),
    **dict.fromkeys(["note", "scope", "figure-head"], "Report Note"),
}
_MOST_TOGETHER = 0.3
"""The share of a page above which a table may go on over the next."""
_DEEPEST_IN_CONTENTS = 4


@dataclass(frozen=True)
class Place:
    """What blocks take from their surroundings."""

    width: float
    height: float
    style: str = "Body Text"
    roles: Roles = frozenset()
    side: str | None = None
    keep: bool = False
    """Whether they stay on the page of what follows."""
    depth: int = 0
    """How many lists they are inside."""
    size: float | None = None
    """Of text that must be smaller than its style to fit."""
    alt: str = ""
    """The words of a bar's row."""


@dataclass(frozen=True)
class Body:
    styles: Styles
    text: Text
    pictures: Pictures
    headings: Sequence[Heading]
    numbering: Numbering
    font_width: float
    """Beside the report's typeface, of the widest font that the reader may get."""

    def write(self, blocks: Iterable[Block], place: Place) -> Iterator[Element]:
        for block in blocks:
            match block:
                case Paragraph():
                    yield self._paragraph(block, place)
                case kinds.Picture() if raster := self.pictures.raster(block):
                    run = self.text.picture(raster, block.alt, place.width, 0.85 * place.height)
                    side = "right" if "logo" in block.roles else place.side
                    yield self._line("Report Picture", replace(place, side=side), run)
                case kinds.Picture():
                    yield self._line(place.style, place, text_run(block.alt))
                case kinds.Track():
                    raster = track_raster(block, place.width, 7 if "paired" in place.roles else 12)
                    run = self.text.picture(raster, place.alt, place.width, place.height)
                    yield self._line("Report Gap", place, run, spacing=w("spacing", after=0))
                case Table() if block.head or block.body:
                    yield from (self._table(block, place), self._line("Report Gap", place))
                case Columns():
                    yield from (self._columns(block, place), self._line("Report Gap", place))
                case List():
                    yield from self._list(block, place)
                case kinds.Figure():
                    inside = list(self.write(block.blocks, replace(place, keep=block.caption is not None)))
                    # With the gap after a table between them, LibreOffice would part a figure from its caption.
                    ends_in_gap = block.caption and inside and inside[-1].find(f".//{W}r") is None
                    yield from inside[:-1] if ends_in_gap else inside
                    yield from self.write(filter(None, [block.caption]), place)
                case Group() if "nav" in block.roles:
                    yield from self._contents(block, place)
                case Group() if block.roles & {"together", "case"}:
                    yield from self.write(block.blocks[:-1], replace(place, keep=True))
                    yield from self.write(block.blocks[-1:], place)
                case Group():
                    yield from self.write(
                        block.blocks, replace(place, style="Quote") if "blockquote" in block.roles else place
                    )

    def _line(
        self, style: str, place: Place, *content: Element, first: Iterable[Element] = (), spacing: Element = None
    ) -> Element:
        """`first` are the properties that the schema puts between keeping and spacing."""
        first = [item for item in first if hasattr(item, "tag")]
        hanging = twips(16) if any(item.tag == W + "numPr" for item in first) else None
        indent = place.depth and w("ind", left=twips(16 * place.depth), hanging=hanging)
        properties = w("pStyle", val=self.styles[style]), place.keep and w("keepNext"), *first, spacing, indent
        return w("p", w("pPr", *properties, place.side and w("jc", val=place.side)), *content)

    def _paragraph(self, block: Paragraph, place: Place, numbering: Element = None) -> Element:
        style = next((name for role, name in _STYLES.items() if role in block.roles), place.style)
        first = [style == "caption" and w("keepLines")]
        starts_page = "new-page" in block.roles and "plain" not in block.roles
        first += [starts_page and w("pageBreakBefore"), numbering]
        if isinstance(block, Heading):
            style = "Title" if block.level == 1 else f"heading {block.level - 1}"
            number = self.text.numbers.get(block)
            first.append(in_list(number.key, number.level) if number else self._unnumbered(style))
        elif "verdict" in block.roles:
            colour, fill = state_colours(block.roles)
            first += w("pBdr", *verdict_borders(colour, fill)), shading(fill)
        size = place.size
        if style == "Report Number" and (fitting := measure.size_for_one_line(block.text, place.width, 20)) < 20:
            size = fitting
        keep = place.keep or bool(block.roles & {"leads", "figure-head"})
        return self._line(style, replace(place, keep=keep), *self.text.content(block, place.roles, size), first=first)

    def _unnumbered(self, style: str) -> Element:
        return self.styles.list_of_style(self.styles[style])[0] and in_list(0)

    def _list(self, block: List, place: Place) -> Iterator[Element]:
        level = min(place.depth, 8)
        key = self.numbering.new_list(block.start, level)
        inside = replace(place, depth=level + 1)
        style = "List Bullet" if block.start is None else "List Number"
        if place.style == "Report Cell":
            style = place.style
        for item in block.items:
            if item.blocks and type(item.blocks[0]) is Paragraph:
                first, *rest = item.blocks
            else:
                first, *rest = (Paragraph(()), *item.blocks)
            assert isinstance(first, Paragraph)
            yield self._paragraph(first, replace(inside, style=style), in_list(key, level))
            yield from self.write(rest, inside)

    def _table(self, table: Table, place: Place) -> Element:
        rows, size, widths, heights = measure.fit(table, place.width, TABLE_POINTS, self.font_width)
        is_short = sum(heights) < _MOST_TOGETHER * place.height
        lines = []
        place = Place(0, place.height, keep=place.keep, size=size if size < TABLE_POINTS else None)
        for number, slots in enumerate(rows):
            is_head = number < len(table.head)
            left = len(rows) - number
            # LibreOffice can lose the rest of a table that has no head if its first row is kept with the second.
            is_at_an_end = (table.head and number <= len(table.head)) or (number and left == 2)
            keep = (place.keep and (is_short or left == 1)) or bool(left > 1 and is_at_an_end)
            alt = " ".join(measure.cell_text(slot.cell) for slot in slots if slot.cell).strip() or "–"
            inside = replace(place, style="Report Cell Head" if is_head else "Report Cell", keep=keep, alt=alt)
            cells = [self._cell(table, slot, widths, inside) for slot in slots]
            # A row of an author's text may be longer than a page.
            is_unbroken = heights[number] < _MOST_TOGETHER * place.height
            is_signed = "signatures" in table.roles and not is_head
            properties = w(
                "trPr",
                is_unbroken and w("cantSplit"),
                is_signed and w("trHeight", val=twips(34)),
                is_head and w("tblHeader"),
            )
            lines.append(w("tr", properties, *cells))
        borders = None
        if "signatures" in table.roles:
            borders = w(
                "tblBorders", *(border(side, FAINT) for side in ("left", "bottom", "right", "insideH", "insideV"))
            )
        elif "bars" in table.roles:
            borders = w("tblBorders", w("bottom", val="nil"), w("insideH", val="nil"))
        look = w("tblLook", val="0620" if table.head else "0600", firstRow=int(bool(table.head)), noHBand=1, noVBand=1)
        return _grid(widths, lines, w("tblStyle", val=self.styles["Report Table"]), borders, look)

    def _cell(self, table: Table, slot: measure.Slot, widths: list[float], place: Place) -> Element:
        cell = slot.cell or Cell(())
        width = sum(widths[slot.column : slot.column + slot.columns])
        roles = cell.roles | (table.roles & {"paired"})
        if "facts" in table.roles and not slot.column:
            roles |= {"quiet"}
        place = replace(place, width=max(width - 2 * PADDING, 1), roles=roles, side=measure.alignment(table, slot))
        if place.style == "Report Cell Head":
            anchor = "bottom"
        elif table.roles & {"bars", "matrix", "signatures"}:
            anchor = "center"
        else:
            anchor = "top"
        properties = w(
            "tcPr",
            w("tcW", w=twips(width), type="dxa"),
            slot.columns > 1 and w("gridSpan", val=slot.columns),
            (cell.rows > 1 or not slot.cell) and w("vMerge", val="restart" if slot.cell else None),
            (fill := cell_fill(cell.roles)) and shading(fill),
            w("vAlign", val=anchor),
        )
        return w("tc", properties, *self.write(cell.blocks or [Paragraph(())], place))

    def _columns(self, block: Columns, place: Place) -> Element:
        """A table without lines."""
        width = place.width / block.across
        rows = []
        for start in range(0, len(block.items), block.across):
            # Two rows of panels stay together. Of more, the last stays with the caption.
            cells = []
            is_kept = start + block.across >= len(block.items) or len(block.items) <= 2 * block.across
            for item in (*block.items, *[Group(())] * block.across)[start : start + block.across]:
                style = "Report Cell Head" if "key-number" in item.roles else place.style
                inside = Place(width - 4 * PADDING, place.height, style, keep=place.keep and is_kept)
                about = w(
                    "tcPr", w("tcW", w=twips(width), type="dxa"), (fill := cell_fill(item.roles)) and shading(fill)
                )
                content = list(self.write(item.blocks, inside))
                # LibreOffice keeps a row with what follows only if a paragraph opens it.
                opening = not (content and content[0].tag == W + "p") and self._line("Report Gap", inside)
                cells.append(w("tc", about, opening, *content))
            rows.append(w("tr", w("trPr", w("cantSplit")), *cells))
        if place.keep and len(rows) == 1:
            # Nor does it keep a table of one row.
            whole = w("tcPr", w("tcW", w=twips(place.width), type="dxa"), w("gridSpan", val=block.across))
            gap = self._line("Report Gap", replace(place, depth=0), spacing=w("spacing", after=0))
            rows.append(w("tr", w("tc", whole, gap)))
        margins = w("tblCellMar", w("left", w=twips(PADDING), type="dxa"), w("right", w=twips(3 * PADDING), type="dxa"))
        return _grid([width] * block.across, rows, None, None, margins)

    def _contents(self, nav: Group, place: Place) -> Iterator[Element]:
        for title in (block for block in nav.blocks[:1] if isinstance(block, Paragraph)):
            first = [w("pageBreakBefore"), self._unnumbered("TOC Heading")]
            yield self._line("TOC Heading", place, text_run(title.text), first=first)
        yield from self.contents_field(place)

    def contents_field(self, place: Place) -> Iterator[Element]:
        """A field that holds what Word would put in it. Word fills in the pages when it opens the file."""
        entries = [heading for heading in self.headings if 1 < heading.level <= _DEEPEST_IN_CONTENTS]
        *start, end = field(f'TOC \\o "1-{_DEEPEST_IN_CONTENTS - 1}" \\h \\z \\u')
        for heading in entries:
            around = [self.text.entry(heading)]
            if heading is entries[0]:
                around = start + around
            if heading is entries[-1]:
                around.append(end)
            yield self._line(f"toc {heading.level - 1}", place, *around, first=[right_tab(place.width, "dot")])


def _grid(widths: list[float], rows: list[Element], style: Element, borders: Element, last: Element) -> Element:
    size = w("tblW", w=twips(sum(widths)), type="dxa")
    properties = w("tblPr", style, size, borders, w("tblLayout", type="fixed"), last)
    return w("tbl", properties, w("tblGrid", *(w("gridCol", w=twips(width)) for width in widths)), *rows)
