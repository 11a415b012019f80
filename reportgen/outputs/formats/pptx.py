"""The review deck as a PowerPoint file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from reportgen.outputs.office.measure import cell_text
from reportgen.outputs.office.package import LOCALES, saved
from reportgen.outputs.office.pictures import Pictures
from reportgen.outputs.office.slides.deck import Deck
from reportgen.outputs.office.slides.master import open_deck
from reportgen.outputs.plain_values import phrase
from reportgen.render.blocks.kinds import Block, Columns, Figure, Group, List, Paragraph, Picture, Table, walk
from reportgen.render.blocks.reader import read
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.templating.translation import closed_up

FILES = ["report.pptx"]
_DPI = 350


def check(output: Output) -> None:
    open_deck(output)


def write(document: Document) -> dict[str, bytes]:
    """Beside a document that has no slides, the deck is the built-in one."""
    template = document.output.template
    if template != "review" and not _slides(document.render(f"{template}.html.j2")):
        document = Document(document.record, document.output.model_copy(update={"template": "review"}))
    output = document.output
    title = phrase(document, "title")
    file = open_deck(output)
    deck = Deck(file, Pictures(document.page, _DPI), LOCALES[output.language], title)
    evidence = {_subject(page): page.blocks for page in _slides(closed_up(document.render("exports/notes.html.j2")))}
    for slide in _slides(document.page.html):
        own = tuple(block for block in slide.blocks if isinstance(block, Group) and "notes" in block.roles)
        shown = replace(slide, blocks=tuple(block for block in slide.blocks if block not in own))
        foot = _with_role(slide, "foot")
        subject = "" if "cover" in slide.roles else _subject(slide)
        content = [block for block in shown.blocks if block is not foot]
        notes = own or evidence.get(subject) or content
        deck.add(shown, foot.text if foot else "", "\n".join(_lines(notes)))
    deck.finish()
    return {"report.pptx": saved(file, document, title)}


def _slides(html: str) -> list[Group]:
    return [block for block in walk(read(html)) if isinstance(block, Group) and "slide" in block.roles]


def _with_role(slide: Group, role: str) -> Paragraph | None:
    return next((block for block in slide.blocks if isinstance(block, Paragraph) and role in block.roles), None)


def _subject(slide: Group) -> str:
    if (subject := _with_role(slide, "eyebrow")) and "cover" not in slide.roles:
        return subject.text
    return ""


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    """Plain text, in which a table's row is a line and a chart is its description."""
    for block in blocks:
        match block:
            case Paragraph():
                yield "".join(run.text for run in block.runs if "figure-word" not in run.roles).strip()
            case Picture() if "logo" not in block.roles:
                yield block.alt
            case Table():
                for row in block.head + block.body:
                    yield " · ".join(filter(None, (" ".join(cell_text(cell).split()) for cell in row)))
            case List() | Columns():
                yield from _lines(block.items)
            case Figure():
                yield from _lines(block.parts)
            case Group():
                yield from _lines(block.blocks)
