"""The geometry of bars. They are drawn by the page itself, so their labels wrap and can be read aloud."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Track:
    """Maps numbers onto the width of a table cell."""

    low: float
    high: float

    @classmethod
    def over(cls, extent: tuple[float, float], *including: float) -> "Track":
        return cls(min(*extent, *including), max(*extent, *including))

    def _place(self, value: float) -> float:
        return min(max(100 * (value - self.low) / ((self.high - self.low) or 1), 0), 100)

    def span(self, start: float, end: float) -> str:
        """CSS for the stretch between two numbers."""
        left, right = sorted([self._place(start), self._place(end)])
        return f"left:{left:.1f}%;width:{right - left:.1f}%"

    def at(self, value: float) -> str:
        return f"left:{self._place(value):.1f}%"


def shade(share: float | None) -> int:
    """One of the style sheet's five shades, 0 to 4, for a share."""
    return min(int((share or 0) * 5), 4)
