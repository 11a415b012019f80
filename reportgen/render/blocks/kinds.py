"""The kinds of block. `roles` are the tags and classes that a piece had in HTML, such as "strong" or "note"."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Roles = frozenset[str]


@dataclass(frozen=True)
class Run:
    """Text in one style. A line break is a newline."""

    text: str
    roles: Roles = frozenset()
    link: str = ""
    """An address, or # and an anchor."""


@dataclass(frozen=True)
class Paragraph:
    runs: tuple[Run, ...]
    roles: Roles = frozenset()
    anchors: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


@dataclass(frozen=True, kw_only=True)
class Heading(Paragraph):
    level: int
    """1 for the document's title, 2 for a chapter or a slide's title, and so on."""


@dataclass(frozen=True)
class Picture:
    name: str
    """Among the page's assets, or else a `data:` address."""
    alt: str
    roles: Roles = frozenset()


@dataclass(frozen=True)
class Mark:
    """A "bar", "whisker" or "rule", by its roles. It starts and ends at shares of its track's width."""

    roles: Roles
    start: float
    end: float


@dataclass(frozen=True)
class Track:
    """One line of a bar chart, which is a table with a column of these."""

    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class Group:
    """Blocks that belong together: a slide, a panel, a quotation, an item of a list."""

    blocks: tuple["Block", ...]
    roles: Roles = frozenset()


@dataclass(frozen=True)
class Cell(Group):
    """Its roles include its row's."""

    columns: int = 1
    rows: int = 1


@dataclass(frozen=True)
class Table:
    head: tuple[tuple[Cell, ...], ...]
    body: tuple[tuple[Cell, ...], ...]
    roles: Roles = frozenset()


@dataclass(frozen=True)
class List:
    items: tuple[Group, ...]
    start: int | None = None
    """The first item's number; None for bullets."""


@dataclass(frozen=True)
class Columns:
    """Groups that stand side by side, `across` to a line."""

    items: tuple[Group, ...]
    across: int


@dataclass(frozen=True)
class Figure:
    blocks: tuple["Block", ...]
    caption: Paragraph | None

    @property
    def parts(self) -> tuple["Block", ...]:
        """Its blocks, and then its caption if it has one."""
        if self.caption is None:
            return self.blocks
        return *self.blocks, self.caption


Block = Paragraph | Picture | Track | Group | Table | List | Columns | Figure


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block, and then all that is inside it."""
    for block in blocks:
        yield block
        match block:
            case Table():
                yield from walk(cell for row in block.head + block.body for cell in row)
            case List() | Columns():
                yield from walk(block.items)
            case Figure():
                yield from walk(block.parts)
            case Group():
                yield from walk(block.blocks)


def runs_of(blocks: Iterable[Block]) -> list[Run]:
    """All the blocks' text, with a line break between paragraphs."""
    runs: list[Run] = []
    for block in walk(blocks):
        if isinstance(block, Paragraph):
            runs += [Run("\n"), *block.runs]
    return runs[1:]
