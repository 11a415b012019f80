"""The styles and list formats of a Word document. A house template's own are used wherever it has them."""

from typing import Any, NamedTuple

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml.ns import qn
from docx.parts.numbering import NumberingPart

from reportgen.outputs.office.look import ACCENT, FAINT, INK, MUTED, PALE, RULE
from reportgen.outputs.office.word_xml import Element, border, shading, twips, w

TABLE_POINTS = 9
PADDING = 3
"""On each side of a table's cell."""


class _Style(NamedTuple):
    size: float | None = None
    before: float = 0
    after: float = 5
    bold: bool = False
    colour: str | None = None
    keep: bool = False
    """With the next paragraph."""
    indent: float = 0


_PARAGRAPHS = {
    "Normal": _Style(),
    "Body Text": _Style(),
    "Title": _Style(24, 0, 4, True, keep=True),
    "Subtitle": _Style(10, 0, 10, colour=MUTED),
    "heading 1": _Style(15, 16, 5, True, keep=True),
    "heading 2": _Style(12, 12, 3, True, keep=True),
    **{f"heading {level}": _Style(10.5, 10, 3, True, keep=True) for level in (3, 4, 5)},
    "caption": _Style(8.5, 5, 9, colour=MUTED),
    "TOC Heading": _Style(15, 0, 6, True, keep=True),
    "toc 1": _Style(None, 3, 0, True),
    "toc 2": _Style(None, 0, 0, indent=12),
    "toc 3": _Style(None, 0, 0, indent=24),
    "header": _Style(8, 0, 0, colour=MUTED),
    "footer": _Style(8, 0, 0, colour=MUTED),
    "List Bullet": _Style(after=2),
    "List Number": _Style(after=2),
    "Quote": _Style(colour=MUTED, indent=18),
    "Report Kind": _Style(9.5, 0, 0, True, ACCENT, True),
    "Report Verdict": _Style(None, 6, 12, colour=INK, indent=9),
    "Report Subhead": _Style(None, 6, 2, True, keep=True),
    "Report Note": _Style(8.5, 0, 5, colour=MUTED),
    "Report Number": _Style(20, 0, 0, True),
    "Report Picture": _Style(after=2),
    "Report Cell": _Style(TABLE_POINTS, 1.5, 1.5),
    "Report Cell Head": _Style(8.5, 1.5, 1.5, colour=MUTED, keep=True),
    "Report Gap": _Style(2, 0, 2),
}


class Styles:
    def __init__(self, file: Any, accent: str) -> None:
        self._file, self._root, self.accent = file, file.styles.element, accent
        # A style's id is in the language of the Word that saved it. Its name is always English.
        self._ids = {(one.name_val or "").lower(): one.styleId for one in self._root.style_lst}

    def __getitem__(self, name: str) -> str:
        """The id of a style, which is added if the document lacks it."""
        if name.lower() not in self._ids:
            key = name.title().replace(" ", "").replace("Toc", "TOC")
            while key in self._ids.values():
                key += "1"
            self._ids[name.lower()] = key
            kind, parts = self._definition(name)
            is_own, is_default = name.startswith("Report") or None, name == "Normal" or None
            about = {"default": is_default and 1, "customStyle": is_own and 1, "styleId": key}
            self._root.append(w("style", w("name", val=name), *parts, type=kind, **about))
        return str(self._ids[name.lower()])

    def unnumbered(self, name: str) -> Element:
        """The property that turns a style's numbering off, if it has any.

        A heading's number is that of the PDF, or of the law's clause, so a house style must not add its own.
        """
        style = self._root.get_by_id(self[name])
        for _ in range(len(self._ids) + 1):
            if style is None or style.xpath("w:pPr/w:numPr"):
                break
            style = style.base_style
        return None if style is None else w("numPr", w("numId", val=0))

    def tab_stops(self, name: str) -> list[str]:
        return list(self._root.get_by_id(self[name]).xpath("w:pPr/w:tabs/w:tab/@w:pos"))

    def _definition(self, name: str) -> tuple[str, list[Element]]:
        if name == "Report Table":
            sides = (w(side, w=twips(PADDING), type="dxa") for side in ("left", "right"))
            lines = w("tblBorders", border("bottom", RULE), border("insideH", RULE))
            head = w("tblStylePr", w("tcPr", w("tcBorders", border("bottom", FAINT, 0.75))), type="firstRow")
            return "table", [w("tblPr", lines, w("tblCellMar", *sides)), head]
        if name == "Report Prompt":
            return "character", [w("rPr", w("i"), w("color", val="7A5A12"), shading("FDF3D6"))]
        style, level = _PARAGRAPHS[name], int(name[-1]) if name.startswith("heading") else 0
        is_packed = name.startswith(("Report Cell", "Report Number", "Report Picture", "Report Gap"))
        paragraph = w(
            "pPr",
            style.keep and w("keepNext"),
            (style.keep or name in ("caption", "Report Verdict")) and w("keepLines"),
            *((w("pBdr", *verdict_borders(MUTED, PALE)), shading(PALE)) if name == "Report Verdict" else ()),
            is_packed and w("snapToGrid", val=0),
            w(
                "spacing",
                before=twips(style.before),
                after=twips(style.after),
                **({"line": 240, "lineRule": "auto"} if is_packed else {}),
            ),
            (is_packed or style.indent) and w("ind", left=twips(style.indent), firstLine=0),
            is_packed and w("jc", val="left"),
            level and w("outlineLvl", val=level - 1),
        )
        colour = self.accent if style.colour == ACCENT else style.colour
        size = style.size and w("sz", val=round(2 * style.size))
        text = w(
            "rPr", style.bold and w("b"), name == "Report Kind" and w("caps"), colour and w("color", val=colour), size
        )
        base = name != "Normal" and w("basedOn", val=self["Normal"])
        after = style.keep and not is_packed and w("next", val=self["Body Text"])
        if name == "Body Text":
            return "paragraph", [base, w("qFormat")]
        return "paragraph", [base, after, w("qFormat"), paragraph, text]

    def new_list(self, start: int | None, depth: int) -> int:
        """The id of a new numbering, with bullets where `start` is None."""
        part = self._file.part
        if not any(one.reltype == RELATIONSHIP_TYPE.NUMBERING for one in part.rels.values()):
            empty = NumberingPart(
                PackURI("/word/numbering.xml"), CONTENT_TYPE.WML_NUMBERING, w("numbering"), part.package
            )
            part.relate_to(empty, RELATIONSHIP_TYPE.NUMBERING)
        root = part.numbering_part.element
        key = 1 + max((int(one.get(qn("w:abstractNumId"))) for one in root.findall(qn("w:abstractNum"))), default=0)
        levels = (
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
        root.insert_element_before(w("abstractNum", *levels, abstractNumId=key), "w:num", "w:numIdMacAtCleanup")
        return int(root.add_num(key).numId)


def verdict_borders(colour: str, fill: str) -> list[Element]:
    """A bar at the left. The other sides are only padding."""
    return [border("top", fill, 0.5, 5), border("left", colour, 3, 6), border("bottom", fill, 0.5, 5)]
