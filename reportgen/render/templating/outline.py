"""Numbered headings. A document is rendered twice, so that its contents and links can run ahead of them."""

from dataclasses import dataclass

from markupsafe import Markup, escape


@dataclass(frozen=True)
class Heading:
    anchor: str
    level: int
    number: str
    title: str


class Outline:
    def __init__(self, earlier: "Outline | None" = None) -> None:
        self.known: dict[str, Heading] = earlier._seen if earlier else {}
        """Every heading of the document, by anchor."""
        self._seen: dict[str, Heading] = {}
        self._known_aliases: dict[str, Heading] = earlier._aliases if earlier else {}
        self._aliases: dict[str, Heading] = {}
        self._marked: set[str] = set()
        self._places: set[str] = earlier._marked if earlier else set()
        self._chapters = self._sections = self._appendices = 0
        self._chapter = ""
        self._level = 3

    def chapter(self, anchor: str, title: str, *, appendix: bool = False) -> Markup:
        if appendix:
            self._chapter = chr(ord("A") + self._appendices)
            self._appendices += 1
        else:
            self._chapters += 1
            self._chapter = str(self._chapters)
        self._sections = 0
        self._level = 3
        return self._heading(Heading(anchor, 2, self._chapter, title))

    def clause(self, anchor: str, number: str, title: str) -> Markup:
        """A part of a chapter with a number of its own, such as 2(g). The sections that follow go inside it."""
        self._chapter = number
        self._sections = 0
        self._level = 4
        return self._heading(Heading(anchor, 3, number, title))

    def section(self, anchor: str, title: str) -> Markup:
        self._sections += 1
        return self._heading(Heading(anchor, self._level, f"{self._chapter}.{self._sections}", title))

    def alias(self, anchor: str) -> str:
        """Lets `link` lead to the latest heading by another name, such as that of an analysis which it covers."""
        if self._seen:
            self._aliases[anchor] = next(reversed(self._seen.values()))
        return ""

    def link(self, anchor: str, place: str | None = None) -> Markup:
        """A link such as §7.2, which lands on `place` if that is marked; nothing if there is no such heading."""
        if not (heading := self._heading_of(anchor)):
            return Markup()
        target = next((key for key in (place, anchor) if key in self._places), heading.anchor)
        return Markup('<a class="ref" href="#{}">§{}</a>').format(target, heading.number)

    def number(self, anchor: str) -> str:
        """The number of the heading that `link` gives, such as 7.2."""
        if heading := self._heading_of(anchor):
            return heading.number
        return ""

    def _heading_of(self, anchor: str) -> Heading | None:
        return self.known.get(anchor) or self._known_aliases.get(anchor)

    def mark(self, anchor: str, text: str) -> Markup:
        """The text as a place that `to` can lead to. Only the first of a name is."""
        is_first = anchor not in self._marked
        self._marked.add(anchor)
        if is_first:
            return Markup('<span id="{}" class="place">{}</span>').format(anchor, text)
        return escape(text)

    def to(self, anchor: str, text: str) -> Markup:
        """The text, as a link if this document has marked such a place."""
        if anchor in self._places:
            return Markup('<a href="#{}">{}</a>').format(anchor, text)
        return escape(text)

    def _heading(self, heading: Heading) -> Markup:
        self._seen[heading.anchor] = heading
        tag = '<h{0.level} id="{0.anchor}"><span class="number">{0.number}</span> {0.title}</h{0.level}>'
        return Markup(tag).format(heading)
