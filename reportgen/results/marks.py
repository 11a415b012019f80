"""How the values of features are spelt in saved tables. Templates translate the marks in brackets."""

import math
from collections.abc import Iterable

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


_PLUS = " + "


def pooled_label(parts: Iterable[str]) -> str:
    """The saved name of a group that is made of several, such as "married + (other)"."""
    return _PLUS.join(parts)


def pooled_parts(label: str) -> list[str]:
    """The names in such a label. A report saves only the label, and a page must translate the marks in it."""
    return label.split(_PLUS)


def host_of(label: str) -> str:
    """A group's own name, whether or not the small groups have joined it."""
    return label.removesuffix(_PLUS + RARE)
