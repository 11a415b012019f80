"""What surrounds the report in a Word file: the page, its header and footer, and a house template's own content."""

import io
import re
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.section import Section
from docx.shared import Mm

from reportgen.outputs.office.look import CHINESE_FONT, FONT, INK
from reportgen.outputs.office.package import LOCALES, PLACE, drop_relationships, fill_in_title, house_template
from reportgen.outputs.office.word_styles import Styles
from reportgen.outputs.office.word_xml import Element, field, right_tab, text_run, w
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
    return file


def _blank(output: Output) -> Any:
    file = docx.Document()
    drop_relationships(file.part, ("customXml", "numbering", "webSettings"))
    fonts = w("rFonts", ascii=FONT, hAnsi=FONT, cs=FONT, eastAsia=CHINESE_FONT)
    defaults = w("rPrDefault", w("rPr", fonts, w("color", val=INK), w("sz", val=20)))
    file.styles.element[:] = [w("docDefaults", defaults, w("pPrDefault"))]
    mode = w("compatSetting", name="compatibilityMode", uri="http://schemas.microsoft.com/office/word", val=15)
    file.settings.element[:] = [w("compat", mode)]
    page = file.sections[0]
    page._sectPr[:] = []
    page.page_width, page.page_height = (Mm(side) for side in _PAPER[output.paper])
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(18)
    page.header_distance = page.footer_distance = Mm(9)
    page.gutter = Mm(0)
    return file


class Frame:
    def __init__(self, file: Any, title: str) -> None:
        self._file, self._title = file, title
        for part in file.part.package.iter_parts():
            if hasattr(part, "element"):
                fill_in_title(list(part.element.iter(qn("w:p"))), title)
        self._mark = self._find_mark()
        later = self._mark.xpath("(./w:pPr/w:sectPr | following::w:sectPr)[1]")[0]
        self._section = Section(later, file.part)

    @property
    def room(self) -> tuple[float, float]:
        """The width and height of the text on the report's pages."""
        page = self._section
        margins = [
            abs(one.pt) if one is not None else 72
            for one in (page.left_margin, page.right_margin, page.top_margin, page.bottom_margin)
        ]
        width = (page.page_width or Mm(210)).pt - sum(margins[:2]) - (page.gutter or Mm(0)).pt
        columns = int(next(iter(page._sectPr.xpath("w:cols/@w:num")), 1))
        return (width - 36 * (columns - 1)) / columns, (page.page_height or Mm(297)).pt - sum(margins[2:])

    def fill(self, elements: list[Element], styles: Styles, output: Output) -> None:
        """Puts the report in its place, and adds to the margins what the template does not have."""
        mark = self._mark
        for element in elements:
            mark.addprevious(element)
        if mark.xpath("w:pPr/w:sectPr | w:r/w:br[@w:type='page']"):
            for text in mark.xpath(".//w:t"):
                text.text = ""
        else:
            mark.getparent().remove(mark)
        self._margins(styles, printable(output.footer or ""))
        self._settings()

    def _find_mark(self) -> Element:
        """The paragraph that the report replaces. Without a marked one, a new one after the template's content."""
        body = self._file.element.body
        for paragraph in body.xpath(".//w:p[not(ancestor::w:txbxContent)]"):
            if PLACE.fullmatch("".join(paragraph.xpath(".//w:t/text()"))):
                return paragraph
        if marked := body.xpath(".//w:p[w:bookmarkStart[translate(@w:name, 'REPOT', 'repot') = 'report']]"):
            if not marked[0].xpath(".//w:t"):
                return marked[0]
            marked[0].addnext(mark := w("p"))
            return mark
        while (
            len(body) > 1
            and body[-2].tag == qn("w:p")
            and not body[-2].xpath(".//w:r[*[not(self::w:rPr)]] | .//w:sectPr")
        ):
            body.remove(body[-2])
        last = "(./*[position() = last() - 1]//w:p | ./w:p)[last()]"
        if len(body) > 1 and not body.xpath(f"{last}[.//w:sectPr or .//w:br[@w:type='page']]"):
            body.sectPr.addprevious(w("p", w("r", w("br", type="page"))))
        body.sectPr.addprevious(mark := w("p"))
        return mark

    def _margins(self, styles: Styles, marking: str) -> None:
        page = self._section
        codes = (code for part in (page.header, page.footer) for code in part._element.xpath(_INSTRUCTIONS))
        unnumbered = [] if "PAGE" in " ".join(codes).upper().split() else self._footers(page)
        if _is_empty(header := page.header._element):
            _add(header, w("p", w("pPr", w("pStyle", val=styles["header"])), text_run(self._title)))
        # A marking such as "Confidential" belongs on the house's own pages too.
        marked = [part for section in self._file.sections for part in self._footers(section)] if marking else []
        for part in dict.fromkeys(marked + unnumbered):
            runs = [text_run(marking, w("b"))] if marking else []
            if part in unnumbered:
                runs += [text_run("\t"), *field("PAGE", text_run("1")), text_run(" / ")]
                runs += field("NUMPAGES", text_run("1"))
            tabs = right_tab(self.room[0])
            tabs[:0] = [
                w("tab", val="clear", pos=at) for at in styles.tab_stops("footer") if at != tabs[-1].get(qn("w:pos"))
            ]
            _add(part, w("p", w("pPr", w("pStyle", val=styles["footer"]), tabs), *runs))

    def _footers(self, section: Any) -> list[Element]:
        """Those that are in use."""
        footers = [section.footer]
        footers += [section.first_page_footer] if section.different_first_page_header_footer else []
        footers += [section.even_page_footer] if self._file.settings.odd_and_even_pages_header_footer else []
        return [footer._element for footer in footers]

    def _settings(self) -> None:
        """Word keeps a language for each script, so one pair serves a report in either."""
        styles, settings = self._file.styles.element, self._file.settings.element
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
        if self._file.element.xpath("//w:instrText[contains(., 'PAGEREF')]"):
            later = [
                place
                for place, one in enumerate(settings)
                if _AFTER_UPDATE_FIELDS.fullmatch(str(one.tag).rpartition("}")[2])
            ]
            settings.insert(min(later, default=len(settings)), w("updateFields", val="true"))


def _is_empty(part: Element) -> bool:
    return not part.xpath(".//w:r | .//w:tbl")


def _add(part: Element, paragraph: Element) -> None:
    part[:] = [paragraph] if _is_empty(part) else [*part, paragraph]
