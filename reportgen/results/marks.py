"""Labels that stand in saved tables for values that are absent or withheld. Templates translate them."""

MISSING = "(missing)"
RARE = "(other)"
"""Categories that are too rare to name, or beyond the number shown."""
TEXT = "(text)"
"""Free text and identifiers."""
