"""What only a screen shows, and what only paper does. A document is rendered once, with both marked in it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

MOST_LINES = 400
"""The most lines that a table has on a screen beyond those that are printed, which keeps a page under 2 MB."""

# Users' text holds no bare angle bracket, so only templates can write these.
_SCREEN = re.compile(r"<!--screen-->.*?<!--/screen-->", re.DOTALL)
_PAPER = re.compile(r"<!--paper-->.*?<!--/paper-->", re.DOTALL)
_MARK = re.compile(r"<!--/?(?:screen|paper)-->")


def screen_only(html: str) -> Markup:
    return Markup("<!--screen-->{}<!--/screen-->").format(Markup(for_screen(str(escape(html)))))


def paper_only(html: str) -> Markup:
    return Markup("<!--paper-->{}<!--/paper-->").format(Markup(for_paper(str(escape(html)))))


def for_paper(html: str) -> str:
    if "<!--" not in html:
        return html
    return _MARK.sub("", _SCREEN.sub("", html))


def for_screen(html: str) -> str:
    return _MARK.sub("", _PAPER.sub("", html))


def with_rest(printed: Sequence[Any], every: Iterable[Any], most: int = MOST_LINES) -> list[tuple[Any, str]]:
    """The printed lines of a table and then up to `most` others, each with the style of its row."""
    known = set(map(id, printed))
    others = [line for line in every if id(line) not in known]
    return [(line, "") for line in printed] + [(line, "unprinted") for line in others[:most]]
