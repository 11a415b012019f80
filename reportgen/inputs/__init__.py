"""Reading data, and matching it with a model."""
