"""The settings of a run: their schema, and reading them from YAML."""

from reportgen.config.draft import Draft
from reportgen.config.schema import Config

__all__ = ["Config", "Draft"]
