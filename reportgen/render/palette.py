"""Every colour of the pages, charts, Word files and slides. The style sheets have this module as `palette`."""

from typing import NamedTuple

# Text, from the strongest to the weakest.
INK = "#1b2433"
SOFT_INK = "#3c4757"
MUTED = "#586273"

# Lines, from the strongest to the weakest.
WHISKER = "#111823"
OUTLINE = "#7d8797"
GUIDE = "#9aa4b2"
FAINT = "#b7c0cc"
FRAME = "#d9dee5"
RULE = "#e1e5eb"

# Grounds.
WHITE = "#ffffff"
PANEL = "#f4f6f9"
PALE = "#f1f3f6"
BACKDROP = "#dfe3e9"

# Charts.
BLUE = "#1f63a8"
ORANGE = "#c4571a"
SERIES = BLUE, ORANGE, "#14866d", "#9a5ba1", "#b08900", INK
BAR = "#3573b3"
RAISING_BAR = "#d0682b"
RAISING_TINT = "#f9ddc9"
DISTRIBUTION = "#cfd5de"
"""The bars under a curve that show where the data lies."""
SHADES = "#f1f6fb", "#d5e5f5", "#a9c9ea", "#3a76b5", "#1a548f"
"""The five steps of a shaded table. The last two take white text."""
HEATMAP = SHADES[0], "#6ea3d6", "#123f6e"
LEVELS = "#8fc1ee", "#8f7f9c", "#a83c00"
"""From a feature's low values to its high ones: light to dark as well as blue to orange, for a grey print."""


class State(NamedTuple):
    text: str
    ground: str
    border: str


FAILED = State("#b3261e", "#fcefed", "#b3261e")
ERRORED = State("#7b3294", "#f6eff9", "#7b3294")
NOT_EVALUABLE = State("#a04a00", "#fdf1e5", "#a04a00")
WARNING = State("#855b00", "#fdf6e3", "#c98a00")
WAIVED = State(BLUE, "#edf3fa", BLUE)
PASSED = State("#14745f", "#eaf6f1", "#14745f")
ABSENT = State("#7a5a12", "#fdf8ea", "#b9973f")
"""Text that the owner has yet to write."""
