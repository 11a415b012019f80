"""Model cards that say why a tabular model decides as it does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError, OutputError
from reportgen.version import __version__

if TYPE_CHECKING:
    from reportgen.api import run
    from reportgen.integrations.mlflow import log_to_mlflow
    from reportgen.report import Report, load

__all__ = ["InputError", "OutputError", "Report", "__version__", "load", "log_to_mlflow", "run"]

# Imported on first use, so that `--help` is quick and rendering never loads scikit-learn.
_HOMES = {"run": "api", "load": "report", "Report": "report", "log_to_mlflow": "integrations.mlflow"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)
