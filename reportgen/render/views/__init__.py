"""Views select, rank and count what a report holds. Templates word and arrange it."""
