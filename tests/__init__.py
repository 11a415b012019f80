"""A package, so that no installed one named `tests` can shadow it."""
