"""The `reportgen` command."""

from reportgen.cli import publishing
from reportgen.cli.commands import main, program

__all__ = ["main", "program", "publishing"]
