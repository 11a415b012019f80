"""Fitting text to a slide or a single page. Lengths are in Latin letters; a Chinese character counts as two."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from reportgen.render.templating.text import plain_text

_SENTENCE_END = re.compile(r"(?<=[^\s.]\.)(?<!\b[A-Z]\.) (?=[^a-z])(?![^“]*”)|(?<=。)(?![^“]*”)")
_WHOLE_INCHES = 3.9
"""With its heading and caption, a figure of this height fills just under half a page."""


def length(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def clipped(text: str, room: int) -> str:
    if length(text) <= room:
        return text
    kept = text[: sum(used < room for used in accumulate(map(length, text[:room])))]
    return re.sub(r" [!-~]{0,15}$", "", kept) + "…"


def is_tall(figure: str) -> bool:
    """Whether keeping a figure on one page could leave half of the page before it empty."""

    def inches(html: str) -> float:
        charts = sum(int(height) / 96 + 0.25 for height in re.findall(r'<img [^>]*height="(\d+)"', html))
        return charts + sum(0.36 if "<small>" in row else 0.23 for row in html.split("<tr")[1:])

    before, *panels = re.split(r'<div class="panel of-(\d)', str(figure))
    shares = (inches(html) / int(across) for across, html in zip(panels[::2], panels[1::2], strict=True))
    return inches(before) + sum(shares) > _WHOLE_INCHES


def longest_bar_label(html: str) -> int:
    """The length of the longest name in a fragment's bar charts; 0 if it has none."""
    charts = "".join(re.findall(r'<table class="bars.*?</table>', str(html), re.DOTALL))
    labels = re.findall(r'<th scope="row"[^>]*>(.*?)</th>', charts, re.DOTALL)
    return max((length(plain_text(label)) for label in labels), default=0)


def within(items: Sequence[Mapping[str, Any]], room: int, most: int) -> Sequence[Mapping[str, Any]]:
    """The leading items whose `text` fits, and always the first."""
    used = accumulate(length(plain_text(item["text"])) for item in items[:most])
    return items[: max(sum(total <= room for total in used), 1)]


def first_sentence(html: Any) -> tuple[str, str]:
    """A fragment's first sentence and the rest, as plain text."""
    first, *rest = _SENTENCE_END.split(plain_text(html), maxsplit=1)
    return first, "".join(rest)


def headline(sentence: str) -> str:
    """A finding in a few words: what its sentence stresses."""
    stressed = re.search("<strong>(.*?)</strong>", str(sentence), re.DOTALL)
    return clipped(plain_text(stressed[1] if stressed else sentence), 80).rstrip(".,:;。，：；")


def bars_that_fit(findings: str, title: str, purpose: str, paper: str, verdict: str = "") -> int:
    """How many bars page one has room for below its table of findings. Heights are in lines of text."""
    rows = [plain_text(row.partition("</tr>")[0]) for row in str(findings).split("<tr>")[1:]]
    used = sum(0.6 + math.ceil((length(row) - 12) / 80) for row in rows)
    used += 1.6 * (length(plain_text(title)) // 56) + min(length(purpose) // 100, 3)
    used += 1.1 * max((length(plain_text(verdict)) + 50 * verdict.count("<br>")) // 95 - 1, 0)
    room = int((22.5 if paper == "a4" else 19) - used)
    return min(room, 10) if room >= 3 else 0
