"""Adding slides to a presentation: their layouts, titles, footers and notes."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Pt

from reportgen.outputs.office.measure import text_height
from reportgen.outputs.office.package import drop_relationships, fill_in_title
from reportgen.outputs.office.pictures import Pictures
from reportgen.outputs.office.slides.body import Stack, add_picture, is_plain_text
from reportgen.outputs.office.slides.dark import is_dark, lighten
from reportgen.outputs.office.slides.master import (
    BODIES,
    MUTED_FILL,
    SUBJECT,
    TITLES,
    Box,
    box_of,
    drawing,
    layouts,
    marked_slide,
    placeholder,
    title_style,
)
from reportgen.outputs.office.slides.text import lines_of, write_runs
from reportgen.render.blocks.kinds import Group, Heading, Paragraph, Picture, Run

_MARGIN = 0.05
"""A share of the slide's width, where a template says nothing."""


class Deck:
    def __init__(self, file: Any, pictures: Pictures, locale: str, title: str) -> None:
        self._file = file
        self._pictures = pictures
        self._locale = locale
        self._layouts = layouts(file)
        self._size = Box(0, 0, file.slide_width / Pt(1), file.slide_height / Pt(1))
        self._given = list(file.slides)
        self._titles: list[tuple[Any, float]] = []
        """The title of each slide but a cover, and its size."""
        for owner in (*self._given, *file.slide_masters, *self._layouts):
            fill_in_title(owner.element.xpath(".//a:p"), title)

    def add(self, source: Group, footer: str, notes: str) -> None:
        """One slide, or more if its content does not fit."""
        blocks = list(source.blocks)

        def take(role: str, kind: type = Paragraph) -> Any:
            of_kind = (block for block in blocks if isinstance(block, kind))
            found = next((block for block in of_kind if not role or role in getattr(block, "roles", ())), None)
            blocks[:] = [block for block in blocks if block is not found]
            return found

        title = take("", Heading)
        logo = take("logo", Picture)
        take("foot")
        is_cover = "cover" in source.roles
        layout = self._layouts.cover if is_cover else self._layouts.title_only
        if not is_cover and all(map(is_plain_text, blocks)):
            layout = self._layouts.content
        # A house's layout has no place above the title, so there the subject opens the content.
        if is_cover or any(shape.name == SUBJECT for shape in layout.placeholders):
            subject = take("eyebrow")
        else:
            subject = None
        subtitle = take("subtitle") if is_cover else None
        title_box, subtitle_box, room = self._boxes(layout, is_cover)
        for stack, some in Stack(self._pictures, self._locale, room).pages(blocks):
            slide = self._file.slides.add_slide(layout)
            size = self._title(slide, title.runs if title else (), title_box)
            if not is_cover:
                self._titles.append((slide.shapes.title, size))
            self._subheads(slide, subject, subtitle, subtitle_box)
            if not is_cover and some and all(map(is_plain_text, some)) and (body := _body(slide)):
                body.left, body.top, body.width, body.height = room.emu
                stack.fill(body, list(lines_of(some)))
            else:
                stack.piece(some, room.width).draw(slide.shapes, room)
            if logo and (raster := self._pictures.raster(logo)):
                scale = 1.5 if is_cover else 0.8
                box = Box(self._size.width * (1 - _MARGIN) - scale * raster.width, 16 * scale, 0, scale * raster.height)
                if box.bottom <= title_box.top or box.left >= title_box.left + title_box.width:
                    add_picture(raster, logo.alt, slide.shapes, box)
            for shape in list(slide.placeholders):
                is_filled = shape.has_text_frame and shape.text
                if shape != slide.shapes.title and not is_filled:
                    shape.element.getparent().remove(shape.element)
            self._margins(slide, footer, is_cover)
            if is_dark(layout):
                lighten(slide)
            if notes and (frame := slide.notes_slide.notes_text_frame):
                frame.text = notes

    def finish(self) -> None:
        """Puts the new slides in place of the marked one; without one, after the house's own slides."""
        self._even_titles()
        root = self._file.element
        entries = self._file.slides._sldIdLst
        given = entries[: len(self._given)]
        added = entries[len(self._given) :]
        if (place := marked_slide(self._given)) is None:
            dropped = [number for number, slide in enumerate(self._given) if _is_blank(slide)]
            entries[:] = [*(entry for number, entry in enumerate(given) if number not in dropped), *added]
        else:
            dropped = [place]
            entries[:] = [*given[:place], *added, *given[place + 1 :]]
        for number in dropped:
            self._file.part.rels.pop(given[number].rId)
            self._redirect(self._given[number].part, self._file.part.related_part(added[0].rId))
        for listing in root.xpath("p:custShowLst | p:extLst/p:ext[*[local-name()='sectionLst']]"):
            listing.getparent().remove(listing)
        for slide in self._given:
            drop_relationships(slide.part, ("comments",))
        notes = [
            key
            for key, relationship in self._file.part.rels.items()
            if relationship.reltype == RELATIONSHIP_TYPE.NOTES_MASTER
        ]
        if notes and not root.xpath("p:notesMasterIdLst"):
            root.insert(1, drawing(f'<p:notesMasterIdLst><p:notesMasterId r:id="{notes[0]}"/></p:notesMasterIdLst>'))

    def _redirect(self, old: Any, new: Any) -> None:
        """Makes each link to one slide, as from an agenda, lead to another."""
        for part in list(self._file.part.package.iter_parts()):
            for key, link in list(part.rels.items()):
                if not link.is_external and link.target_part is old and link.reltype == RELATIONSHIP_TYPE.SLIDE:
                    part.rels._rels[key] = type(link)(link._base_uri, key, link.reltype, link._target_mode, new)

    def _boxes(self, layout: Any, is_cover: bool) -> tuple[Box, Box, Box]:
        """Those of the title, of a cover's subtitle, and of the content."""
        width = self._size.width
        height = self._size.height
        usual = Box(_MARGIN * width, (0.25 if is_cover else 0.06) * height, (1 - 2 * _MARGIN) * width, 0.15 * height)
        title = box_of(placeholder(layout, TITLES)) or usual
        under = title._replace(top=title.bottom + 4, height=0.14 * height)
        if is_cover:
            subtitle = box_of(placeholder(layout, BODIES)) or under
            subtitle = subtitle._replace(height=min(subtitle.height, 0.16 * height))
            top = max(title.bottom, subtitle.bottom) + 6
            wide = max(title, subtitle, key=lambda box: box.width)
            if top > 0.76 * height:
                # No room is left below them, so the content goes above.
                above = min(title.top, subtitle.top) - 0.12 * height
                return title, subtitle, wide._replace(top=0.1 * height, height=above)
            return title, subtitle, wide._replace(top=top, height=0.92 * height - top)
        room = box_of(placeholder(self._layouts.content, BODIES))
        if not room or room.width < width / 2 or room.height < height / 3:
            room = usual._replace(top=0.22 * height, height=0.69 * height)
        room = room._replace(height=min(room.bottom, height) - room.top)
        if title.top > height / 4 and title.left + title.width > room.left and title.left < room.left + room.width:
            # The layout is a cover's, whose title would lie across the content.
            title = usual
        if title.bottom < height / 2:
            room = room.below(max(room.top, title.bottom))
        return title, under, room

    def _title(self, slide: Any, runs: Sequence[Run], box: Box) -> float:
        """Writes it, and returns its size."""
        if slide.shapes.title is None:
            shape = slide.shapes.add_textbox(*box.emu)
            shape.element.nvSpPr.nvPr.append(drawing('<p:ph type="title"/>'))
            shape.text_frame.word_wrap = True
        size, is_capitals = title_style(slide.slide_layout)
        title = slide.shapes.title
        text = "".join(run.text for run in runs)
        if is_moved := box != box_of(placeholder(slide.slide_layout, TITLES)):
            title.left, title.top, title.width, title.height = box.emu
        fitting = _fitting(text.upper() if is_capitals else text, box, size)
        write_runs(title.text_frame.paragraphs[0], runs, fitting if is_moved or fitting < size else None, self._locale)
        return fitting

    def _even_titles(self) -> None:
        """Where a house's titles are too large for most of ours, the few short ones should not stand out."""
        sizes = sorted(size for _, size in self._titles)
        for title, size in self._titles:
            usual = sizes[len(sizes) // 4]
            if size > usual:
                for run in title.text_frame.paragraphs[0].runs:
                    run.font.size = Pt(usual)

    def _subheads(self, slide: Any, subject: Paragraph | None, subtitle: Paragraph | None, box: Box) -> None:
        places = [shape.placeholder_format.idx for shape in slide.slide_layout.placeholders if shape.name == SUBJECT]
        place = places[0] if places else None
        if subject and place:
            shape = slide.placeholders[place]
            shape.name = SUBJECT
            write_runs(shape.text_frame.paragraphs[0], subject.runs, None, self._locale)
        if lines := [line for line in (None if place else subject, subtitle) if line]:
            shape = _body(slide) or slide.shapes.add_textbox(*box.emu)
            shape.left, shape.top, shape.width, shape.height = box.emu
            frame = shape.text_frame
            size = _fitting("\n".join(line.text for line in lines), box, 18)
            frame.word_wrap = True
            frame.vertical_anchor = MSO_ANCHOR.TOP
            for number, line in enumerate(lines):
                write_runs(frame.add_paragraph() if number else frame.paragraphs[0], line.runs, size, self._locale)

    def _margins(self, slide: Any, footer: str, is_cover: bool) -> None:
        width = self._size.width
        top = self._size.height - 26
        usual = {
            PP_PLACEHOLDER.FOOTER: Box(_MARGIN * width, top, 0.8 * width, 20),
            PP_PLACEHOLDER.SLIDE_NUMBER: Box(0.88 * width, top, 0.07 * width, 20),
        }
        if is_cover:
            del usual[PP_PLACEHOLDER.SLIDE_NUMBER]
        if is_cover and not footer:
            return
        for kind in usual:
            model = placeholder(slide.slide_layout, (kind,))
            box = box_of(model) or usual[kind]
            shape = slide.shapes.add_textbox(*box.emu)
            shape.text_frame.word_wrap = True
            if model:
                shape.element.nvSpPr.nvPr.append(deepcopy(model.element.ph))
                shape.element.nvSpPr[1].attrib.clear()
                shape.element.txBody.replace(shape.element.txBody[0], drawing("<a:bodyPr/>"))
                del shape.element.spPr[:]
                shape.name = model.name
            paragraph = shape.text_frame.paragraphs[0]
            if kind == PP_PLACEHOLDER.FOOTER:
                # The house's own words stay.
                text = " · ".join(filter(None, [model and model.text_frame.text.strip(), footer]))
                write_runs(
                    paragraph, [Run(text)], _fitting(text, box._replace(height=box.height + 8), 11), self._locale
                )
            else:
                look = "<a:rPr/>" if model else f'<a:rPr sz="1100">{MUTED_FILL}</a:rPr>'
                number = f"{look}<a:t>{len(self._file.slides) - len(self._given)}</a:t>"
                paragraph._p.append(
                    drawing(f'<a:fld id="{{C1FF6DA9-008F-8B48-92A6-B652298478BF}}" type="slidenum">{number}</a:fld>')
                )


def _is_blank(slide: Any) -> bool:
    return all(shape.is_placeholder and shape.has_text_frame and not shape.text.strip() for shape in slide.shapes)


def _body(slide: Any) -> Any:
    """The slide's placeholder for content, if it has one."""
    for shape in slide.placeholders:
        if shape.placeholder_format.type in BODIES and shape.name != SUBJECT:
            return shape
    return None


def _fitting(text: str, box: Box, size: float) -> float:
    """The largest size, up to this one, at which text fits in a placeholder, bold or not."""
    while size > 7 and text_height(text, 0.9 * (box.width - 14), size) > box.height - 4:
        size -= 1
    return size
