"""A module for each format, by the format's name.

Each has `write(document)`, which returns its files' content by name, and `FILES`, those names or patterns for them.
"""
