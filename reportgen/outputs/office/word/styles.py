"""The styles of a Word document. A house template's own are used wherever it has them."""

from typing import Any, NamedTuple

from reportgen.outputs.office.look import ACCENT, FAINT, INK, MUTED, PALE, RULE, state_colours
from reportgen.outputs.office.word.elements import Element, W, border, shading, twips, w

TEXT_POINTS = 10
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
    "Report Picture": _Style(2, 0, 2),
    "Report Cell": _Style(TABLE_POINTS, 1.2, 1.2),
    "Report Cell Head": _Style(8.5, 1.2, 1.2, colour=MUTED, keep=True),
    "Report Gap": _Style(2, 0, 2),
}


class Styles:
    def __init__(self, file: Any, accent: str, *, is_house: bool, is_chinese: bool) -> None:
        self._root = file.styles.element
        self.accent = accent
        self._is_house = is_house
        self._is_chinese = is_chinese
        self._given = set(self._root.style_lst)
        # A style's id is in the language of the Word that saved it. Its name is always English.
        self._ids = {(style.name_val or "").lower(): style.styleId for style in self._root.style_lst}

    def __getitem__(self, name: str) -> str:
        """The id of a style, which is added if the document lacks it."""
        if name.lower() not in self._ids:
            key = name.title().replace(" ", "").replace("Toc", "TOC")
            while key in self._ids.values():
                key += "1"
            self._ids[name.lower()] = key
            kind, parts = self._definition(name)
            about = {
                "default": 1 if name == "Normal" else None,
                "customStyle": 1 if name.startswith("Report") else None,
                "styleId": key,
            }
            self._root.append(w("style", w("name", val=name), *parts, type=kind, **about))
        return str(self._ids[name.lower()])

    def added(self, name: str) -> Element:
        """A style, unless it is the house template's own."""
        style = self._root.get_by_id(self[name])
        return None if style in self._given else style

    def list_of(self, paragraph: Element) -> tuple[int, int]:
        """The key and level of the list that numbers a paragraph. The key is 0 if none does."""
        return _list_in([paragraph, *self._lineage(paragraph.style)])

    def list_of_style(self, key: str) -> tuple[int, int]:
        return _list_in(self._lineage(key))

    def _lineage(self, key: str | None) -> list[Element]:
        """A style, and then those that it is based on."""
        style = self._root.get_by_id(key) if key else None
        found = []
        while style is not None and style not in found:
            found.append(style)
            style = style.base_style
        return found

    def tab_stops(self, name: str) -> list[str]:
        return list(self._root.get_by_id(self[name]).xpath("w:pPr/w:tabs/w:tab/@w:pos"))

    def _definition(self, name: str) -> tuple[str, list[Element]]:
        if name == "Report Table":
            sides = (w(side, w=twips(PADDING), type="dxa") for side in ("left", "right"))
            lines = w("tblBorders", border("bottom", RULE), border("insideH", RULE))
            head = w("tblStylePr", w("tcPr", w("tcBorders", border("bottom", FAINT, 0.75))), type="firstRow")
            return "table", [w("tblPr", lines, w("tblCellMar", *sides)), head]
        if name == "Report Prompt":
            text, ground = state_colours(frozenset({"absent"}))
            return "character", [w("rPr", not self._is_chinese and w("i"), w("color", val=text), shading(ground))]
        style = _PARAGRAPHS[name]
        level = int(name[-1]) if name.startswith("heading") else 0
        is_packed = name.startswith(("Report Cell", "Report Number", "Report Picture", "Report Gap"))
        line: dict[str, Any] = {"line": 240, "lineRule": "auto"} if is_packed else {}
        if (is_packed or not self._is_house) and name not in ("Normal", "Report Picture", "Report Gap"):
            # A height of our own does not depend on the reader's fonts. Chinese ones differ too much for a least one.
            leading, rule = (1.45, "exact") if self._is_chinese else (1.28, "atLeast")
            line = {"line": twips(leading * (style.size or TEXT_POINTS)), "lineRule": rule}
        paragraph = w(
            "pPr",
            style.keep and w("keepNext"),
            (style.keep or name in ("caption", "Report Verdict")) and w("keepLines"),
            *((w("pBdr", *verdict_borders(MUTED, PALE)), shading(PALE)) if name == "Report Verdict" else ()),
            is_packed and w("snapToGrid", val=0),
            w("spacing", before=twips(style.before), after=twips(style.after), **line),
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
        leads_to_text = name in ("caption", "Report Picture", "Report Gap") or (style.keep and not is_packed)
        after = leads_to_text and w("next", val=self["Body Text"])
        if name == "Body Text" and self._is_house:
            return "paragraph", [base, w("qFormat")]
        return "paragraph", [base, after, w("qFormat"), paragraph, text]


def _list_in(owners: list[Element]) -> tuple[int, int]:
    def first(tag: str) -> int:
        found = (owner.find(f"{W}pPr/{W}numPr/{W}{tag}") for owner in owners)
        return next((int(node.get(W + "val")) for node in found if node is not None), 0)

    return first("numId"), first("ilvl")


def verdict_borders(colour: str, fill: str) -> list[Element]:
    """A bar at the left. The other sides are only padding."""
    return [border("top", fill, 0.5, 5), border("left", colour, 3, 6), border("bottom", fill, 0.5, 5)]
