"""Numbered headings. A document is rendered twice, so that its contents and links can run ahead of them."""

from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup, escape

from reportgen.render.templating.media import for_paper, for_screen, paper_only, screen_only


@dataclass(frozen=True)
class Heading:
    anchor: str
    level: int
    number: str
    title: str


class Outline:
    def __init__(self, earlier: "Outline | None" = None, html: str = "") -> None:
        """`earlier` is the outline of the first rendering, and `html` what that gave."""
        self.known: dict[str, Heading] = earlier._seen if earlier else {}
        """Every heading of the document, by anchor."""
        self._seen: dict[str, Heading] = {}
        self._known_aliases: dict[str, Heading] = earlier._aliases if earlier else {}
        self._aliases: dict[str, Heading] = {}
        self._marked: set[str] = set()
        # A marked place may lie in a line that only a screen shows, and a PDF cannot link to what it lacks.
        marked = earlier._marked if earlier else set()
        self._places_on_screen = _found_in(for_screen(html), marked)
        self._places_on_paper = _found_in(for_paper(html), marked)
        self._chapters = self._sections = self._appendices = 0
        self._chapter = ""
        self._level = 3

    @property
    def is_empty(self) -> bool:
        """Whether it has no heading and no place, so that a second rendering would give the same."""
        return not self._seen and not self._marked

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

        def among(places: set[str]) -> Markup:
            target = next((key for key in (place, anchor) if key in places), heading.anchor)
            return Markup('<a class="ref" href="#{}">§{}</a>').format(target, heading.number)

        return self._for_each_medium(among)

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

        def among(places: set[str]) -> Markup:
            if anchor in places:
                return Markup('<a href="#{}">{}</a>').format(anchor, text)
            return escape(text)

        return self._for_each_medium(among)

    def _for_each_medium(self, link_among: Callable[[set[str]], Markup]) -> Markup:
        """One link, or one for the screen and one for paper where they cannot lead to the same place."""
        on_screen = link_among(self._places_on_screen)
        on_paper = link_among(self._places_on_paper)
        if on_screen == on_paper:
            return on_screen
        return screen_only(on_screen) + paper_only(on_paper)

    def _heading(self, heading: Heading) -> Markup:
        self._seen[heading.anchor] = heading
        tag = '<h{0.level} id="{0.anchor}"><span class="number">{0.number}</span> {0.title}</h{0.level}>'
        return Markup(tag).format(heading)


def _found_in(html: str, anchors: set[str]) -> set[str]:
    return {anchor for anchor in anchors if f'id="{escape(anchor)}"' in html}
