"""The report's typeface, cut down to the letters that a page or chart uses."""

import unicodedata
from functools import cache
from pathlib import Path

import uharfbuzz
from font_source_sans_pro import font_files_ttf

from reportgen.errors import InputError

FAMILY = "Report Sans"
OWN_FAMILY = "Report Own"
"""The user's `font`, for the letters that the report's typeface lacks."""
_SYSTEM = "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Noto Sans", "DejaVu Sans"
STACK = ",".join(f"'{family}'" for family in (FAMILY, OWN_FAMILY, *_SYSTEM)) + ",sans-serif"
"""With no space after the commas, where WeasyPrint would stop reading inside an SVG."""

FILES = {
    "regular": Path(font_files_ttf["SourceSansPro"]),
    "bold": Path(font_files_ttf["SourceSansProSemibold"]),
    "italic": Path(font_files_ttf["SourceSansProIt"]),
}

# Page numbers and list markers come from the style sheet, not the text.
ALWAYS = "0123456789./•–… "


def face(font: str | Path) -> uharfbuzz.Face:
    """A style of the report's typeface, or a file as it now is."""
    if isinstance(font, Path):
        return _read(font, font.stat().st_mtime_ns)
    return _read(FILES[font], 0)


@cache
def _read(path: Path, modified: int) -> uharfbuzz.Face:
    """The face in a font file; of a collection, that for Simplified Chinese. `modified` keys the cache."""
    # Mapped and not read, since every installed font may be looked at.
    content = uharfbuzz.Blob.from_file_path(str(path))
    faces = [uharfbuzz.Face(content, index) for index in range(uharfbuzz.Face(content).count or 1)]
    return next((each for each in faces if (each.get_name(1) or "").endswith(" SC")), faces[0])


def check(path: Path) -> None:
    try:
        path.open("rb").close()
        has_letters = bool(face(path).unicodes)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Give the path of a font file.") from None
    if not has_letters:
        raise InputError(f"{path} is not a font. Give a .ttf, .otf or .ttc file.")


def lacking(font: str | Path, text: str) -> str:
    """The characters of a text that a font does not have."""
    known = face(font).unicodes
    return "".join(letter for letter in text if ord(letter) not in known and not letter.isspace())


def named(letters: set[str]) -> str:
    """The first few characters with their code points, for a message."""
    some = ", ".join(f"{letter} (U+{ord(letter):04X})" for letter in sorted(letters)[:3])
    return some + (f" and {len(letters) - 3:,} more" if len(letters) > 3 else "")


def remedy(letters: set[str]) -> str:
    """Which font would supply the characters."""
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in letters if letter.isalpha()}
    if scripts & {"CJK", "HIRAGANA", "KATAKANA", "HANGUL"}:
        font = "Noto Sans CJK SC"
        package = "fonts-noto-cjk"
    elif scripts:
        font = f"Noto Sans {min(scripts).title()}"
        package = "fonts-noto-core"
    else:
        font = "Symbola"
        package = "fonts-symbola"
    return f"Install {font} (on Debian or Ubuntu: sudo apt install {package}), or set output.font to a font file."


def subset(font: str | Path, text: str, *, renumber: bool = True) -> bytes:
    """A font file with only the letters of a text. A Chinese font whose glyphs have been renumbered fails PDF/A."""
    wanted = uharfbuzz.SubsetInput()
    wanted.unicode_set.update(set(map(ord, text)))
    wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING
    if not renumber:
        wanted.flags |= uharfbuzz.SubsetFlags.RETAIN_GIDS
    if font in FILES:
        # Ligatures would hide words from a search of the PDF.
        wanted.layout_feature_tag_set.set({int.from_bytes(b"kern")})
    return uharfbuzz.subset(face(font), wanted).blob.data
