"""The document as a Word file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reportgen.errors import InputError
from reportgen.outputs.office.look import code_of
from reportgen.outputs.office.measure import WIDEST_FONT
from reportgen.outputs.office.package import is_house, saved
from reportgen.outputs.office.pictures import Pictures
from reportgen.outputs.office.word.body import Body, Place
from reportgen.outputs.office.word.frame import Frame, open_file
from reportgen.outputs.office.word.numbering import Numbering
from reportgen.outputs.office.word.styles import Styles
from reportgen.outputs.office.word.text import Text
from reportgen.outputs.plain_values import phrase
from reportgen.render.blocks.kinds import Block, Figure, Group, Heading, Paragraph, walk
from reportgen.render.blocks.reader import read
from reportgen.render.branding import legible
from reportgen.render.document import Document
from reportgen.render.settings import Output

FILES = ["report.docx"]
_DPI = 220
"""What Word itself reduces pictures to for printing."""
_OWN_FONT = 1.03
"""The embedded typeface, with a little to spare."""


def check(output: Output) -> None:
    if output.template == "review":
        raise InputError(
            "the review deck is written as pptx, not docx. Name that format, or another template.", key="output.formats"
        )
    open_file(output)


def write(document: Document) -> dict[str, bytes]:
    return {"report.docx": to_docx(document)}


def to_docx(document: Document) -> bytes:
    """Only Word knows where its pages end, so each `if-room` group of a one-page document keeps one figure."""
    title = phrase(document, "title")
    pictures = Pictures(document.page, _DPI)
    blocks = read(document.page.html)
    for group in [block for block in walk(blocks) if isinstance(block, Group) and "if-room" in block.roles]:
        for figure in [block for block in group.blocks if isinstance(block, Figure)][1:]:
            blocks = tuple(_without(blocks, figure))
    return saved(_file(blocks, document.output, title, pictures), document, title)


def _file(blocks: Sequence[Block], output: Output, title: str, pictures: Pictures) -> Any:
    """The python-docx document."""
    file = open_file(output)
    has_house = is_house(output, "docx")
    is_chinese = output.language == "zh"
    frame = Frame(file, title)
    styles = Styles(file, code_of(legible(output.accent)), is_house=has_house, is_chinese=is_chinese)
    paragraphs = [block for block in walk(blocks) if isinstance(block, Paragraph)]
    headings = [block for block in paragraphs if isinstance(block, Heading)]
    numbering = Numbering(file, styles)
    text = Text(file, styles, paragraphs, numbering.of_headings(headings, frame.earlier), is_chinese=is_chinese)
    body = Body(styles, text, pictures, headings, numbering, WIDEST_FONT if has_house else _OWN_FONT)
    place = Place(*frame.room)
    if frame.contents is not None:
        for nav in [block for block in walk(blocks) if isinstance(block, Group) and "nav" in block.roles]:
            blocks = tuple(_without(blocks, nav))
        for entry in body.contents_field(place):
            frame.contents.addprevious(entry)
    frame.fill(list(body.write(blocks, place)), styles, output)
    if text.refers_to_pages:
        frame.update_on_opening()
    return file


def _without(blocks: Sequence[Block], unwanted: Block) -> Iterator[Block]:
    """The blocks, less one of them or one that is inside a group."""
    for block in blocks:
        if block is unwanted:
            continue
        if isinstance(block, Group):
            yield replace(block, blocks=tuple(_without(block.blocks, unwanted)))
        else:
            yield block
