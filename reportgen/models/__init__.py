"""A user's model: loading it, asking it, and working out its task."""
