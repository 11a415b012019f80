"""Runs, pictures, bookmarks and cross-references in Word."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import count, groupby
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.shape import CT_Inline
from docx.shared import Pt

from reportgen.outputs.office.look import ACCENT, is_reference, look, spelt_out
from reportgen.outputs.office.pictures import Raster
from reportgen.outputs.office.word_styles import Styles
from reportgen.outputs.office.word_xml import Element, field, shading, text_run, w
from reportgen.render.blocks.kinds import Heading, Paragraph, Roles, Run


def bookmark(paragraph: Paragraph, kind: str = "_Toc") -> str:
    """The name of a paragraph's bookmark, or with "_Ref" of its number's. It holds no text of the document's."""
    return f"{kind}{int(sha256(paragraph.anchors[0].encode()).hexdigest()[:12], 16)}"


class Text:
    def __init__(self, file: Any, styles: Styles, paragraphs: Iterable[Paragraph], *, is_chinese: bool) -> None:
        self._file, self._styles, self._is_chinese = file, styles, is_chinese
        self._targets = {f"#{anchor}": one for one in reversed(list(paragraphs)) for anchor in one.anchors}
        self._figures, self._images = count(1), {str(part.partname): part for part in file.part.package.iter_parts()}
        self._ids = count(max(file.part.next_id, *map(int, file.element.xpath("//w:bookmarkStart/@w:id")), 0) + 1000)

    def content(self, paragraph: Paragraph, around: Roles, size: float | None) -> list[Element]:
        """A paragraph's runs, inside its bookmark if it has an anchor."""
        around, elements = around | paragraph.roles, list[Element]()
        for is_absent, group in groupby(spelt_out(paragraph.runs, around), lambda run: "absent" in run.roles):
            runs = list(group)
            if is_absent and any("code" in run.roles and run.text.startswith("card.") for run in runs):
                elements.append(self._prompt(runs))
            else:
                elements += (element for run in runs for element in self._elements(run, around, size))
        if not paragraph.anchors or self._targets[f"#{paragraph.anchors[0]}"] is not paragraph:
            return elements
        if _number(paragraph):
            elements[:1] = self._marked(bookmark(paragraph, "_Ref"), elements[:1])
        return self._marked(bookmark(paragraph), elements)

    def picture(self, raster: Raster, alt: str, most_width: float, most_height: float) -> Element:
        """A run."""
        name = f"/word/media/{sha256(raster.png).hexdigest()[:16]}.png"
        # python-docx's own method hashes every earlier picture again.
        part = self._images.setdefault(name, Part(PackURI(name), "image/png", raster.png, self._file.part.package))
        scale = min(most_width / raster.width, most_height / raster.height, 1)
        key, size = self._file.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE), (raster.width, raster.height)
        inline = CT_Inline.new_pic_inline(next(self._ids), key, "picture.png", *(Pt(scale * side) for side in size))
        inline.docPr.set("descr", alt)
        inline.attrib.update(dict.fromkeys(["distT", "distB", "distL", "distR"], "0"))
        return w("r", w("drawing", inline))

    def _elements(self, run: Run, around: Roles, size: float | None) -> Iterator[Element]:
        target = self._targets.get(run.link) if is_reference(run) else None
        if "page-number" in run.roles:
            yield from field(f"PAGEREF {bookmark(target)} \\h", text_run("")) if target else ()
        elif "figure-word" in run.roles:
            yield text_run(f"{run.text} ", w("b"))
            yield from field("SEQ Figure \\* ARABIC", text_run(str(next(self._figures)), w("b")))
            yield text_run(".", w("b"))
        elif target and (number := _number(target)) and run.text == f"§{number}":
            yield self._run("§", run, around, size)
            yield from field(
                f"REF {bookmark(target, '_Ref')} \\h \\* MERGEFORMAT", self._run(number, run, around, size)
            )
        elif target:
            yield w("hyperlink", self._run(run.text, run, around, size), anchor=bookmark(target))
        else:
            yield self._run(run.text, run, around, size)

    def _run(self, text: str, run: Run, around: Roles, size: float | None) -> Element:
        style, size = look(run, around), min(size or 8, 8) if run.roles & {"small", "meaning"} else size
        colour, fill = (self._styles.accent if one == ACCENT else one for one in (style.colour, style.fill))
        return text_run(
            text,
            # Otherwise Word sets Chinese quotation marks in the Latin font.
            self._is_chinese and "“" in text and w("rFonts", hint="eastAsia"),
            style.bold and w("b"),
            style.italic and not self._is_chinese and w("i"),
            style.struck and w("strike"),
            colour and w("color", val=colour),
            size and w("sz", val=int(2 * size)),
            style.underline and w("u", val="single"),
            fill and shading(fill),
            *(
                w("vertAlign", val=f"{place}script")
                for role, place in (("sup", "super"), ("sub", "sub"))
                if role in run.roles
            ),
        )

    def _prompt(self, runs: list[Run]) -> Element:
        """A content control. One click selects all of it, and typing replaces it with ordinary text."""
        name = next(run.text for run in runs if "code" in run.roles)[:64]
        about = w("sdtPr", w("alias", val=name), w("id", val=next(self._ids)), w("temporary"), w("showingPlcHdr"))
        words = text_run("".join(run.text for run in runs), w("rStyle", val=self._styles["Report Prompt"]))
        return w("sdt", about, w("sdtContent", words))

    def _marked(self, name: str, elements: list[Element]) -> list[Element]:
        key = next(self._ids)
        return [w("bookmarkStart", id=key, name=name), *elements, w("bookmarkEnd", id=key)]


def _number(paragraph: Paragraph) -> str:
    return paragraph.runs[0].text if isinstance(paragraph, Heading) and "number" in paragraph.runs[0].roles else ""
