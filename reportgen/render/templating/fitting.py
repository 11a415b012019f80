"""Fitting text to a slide or a single page. Lengths are in letters of average width."""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from reportgen.render.measure import ems
from reportgen.render.templating.text import plain_text

_LETTER_EMS = 0.415
"""The mean width of a letter or space in the report's typeface, measured on the examples' English reports."""
_SENTENCE_END = re.compile(r"(?<=[^\s.]\.)(?<!\b[A-Z]\.) (?=[^a-z])(?![^“]*”)|(?<=。)(?![^“]*”)")


def length(text: str) -> int:
    """How many letters of average width take as much room as the text."""
    return round(ems(text) / _LETTER_EMS)


def clipped(text: str, room: int) -> str:
    """The text, or as much of it as fits with an ellipsis. It ends at a word unless that is a long one."""
    if length(text) <= room:
        return text
    ends = list(accumulate(map(ems, text)))
    kept = text[: bisect(ends, room * _LETTER_EMS - ems("…"))]
    return re.sub(r" [!-~]{0,15}$", "", kept) + "…"


def in_parts(items: Sequence[Any], parts: int) -> list[Sequence[Any]]:
    """Some items as runs of nearly equal length."""
    starts = [math.ceil(len(items) * part / parts) for part in range(parts)]
    return [items[start:end] for start, end in pairwise([*starts, len(items)])]


def within(items: Sequence[Any], room: int, most: int) -> Sequence[Any]:
    """The leading texts, or items with a `text`, that fit, and always the first."""
    used = accumulate(length(item if isinstance(item, str) else plain_text(item["text"])) for item in items[:most])
    return items[: max(sum(total <= room for total in used), 1)]


def first_sentence(html: Any) -> tuple[str, str]:
    """A fragment's first sentence and the rest, as plain text."""
    first, *rest = _SENTENCE_END.split(plain_text(html), maxsplit=1)
    return first, "".join(rest)


def headline(sentence: str) -> str:
    """A finding in a few words: what its sentence stresses."""
    stressed = re.search("<strong>(.*?)</strong>", str(sentence), re.DOTALL)
    return plain_text(stressed[1] if stressed else sentence).rstrip(".,:;。，：；")
