"""The `reportgen` command."""

from reportgen.cli.commands import main

__all__ = ["main"]
