"""Runs, pictures, bookmarks and cross-references in Word."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from hashlib import sha256
from itertools import count, groupby
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import qn
from docx.oxml.shape import CT_Inline
from docx.shared import Pt

from reportgen.outputs.office.look import ACCENT, is_reference, look, spelt_out
from reportgen.outputs.office.pictures import Raster
from reportgen.outputs.office.word.elements import Element, field, shading, text_run, w
from reportgen.outputs.office.word.numbering import Number, typed_number
from reportgen.outputs.office.word.styles import Styles
from reportgen.render.blocks.kinds import Heading, Paragraph, Roles, Run

_PARAGRAPH, _NUMBER, _CONTENTS = "_Ref1", "_Ref2", "_Toc"


def bookmark(paragraph: Paragraph, use: str = _PARAGRAPH) -> str:
    """The name of a paragraph's bookmark: for references to it, to its typed number, or for the contents.

    Word replaces the contents' own when it updates them, so nothing else may lean on those. No name holds any text.
    """
    return f"{use}{int(sha256(paragraph.anchors[0].encode()).hexdigest()[:12], 16)}"


class Text:
    def __init__(
        self,
        file: Any,
        styles: Styles,
        paragraphs: Iterable[Paragraph],
        numbers: Mapping[Heading, Number],
        *,
        is_chinese: bool,
    ) -> None:
        self._file = file
        self._styles = styles
        self.numbers = numbers
        self._is_chinese = is_chinese
        self._targets = {
            f"#{anchor}": paragraph for paragraph in reversed(list(paragraphs)) for anchor in paragraph.anchors
        }
        self._figures = count(1)
        self._images = dict[str, str]()
        # Bookmarks, drawings and controls must differ from those in any part of a template, such as its header.
        roots = [part.element for part in file.part.package.iter_parts() if hasattr(part, "element")]
        taken = {
            used_id for root in roots for used_id in root.xpath("//@*[local-name()='id'] | //*[local-name()='id']/@*")
        }
        self._ids = (number for number in count(1) if str(number) not in taken)
        self._inline = CT_Inline.new_pic_inline(0, "", "picture.png", Pt(1), Pt(1))
        self._inline.attrib.update(dict.fromkeys(["distT", "distB", "distL", "distR"], "0"))
        self.refers_to_pages = False

    def content(self, paragraph: Paragraph, around: Roles, size: float | None) -> list[Element]:
        """A paragraph's runs, inside its bookmark if it has an anchor."""
        around = around | paragraph.roles
        elements = list[Element]()
        shown = _title(paragraph) if paragraph in self.numbers else paragraph.runs
        for is_absent, group in groupby(spelt_out(shown, around), lambda run: "absent" in run.roles):
            runs = list(group)
            field = next((role for role in runs[0].roles if role.startswith("card.")), None)
            if is_absent and field:
                elements.append(self._prompt(field, runs))
            else:
                elements += (element for run in runs for element in self._elements(run, around, size))
        if not paragraph.anchors or self._targets[f"#{paragraph.anchors[0]}"] is not paragraph:
            return elements
        if isinstance(paragraph, Heading) and typed_number(paragraph) and paragraph not in self.numbers:
            elements[:1] = self._marked(bookmark(paragraph, _NUMBER), elements[:1])
        if isinstance(paragraph, Heading):
            elements = self._marked(bookmark(paragraph, _CONTENTS), elements)
        return self._marked(bookmark(paragraph), elements)

    def entry(self, heading: Heading) -> Element:
        """A heading's line in the contents."""
        number = self.numbers.get(heading)
        words = "".join(run.text for run in _title(heading))
        label = text_run(f"{number.label} {words}" if number else heading.text)
        name = bookmark(heading, _CONTENTS)
        return w("hyperlink", label, text_run("\t"), *self._page(name), anchor=name)

    def picture(self, raster: Raster, alt: str, most_width: float, most_height: float) -> Element:
        """A run. With python-docx's own method, the time for each picture would grow with their number."""
        name = sha256(raster.png).hexdigest()[:16]
        owner = self._file.part
        if name not in self._images:
            key = self._images[name] = f"rId{len(self._images)}p{next(self._ids)}"
            part = Part(PackURI(f"/word/media/{name}-{key}.png"), "image/png", raster.png, owner.package)
            owner.rels.add_relationship(RELATIONSHIP_TYPE.IMAGE, part, key)
        scale = min(most_width / raster.width, most_height / raster.height, 1)
        inline = deepcopy(self._inline)
        number = next(self._ids)
        for extent in inline.iter(qn("wp:extent"), qn("a:ext")):
            extent.attrib.update({"cx": str(Pt(scale * raster.width)), "cy": str(Pt(scale * raster.height))})
        next(inline.iter(qn("a:blip"))).set(qn("r:embed"), self._images[name])
        inline.docPr.attrib.update({"id": str(number), "name": f"Picture {number}", "descr": alt})
        return w("r", w("drawing", inline))

    def _page(self, name: str) -> list[Element]:
        """A field for the page of a bookmark, which is empty until Word fills it in."""
        self.refers_to_pages = True
        return field(f"PAGEREF {name} \\h", text_run(" "))

    def _elements(self, run: Run, around: Roles, size: float | None) -> Iterator[Element]:
        target = self._targets.get(run.link) if is_reference(run) else None
        if "page-number" in run.roles:
            yield from self._page(bookmark(target)) if target else ()
        elif "figure-word" in run.roles:
            yield text_run(f"{run.text} ", w("b"))
            yield from field("SEQ Figure \\* ARABIC", text_run(str(next(self._figures)), w("b")))
            yield text_run(".", w("b"))
        elif isinstance(target, Heading) and run.text == f"§{typed_number(target)}":
            code = bookmark(target, _NUMBER)
            label = typed_number(target)
            if number := self.numbers.get(target):
                code = f"{bookmark(target)} \\r"
                label = number.label.rstrip(".")
            yield self._run("§", run, around, size)
            yield from field(f"REF {code} \\h \\* MERGEFORMAT", self._run(label, run, around, size))
        elif target:
            yield w("hyperlink", self._run(run.text, run, around, size), anchor=bookmark(target))
        else:
            yield self._run(run.text, run, around, size)

    def _run(self, text: str, run: Run, around: Roles, size: float | None) -> Element:
        style = look(run, around)
        if run.roles & {"small", "meaning"}:
            size = min(size or 8, 8)
        colour, fill = (self._styles.accent if given == ACCENT else given for given in (style.colour, style.fill))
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
            "sup" in run.roles and w("vertAlign", val="superscript"),
            "sub" in run.roles and w("vertAlign", val="subscript"),
        )

    def _prompt(self, field: str, runs: list[Run]) -> Element:
        """A content control. One click selects all of it, and typing replaces it with ordinary text."""
        about = w("sdtPr", w("alias", val=field[:64]), w("id", val=next(self._ids)), w("temporary"), w("showingPlcHdr"))
        words = text_run("".join(run.text for run in runs), w("rStyle", val=self._styles["Report Prompt"]))
        return w("sdt", about, w("sdtContent", words))

    def _marked(self, name: str, elements: list[Element]) -> list[Element]:
        key = next(self._ids)
        return [w("bookmarkStart", id=key, name=name), *elements, w("bookmarkEnd", id=key)]


def _title(heading: Paragraph) -> list[Run]:
    """A numbered heading's runs after its number."""
    runs = heading.runs[1:]
    return [replace(run, text=run.text.lstrip()) for run in runs[:1]] + list(runs[1:])
