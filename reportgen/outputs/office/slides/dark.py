"""Keeping the report's colours legible on a house's dark slides."""

import re
from typing import Any

from lxml import etree
from pptx.opc.constants import RELATIONSHIP_TYPE

from reportgen.outputs.office.slides.master import drawing

_ON_SLIDE = "not(ancestor::p:sp/p:spPr/a:solidFill or ancestor::a:tc/a:tcPr/a:solidFill)"
_WORDS = f".//a:rPr[{_ON_SLIDE}]/a:solidFill/*[not(*)]"


def is_dark(layout: Any) -> bool:
    """Whether a layout's text is light. That tells of a dark ground even where the ground is a picture."""
    master = layout.slide_master
    names = layout.element.xpath(".//a:overrideClrMapping/@tx1") + master.element.xpath("p:clrMap/@tx1")
    theme = etree.fromstring(master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob)
    colour = theme.find(f".//{{*}}clrScheme/{{*}}{names[0]}/*")
    code = colour.get("lastClr") or colour.get("val", "")
    return bool(re.fullmatch("[0-9a-fA-F]{6}", code)) and sum(bytes.fromhex(code)) > 3 * 128


def lighten(slide: Any) -> None:
    """Makes coloured words paler, unless they have a ground of their own."""
    for colour in slide.element.xpath(_WORDS):
        colour.extend([drawing('<a:lumMod val="40000"/>'), drawing('<a:lumOff val="60000"/>')])
