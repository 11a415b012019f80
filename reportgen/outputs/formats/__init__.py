"""A module for each format, by the format's name.

Each has `write(document)`, which returns its files' content by name, and `FILES`, those names or patterns for them.
It may have `check(output)`, which refuses settings that it cannot use before any time is spent.
"""
