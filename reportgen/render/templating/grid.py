"""The cells of a table, gathered for the `table` macro of parts.html.j2."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from jinja2 import Undefined
from markupsafe import Markup

from reportgen.render.charts.specs import Bar
from reportgen.render.templating.fitting import length
from reportgen.render.templating.text import plain_text

_LONG_NAME = 32


class Cell(NamedTuple):
    content: Any
    style: str
    span: int = 1
    bars: tuple[Bar, ...] = ()
    label: Any = ""
    """Its column's head, for a phone to show where the style sheet stacks the cells."""

    @property
    def attributes(self) -> Markup:
        given = {"class": self.style, "colspan": self.span > 1 and self.span, "data-head": self.label}
        return Markup().join(Markup(' {}="{}"').format(name, value) for name, value in given.items() if value)


class Grid:
    def __init__(self, heads: Sequence[Any], figures: int | None) -> None:
        self._heads = heads
        self._figures = figures
        self.rows: list[tuple[str, Cell, list[Cell]]] = []
        self.heads: list[Cell] = []
        span = 1
        for cell in self._cells([head[0] if isinstance(head, tuple) else head for head in heads]):
            if cell.content is None:
                # A head of None gives its column to the next head.
                span += 1
            else:
                self.heads.append(cell._replace(span=span))
                span = 1

    def row(self, first: Any, *others: Any, style: str = "", span: int = 1, shades: Sequence[int] = ()) -> str:
        """Adds a row. Its `first` cell names it and covers `span` columns; `shades` colour the others."""
        name, *cells = self._cells([first] * span + [*others])
        for place, shade in enumerate(shades):
            cells[place] = cells[place]._replace(style=f"shade-{shade}")
        self.rows.append((style or "", name._replace(span=span), cells[span - 1 :]))
        return ""

    @property
    def printed(self) -> list[tuple[str, Cell, list[Cell]]]:
        return [row for row in self.rows if "unprinted" not in row[0]]

    def style(self, given: str) -> str:
        """The table's classes, with `long-names` if its column of names needs more than the usual width."""
        is_long = any(
            name.style == "name" and length(plain_text(name.content)) > _LONG_NAME for _, name, _ in self.printed
        )
        if is_long and {"bars", "even"} & set(given.split()):
            return f"{given} long-names"
        return given

    def _cells(self, contents: list[Any]) -> list[Cell]:
        """A row's cells, less those of columns that are left out."""
        cells = []
        for place, (content, head) in enumerate(zip_longest(contents, self._heads, fillvalue="")):
            # `head if condition` gives this exact type. A name that is missing gives a subclass, which raises.
            if type(head) is Undefined:
                continue
            style = self._column_style(place, head)
            label = head[0] if "labelled" in style else ""
            bars = _bars_in(content)
            cells.append(Cell("" if bars else content, style, 1, bars, label))
        return cells

    def _column_style(self, place: int, head: Any) -> str:
        """The classes that a head gives its column as (text, classes); otherwise "figures" for a column of numbers."""
        if isinstance(head, tuple):
            return head[1]
        if self._figures is not None and place >= self._figures:
            return "figures"
        return ""


def _bars_in(content: Any) -> tuple[Bar, ...]:
    if isinstance(content, list):
        return tuple(content)
    if isinstance(content, Bar):
        return (content,)
    return ()
