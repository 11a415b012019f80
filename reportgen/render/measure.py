"""How much room a text takes. Pages, charts, Word files and slides all measure it by the report's typeface."""

import re
from functools import cache, lru_cache

import uharfbuzz

from reportgen.render import fonts

_WORD = re.compile(r"[^ \u2e80-\uffef]+ ?|.")


@cache
def _letter_ems(letter: str, stretch: float) -> float:
    font = uharfbuzz.Font(fonts.face("regular"))
    glyph = font.get_nominal_glyph(ord(letter))
    if not glyph:
        # A letter that the typeface lacks is taken to be as wide as a Chinese one.
        return 1.0
    return stretch * font.get_glyph_h_advance(glyph) / font.face.upem


@lru_cache(maxsize=10_000)
def ems(text: str, stretch: float = 1) -> float:
    """The width of a line of text. `stretch` is how much wider another font's Latin letters may be."""
    return sum(_letter_ems(letter, stretch) for letter in text)


def words(text: str) -> list[str]:
    """The pieces that a line does not break within: each word with the space after it, and each Chinese character."""
    return _WORD.findall(text)
