"""A presentation's layouts: the default look, and finding one's way in a house template."""

import io
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, NamedTuple

import pptx
from lxml import etree
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from reportgen.errors import InputError
from reportgen.outputs.office.look import CHINESE_FONT, INK, code_of
from reportgen.outputs.office.package import PLACE, house_template
from reportgen.render.branding import legible
from reportgen.render.palette import RAISING_BAR
from reportgen.render.settings import Output

TITLES = PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE
BODIES = PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.SUBTITLE, PP_PLACEHOLDER.BODY
MARGINAL = PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE
SUBJECT = "Subject"
"""The name of the placeholder for the line above a slide's title."""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def emu(self) -> list[int]:
        return [Pt(side) for side in self]

    def below(self, top: float) -> "Box":
        return self._replace(top=top, height=self.bottom - top)


class Layouts(NamedTuple):
    cover: Any
    content: Any
    title_only: Any


def drawing(xml: str) -> Any:
    """An element from XML that holds no user's text."""
    return parse_xml(f"<a:all {nsdecls('a', 'p', 'r')}>{xml}</a:all>")[0]


def open_deck(output: Output) -> Any:
    """The house template, or else an empty deck in the report's look."""
    return house_template(output, "pptx", _parsed) or _blank(output.accent)


def _parsed(content: io.BytesIO) -> Any:
    deck = pptx.Presentation(content)
    deck.slide_width = deck.slide_width or Pt(720)
    deck.slide_height = deck.slide_height or Pt(540)
    layouts(deck)
    owners = [part for part in deck.part.package.iter_parts() if hasattr(part, "_element")]
    paragraphs = ("".join(paragraph.itertext("{*}t")) for part in owners for paragraph in part._element.iter("{*}p"))
    usable_marks = 0 if marked_slide(deck.slides) is None else 1
    if sum(len(PLACE.findall(text)) for text in paragraphs) > usable_marks:
        raise InputError(
            "the template's {{report}} is among other words, in a group, table, layout or notes, or there twice."
            " Give it a text box of its own on one slide."
        )
    return deck


def marked_slide(slides: Iterable[Any]) -> int | None:
    """The place of the first slide with a shape that says only {{report}}."""
    for place, slide in enumerate(slides):
        if any(shape.has_text_frame and PLACE.fullmatch(shape.text_frame.text) for shape in slide.shapes):
            return place
    return None


def layouts(deck: Any) -> Layouts:
    """By their types, which do not depend on the language; or else by the placeholders that they have."""
    every = [layout for master in deck.slide_masters for layout in master.slide_layouts]
    titled = [layout for layout in every if placeholder(layout, TITLES)] or every

    def best(kind: str, body: tuple[PP_PLACEHOLDER, ...], otherwise: Any) -> Any:
        of_kind = [layout for layout in titled if layout.element.get("type") == kind]
        alike = [layout for layout in titled if _holds_only(layout, body)]
        return next(iter(of_kind + alike), otherwise)

    content = best("obj", (PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.BODY), titled[min(1, len(titled) - 1)])
    return Layouts(best("title", (PP_PLACEHOLDER.SUBTITLE,), titled[0]), content, best("titleOnly", (), content))


def _holds_only(layout: Any, body: tuple[PP_PLACEHOLDER, ...]) -> bool:
    """Whether a layout's content is one placeholder of these types; given no types, whether it has no content."""
    types = [shape.placeholder_format.type for shape in layout.placeholders if shape.name != SUBJECT]
    content = [kind for kind in types if kind not in TITLES + MARGINAL]
    if not body:
        return not content
    return len(content) == 1 and content[0] in body


def placeholder(owner: Any, types: tuple[PP_PLACEHOLDER, ...]) -> Any:
    """The largest of these types on a slide, layout or master, if there is any."""
    found = [shape for shape in owner.placeholders if shape.placeholder_format.type in types and shape.name != SUBJECT]
    # An inherited size is slow to look up.
    if len(found) == 1:
        return found[0]
    return max(found, key=lambda shape: (shape.width or 0) * (shape.height or 0), default=None)


def box_of(shape: Any) -> Box | None:
    if shape is None or not shape.width or not shape.height:
        return None
    return Box(*(side / Pt(1) for side in (shape.left, shape.top, shape.width, shape.height)))


def title_style(layout: Any) -> tuple[float, bool]:
    """The size of a layout's title, and whether it is in capitals."""
    shapes = filter(None, (placeholder(owner, TITLES) for owner in (layout, layout.slide_master)))
    styles = [style for shape in shapes for style in shape.element.xpath(".//a:lvl1pPr/a:defRPr")]
    styles += layout.slide_master.element.xpath(".//p:titleStyle/a:lvl1pPr/a:defRPr")
    size, capitals = (next(filter(None, (style.get(name) for style in styles)), None) for name in ("sz", "cap"))
    return int(size or 2800) / 100, capitals == "all"


def _blank(accent: str) -> Any:
    deck = pptx.Presentation()
    deck.slide_width = Pt(960)
    deck.slide_height = Pt(540)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    kept = layouts(deck)
    for layout in [candidate for candidate in deck.slide_layouts if candidate not in kept]:
        deck.slide_layouts.remove(layout)
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    root = etree.fromstring(theme.blob)
    for name, colour in {"dk1": INK, "accent1": code_of(legible(accent)), "accent2": code_of(RAISING_BAR)}.items():
        root.find(f".//{{*}}{name}")[:] = [drawing(f'<a:srgbClr val="{colour}"/>')]
    for font in root.iterfind(".//{*}font[@script='Hans']"):
        font.set("typeface", CHINESE_FONT)
    theme.blob = etree.tostring(root)

    for owner in master, *kept:
        if date := placeholder(owner, (PP_PLACEHOLDER.DATE,)):
            date.element.getparent().remove(date.element)
    _set(placeholder(master, TITLES), Box(48, 44, 864, 76), 28, "t", ' b="1"')
    _set(placeholder(master, BODIES), Box(48, 124, 864, 376), None, "t")
    _set(placeholder(master, (PP_PLACEHOLDER.FOOTER,)), Box(48, 508, 790, 20), 11, "ctr", colour=MUTED_FILL)
    _set(
        placeholder(master, (PP_PLACEHOLDER.SLIDE_NUMBER,)),
        Box(852, 508, 60, 20),
        11,
        "ctr",
        colour=MUTED_FILL,
        side="r",
    )
    _set(placeholder(kept.cover, TITLES), Box(78, 132, 810, 104), 44, "t", ' b="1"')
    _set(placeholder(kept.cover, BODIES), Box(78, 240, 810, 76), 18, "t", colour=MUTED_FILL)
    _set(placeholder(kept.cover, (PP_PLACEHOLDER.FOOTER,)), Box(78, 508, 760, 20), 11, "ctr", colour=MUTED_FILL)
    for layout in kept:
        subject = deepcopy(placeholder(kept.content, BODIES).element)
        layout.shapes._spTree.append(subject)
        subject.nvSpPr.cNvPr.attrib.update({"id": "20", "name": SUBJECT})
        subject.ph.attrib.update({"type": "body", "idx": "20"})
        shape = next(shape for shape in layout.placeholders if shape.name == SUBJECT)
        shape.text = SUBJECT
        if layout is kept.cover:
            box = Box(78, 100, 810, 30)
            size = 20
        else:
            box = Box(48, 20, 740, 24)
            size = 15
        _set(shape, box, size, "b", ' b="1"', ACCENT_FILL)
    band = f"""<p:sp><p:nvSpPr><p:cNvPr id="21" name="Band"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr><p:spPr>
        <a:xfrm><a:off x="0" y="0"/><a:ext cx="{Pt(20)}" cy="{Pt(540)}"/></a:xfrm><a:prstGeom prst="rect"/>
        <a:solidFill><a:srgbClr val="{code_of(accent)}"/></a:solidFill></p:spPr></p:sp>"""
    kept.cover.shapes._spTree.append(drawing(band))
    return deck


ACCENT_FILL = '<a:solidFill><a:schemeClr val="accent1"/></a:solidFill>'
TEXT_FILL = '<a:solidFill><a:schemeClr val="tx1"/></a:solidFill>'
_PALER = '<a:satMod val="50000"/><a:lumMod val="70000"/><a:lumOff val="30000"/>'
MUTED_FILL = f'<a:solidFill><a:schemeClr val="tx1">{_PALER}</a:schemeClr></a:solidFill>'


def _set(
    shape: Any, box: Box, size: int | None, anchor: str, more: str = "", colour: str = "", side: str = "l"
) -> None:
    shape.left, shape.top, shape.width, shape.height = box.emu
    body = shape.text_frame._txBody
    body.replace(body[0], drawing(f'<a:bodyPr lIns="0" tIns="0" rIns="0" bIns="0" anchor="{anchor}"/>'))
    if size:
        text = f'<a:defRPr sz="{100 * size}"{more}>{colour}</a:defRPr>'
        level = f'<a:lvl1pPr marL="0" indent="0" algn="{side}"><a:buNone/>{text}</a:lvl1pPr>'
        body.replace(body[1], drawing(f"<a:lstStyle>{level}</a:lstStyle>"))
