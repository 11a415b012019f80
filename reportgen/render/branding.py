"""A user's logo and accent colour, made fit for a page."""

import io
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from reportgen.errors import InputError

_MOST_BYTES = 10_000_000
_MOST_SVG_BYTES = 500_000
_MOST_PIXELS = 800, 240
_LEAST_CONTRAST = 5.0
"""WCAG asks 4.5 on white; text in this colour also stands on pale tints."""


def logo_asset(path: Path) -> tuple[str, bytes]:
    """The logo's name among a page's assets, and its content."""
    is_svg = path.suffix.lower() == ".svg"
    most = _MOST_SVG_BYTES if is_svg else _MOST_BYTES
    try:
        if path.stat().st_size > most:
            raise InputError(f"{path} is over {most:,} bytes. Give a smaller picture.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    try:
        if is_svg:
            return "logo.svg", _checked_svg(content)
        return "logo.png", _as_png(content)
    except Exception:
        raise InputError(f"{path} is not a picture that can be read. Give a PNG, JPEG or SVG file.") from None


def _checked_svg(content: bytes) -> bytes:
    """The SVG without an editor's notes, which hold the paths of files."""
    namespace = "http://www.w3.org/2000/svg"
    root = ElementTree.fromstring(content)
    if root.tag != f"{{{namespace}}}svg":
        raise ValueError(root.tag)
    for element in root.iter():
        element[:] = [child for child in element if namespace in child.tag and not child.tag.endswith("}metadata")]
        element.attrib = {name: value for name, value in element.items() if "{" not in name or "w3.org" in name}
    return ElementTree.tostring(root)


def _as_png(content: bytes) -> bytes:
    """The picture as a small PNG, in RGB as PDF/A requires, and without the file's metadata."""
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])).convert("RGBA")
    picture.thumbnail(_MOST_PIXELS)
    picture.info.clear()
    saved = io.BytesIO()
    picture.save(saved, "PNG")
    return saved.getvalue()


def legible(colour: str) -> str:
    """A #rrggbb colour, darkened if need be until text in it can be read on white."""
    channels = [float(channel) for channel in bytes.fromhex(colour[1:])]
    while 1.05 / (luminance(channels) + 0.05) < _LEAST_CONTRAST:
        channels = [0.97 * channel for channel in channels]
    return "#" + bytes(map(int, channels)).hex()


def luminance(channels: Sequence[float]) -> float:
    """WCAG's relative luminance of red, green and blue from 0 to 255."""
    red, green, blue = map(_linear, channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _linear(channel: float) -> float:
    """The share of full intensity that an sRGB channel from 0 to 255 stands for."""
    share = channel / 255
    if share <= 0.04045:
        return share / 12.92
    return float(((share + 0.055) / 1.055) ** 2.4)
