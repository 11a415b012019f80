"""Blocks as the paragraphs and tables of a Word document."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.outputs.office import measure
from reportgen.outputs.office.look import FAINT, cell_fill, state_colours
from reportgen.outputs.office.pictures import Pictures, track_raster
from reportgen.outputs.office.word_styles import PADDING, TABLE_POINTS, Styles, verdict_borders
from reportgen.outputs.office.word_text import Text, bookmark
from reportgen.outputs.office.word_xml import Element, border, field, right_tab, shading, text_run, twips, w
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
    contents_on_new_page: bool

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
                    ends_in_gap = block.caption and inside and not inside[-1].xpath(".//w:r")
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
        indent = place.depth and not style.startswith("List") and w("ind", left=twips(16 * place.depth))
        properties = w("pStyle", val=self.styles[style]), place.keep and w("keepNext"), *first, spacing, indent
        return w("p", w("pPr", *properties, place.side and w("jc", val=place.side)), *content)

    def _paragraph(self, block: Paragraph, place: Place, numbering: Element = None) -> Element:
        style = next((name for role, name in _STYLES.items() if role in block.roles), place.style)
        first = ["new-page" in block.roles and "plain" not in block.roles and w("pageBreakBefore"), numbering]
        if isinstance(block, Heading):
            style = "Title" if block.level == 1 else f"heading {block.level - 1}"
            first.append(self.styles.unnumbered(style))
        elif "verdict" in block.roles:
            colour, fill = state_colours(block.roles)
            first += w("pBdr", *verdict_borders(colour, fill)), shading(fill)
        size = place.size
        if style == "Report Number" and (fitting := measure.size_for_one_line(block.text, place.width, 20)) < 20:
            size = fitting
        # Side by side, a Chinese name and a Latin one would put their numbers at different heights.
        first.append("key-name" in block.roles and w("spacing", line=twips(14), lineRule="exact"))
        keep = place.keep or bool(block.roles & {"leads", "figure-head"})
        return self._line(style, replace(place, keep=keep), *self.text.content(block, place.roles, size), first=first)

    def _list(self, block: List, place: Place) -> Iterator[Element]:
        level = min(place.depth, 8)
        key, inside = self.styles.new_list(block.start, level), replace(place, depth=level + 1)
        style = "List Bullet" if block.start is None else "List Number"
        for item in block.items:
            first, *rest = (
                item.blocks if item.blocks and type(item.blocks[0]) is Paragraph else (Paragraph(()), *item.blocks)
            )
            assert isinstance(first, Paragraph)
            yield self._paragraph(
                first, replace(inside, style=style), w("numPr", w("ilvl", val=level), w("numId", val=key))
            )
            yield from self.write(rest, inside)

    def _table(self, table: Table, place: Place) -> Element:
        rows, size, widths, heights = measure.fit(table, place.width, TABLE_POINTS)
        is_short, lines = sum(heights) < _MOST_TOGETHER * place.height, []
        place = Place(0, place.height, keep=place.keep, size=size if size < TABLE_POINTS else None)
        for number, slots in enumerate(rows):
            is_head, left = number < len(table.head), len(rows) - number
            keep = (place.keep and (is_short or left == 1)) or (left > 1 and (number <= len(table.head) or left == 2))
            alt = " ".join(measure.cell_text(slot.cell) for slot in slots if slot.cell).strip() or "–"
            inside = replace(place, style="Report Cell Head" if is_head else "Report Cell", keep=keep, alt=alt)
            cells = [self._cell(table, slot, widths, inside) for slot in slots]
            # A row of an author's text may be longer than a page.
            tall = "signatures" in table.roles and not is_head and w("trHeight", val=twips(34))
            lines.append(
                w(
                    "tr",
                    w(
                        "trPr",
                        heights[number] < _MOST_TOGETHER * place.height and w("cantSplit"),
                        tall,
                        is_head and w("tblHeader"),
                    ),
                    *cells,
                )
            )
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
        cell, width = slot.cell or Cell(()), sum(widths[slot.column : slot.column + slot.columns])
        roles = (
            cell.roles
            | (table.roles & {"paired"})
            | ({"quiet"} if "facts" in table.roles and not slot.column else set())
        )
        place = replace(place, width=max(width - 2 * PADDING, 1), roles=roles, side=measure.alignment(table, slot))
        is_centred = table.roles & {"bars", "matrix", "signatures"}
        properties = w(
            "tcPr",
            w("tcW", w=twips(width), type="dxa"),
            slot.columns > 1 and w("gridSpan", val=slot.columns),
            (cell.rows > 1 or not slot.cell) and w("vMerge", val="restart" if slot.cell else None),
            (fill := cell_fill(cell.roles)) and shading(fill),
            w("vAlign", val="bottom" if place.style == "Report Cell Head" else "center" if is_centred else "top"),
        )
        return w("tc", properties, *self.write(cell.blocks or [Paragraph(())], place))

    def _columns(self, block: Columns, place: Place) -> Element:
        """A table without lines."""
        width, rows = place.width / block.across, []
        for start in range(0, len(block.items), block.across):
            # Two rows of panels stay together. Of more, the last stays with the caption.
            cells, is_kept = [], start + block.across >= len(block.items) or len(block.items) <= 2 * block.across
            for item in (*block.items, *[Group(())] * block.across)[start : start + block.across]:
                style = "Report Cell Head" if "key-number" in item.roles else place.style
                inside = Place(width - 4 * PADDING, place.height, style, keep=place.keep and is_kept)
                about = w(
                    "tcPr", w("tcW", w=twips(width), type="dxa"), (fill := cell_fill(item.roles)) and shading(fill)
                )
                cells.append(w("tc", about, *(list(self.write(item.blocks, inside)) or [self._line(style, inside)])))
            rows.append(w("tr", w("trPr", w("cantSplit")), *cells))
        margins = w("tblCellMar", w("left", w=twips(PADDING), type="dxa"), w("right", w=twips(3 * PADDING), type="dxa"))
        return _grid([width] * block.across, rows, None, None, margins)

    def _contents(self, nav: Group, place: Place) -> Iterator[Element]:
        """A field that holds what Word would put in it. Only Word knows the pages, and it adds them on opening."""
        entries = [one for one in self.headings if 1 < one.level <= _DEEPEST_IN_CONTENTS]
        first = self.contents_on_new_page and w("pageBreakBefore"), self.styles.unnumbered("TOC Heading")
        for title in (one for one in nav.blocks[:1] if isinstance(one, Paragraph)):
            yield self._line("TOC Heading", place, text_run(title.text), first=first)
        *start, end = field(f'TOC \\o "1-{_DEEPEST_IN_CONTENTS - 1}" \\h \\z \\u')
        for one in entries:
            page = field(f"PAGEREF {bookmark(one)} \\h", text_run(""))
            link = w("hyperlink", text_run(one.text), text_run("\t"), *page, anchor=bookmark(one))
            around = (*start * (one is entries[0]), link, one is entries[-1] and end)
            yield self._line(f"toc {one.level - 1}", place, *around, first=[right_tab(place.width, "dot")])


def _grid(widths: list[float], rows: list[Element], style: Element, borders: Element, last: Element) -> Element:
    size = w("tblW", w=twips(sum(widths)), type="dxa")
    properties = w("tblPr", style, size, borders, w("tblLayout", type="fixed"), last)
    return w("tbl", properties, w("tblGrid", *(w("gridCol", w=twips(width)) for width in widths)), *rows)
