"""How the values of features are spelt in saved tables. Templates translate the marks in brackets."""

import math

MISSING = "(missing)"
RARE = "(other)"
"""Categories that are too rare to name, or beyond the number shown."""
ALL = "(all)"
"""Every row, in a table of groups."""
TEXT = "(text)"
"""Free text and identifiers."""
INFINITE = "−∞", "∞"
"""JSON has no number for these."""
OFF_AXIS = *INFINITE, None
"""The saved values that a chart gives places of their own, beside its axis. None is missing."""
LOG_SCALE = "(log scale)"
"""The note on such an axis."""
SMALL_GROUP = 30
"""A group with fewer rows is shown, but not judged or compared."""


def number_text(value: float) -> str:
    """A number as the labels of bands spell it."""
    if math.isinf(value):
        negative, positive = INFINITE
        return positive if value > 0 else negative
    # No separator below 10,000, where it would spoil years.
    form = ",.12g" if abs(value) >= 10_000 else ".12g"
    # Adding zero turns −0 into 0.
    return format(value + 0.0, form).replace("-", "−")
