"""Blocks as the shapes of a slide, stacked from the top at the largest size that fits."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR
from pptx.util import Pt

from reportgen.outputs.office import measure
from reportgen.outputs.office.look import ACCENT, FAINT, PALE, RULE, cell_fill, mark_box, state_colours
from reportgen.outputs.office.pictures import Pictures, Raster
from reportgen.outputs.office.slides.master import Box, drawing
from reportgen.outputs.office.slides.text import Line, fill_of, height_of, lines_of, write_text
from reportgen.render.blocks.kinds import (
    Block,
    Cell,
    Columns,
    Figure,
    Group,
    List,
    Paragraph,
    Picture,
    Run,
    Table,
    Track,
    runs_of,
    walk,
)

_SIZES = range(20, 9, -1)
_PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
_SIDES = {"left": "l", "center": "ctr", "right": "r"}
_BOXED = {"verdict", "choices"}


class Piece(NamedTuple):
    height: float
    draw: Callable[[Any, Box], object]
    """Adds it to a slide's shapes."""


@dataclass(frozen=True)
class Stack:
    pictures: Pictures
    locale: str
    room: Box
    size: float = _SIZES[0]
    abreast: tuple[Block, ...] = ()
    """The columns of which this is one."""

    def pages(self, blocks: Sequence[Block]) -> Iterator[tuple["Stack", list[Block]]]:
        """The blocks on as few slides as they need, each with a stack of the size that fits."""
        blocks = list(_flat(blocks))
        scale = min(self.room.width / 864, 1) ** 0.5
        for size in _SIZES:
            stack = replace(self, size=max(round(size * scale), _SIZES[-1]))
            if stack.piece(blocks, self.room.width).height <= self.room.height:
                break
        else:
            if halves := _halves(blocks):
                yield from (page for half in halves for page in self.pages(half))
                return
        yield stack, blocks

    def piece(self, blocks: Iterable[Block], width: float) -> Piece:
        pieces: list[Piece] = []
        gap = self.size * (0.9 if width == self.room.width else 0.3)
        for is_text, some in groupby(_flat(blocks), is_plain_text):
            if is_text:
                pieces.append(self._text(list(lines_of(some)), width))
            else:
                pieces += (self._shape(block, width) for block in list(some))

        def draw(shapes: Any, box: Box) -> None:
            for piece in pieces:
                piece.draw(shapes, box._replace(height=piece.height))
                box = box.below(box.top + piece.height + gap)

        return Piece(sum(piece.height for piece in pieces) + gap * (len(pieces) - 1), draw)

    def _shape(self, block: Block, width: float) -> Piece:
        match block:
            case Paragraph():
                return self._boxed(block, width)
            case Picture() if raster := self.pictures.raster(block):
                scale = min(width / raster.width, self.size / 10.5, self.room.height / raster.height)
                return Piece(scale * raster.height, partial(add_picture, raster, block.alt))
            case Picture():
                return self._text([Line(Paragraph((Run(block.alt),)))], width)
            case Table() if block.head or block.body:
                return self._table(block, width)
            case Columns():
                return self._columns(block, width)
            case Track():
                return Piece(1.4 * self.size, lambda shapes, box: _add_track(shapes, block, box))
        return Piece(0, lambda *_: None)

    def _text(self, lines: list[Line], width: float) -> Piece:
        for role in "key-name", "key-value":
            # Each takes one line, at the size of those beside it.
            texts = [block.text for block in walk(self.abreast) if isinstance(block, Paragraph) and role in block.roles]
            largest = min((measure.size_for_one_line(text, width, math.inf) for text in texts), default=math.inf)
            lines = [line._replace(largest=largest) if role in line.paragraph.roles else line for line in lines]
        return Piece(
            height_of(lines, width, self.size), lambda shapes, box: self.fill(shapes.add_textbox(*box.emu), lines)
        )

    def fill(self, shape: Any, lines: list[Line], margin: float = 0) -> None:
        frame = shape.text_frame
        frame.word_wrap = True
        frame.auto_size = None
        frame.margin_left = frame.margin_right = Pt(margin)
        frame.margin_top = frame.margin_bottom = 0
        write_text(frame, lines, self.size, self.locale)

    def _boxed(self, block: Paragraph, width: float) -> Piece:
        colour, ground = state_colours(block.roles) if "verdict" in block.roles else (ACCENT, PALE)
        apart = (Run("\u2003\u2003") if run.text == " " and "choices" in block.roles else run for run in block.runs)
        lines = [Line(replace(block, runs=tuple(apart)))]

        def draw(shapes: Any, box: Box) -> None:
            shape = shapes.add_textbox(*box.emu)
            shape.element.spPr[-1:] = [drawing(fill_of(ground))]
            self.fill(shape, lines, self.size)
            shape.text_frame.vertical_anchor = MSO_ANCHOR.MIDDLE
            _add_rectangle(shapes, box._replace(width=4), colour)

        return Piece(height_of(lines, width - 2 * self.size, self.size) + 1.2 * self.size, draw)

    def _columns(self, block: Columns, width: float) -> Piece:
        step = (width + 24) / block.across
        pieces = [replace(self, abreast=block.items).piece(item.blocks, step - 24) for item in block.items]
        rows = [pieces[start : start + block.across] for start in range(0, len(pieces), block.across)]
        heights = [max(piece.height for piece in row) + 0.5 * self.size for row in rows]

        def draw(shapes: Any, box: Box) -> None:
            for number, row in enumerate(rows):
                for place, piece in enumerate(row):
                    left = box.left + place * step
                    top = box.top + sum(heights[:number])
                    piece.draw(shapes, Box(left, top, step - 24, piece.height))

        return Piece(sum(heights) - 0.5 * self.size, draw)

    def _table(self, table: Table, width: float) -> Piece:
        rows, size, widths, heights = measure.fit(table, width, 0.9 * self.size)
        heights = [height + (0.55 if len(rows) > 7 else 1.1) * size for height in heights]

        def draw(shapes: Any, box: Box) -> None:
            shape = shapes.add_table(len(rows), len(widths), *box.emu).table
            shape.first_row = bool(table.head)
            shape.horz_banding = False
            shape._tbl.tblPr[0].text = _PLAIN_TABLE
            for column, column_width in zip(shape.columns, widths, strict=True):
                column.width = Pt(column_width)
            tracks = []
            for number, slots in enumerate(rows):
                shape.rows[number].height = Pt(heights[number])
                top = box.top + sum(heights[:number])
                for slot in slots:
                    self._cell(shape, table, number, slot, size)
                    inside = [block for block in (slot.cell.blocks if slot.cell else ()) if isinstance(block, Track)]
                    left = box.left + sum(widths[: slot.column])
                    across = sum(widths[slot.column : slot.column + slot.columns])
                    down = heights[number] / max(len(inside), 1)
                    tracks += [
                        (track, Box(left + 4, top + place * down, across - 8, down))
                        for place, track in enumerate(inside)
                    ]
            for track, place in tracks:
                _add_track(shapes, track, place)

        return Piece(sum(heights), draw)

    def _cell(self, shape: Any, table: Table, number: int, slot: measure.Slot, size: float) -> None:
        target = shape.cell(number, slot.column)
        is_head = number < len(table.head)
        if not (cell := slot.cell):
            return
        if slot.columns > 1 or cell.rows > 1:
            target.merge(shape.cell(min(number + cell.rows, len(shape.rows)) - 1, slot.column + slot.columns - 1))
        is_quiet = is_head or ("facts" in table.roles and not slot.column)
        roles = cell.roles | ({"quiet"} if is_quiet else set())
        side = _SIDES[measure.alignment(table, slot)]
        text_size = 0.8 * size if is_head else size
        write_text(target.text_frame, list(lines_of(cell.blocks)), text_size, self.locale, roles, side)
        target.margin_left = Pt(0.3 * size if slot.column else 0)
        target.margin_right = Pt(0.3 * size)
        target.margin_top = Pt(1)
        target.margin_bottom = Pt(1)
        target.vertical_anchor = MSO_ANCHOR.MIDDLE
        properties = target._tc.get_or_add_tcPr()
        properties.extend(drawing(f"<a:{edge}><a:noFill/></a:{edge}>") for edge in ("lnL", "lnR", "lnT"))
        if is_head or "bars" not in table.roles:
            line = fill_of(FAINT if is_head else RULE)
        else:
            line = "<a:noFill/>"
        properties.append(drawing(f'<a:lnB w="{Pt(0.75)}">{line}</a:lnB>'))
        properties.append(drawing(fill_of(fill) if (fill := cell_fill(cell.roles)) else "<a:noFill/>"))


def is_plain_text(block: Block) -> bool:
    return isinstance(block, List) or (isinstance(block, Paragraph) and not block.roles & _BOXED)


def add_picture(raster: Raster, alt: str, shapes: Any, box: Box) -> None:
    """As high as the box, from its left."""
    box = box._replace(width=box.height * raster.width / raster.height)
    shapes.add_picture(io.BytesIO(raster.png), *box.emu).element.nvPicPr.cNvPr.set("descr", alt)


def _add_track(shapes: Any, track: Track, box: Box) -> None:
    for mark in track.marks:
        left, top, width, height, colour = mark_box(mark, box.width, box.height)
        _add_rectangle(shapes, Box(box.left + left, box.top + top, width, height), colour)


def _add_rectangle(shapes: Any, box: Box, colour: str) -> None:
    element = shapes.add_shape(MSO_SHAPE.RECTANGLE, *box.emu).element
    element.remove(element.xpath("p:style")[0])
    element.spPr.extend([drawing(fill_of(colour)), drawing("<a:ln><a:noFill/></a:ln>")])


def _flat(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Figure():
                yield from _flat(block.parts)
            case Group() if "checks" in block.roles and block.blocks:
                yield _checklist(block)
            case Group():
                yield from _flat(block.blocks)
            case _:
                yield block


def _checklist(checks: Group) -> Table:
    """Lines of a name and a state, two abreast."""
    cells = []
    for runs in (runs_of([block]) for block in checks.blocks):
        name = Paragraph(tuple(runs[:1]))
        state = Paragraph(tuple(runs[1:]))
        cells += [Cell((name,)), Cell((state,))]
    return Table((), tuple(tuple(cells[start : start + 4]) for start in range(0, len(cells), 4)))


def _halves(blocks: list[Block]) -> list[list[Block]]:
    """The blocks in two parts; none if they cannot be divided."""

    def halved(items: Any) -> tuple[Any, Any]:
        return items[: len(items) // 2], items[len(items) // 2 :]

    match blocks:
        case [_, _, *_]:
            return list(halved(blocks))
        case [Table(body=(_, _, *_)) as table]:
            return [[replace(table, body=rows)] for rows in halved(table.body)]
        case [Table(body=(row,)) | Columns(items=row) | List(items=(_,) as row)]:
            return [list(row)]
        case [List(items=(_, _, *_)) as listed]:
            first, rest = halved(listed.items)
            return [[replace(listed, items=first)], [List(rest, listed.start and listed.start + len(first))]]
        case [Paragraph(runs=(_, _, *_)) as paragraph]:
            return [[replace(paragraph, runs=runs)] for runs in halved(paragraph.runs)]
        case [Paragraph(runs=(run,)) as paragraph] if len(run.text) > 1:
            cut = run.text.find(" ", len(run.text) // 2, -1) + 1 or len(run.text) // 2
            return [[replace(paragraph, runs=(replace(run, text=text),))] for text in (run.text[:cut], run.text[cut:])]
    return []
