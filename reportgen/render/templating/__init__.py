"""The Jinja sandbox, and the values and filters that templates are given."""
