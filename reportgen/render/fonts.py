"""The report's typeface, cut down to the letters that a page or chart uses."""

from functools import cache
from pathlib import Path

import uharfbuzz
from font_source_sans_pro import font_files_ttf

FAMILY = "Report Sans"
STACK = f"'{FAMILY}','Noto Sans CJK SC','Noto Sans','DejaVu Sans',sans-serif"
"""With no space after the commas, where WeasyPrint would stop reading inside an SVG."""

FILES = {
    "regular": Path(font_files_ttf["SourceSansPro"]),
    "bold": Path(font_files_ttf["SourceSansProSemibold"]),
    "italic": Path(font_files_ttf["SourceSansProIt"]),
}

# Page numbers and list markers come from the style sheet, not the text.
ALWAYS = "0123456789./•–… "


@cache
def _face(style: str) -> uharfbuzz.Face:
    return uharfbuzz.Face(FILES[style].read_bytes())


def subset(style: str, text: str) -> bytes:
    wanted = uharfbuzz.SubsetInput()
    wanted.unicode_set.update(set(map(ord, text)))
    wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING
    # Ligatures would hide words from a search of the PDF.
    wanted.layout_feature_tag_set.set({int.from_bytes(b"kern")})
    return uharfbuzz.subset(_face(style), wanted).blob.data


def width(text: str) -> float:
    """In ems. A letter that the typeface lacks is taken to be as wide as a Chinese one."""
    font = uharfbuzz.Font(_face("regular"))
    glyphs = (font.get_nominal_glyph(ord(letter)) for letter in text)
    return sum(font.get_glyph_h_advance(glyph) / font.face.upem if glyph else 1 for glyph in glyphs)
