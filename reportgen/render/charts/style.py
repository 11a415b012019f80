"""The palette and the measures that all charts share. A page needs them too, so matplotlib is not imported."""

from reportgen.render.charts.specs import Limits
from reportgen.render.fonts import width

INK, MUTED, RULE, FAINT = "#1b2433", "#586273", "#e1e5eb", "#b7c0cc"
FLOOR = "#cfd5de"
BLUE, ORANGE = "#1f63a8", "#c4571a"
SERIES = ((BLUE, "o"), (ORANGE, "s"), ("#14866d", "^"), ("#9a5ba1", "D"), ("#b08900", "v"), (INK, "X"))
"""Each colour has a marker too, for readers who cannot tell them apart."""

TEXT_POINTS = 8.5
LINE_INCHES = 0.19


def inches(text: str) -> float:
    return width(text) * TEXT_POINTS / 72


def padded(limits: Limits, below: float = 0.05, above: float = 0.05) -> Limits:
    low, high = limits
    # A range that is only rounding error would be drawn as a shape.
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        reach = 0.1 * abs(low) or 0.01
        low, high = low - reach, high + reach
    return low - below * (high - low), high + above * (high - low)
