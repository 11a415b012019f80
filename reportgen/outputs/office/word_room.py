"""Estimates of the height that blocks take in Word's default look, for what should fit on one page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.outputs.office import measure
from reportgen.outputs.office.pictures import Pictures
from reportgen.outputs.office.word_styles import TABLE_POINTS
from reportgen.render.blocks.kinds import Block, Columns, Figure, Group, Heading, List, Paragraph, Picture, Table, walk

_SIZES = {"h1": 24, "h2": 15, "key-value": 20, "note": 8.5, "scope": 8.5, "figcaption": 8.5}


def height(blocks: Sequence[Block], width: float, pictures: Pictures) -> float:
    total = 0.0
    for block in blocks:
        match block:
            case Paragraph():
                size = next((size for role, size in _SIZES.items() if role in block.roles), 10)
                total += measure.text_height(block.text, width, size)
                total += 18 if isinstance(block, Heading) or "verdict" in block.roles else 4
            case Picture() if raster := pictures.raster(block):
                total += raster.height * min(width / raster.width, 1) + 4
            case Table() if block.body:
                total += sum(row + 3.5 for row in measure.fit(block, width, TABLE_POINTS).heights) + 5
            case Columns():
                tallest = max(height([item], width / block.across - 12, pictures) for item in block.items)
                total += tallest * -(-len(block.items) // block.across)
            case List():
                total += height(block.items, width - 16, pictures)
            case Figure():
                total += height([*block.blocks, *filter(None, [block.caption])], width, pictures)
            case Group():
                total += height(block.blocks, width, pictures)
    return total


def within_page(blocks: Sequence[Block], width: float, room: float, pictures: Pictures) -> Sequence[Block]:
    """Without the figures of an `if-room` group that would take a one-page document on to a second."""
    groups = [block for block in walk(blocks) if isinstance(block, Group) and "if-room" in block.roles]
    for figure in reversed([one for group in groups for one in group.blocks if isinstance(one, Figure | Table)]):
        if height(blocks, width, pictures) > room:
            blocks = list(_without(blocks, figure))
    return blocks


def _without(blocks: Sequence[Block], unwanted: Block) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Group):
            yield replace(block, blocks=tuple(_without(block.blocks, unwanted)))
        elif block is not unwanted:
            yield block
