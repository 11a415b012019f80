"""How much room text and tables take. Where the reader's font is not known, these err on the wide side."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reportgen.outputs.office.look import spelt_out
from reportgen.render import measure
from reportgen.render.blocks.kinds import Cell, Picture, Table, Track, runs_of, walk

LEADING = 1.22
_CHINESE_LEADING = 1.45
WIDEST_FONT = 1.32
"""Verdana and DejaVu Sans, beside the report's own typeface."""
_SCRIPT_CHANGE = re.compile("(?<=[ -~])[\u2e80-\uffef]|(?<=[\u2e80-\uffef])[ -~]")
_LONGEST_WORD = 12
"""In ems. A column need not hold a longer one whole."""


class Slot(NamedTuple):
    """A cell's place in a table's grid. `cell` is None where the one above goes on."""

    cell: Cell | None
    column: int
    columns: int


class Fit(NamedTuple):
    rows: list[list[Slot]]
    size: float
    widths: list[float]
    heights: list[float]
    """Of each row's text alone."""


def ems(text: str, font: float = WIDEST_FONT) -> float:
    """The width of a text, with the gaps that Office programs put between Chinese and Latin letters."""
    return measure.ems(text, font) + 0.3 * len(_SCRIPT_CHANGE.findall(text))


def text_height(text: str, width: float, size: float) -> float:
    """The height of a text that is wrapped to a width."""
    room = max(width / size, 1)
    lines = sum(_lines_taken(paragraph, room) for paragraph in text.split("\n"))
    is_chinese = re.search("[\u2e80-\uffef]", text)
    return lines * size * (_CHINESE_LEADING if is_chinese else LEADING)


def _lines_taken(paragraph: str, room: float) -> int:
    """How many lines of `room` ems a paragraph fills. A word that is wider than a line is broken."""
    lines = 1
    used = 0.0
    for word in measure.words(paragraph):
        width = ems(word.rstrip())
        if used and used + width > room:
            lines += 1
            used = 0
        filled = int(width // room)
        lines += filled
        used += ems(word) - filled * room
    return lines


def size_for_one_line(text: str, width: float, size: float) -> float:
    """At most `size`, in bold."""
    return min(size, width / (1.15 * ems(text)))


def cell_text(cell: Cell) -> str:
    return "".join(run.text for run in spelt_out(runs_of([cell])))


def _grid(table: Table) -> list[list[Slot]]:
    """Each row's slots, with empty cells added so that all rows are equally wide."""
    rows = list(_slots(table.head + table.body))
    count = max(row[-1].column + row[-1].columns for row in rows)
    return [row + [Slot(Cell(()), at, 1) for at in range(row[-1].column + row[-1].columns, count)] for row in rows]


def _slots(rows: Sequence[Sequence[Cell]]) -> Iterator[list[Slot]]:
    spanning: dict[int, tuple[int, int]] = {}
    """By column: how many columns a cell covers, and the row before which it ends."""
    for number, row in enumerate(rows):
        slots = []
        column = 0
        cells = list(row)
        spanning = {at: span for at, span in spanning.items() if span[1] > number}
        while cells or any(at >= column for at in spanning):
            if column in spanning:
                slots.append(Slot(None, column, spanning[column][0]))
            else:
                cell = cells.pop(0) if cells else Cell(())
                slots.append(Slot(cell, column, min(cell.columns, 63)))
                spanning[column] = slots[-1].columns, number + cell.rows
            column += slots[-1].columns
        yield slots


def fit(table: Table, width: float, size: float, font: float = WIDEST_FONT) -> Fit:
    """A table's layout, at this size or at a smaller one that breaks no word or number."""
    rows = _grid(table)
    least, most, drawn = _needs(table, rows, width / size, font)
    size = max(min(size, width * (0.7 if drawn else 1) / sum(least)), 0.7 * size)
    least = [size * column_width for column_width in least]
    most = [size * column_width for column_width in most]
    for column in drawn:
        least[column] = most[column] = max(least[column], 0.3 * width / len(drawn))
    if "facts" in table.roles and len(least) == 2:
        widths = [0.24 * width, 0.76 * width]
    elif "signatures" in table.roles:
        widths = [width / len(least)] * len(least)
    else:
        widths = _shared(width, least, most, drawn)
    heights = [
        max(
            text_height(cell_text(cell), sum(widths[at : at + span]) - 0.7 * size, size) if cell else 0
            for cell, at, span in row
        )
        for row in rows
    ]
    return Fit(rows, size, widths, heights)


def _needs(table: Table, rows: list[list[Slot]], room: float, font: float) -> tuple[list[float], list[float], set[int]]:
    """The least and the most ems that each column can use, and the columns that hold bars or pictures."""
    count = rows[0][-1].column + rows[0][-1].columns
    least = [1.0] * count
    most = [1.0] * count
    drawn = set()
    for number, row in enumerate(rows):
        for cell, column, columns in row:
            if cell and any(isinstance(block, Track | Picture) for block in walk([cell])):
                drawn.add(column + columns - 1)
            elif cell and columns == 1:
                text = cell_text(cell)
                is_head = number < len(table.head)
                line = max(ems(line, font) for line in text.split("\n"))
                word = max((ems(word, font) for word in measure.words(text)), default=0)
                is_unit = line < 5 or "figures" in cell.roles or any("badge" in run.roles for run in runs_of([cell]))
                if is_unit and not is_head and line < room / 4:
                    word = line
                least[column] = max(least[column], 1.06 * min(word, _LONGEST_WORD) + 0.9)
                most[column] = max(most[column], least[column], min(1.06 * line, 12 if is_head else 60) + 0.9)
    return least, most, drawn


def _shared(width: float, least: list[float], most: list[float], drawn: set[int]) -> list[float]:
    """As a browser would share the width out, with what is to spare going to any bars."""
    if sum(least) >= width:
        return [width * column_width / sum(least) for column_width in least]
    if sum(most) > width:
        # Names and dates stay on one line, where that leaves prose enough.
        whole = [high if high < width / 5 else low for low, high in zip(least, most, strict=True)]
        if sum(whole) < 0.8 * width:
            least = whole
        share = (width - sum(least)) / (sum(most) - sum(least))
        return [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    weights = most
    if drawn:
        weights = [1 if column in drawn else 0 for column in range(len(most))]
    return [
        column_width + (width - sum(most)) * weight / sum(weights)
        for column_width, weight in zip(most, weights, strict=True)
    ]


def alignment(table: Table, slot: Slot) -> str:
    """One of "left", "center" and "right"."""
    roles = slot.cell.roles if slot.cell else frozenset()
    if "center" in roles or ("matrix" in table.roles and slot.column):
        return "center"
    return "right" if roles & {"figures", "page"} else "left"
