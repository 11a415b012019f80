"""The document as a Word file."""

from reportgen.errors import InputError
from reportgen.outputs.office.package import saved
from reportgen.outputs.office.pictures import Pictures
from reportgen.outputs.office.word_body import Body, Place
from reportgen.outputs.office.word_frame import Frame, open_file
from reportgen.outputs.office.word_room import height, within_page
from reportgen.outputs.office.word_styles import Styles
from reportgen.outputs.office.word_text import Text
from reportgen.outputs.plain_values import phrase
from reportgen.render.blocks.kinds import Heading, Paragraph, walk
from reportgen.render.blocks.reader import read
from reportgen.render.branding import legible
from reportgen.render.document import Document
from reportgen.render.settings import Output

FILES = ["report.docx"]
_DPI = 250


def check(output: Output) -> None:
    if output.template == "review":
        raise InputError(
            "the review deck is written as pptx, not docx. Name that format, or another template.", key="output.formats"
        )
    open_file(output)


def write(document: Document) -> dict[str, bytes]:
    output, title = document.output, phrase(document, "title")
    file, pictures = open_file(output), Pictures(document.page, _DPI)
    frame, styles = Frame(file, title), Styles(file, legible(output.accent)[1:].upper())
    place = Place(*frame.room)
    blocks = within_page(read(document.page.html), place.width, place.height, pictures)
    paragraphs = [block for block in walk(blocks) if isinstance(block, Paragraph)]
    text = Text(file, styles, paragraphs, is_chinese=output.language == "zh")
    # A page break after a front that has run over would leave a page all but empty.
    is_one_page = not output.reference and height(blocks[:1], place.width, pictures) < place.height
    headings = [one for one in paragraphs if isinstance(one, Heading)]
    body = Body(styles, text, pictures, headings, contents_on_new_page=is_one_page)
    frame.fill(list(body.write(blocks, place)), styles, output)
    return {"report.docx": saved(file, document, title)}
