"""House templates, and reading Office files as LibreOffice shows them."""

import io
import subprocess
from zipfile import ZipFile

import docx
import numpy as np
import pptx
from docx.enum.section import WD_SECTION
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from lxml import etree
from PIL import Image

from reportgen.outputs.office.word.elements import in_list, w
from tests.programs import require

PERSON, PATH = "Jo Bloggs", "file:///home/jo/house.dotx"


def parts(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, change):
    """`change` takes a part's name and content, and gives its new content, or None to leave it out."""
    content = parts(path)
    with ZipFile(path, "w") as archive:
        for name, part in content.items():
            if (part := change(name, part)) is not None:
                archive.writestr(name, part)
    return path


def xml(path, name="word/document.xml"):
    """A function that answers XPath queries about one part."""
    root = etree.fromstring(parts(path)[name])
    return lambda query, element=root: element.xpath(
        query, namespaces={key: uri for key, uri in root.nsmap.items() if key}
    )


def converted(paths, folder):
    """The PDF of each file. Their names must differ."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [require("soffice"), profile, "--headless", "--convert-to", "pdf", "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{path.stem}.pdf" for path in paths]


def lines(pdf):
    """For each page, its lines of text without their spaces."""
    text = subprocess.run([require("pdftotext"), "-layout", pdf, "-"], check=True, capture_output=True).stdout.decode()
    return [page.replace(" ", "").split() for page in text.split("\f")[:-1]]


def inks(pdf):
    """For each page, an array with a cell for each point, which says whether it is darker than the paper."""
    subprocess.run([require("pdftoppm"), "-gray", "-r", "72", pdf, pdf.with_suffix("")], check=True)
    return [np.asarray(Image.open(path)) < 235 for path in sorted(pdf.parent.glob(f"{pdf.stem}-*.pgm"))]


def _band():
    Image.new("RGB", (400, 20), "#6b1230").save(content := io.BytesIO(), "PNG")
    return content


def word_house(path, mark="{{report}}"):
    """A cover, numbered serif headings, a header and a last page. Its style ids are those of a Chinese Word."""
    house = docx.Document()
    house.core_properties.author = house.core_properties.last_modified_by = PERSON
    house.styles["Normal"].font.name, house.styles["Normal"].font.size = "DejaVu Serif", Pt(10)
    lists = house.part.numbering_part.element
    levels = (
        w("lvl", w("start", val=1), w("numFmt", val=numeral), w("lvlText", val=pattern), ilvl=at)
        for at, (numeral, pattern) in enumerate([("upperRoman", "%1."), ("decimal", "%1-%2")])
    )
    lists.insert(0, w("abstractNum", *levels, abstractNumId=77))
    key = lists.add_num(77).numId
    for level in 1, 2:
        style = house.styles[f"Heading {level}"]
        style.font.color.rgb = RGBColor(0x6B, 0x12, 0x30)
        style.element.pPr._insert_numPr(in_list(key, level - 1))
    house.styles["Caption"].delete()
    house.add_picture(_band(), Inches(6))
    cover = house.add_paragraph("On {{ti", "Title")
    cover.add_run("tle}}")
    house.add_comment(cover.runs, "Keep this cover.", author=PERSON)
    house.add_paragraph("Northbank model risk")
    section = house.add_section(WD_SECTION.NEW_PAGE)
    section.left_margin = section.right_margin = Inches(1.1)
    section.header.is_linked_to_previous = section.footer.is_linked_to_previous = False
    section.header.paragraphs[0].text = "Northbank\t\t{{title}}"
    section.footer.paragraphs[0].text = "Registered in Scotland"
    if mark:
        house.add_paragraph(mark)
        house.add_paragraph("End of the house's document")
    key = house.part._settings_part.relate_to(PATH, f"{docx.oxml.ns.nsmap['r']}/attachedTemplate", is_external=True)
    house.settings.element.insert(1, house.settings.element.makeelement(qn("w:attachedTemplate"), {qn("r:id"): key}))
    house.save(path)
    kind = b".template.main" if path.suffix == ".dotx" else b".document.main"
    return rewritten(path, lambda _, part: part.replace(b'"Heading1"', b'"1"').replace(b".document.main", kind))


def slides_house(path, mark="{{report}}"):
    """Four by three, with a band on every slide, and a first and a last slide of its own."""
    house = pptx.Presentation()
    house.core_properties.author = PERSON
    for title in "Committee pack: {{title}}", mark or "Sample", "Questions":
        house.slides.add_slide(house.slide_layouts[0]).shapes.title.text = title
    band = house.slides[0].shapes.add_shape(1, 0, 0, house.slide_width, Inches(0.25))
    house.slide_master.shapes._spTree.append(band.element)
    house.save(path)
    kind = b".template.main" if path.suffix == ".potx" else b".presentation.main"
    return rewritten(path, lambda _, part: part.replace(b"4F81BD", b"6B1230").replace(b".presentation.main", kind))
