"""WordprocessingML elements, for what python-docx has no method for."""

from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

Element = Any


def w(tag: str, *children: Element, **attributes: Any) -> Element:
    """The element w:`tag`. A child that is not an element, or an attribute of None, is left out."""
    given = {qn(f"w:{name}"): str(value) for name, value in attributes.items() if value is not None}
    element = OxmlElement(f"w:{tag}", given)
    element.extend(child for child in children if hasattr(child, "tag"))
    return element


def twips(points: float) -> int:
    return round(20 * points)


def text_run(text: str, *properties: Element) -> Element:
    run = w("r", w("rPr", *properties) if any(hasattr(one, "tag") for one in properties) else None)
    run.text = text
    return run


def field(instruction: str, *result: Element) -> list[Element]:
    """A field's runs. No instruction may hold a user's text."""
    code = w("instrText")
    code.text = f" {instruction} "
    code.set(qn("xml:space"), "preserve")
    begin, separate, end = (w("r", w("fldChar", fldCharType=kind)) for kind in ("begin", "separate", "end"))
    return [begin, w("r", code), separate, *result, end]


def border(side: str, colour: str, points: float = 0.5, space: int = 0) -> Element:
    return w(side, val="single", sz=round(8 * points), space=space, color=colour)


def shading(fill: str) -> Element:
    return w("shd", val="clear", color="auto", fill=fill)


def right_tab(position: float, leader: str | None = None) -> Element:
    return w("tabs", w("tab", val="right", leader=leader, pos=twips(position)))
