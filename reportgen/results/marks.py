"""How the values of features are spelt in saved tables. Templates translate the marks in brackets."""

MISSING = "(missing)"
RARE = "(other)"
"""Categories that are too rare to name, or beyond the number shown."""
TEXT = "(text)"
"""Free text and identifiers."""
LOG_SCALE = "(log scale)"
"""The note on such an axis."""


def number_text(value: float) -> str:
    # No separator below 10,000, where it would spoil years.
    return format(value + 0.0, ",.12g" if abs(value) >= 10_000 else ".12g").replace("-", "−")
