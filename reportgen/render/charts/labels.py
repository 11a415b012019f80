"""Fitting labels into the room that a chart has for them."""

import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib

from reportgen.render.charts.style import LINE_INCHES, inches
from reportgen.render.fonts import FILES, lacking
from reportgen.render.templating.text import RIGHT_TO_LEFT, printable, shortened, shortened_apart

OUTLINE_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
"""For Arabic and Hebrew labels, which are drawn as shapes and so can borrow no letter from another font."""

_BETWEEN_WORDS = re.compile(r" |(?<=[^\W\d])[_-](?=[^\W\d])")
"""Where a label may break. A hyphen beside a digit may be a minus sign or part of a date."""


def fitted(text: str, room: float) -> str:
    """Text on one line, cut to fit a width in inches."""
    whole = " ".join(printable(text).split())
    if RIGHT_TO_LEFT.search(whole):
        whole = whole.translate(dict.fromkeys(map(ord, lacking(OUTLINE_FONT, whole)), "?"))
    cuts = (shortened(whole, letters) for letters in range(min(len(whole), 80), 3, -1))
    return next((cut for cut in cuts if inches(cut) <= room), whole[:3])


def fitted_apart(labels: Sequence[str], room: float) -> list[str]:
    """Each label on one line, cut to fit a width in inches but not so that two read alike."""
    short = shortened_apart(labels, lambda label: fitted(label, room))
    return [short[label] for label in labels]


def widest(labels: Sequence[str]) -> float:
    return max(map(inches, labels), default=0)


def folded(text: str, room: float) -> list[str] | None:
    """Text as one or two whole lines that fit a width in inches, if it can be."""
    if inches(text) <= room:
        return [text]
    # matplotlib centres two lines by its own measure, which is wrong for letters that its font lacks.
    if lacking(FILES["regular"], text):
        return None
    pairs = [[text[: gap.end()].rstrip(), text[gap.end() :]] for gap in _BETWEEN_WORDS.finditer(text)]
    return min((pair for pair in pairs if widest(pair) <= room), key=widest, default=None)


def slanted(labels: Sequence[str], room: float) -> tuple[list[str], dict, float]:
    """Labels for slots of `room` inches: upright if they fit, else at a slant. With their style and height."""
    upright = [lines for label in labels if (lines := folded(label, room - 0.03))]
    if len(upright) == len(labels):
        texts = ["\n".join(fitted(line, room) for line in lines) for lines in upright]
        return texts, {}, upright_height(texts)
    short = fitted_apart(labels, 0.8)
    return short, {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}, 0.65 * widest(short) + LINE_INCHES


def upright_height(labels: Sequence[str]) -> float:
    """The inches that a row of labels of one or two lines takes."""
    if any("\n" in label for label in labels):
        return LINE_INCHES + 0.14
    return LINE_INCHES
