"""Paragraphs and lists as the text of a slide's shapes and cells."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pptx.util import Pt

from reportgen.outputs.office.look import ACCENT, INK, MUTED, WHISKER, look, spelt_out
from reportgen.outputs.office.measure import text_height
from reportgen.outputs.office.slides.master import ACCENT_FILL, MUTED_FILL, TEXT_FILL, drawing
from reportgen.render.blocks.kinds import Block, Group, Heading, List, Paragraph, Roles, Run, runs_of

_SCALES = {"key-value": 2.7, "note": 0.7, "figcaption": 0.7, "figure-head": 0.8, "subtitle": 0.9, "verdict": 1.1}
_SCALES |= {"key-name": 0.9}
_BOLD = {"key-value", "panel-title", "subhead", "caption", "eyebrow", "choices"}
_COLOURS = {"key-value": ACCENT, "eyebrow": ACCENT, "verdict": INK, "choices": INK}
_COLOURS |= dict.fromkeys(["note", "figcaption", "figure-head", "lede"], MUTED)
_INDENT = 1.5
"""Of each level of a list, in ems."""
_AFTER = 0.35
"""The space between paragraphs, in ems."""


class Line(NamedTuple):
    """A paragraph, and its place in any list."""

    paragraph: Paragraph
    depth: int = 0
    bullet: str = "<a:buNone/>"
    largest: float = math.inf

    def size(self, base: float) -> float:
        scale = next((scale for role, scale in _SCALES.items() if role in self.paragraph.roles), 1)
        return min(base * scale, self.largest)


def lines_of(blocks: Iterable[Block], depth: int = 0) -> Iterator[Line]:
    for block in blocks:
        if isinstance(block, List):
            numbered = f'<a:buAutoNum type="arabicPeriod" startAt="{min(block.start or 1, 32767)}"/>'
            for item in block.items:
                for place, line in enumerate(lines_of(item.blocks, depth + 1)):
                    bullet = '<a:buChar char="•"/>' if block.start is None else numbered
                    yield line if place or line.depth > depth + 1 else line._replace(bullet=bullet)
        elif isinstance(block, Group):
            yield from lines_of(block.blocks, depth)
        elif isinstance(block, Paragraph):
            yield Line(block, depth)
        elif runs := runs_of([block]):
            yield Line(Paragraph(tuple(runs)), depth)


def height_of(lines: Sequence[Line], width: float, size: float) -> float:
    texts = ("".join(run.text for run in spelt_out(line.paragraph.runs)) for line in lines)
    heights = (
        text_height(text, width - line.depth * _INDENT * size, line.size(size))
        for text, line in zip(texts, lines, strict=True)
    )
    return sum(heights) + _AFTER * size * max(len(lines) - 1, 0)


def fill_of(colour: str) -> str:
    """The theme's own colours where it has them, so that a slide takes on the look of a deck that it is moved to."""
    of_theme = {ACCENT: ACCENT_FILL, MUTED: MUTED_FILL, WHISKER: TEXT_FILL}
    return of_theme.get(colour, f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>')


def write_text(
    frame: Any, lines: Sequence[Line], size: float, locale: str, around: Roles = frozenset(), side: str = ""
) -> None:
    """Sets the lines in a text frame, at a size of their own."""
    for place, line in enumerate(lines or [Line(Paragraph(()))]):
        paragraph = frame.add_paragraph() if place else frame.paragraphs[0]
        indent = Pt(_INDENT * size)
        after = round(100 * _AFTER * size) if place < len(lines) - 1 else 0
        margins = f'marL="{min(line.depth, 8) * indent}" indent="{0 if "buNone" in line.bullet else -indent}"'
        spacing = '<a:lnSpc><a:spcPct val="100000"/></a:lnSpc><a:spcBef><a:spcPts val="0"/></a:spcBef>'
        spacing += f'<a:spcAft><a:spcPts val="{after}"/></a:spcAft>'
        aligned = f' algn="{side}"' if side else ""
        paragraph._p.insert(0, drawing(f"<a:pPr {margins}{aligned}>{spacing}{line.bullet}</a:pPr>"))
        roles = line.paragraph.roles | ({"subhead"} if isinstance(line.paragraph, Heading) else set())
        write_runs(paragraph, line.paragraph.runs, line.size(size), locale, around | roles)
        paragraph._p.append(drawing(f'<a:endParaRPr sz="{round(100 * line.size(size))}"/>'))


def write_runs(
    paragraph: Any, runs: Iterable[Run], size: float | None, locale: str, around: Roles = frozenset()
) -> None:
    """With no `size`, that of the placeholder."""
    usual = next((colour for role, colour in _COLOURS.items() if role in around), None)
    for run in spelt_out(run for run in runs if not run.roles & {"figure-word", "page-number"}):
        style = look(run, around)
        given = {
            "lang": locale,
            "sz": size and round(100 * size),
            "u": style.underline and "sng",
            "b": (style.bold or around & _BOLD) and "1",
            "i": style.italic and locale != "zh-CN" and "1",
        }
        attributes = " ".join(f'{name}="{value}"' for name, value in given.items() if value)
        colour = style.colour or usual
        for place, text in enumerate(run.text.split("\n")):
            if place:
                paragraph._p.append(drawing(f"<a:br><a:rPr {attributes}/></a:br>"))
            elif not paragraph.runs:
                text = text.lstrip()
            if text:
                piece = paragraph.add_run()
                piece.text = text
                piece._r.insert(0, drawing(f"<a:rPr {attributes}>{fill_of(colour) if colour else ''}</a:rPr>"))
