"""A dark theme, derived from the light one so that it covers every style sheet, a user's too."""

import re
from bisect import bisect_left
from functools import cache

from PIL import ImageColor

from reportgen.render.branding import luminance

_PRODUCT = 0.0615
"""Of a colour's luminance and its counterpart's, each plus 0.05. Being constant, it keeps every contrast ratio."""
_SHIFTS = range(-255, 256)

_DECLARATION = re.compile(
    r"(?<=[{;])\s*(?:--|background|border|outline|fill|stroke|[\w-]*(?:color|shadow))[^{};]*(?=[;}])"
)
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_WORD = re.compile(r"""url\([^)]*\)|"[^"]*"|'[^']*'|(?:rgb|hsl)\([^()]*\)|[#\w-]+""")


@cache
def counterpart(colour: str) -> str:
    """The #rrggbb colour of the same hue that stands on a dark page as this one does on white."""
    channels = ImageColor.getrgb(colour)
    wanted = _PRODUCT / (luminance(channels) + 0.05) - 0.05

    def shifted(shift: int) -> list[int]:
        return [min(max(channel + shift, 0), 255) for channel in channels]

    place = bisect_left(_SHIFTS, wanted, hi=len(_SHIFTS) - 1, key=lambda shift: luminance(shifted(shift)))
    either_side = shifted(_SHIFTS[place] - 1), shifted(_SHIFTS[place])
    nearest = min(either_side, key=lambda candidate: abs(luminance(candidate) - wanted))
    return "#" + bytes(nearest).hex()


def themed(css: str) -> str:
    """The style sheet with each opaque colour following the reader's theme. On paper it is as it was."""
    used: dict[str, str] = {}

    def variable(word: re.Match[str]) -> str:
        try:
            channels = ImageColor.getrgb(word[0])
        except ValueError:
            return word[0]
        if len(channels) > 3:
            return word[0]
        name = bytes(min(channel, 255) for channel in channels).hex()
        used[name] = counterpart(f"#{name}")
        return f"var(--dark-{name}, {word[0]})"

    def twice(declaration: re.Match[str]) -> str:
        """As it was written, for whatever reads the page without knowing variables, and then with them."""
        return ";".join(dict.fromkeys([declaration[0], _WORD.sub(variable, declaration[0])]))

    css = _DECLARATION.sub(twice, _COMMENT.sub("", css))
    dark = "".join(f"--dark-{name}:{colour};" for name, colour in used.items())
    return f"{css}\n@media screen and (prefers-color-scheme: dark) {{ :root {{ color-scheme: dark; {dark} }} }}\n"
