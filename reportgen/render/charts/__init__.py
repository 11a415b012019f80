"""Charts. Templates describe them (`specs`); the other modules draw them with matplotlib, later and only if needed."""
