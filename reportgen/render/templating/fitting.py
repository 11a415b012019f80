"""Fitting text to a slide or a single page. Lengths are in Latin letters; a Chinese character counts as two."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from reportgen.render.templating.text import plain_text

_SENTENCE_END = re.compile(r"(?<=[^\s.]\.)(?<!\b[A-Z]\.) (?=[^a-z])(?![^“]*”)|(?<=。)(?![^“]*”)")


def length(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def clipped(text: str, room: int) -> str:
    if length(text) <= room:
        return text
    kept = text[: sum(used < room for used in accumulate(map(length, text[:room])))]
    return re.sub(r" [!-~]{0,15}$", "", kept) + "…"


def within(items: Sequence[Mapping[str, Any]], room: int, most: int) -> Sequence[Mapping[str, Any]]:
    """The leading items whose `text` fits, and always the first."""
    used = accumulate(length(plain_text(item["text"])) for item in items[:most])
    return items[: max(sum(total <= room for total in used), 1)]


def first_sentence(html: Any) -> tuple[str, str]:
    """A fragment's first sentence and the rest, as plain text."""
    first, *rest = _SENTENCE_END.split(plain_text(html), maxsplit=1)
    return first, "".join(rest)
