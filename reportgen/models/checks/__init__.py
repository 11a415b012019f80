"""What is asked of a model at the start, before any analysis relies on it."""
