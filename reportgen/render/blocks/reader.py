"""The one reader that turns rendered HTML into blocks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, groupby

from lxml import html
from lxml.html import HtmlElement

from reportgen.render.blocks import kinds
from reportgen.render.blocks.kinds import Block, Cell, Group, Paragraph, Roles, Run
from reportgen.render.templating.media import for_paper
from reportgen.render.templating.text import printable
from reportgen.render.templating.translation import closed_up

_UNSEEN = {"head", "style", "script", "template", "noscript", "svg", "button", "input", "select", "keys", "marking"}
"""Tags and classes that only a browser has a use for."""
_PARAGRAPHS = {"p", "pre", "summary", "caption", "figcaption", "dt", "address"}
_GROUPS = {"div", "section", "article", "main", "header", "footer", "aside", "nav", "details", "blockquote", "li", "dd"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {*_PARAGRAPHS, *_GROUPS, *_HEADINGS, "ul", "ol", "dl", "table", "figure", "img", "hr"}
_OWN_LINE = {"advice", "accepted"}
_SYNONYMS = {"b": "strong", "i": "em", "del": "s", "ins": "u", "kbd": "code", "samp": "code", "tt": "code"}
_SPACE = re.compile(r"[ \t\r\n\f]+")
_ACROSS = {"of-2": 2, "of-3": 3, "key-number": 4, "component": 3}


def read(text: str) -> tuple[Block, ...]:
    """The blocks of a page, or of a fragment of one."""
    if text.lstrip()[:9].lower() in ("<!doctype", "<html>"):
        page = text
    else:
        page = f"<body>{text}</body>"
    return _Reader().blocks(html.document_fromstring(printable(for_paper(page))).body)


def text_of(fragment: str) -> str:
    """A rendered fragment as one line of text."""
    return closed_up(" ".join("".join(run.text for run in kinds.runs_of(read(fragment))).split()))


class _Reader:
    def __init__(self) -> None:
        self._anchors: list[str] = []
        """Those that wait for the next paragraph."""
        self._headings = count(1)

    def blocks(self, element: HtmlElement, roles: Roles = frozenset()) -> tuple[Block, ...]:
        """What is inside an element. Text that stands between its blocks makes paragraphs with these roles."""
        found: list[Block] = []
        runs: list[Run] = []
        for piece in (*self._pieces(element, Run("")), None):
            if isinstance(piece, Run):
                runs.append(piece)
                continue
            tidy = tuple(runs) if "pre" in roles else _spaced(runs)
            if tidy:
                found.append(Paragraph(tidy, roles, tuple(self._anchors)))
                self._anchors.clear()
            runs = []
            if piece is not None:
                found += self._block(piece)
        return tuple(_side_by_side(found))

    def _pieces(self, element: HtmlElement, style: Run) -> Iterator[Run | HtmlElement]:
        """The runs inside an element, and the elements that interrupt them."""
        if element.text:
            yield _run(element.text, style, element)
        for child in element:
            if _is_seen(child):
                if child.tag in _BLOCKS:
                    yield child
                else:
                    yield from self._inline(child, style)
            if child.tail:
                yield _run(child.tail, style, element)

    def _inline(self, element: HtmlElement, outer: Run) -> Iterator[Run | HtmlElement]:
        roles = _roles(element)
        self._anchors += filter(None, [element.get("id")])
        # A page number is only a target, which each format fills in as it can.
        if target := element.get("data-target"):
            yield Run("?", Roles({"page-number"}), target)
        is_small_in_cell = "small" in roles and element.getparent().tag in ("td", "th")
        if "br" in roles or roles & _OWN_LINE or is_small_in_cell:
            yield Run("\n")
        yield from self._pieces(element, Run("", outer.roles | roles, element.get("href", outer.link)))

    def _block(self, element: HtmlElement) -> tuple[Block, ...]:
        tag = element.tag
        roles = _roles(element)
        if anchor := element.get("id"):
            self._anchors.append(anchor)
        elif tag in _HEADINGS:
            # Every heading can be linked to, as from a table of contents.
            self._anchors.append(f"heading {next(self._headings)}")
        if tag == "img":
            return (kinds.Picture(element.get("src", "").removeprefix("assets/"), element.get("alt", ""), roles),)
        if "track" in roles:
            return (kinds.Track(tuple(map(_mark, element.iter("i")))),)
        if tag == "table":
            captions = [block for part in element.findall("caption") for block in self._block(part)]
            return *captions, self._table(element)
        if tag == "dl":
            cells = [Cell(self.blocks(part), _roles(part)) for part in element.iter("dt", "dd")]
            return (kinds.Table((), tuple(zip(cells[::2], cells[1::2], strict=False)), roles | {"facts"}),)
        if tag in ("ul", "ol"):
            items = tuple(Group(self.blocks(item), _roles(item)) for item in element.findall("li"))
            start = _count(element, "start", 0) if tag == "ol" else None
            return (kinds.List(items, start),)
        inside = self.blocks(element, roles)
        if tag == "figure":
            paragraphs = (block for block in inside if isinstance(block, Paragraph))
            caption = next((block for block in paragraphs if "figcaption" in block.roles), None)
            return (kinds.Figure(tuple(block for block in inside if block is not caption), caption),)
        if level := _HEADINGS.get(tag):
            return tuple(
                kinds.Heading(block.runs, roles, block.anchors, level=level) if isinstance(block, Paragraph) else block
                for block in inside
            )
        return (Group(inside, roles),) if tag in _GROUPS else inside

    def _table(self, table: HtmlElement) -> kinds.Table:
        def rows(path: str) -> tuple[tuple[Cell, ...], ...]:
            lines = (tuple(self._cell(cell, row) for cell in row.xpath("th|td")) for row in table.xpath(path))
            return tuple(filter(None, lines))

        return kinds.Table(rows("thead/tr"), rows("tr|tbody/tr|tfoot/tr"), _roles(table))

    def _cell(self, cell: HtmlElement, row: HtmlElement) -> Cell:
        sides = re.findall(r"text-align:\s*(right|center)", cell.get("style", ""))
        roles = _roles(cell) | _roles(row) | {{"right": "figures"}.get(side, side) for side in sides}
        self._anchors += filter(None, [row.get("id"), cell.get("id")])
        return Cell(self.blocks(cell), roles, _count(cell, "colspan", 1), _count(cell, "rowspan", 1))


def _is_seen(element: HtmlElement) -> bool:
    is_comment = not isinstance(element.tag, str)
    return not is_comment and not _roles(element) & _UNSEEN and element.get("hidden") is None


def _roles(element: HtmlElement) -> Roles:
    return Roles({_SYNONYMS.get(element.tag, element.tag), *element.get("class", "").split()})


def _count(element: HtmlElement, attribute: str, least: int) -> int:
    """The whole number in an attribute, and at least `least`; 1 where there is none."""
    given = element.get(attribute, "")
    if not re.fullmatch("[0-9]{1,9}", given):
        return 1
    return max(int(given), least)


def _run(text: str, style: Run, element: HtmlElement) -> Run:
    is_verbatim = element.tag == "pre" or next(element.iterancestors("pre"), None) is not None
    return replace(style, text=text if is_verbatim else _SPACE.sub(" ", text))


def _spaced(runs: list[Run]) -> tuple[Run, ...]:
    """The runs with white space as a browser shows it: single, and none at the start or end of a line."""
    kept: list[Run] = []
    for run in (*runs, Run("\n")):
        while run.text == "\n" and kept and kept[-1].text.endswith(" "):
            last = kept.pop()
            if trimmed := last.text.rstrip(" "):
                kept.append(replace(last, text=trimmed))
        follows_space = not kept or kept[-1].text[-1] in " \n"
        text = run.text.lstrip(" \n") if follows_space else run.text
        if text:
            kept.append(replace(run, text=text))
    return tuple(kept[:-1])


def _mark(element: HtmlElement) -> kinds.Mark:
    shares = {name: float(size) / 100 for name, size in re.findall(r"(\w+):(\d+\.?\d*)%", element.get("style", ""))}
    start = shares.get("left", 0)
    return kinds.Mark(_roles(element), start, start + shares.get("width", 0))


def _side_by_side(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, with each series of groups that the style sheets set abreast gathered into `Columns`."""

    def across(block: Block) -> int:
        if not isinstance(block, Group):
            return 1
        return max(_ACROSS.get(role, 1) for role in block.roles)

    for number, some in groupby(blocks, across):
        if number == 1:
            yield from some
        else:
            yield kinds.Columns(tuple(block for block in some if isinstance(block, Group)), number)
