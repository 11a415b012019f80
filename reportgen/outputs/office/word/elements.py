"""WordprocessingML elements, for what python-docx has no method for."""

import re
from copy import deepcopy
from typing import Any

from docx.oxml.ns import nsmap
from docx.oxml.parser import oxml_parser

Element = Any
W = f"{{{nsmap['w']}}}"
"""What a tag's or an attribute's name starts with."""
PRESERVE = {f"{{{nsmap['xml']}}}space": "preserve"}
_PREFIX = {"w": nsmap["w"]}


def w(tag: str, *children: Element, **attributes: Any) -> Element:
    """The element w:`tag`. A child that is not an element, or an attribute of None, is left out."""
    given = {W + name: str(value) for name, value in attributes.items() if value is not None}
    element = oxml_parser.makeelement(W + tag, given, _PREFIX)
    for child in children:
        if hasattr(child, "tag"):
            element.append(child)
    return element


def twips(points: float) -> int:
    return round(20 * points)


def _text(tag: str, text: str) -> Element:
    element = oxml_parser.makeelement(W + tag, PRESERVE, _PREFIX)
    element.text = text
    return element


def text_run(text: str, *properties: Element) -> Element:
    """A run of text, whose tabs and line breaks become Word's own."""
    breaks = {"\t": "tab", "\n": "br"}
    content = []
    for piece in filter(None, re.split("([\t\n])", text)):
        content.append(w(breaks[piece]) if piece in breaks else _text("t", piece))
    has_look = any(hasattr(item, "tag") for item in properties)
    return w("r", has_look and w("rPr", *properties), *content)


def field(instruction: str, *result: Element) -> list[Element]:
    """A field's runs. No instruction may hold a user's text."""
    begin, separate, end = (w("r", w("fldChar", fldCharType=kind)) for kind in ("begin", "separate", "end"))
    code = w("r", _text("instrText", f" {instruction} "))
    # A result that is worked out afresh takes the look of the field's own runs.
    look = result[0].find(W + "rPr") if result else None
    if look is not None:
        for run in begin, code, separate, end:
            run.insert(0, deepcopy(look))
    return [begin, code, separate, *result, end]


def in_list(key: int, level: int = 0) -> Element:
    """The property that numbers a paragraph. With a key of 0 it turns a style's numbering off."""
    return w("numPr", w("ilvl", val=level), w("numId", val=key))


def border(side: str, colour: str, points: float = 0.5, space: int = 0) -> Element:
    return w(side, val="single", sz=round(8 * points), space=space, color=colour)


def shading(fill: str) -> Element:
    return w("shd", val="clear", color="auto", fill=fill)


def right_tab(position: float, leader: str | None = None) -> Element:
    return w("tabs", w("tab", val="right", leader=leader, pos=twips(position)))
