"""What surrounds the report in a Word file: the page, its header and footer, and a house template's own content."""

import io
import re
from copy import deepcopy
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.section import Section
from docx.shared import Mm

from reportgen.errors import InputError
from reportgen.outputs.office.look import CHINESE_FONT, INK
from reportgen.outputs.office.package import LOCALES, PLACE, drop_relationships, fill_in_title, house_template
from reportgen.outputs.office.word.elements import Element, field, right_tab, text_run, w
from reportgen.outputs.office.word.styles import TEXT_POINTS, Styles
from reportgen.outputs.office.word.typeface import FONT, embed
from reportgen.render.settings import Output
from reportgen.render.templating.text import printable

_INSTRUCTIONS = ".//w:instrText/text() | .//@w:instr"
_PAPER = {"a4": (210, 297), "letter": (215.9, 279.4)}
_AFTER_UPDATE_FIELDS = re.compile(
    "hdrShapeDefaults|(foot|end)notePr|compat|rsids|mathPr|attachedSchema|themeFontLang|clrSchemeMapping|forceUpgrade"
    "|doNot(IncludeSubdocsInStats|AutoCompressPictures|EmbedSmartTags)|captions|readModeInkLockDown|smartTagType"
    "|schemaLibrary|shapeDefaults|decimalSymbol|listSeparator|docId|chartTrackingRefBased|defaultImageDpi"
)
"""Word refuses settings that are out of order."""


def open_file(output: Output) -> Any:
    """The house template, or else an empty document."""
    file = house_template(output, "docx", _parsed) or _blank(output)
    # An old Word's second copy of the styles, which would no longer match.
    drop_relationships(file.part, ("stylesWithEffects",))
    return file


def _parsed(content: io.BytesIO) -> Any:
    file = docx.Document(content)
    file.element.body.get_or_add_sectPr()
    roots = [part.element for part in file.part.package.iter_parts() if hasattr(part, "element")]
    if not _marked(file.element.body) and any(
        PLACE.search(_text(paragraph)) for root in roots for paragraph in root.iter(qn("w:p"))
    ):
        raise InputError(
            "the template's {{report}} is among other words, or in a text box, header or footer."
            " Give it a paragraph of its own in the main text."
        )
    return file


def _text(paragraph: Element) -> str:
    return "".join(paragraph.xpath(".//w:t/text()"))


def _marked(body: Element) -> list[Element]:
    """The paragraphs of the main text that say only {{report}}."""
    in_main_text = ".//w:p[not(ancestor::w:txbxContent or .//w:txbxContent)]"
    return [paragraph for paragraph in body.xpath(in_main_text) if PLACE.fullmatch(_text(paragraph))]


def _blank(output: Output) -> Any:
    file = docx.Document()
    drop_relationships(file.part, ("customXml", "numbering", "webSettings"))
    fonts = w("rFonts", ascii=FONT, hAnsi=FONT, cs=FONT, eastAsia=CHINESE_FONT)
    defaults = w("rPrDefault", w("rPr", fonts, w("color", val=INK), w("sz", val=2 * TEXT_POINTS)))
    file.styles.element[:] = [
        w("docDefaults", defaults, w("pPrDefault", w("pPr", w("widowControl"), w("overflowPunct", val=0))))
    ]
    mode = w("compatSetting", name="compatibilityMode", uri="http://schemas.microsoft.com/office/word", val=15)
    file.settings.element[:] = [w("embedTrueTypeFonts"), w("compat", mode)]
    embed(file)
    page = file.sections[0]
    page._sectPr[:] = []
    page.page_width, page.page_height = (Mm(side) for side in _PAPER[output.paper])
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(18)
    page.header_distance = page.footer_distance = Mm(9)
    page.gutter = Mm(0)
    return file


class Frame:
    def __init__(self, file: Any, title: str) -> None:
        self._file = file
        self._title = title
        for part in file.part.package.iter_parts():
            if hasattr(part, "element"):
                fill_in_title(list(part.element.iter(qn("w:p"))), title)
        self._mark = _freed(self._find_mark())
        self.contents = _emptied_contents(file.element.body)
        """The paragraph before which the template had a table of contents, if it had one."""
        self.earlier = self._mark.xpath("preceding::w:p")
        """The template's paragraphs before the report."""
        later = self._mark.xpath("(./w:pPr/w:sectPr | following::w:sectPr)[1]")[0]
        self._section = Section(later, file.part)

    @property
    def room(self) -> tuple[float, float]:
        """The width and height that the report has on a page."""
        page = self._section
        columns = max(int(page._sectPr.xpath("string(w:cols/@w:num)") or 1), 1)
        width = (_text_width(page) - _points(page, "cols", "space", 36) * (columns - 1)) / columns
        margins = _points(page, "pgMar", "top", 72) + _points(page, "pgMar", "bottom", 72)
        return width, _points(page, "pgSz", "h", 841.9) - margins

    def fill(self, elements: list[Element], styles: Styles, output: Output) -> None:
        """Puts the report in its place, and adds to the margins what the template does not have."""
        mark = self._mark
        self._margins(styles, printable(output.footer or ""))
        self._settings()
        for element in elements:
            mark.addprevious(element)
        # A bookmark may end in another paragraph.
        if mark.xpath("w:pPr/w:sectPr | w:r/w:br[@w:type='page'] | w:bookmarkStart | w:bookmarkEnd"):
            for text in mark.xpath(".//w:t"):
                text.text = ""
        else:
            mark.getparent().remove(mark)

    def update_on_opening(self) -> None:
        """Makes Word offer to work out the fields afresh."""
        settings = self._file.settings.element
        later = (
            at
            for at, setting in enumerate(settings)
            if _AFTER_UPDATE_FIELDS.fullmatch(str(setting.tag).rpartition("}")[2])
        )
        settings.insert(next(later, len(settings)), w("updateFields", val="true"))

    def _find_mark(self) -> Element:
        """The paragraph that the report replaces. Without a marked one, a new one after the template's content."""
        body = self._file.element.body
        if marked := _marked(body):
            return marked[0]
        if marked := body.xpath(".//w:p[w:bookmarkStart[translate(@w:name, 'REPOT', 'repot') = 'report']]"):
            if not marked[0].xpath(".//w:t"):
                return marked[0]
            marked[0].addnext(mark := w("p"))
            return mark
        while len(body) > 1 and _is_blank_paragraph(body[-2]):
            body.remove(body[-2])
        last = "(./*[position() = last() - 1]//w:p | ./w:p)[last()]"
        if len(body) > 1 and not body.xpath(f"{last}[.//w:sectPr or .//w:br[@w:type='page']]"):
            body.sectPr.addprevious(w("p", w("r", w("br", type="page"))))
        body.sectPr.addprevious(mark := w("p"))
        return mark

    def _margins(self, styles: Styles, marking: str) -> None:
        page = self._section
        width = _text_width(page)
        codes = (code for part in (page.header, page.footer) for code in part._element.xpath(_INSTRUCTIONS))
        unnumbered = [] if "PAGE" in " ".join(codes).upper().split() else self._footers(page)
        if _is_empty(header := page.header._element):
            _add(header, w("p", w("pPr", w("pStyle", val=styles["header"])), text_run(self._title)))
        # A marking such as "Confidential" belongs on the house's own pages too.
        if marking:
            marked = [part for section in self._file.sections for part in self._footers(section)]
        else:
            marked = []
        for part in dict.fromkeys(marked + unnumbered):
            runs = [text_run(marking, w("b"))] if marking else []
            if part in unnumbered:
                runs += [text_run("\t"), *field("PAGE", text_run("1")), text_run(" / ")]
                runs += field("NUMPAGES", text_run("1"))
            tabs = right_tab(width)
            tabs[:0] = [
                w("tab", val="clear", pos=at) for at in styles.tab_stops("footer") if at != tabs[-1].get(qn("w:pos"))
            ]
            _add(part, w("p", w("pPr", w("pStyle", val=styles["footer"]), tabs), *runs))

    def _footers(self, section: Any) -> list[Element]:
        """Those that are in use."""
        footers = [section.footer]
        if section.different_first_page_header_footer:
            footers.append(section.first_page_footer)
        if self._file.settings.odd_and_even_pages_header_footer:
            footers.append(section.even_page_footer)
        return [footer._element for footer in footers]

    def _settings(self) -> None:
        """Word keeps a language for each script, so one pair serves a report in either."""
        styles = self._file.styles.element
        settings = self._file.settings.element
        if not styles.xpath("w:docDefaults/w:rPrDefault/w:rPr"):
            for old in styles.xpath("w:docDefaults"):
                styles.remove(old)
            styles.insert(0, w("docDefaults", w("rPrDefault", w("rPr"))))
        for text in styles.xpath(
            "w:docDefaults/w:rPrDefault/w:rPr | w:style[@w:default][@w:type='paragraph']/w:rPr[w:lang]"
        ):
            for old in text.xpath("w:lang"):
                text.remove(old)
            text.insert_element_before(
                w("lang", val=LOCALES["en"], eastAsia=LOCALES["zh"]), "w:eastAsianLayout", "w:specVanish", "w:oMath"
            )
        for old in settings.xpath("w:attachedTemplate | w:updateFields | w:docVars"):
            settings.remove(old)


def _points(page: Section, tag: str, name: str, otherwise: float = 0) -> float:
    """One of a section's measures, which are in twentieths of a point."""
    twips = page._sectPr.xpath(f"string(w:{tag}/@w:{name})")
    if twips and twips[-1].isdigit():
        return abs(float(twips)) / 20
    return otherwise


def _text_width(page: Section) -> float:
    margins = (
        _points(page, "pgMar", "left", 72) + _points(page, "pgMar", "right", 72) + _points(page, "pgMar", "gutter")
    )
    return _points(page, "pgSz", "w", 595.3) - margins


def _emptied_contents(body: Element) -> Element:
    """Takes out the first table of contents, whose entries are stale, and returns the paragraph where it ended."""
    runs = list(body.iter(qn("w:r")))
    opened = list[int]()
    for at, run in enumerate(runs):
        kinds = run.xpath("w:fldChar/@w:fldCharType")
        opened += [at] * kinds.count("begin")
        if "end" not in kinds or not opened:
            continue
        inside = runs[opened.pop() : at + 1]
        code = "".join(text for part in inside for text in part.xpath("w:instrText/text()"))
        # With \\c or \\a it is a table of figures.
        if re.match(r"\s*TOC\b(?!.*\\[ca]\b)", code):
            *earlier, last = dict.fromkeys(next(part.iterancestors(qn("w:p"))) for part in inside)
            for part in inside:
                part.getparent().remove(part)
            for paragraph in earlier:
                if not paragraph.xpath(".//w:r | .//w:sectPr | .//w:bookmarkStart | .//w:bookmarkEnd"):
                    paragraph.getparent().remove(paragraph)
            return last
    return None


def _freed(mark: Element) -> Element:
    """The mark, out of any content control, which might lock or replace the report, and out of any table.

    A cell of many pages cannot break or repeat heads, and LibreOffice cuts it short. So the table is parted there.
    """
    for control in mark.xpath("ancestor::w:sdt | .//w:sdt"):
        for content in control.findall(f"{qn('w:sdtContent')}/*"):
            control.addprevious(content)
        control.getparent().remove(control)
    for row in mark.xpath("ancestor::w:tr")[:1]:
        table = row.getparent()
        later = row.xpath("following-sibling::w:tr")
        if later:
            table.addnext(w("tbl", *map(deepcopy, table.xpath("w:tblPr | w:tblGrid")), *later))
            table.addnext(w("p"))
        mark.addprevious(w("p"))
        table.addnext(mark)
        table.addnext(w("p"))
        if not row.xpath(".//w:t | .//w:drawing | .//w:pict"):
            table.remove(row)
        if not table.tr_lst:
            table.getparent().remove(table)
    return mark


def _is_blank_paragraph(element: Element) -> bool:
    return element.tag == qn("w:p") and not element.xpath(".//w:r[*[not(self::w:rPr)]] | .//w:sectPr")


def _is_empty(part: Element) -> bool:
    return not part.xpath(".//w:r | .//w:tbl")


def _add(part: Element, paragraph: Element) -> None:
    part[:] = [paragraph] if _is_empty(part) else [*part, paragraph]
