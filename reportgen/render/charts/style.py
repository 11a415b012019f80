"""The markers and the measures that all charts share. A page needs them too, so matplotlib is not imported."""

from reportgen.render import palette
from reportgen.render.charts.specs import Limits
from reportgen.render.measure import ems

SERIES = tuple(zip(palette.SERIES, "os^DvX", strict=True))
"""Each colour has a marker too, for readers who cannot tell them apart."""

TEXT_POINTS = 8.5
LINE_INCHES = 0.19


def inches(text: str) -> float:
    return ems(text) * TEXT_POINTS / 72


def padded(limits: Limits, below: float = 0.05, above: float = 0.05) -> Limits:
    low, high = limits
    # A range that is only rounding error would be drawn as a shape.
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        reach = 0.1 * abs(low) or 0.01
        low, high = low - reach, high + reach
    return low - below * (high - low), high + above * (high - low)
