"""The `reportgen` command."""

from reportgen.cli import publishing
from reportgen.cli.commands import main

__all__ = ["main", "publishing"]
