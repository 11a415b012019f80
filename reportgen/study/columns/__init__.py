"""What may be printed of a column, and which values may be tried in it."""
